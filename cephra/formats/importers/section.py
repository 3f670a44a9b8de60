"""Reads the keys of another tool's YAML or JSON, and names them in messages without showing secrets."""

from __future__ import annotations

import re
from collections.abc import Mapping

from cephra.errors import CephraError
from cephra.formats.importers.imported import Imported
from cephra.ra.keys import fold
from cephra.ra.tree import Map, Tree

ANY_KEY = ".*"
MAX_NAME_LENGTH = 80


def redact(name: object) -> str:
    """Cut a name from a file at the first character that no name has, so that a message can show it.

    The rest may be a secret: a mistyped `password:word` is a key too.
    """
    text = str(name)
    start = re.split(r"[^\w./-]", text, maxsplit=1)[0][:MAX_NAME_LENGTH]
    return text if start == text else f"{start}..."


def parse_host_name(value: object, where: str) -> str:
    """Return the name of one host, and refuse anything else."""
    name = str(value).strip()
    if isinstance(value, bool | None) or not re.fullmatch(r"\w[\w.-]{0,252}", name, re.ASCII):
        raise CephraError(f"{where}: should name each host, like node1; ranges and files of hosts are not read")
    return name


class Section:
    """A map from a file that remembers which of its keys were read, so that none is dropped in silence.

    `data` has the keys in cephra's spelling. Looking there does not mark a key as read.
    """

    def __init__(self, data: Tree, where: str) -> None:
        if data is None:
            data = {}
        if not isinstance(data, dict):
            raise CephraError(f"{where}: should be a map of keys")
        self.where = where
        self.spellings = {fold(key): key for key in data}
        self.data: Map = {fold(key): value for key, value in data.items()}
        if len(self.data) < len(data):
            raise CephraError(f"{where}: has a key twice, in two spellings")
        self._read_keys: set[str] = set()

    def locate(self, key: str) -> str:
        """Return the dotted path of a key for a message, as the file spells it."""
        name = redact(self.spellings.get(key, key))
        return ".".join(part for part in (self.where, name) if part)

    def mark_read(self, key: str) -> None:
        """Keep a key from being reported as left out."""
        self._read_keys.add(key)

    def get(self, key: str, default: Tree = None) -> Tree:
        """Mark a key as read, and return its value, or the default if it is missing or null."""
        self.mark_read(key)
        value = self.data.get(key)
        return default if value is None else value

    def get_section(self, key: str) -> Section:
        """Return the map under a key. It is empty if the key is missing."""
        return Section(self.get(key), self.locate(key))

    def get_int(self, key: str, default: int, minimum: int = 1) -> int:
        """Return a whole number, which the file may write as 4, "4" or 4.0. The default may be below the minimum."""
        value = self.get(key)
        if value is None:
            return default
        match = re.fullmatch(r"\s*(?P<digits>[0-9]{1,15})(\.0*)?\s*", str(value))
        if not match or int(match["digits"]) < minimum:
            raise CephraError(f"{self.locate(key)}: should be a whole number, {minimum} or more")
        return int(match["digits"])

    def get_bool(self, key: str, default: bool = False) -> bool:
        """Return a flag. Refuse "false" in quotes, which is true to the Python programs that read these files."""
        value = self.get(key, default)
        if value in (True, False) or str(value).lower() in ("true", "yes"):
            return bool(value)
        raise CephraError(f"{self.locate(key)}: should be true or false, without quotes")

    def get_list(self, key: str) -> list[Tree]:
        """Return a list. A single value counts as a list of one."""
        value = self.get(key, [])
        return value if isinstance(value, list) else [value]

    def list_unread(self) -> list[str]:
        """List the keys that nothing has read, in the file's order."""
        return [key for key in self.data if key not in self._read_keys]

    def leave_out_unread(self, imported: Imported, reasons: Mapping[str, str] | None = None) -> None:
        """Report every unread key as left out. `reasons` maps a reason to a regular expression of its keys."""
        for key in self.list_unread():
            imported.leave_out(self.locate(key), _find_reason(key, reasons or {}))


def _find_reason(key: str, reasons: Mapping[str, str]) -> str:
    for reason, pattern in reasons.items():
        if re.fullmatch(pattern, key):
            return reason
    return "cephra has no such setting"
