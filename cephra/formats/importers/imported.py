"""What an import gives: settings, and an account of all that is not in them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from cephra.errors import CephraError
from cephra.ra.keys import fold
from cephra.ra.tree import Map, Tree

Remarks = dict[str, dict[str, None]]
"""Keys, each once and in order, by the reason that they share. Never their values, which may be secrets."""


@dataclass
class Imported:
    kind: str
    site: dict[str, Any] = field(default_factory=dict)
    left_out: Remarks = field(default_factory=dict)
    differences: Remarks = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    """What the file tells of a key that the user must add."""
    existing: bool = False
    """Whether it is for a cluster that cephra does not build."""
    guessed: tuple[str, ...] = ()
    """Roles that give way to what another file says."""
    questions: dict[str, str] = field(default_factory=dict)
    """Keys that the user must add, although the site could be deployed without them."""

    def put(self, *path: str, value: object) -> None:
        section = self.site
        for key in path[:-1]:
            section = section.setdefault(key, {})
        section[path[-1]] = value

    def leave(self, key: str, reason: str) -> None:
        self.left_out.setdefault(reason, {})[key] = None

    def differ(self, key: str, how: str) -> None:
        self.differences.setdefault(how, {})[key] = None


def shown(name: object) -> str:
    """A name from a file, up to where it stops being one: a mistyped `password:word` is a key too."""
    start = re.split(r"[^\w./-]", str(name), maxsplit=1)[0][:80]
    return start if start == str(name) else f"{start}..."


class Keys:
    """A map from a file that remembers which of its keys were read, so that none is dropped in silence."""

    def __init__(self, data: Tree, where: str) -> None:
        if data is not None and not isinstance(data, dict):
            raise CephraError(f"{where}: should be a map of keys")
        self.where = where
        self.written = {fold(key): key for key in data or {}}
        self.data: Map = {fold(key): value for key, value in (data or {}).items()}
        if len(self.data) < len(data or {}):
            raise CephraError(f"{where}: has a key twice, in two spellings")
        self.read: set[str] = set()

    def at(self, key: str) -> str:
        return ".".join(filter(None, (self.where, shown(self.written.get(key, key)))))

    def get(self, key: str, default: Tree = None) -> Tree:
        self.read.add(key)
        return default if self.data.get(key) is None else self.data[key]

    def section(self, key: str) -> Keys:
        return Keys(self.get(key), self.at(key))

    def number(self, key: str, default: int, least: int = 1) -> int:
        value = self.get(key)
        if value is None:
            return default
        if not (match := re.fullmatch(r"\s*([0-9]{1,15})(\.0*)?\s*", str(value))) or int(match[1]) < least:
            raise CephraError(f"{self.at(key)}: should be a whole number, {least} or more")
        return int(match[1])

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key, default)
        if value in (True, False) or str(value).lower() in ("true", "yes"):
            return bool(value)
        # To the Python that these files are written for, "false" in quotes is true.
        raise CephraError(f"{self.at(key)}: should be true or false, without quotes")

    def listed(self, key: str) -> list[Tree]:
        value = self.get(key, [])
        return value if isinstance(value, list) else [value]

    def unread(self) -> Iterator[str]:
        return (key for key in self.data if key not in self.read)

    def leave_rest(self, imported: Imported, reasons: Mapping[str, str] | None = None) -> None:
        """`reasons` has a regular expression of keys for each."""
        for key in self.unread():
            fitting = (reason for reason, keys in (reasons or {}).items() if re.fullmatch(keys, key))
            imported.leave(self.at(key), next(fitting, "cephra has no such setting"))


def host_name(text: object, where: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,252}", name := str(text).strip(), re.ASCII) or isinstance(text, bool | None):
        raise CephraError(f"{where}: should name each host, like node1; ranges and files of hosts are not read")
    return name
