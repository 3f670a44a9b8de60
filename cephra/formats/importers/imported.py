"""The result of an import: the settings, and an account of everything that did not carry over exactly."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Remarks = dict[str, dict[str, None]]
"""Maps a reason to the keys that it applies to, each once and in order. It holds no values, which may be secrets."""


@dataclass
class Imported:
    """What one file, or one output in a file, gives to the site."""

    kind: str
    """What was imported, in words, such as "a ceph.conf"."""
    site: dict[str, Any] = field(default_factory=dict)
    left_out: Remarks = field(default_factory=dict)
    differences: Remarks = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    """What the file tells about each key that the user must add."""
    existing: bool = False
    """Whether the file is for a cluster that cephra does not build."""
    guessed_roles: tuple[str, ...] = ()
    """Roles that give way to what another file says."""
    questions: dict[str, str] = field(default_factory=dict)
    """Keys that the user must add, although the site could be deployed without them."""

    def put(self, *path: str, value: object) -> None:
        """Set a key of the site, and create the sections above it."""
        section = self.site
        for key in path[:-1]:
            section = section.setdefault(key, {})
        section[path[-1]] = value

    def leave_out(self, key: str, reason: str) -> None:
        """Record that a key of the file did not carry over."""
        self.left_out.setdefault(reason, {})[key] = None

    def note_difference(self, key: str, difference: str) -> None:
        """Record that a key of the file carried over, but not exactly."""
        self.differences.setdefault(difference, {})[key] = None
