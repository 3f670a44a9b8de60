"""Spells a layer's keys as the schema does, and finds the ones that it does not know."""

from __future__ import annotations

import difflib
import re
import types
import typing
from collections.abc import Iterable

from pydantic import BaseModel

from cephra.ra import declared
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, Tree

Path = tuple[str, ...]
CEPH_CONFIG = ("ceph", "config")


def suggest(word: str, known: Iterable[str]) -> str:
    """Suggest the known word that is closest to an unknown one, or else list them all."""
    names = sorted(known)
    close = difflib.get_close_matches(word, names, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"


def fold(key: str) -> str:
    """Turn a key into lower case, with `_` for spaces and dashes."""
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def spell(data: Tree, faults: list[tuple[Path, str]], annotation: object = Settings, path: Path = ()) -> Tree:
    """Give `data` with its keys in the schema's spelling. A faulty key is left out, and added to `faults`.

    `annotation` is the type that the schema has for the data at `path`.
    """
    if typing.get_origin(annotation) in (typing.Union, types.UnionType):
        annotation = typing.get_args(annotation)[0]
    container = typing.get_origin(annotation)
    if isinstance(data, list) and container is list:
        (item_type,) = typing.get_args(annotation)
        return [spell(item, faults, item_type, (*path, str(index))) for index, item in enumerate(data)]
    if isinstance(data, dict) and container is dict:
        return _spell_map(data, faults, typing.get_args(annotation)[-1], path)
    section = declared.find_section(annotation)
    if isinstance(data, dict) and section:
        return _spell_section(data, faults, section, path)
    return data


def _spell_section(data: Map, faults: list[tuple[Path, str]], section: type[BaseModel], path: Path) -> Map:
    """Spell a map whose keys the schema fixes."""
    spelt: Map = {}
    for written, value in data.items():
        key = fold(written)
        if key in spelt:
            faults.append(((*path, written), "is given twice"))
        elif key in section.model_fields:
            spelt[key] = spell(value, faults, section.model_fields[key].annotation, (*path, key))
        else:
            known = list(section.model_fields)
            if section is Settings and key != "overrides":
                known.append("overrides")  # a site may have it, though it is taken out before the schema sees it
            faults.append(((*path, written), f"unknown key; {suggest(key, known)}"))
    return spelt


def _spell_map(data: Map, faults: list[tuple[Path, str]], value_type: object, path: Path) -> Map:
    """Spell a map whose keys the user chooses."""
    spelt: Map = {}
    for written, value in data.items():
        key = _spell_free_key(written, path)
        if key in spelt:
            faults.append(((*path, written), "is given twice"))
        else:
            spelt[key] = spell(value, faults, value_type, (*path, key))
    return spelt


def _spell_free_key(key: str, path: Path) -> str:
    # To Ceph, `osd memory target`, `osd-memory-target` and `osd_memory_target` are one option.
    if path[:-1] == CEPH_CONFIG and "/" not in key:
        return fold(key)
    # In `OSD/class:ssd`, only the daemon's type may be in any case.
    if path == CEPH_CONFIG:
        return re.sub(r"^\w+", lambda daemon: daemon[0].lower(), key.strip())
    return key.strip()
