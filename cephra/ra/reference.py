"""Renders docs/reference/pillar.md from the schema: `python -m cephra.ra.reference`."""

from __future__ import annotations

import json
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, IPvAnyNetwork, SecretStr
from pydantic.fields import FieldInfo

from cephra import files, units
from cephra.ra import catalog, declared, reading
from cephra.ra.resolve import SITE_ONLY
from cephra.ra.schema import Settings
from cephra.workspace import TREE

PAGE = TREE / "docs/reference/pillar.md"
HEAD = """\
# Pillar reference

<!-- Made by `python -m cephra.ra.reference` from the docstrings in cephra/ra. Edit those. -->

Every key under `cephra`. [Settings](settings.md) tells how the layers merge, and how sizes and times are written.
A key that is *required* must be in some layer, wherever the map that holds it is given.
"""
PARSED = {units.parse_size: "size", units.parse_time: "time", units.parse_rate: "bit rate"}
PLAIN: dict[object, str] = {bool: "true or false", int: "whole number", float: "number", str: "text"}
NAMED: dict[object, str] = {**PLAIN, SecretStr: "secret", IPvAnyNetwork: "network"}
BOUNDS = {"ge": "from", "gt": "over", "le": "to", "lt": "under"}
OUTSIDE = {
    "extends": ("an RA", "text, or a list", "What it [builds on](../how-to/own-ra.md): RAs, shared tuning or paths."),
    "overrides.<RA>": ("a site", "map", "Any settings, for that RA only."),
}
"""What is taken out before the model sees a file."""


class Key(NamedTuple):
    path: str
    kind: str
    default: str
    description: str


def every_key(
    model: type[BaseModel] = Settings, prefix: str = "", defaults: Mapping[str, Any] | None = None
) -> Iterator[Key]:
    """Each key, and then those below it."""
    defaults = reading.read(catalog.DEFAULTS) if defaults is None else defaults
    for name, field in model.model_fields.items():
        kind, below = _kind(field.annotation, tuple(field.metadata)), _section(field.annotation)
        if isinstance(extra := field.json_schema_extra, dict) and isinstance(choices := extra["enum"], list):
            kind = ", ".join(f"`{choice}`" for choice in choices)
        default = "" if below and name in defaults else _default(field, defaults.get(name), kind)
        yield Key(prefix + name, kind, default, " ".join((field.description or "").split()))
        if below:
            yield from every_key(below[0], f"{prefix}{name}{below[1]}.", defaults.get(name) or {})


def _section(kind: Any, steps: str = "") -> tuple[type[BaseModel], str] | None:
    """The model within a field, and the way to it."""
    if section := declared.find_section(kind):
        return section, steps
    steps += {dict: ".<name>", list: "[]"}.get(typing.get_origin(kind), "")
    return next(filter(None, (_section(inner, steps) for inner in typing.get_args(kind))), None)


def _kind(kind: object, marks: tuple[Any, ...] = ()) -> str:
    origin, inner = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Annotated:
        return _kind(inner[0], (*inner[1:], *marks))
    if origin in (typing.Union, types.UnionType):
        return ", or ".join(dict.fromkeys(_kind(each, marks) for each in inner if each is not type(None)))
    if origin is typing.Literal:
        return ", ".join(f"`{choice}`" for choice in inner)
    if origin in (list, dict):
        item = _kind(inner[-1])
        return ("list" if origin is list else "map") + f" ({item})" * (not item.startswith("map"))
    marks = tuple(each for mark in marks for each in (mark.metadata if isinstance(mark, FieldInfo) else [mark]))
    if parsed := next((PARSED[mark.func] for mark in marks if getattr(mark, "func", None) in PARSED), None):
        return parsed
    limits = {word: getattr(mark, key) for key, word in BOUNDS.items() for mark in marks if hasattr(mark, key)}
    # A count's own limit is far beyond any use.
    shown = [f"{word} {limit:g}" for word, limit in limits.items() if limit < 2**20]
    return " ".join([NAMED.get(kind, "map" if _section(kind) else "any"), *shown])


def _default(field: FieldInfo, written: Any, kind: str) -> str:
    if written is None and field.is_required():
        return "*required*"
    value = field.get_default(call_default_factory=True) if written is None else written
    if value in (None, [], {}) or declared.find_section(type(value)):
        return ""
    if kind == "time" and not isinstance(value, str):
        value = units.time_text(value)
    if kind == "map (bit rate)":
        value = {name: units.rate_text(rate) for name, rate in value.items()}
    return "`" + json.dumps(value).replace('"', "") + "`"


def _table(rows: list[Key]) -> list[str]:
    cells = [(f"`{row.path}`", row.kind, row.default, row.description.replace("|", r"\|")) for row in rows]
    return ["", "| key | kind | default | meaning |", "|---|---|---|---|", *(f"| {' | '.join(row)} |" for row in cells)]


def render() -> str:
    groups: dict[str, list[Key]] = {}
    for key in every_key():
        groups.setdefault(key.path.replace("[", ".").partition(".")[0], []).append(key)
    lines = []
    for home, about in (
        ("a site", "An RA may not set these."),
        ("an RA", "A site may set these too, but for `extends`."),
    ):
        own = [rows for name, rows in groups.items() if (name in SITE_ONLY) == (home == "a site")]
        outside = [Key(path, kind, "", text) for path, (where, kind, text) in OUTSIDE.items() if where == home]
        lines += [
            "",
            f"## Keys of {home}",
            "",
            about,
            *_table([*(rows[0] for rows in own if len(rows) == 1), *outside]),
        ]
        for top, *rows in (rows for rows in own if len(rows) > 1):
            lines += ["", f"### `{top.path}`", "", top.description, *_table(rows)]
    return HEAD + "\n".join(lines) + "\n"


if __name__ == "__main__":
    files.write_text(PAGE, render())
