"""Spells a layer's keys as the schema does, and finds the ones that it does not know."""

from __future__ import annotations

import difflib
import re
import types
import typing
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from cephra.ra import declared
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree

Path = tuple[str, ...]


def suggestion(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


def folded(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def spell(data: Tree, unknown: list[tuple[Path, str]], kind: Any = Settings, path: Path = ()) -> Tree:
    """`data` with its keys in the schema's spelling. Faulty keys are left out, and added to `unknown`."""
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        kind = typing.get_args(kind)[0]
    inner = typing.get_args(kind)[-1] if typing.get_origin(kind) in (dict, list) else None
    if isinstance(data, list) and typing.get_origin(kind) is list:
        return [spell(item, unknown, inner, (*path, str(index))) for index, item in enumerate(data)]
    kind = declared.find_section(kind) or kind
    is_section = isinstance(kind, type) and issubclass(kind, BaseModel)
    if not isinstance(data, dict) or not (is_section or typing.get_origin(kind) is dict):
        return data
    spelt: Map = {}
    for written, value in data.items():
        key = folded(written) if is_section else _free_key(written, path)
        if key in spelt:
            unknown.append(((*path, written), "is given twice"))
        elif is_section and key not in kind.model_fields:
            known = [*kind.model_fields, *(["overrides"] if kind is Settings and key != "overrides" else [])]
            unknown.append(((*path, written), f"unknown key; {suggestion(key, known)}"))
        else:
            item = kind.model_fields[key].annotation if is_section else inner
            spelt[key] = spell(value, unknown, item, (*path, key))
    return spelt


def _free_key(key: str, path: Path) -> str:
    # To Ceph, `osd memory target`, `osd-memory-target` and `osd_memory_target` are one option.
    if path[:2] == ("ceph", "config") and len(path) == 3 and "/" not in key:
        return folded(key)
    if path == ("ceph", "config"):
        return re.sub(r"^\w+", lambda daemon: daemon[0].lower(), key.strip())
    return key.strip()
