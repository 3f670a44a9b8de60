"""The undo journal. A change to a host or the cluster is written here before it is made, and struck once it is undone.

An entry says what to undo, and where. The values to go back to are kept where they were read, in the cluster's
key store or on the host, also before the change. Undoing a change that was never made does nothing.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec

from cephra import files
from cephra.errors import CephraError


class Entry(msgspec.Struct, tag=True, tag_field="change"):
    is_sole: ClassVar[bool] = False
    """Whether a newer entry of this kind takes the place of an older one."""

    def minions(self) -> list[str]:
        return []

    def __str__(self) -> str:
        """What a user may find, as long as it is not undone."""
        return type(self).__name__


class StateRun(Entry):
    """States that minions have been given and have not answered."""

    order: str
    hosts: list[str]


class Load(Entry):
    """Load tools and observers. They also end by themselves, when their lease runs out."""

    is_sole = True
    hosts: list[str]

    def minions(self) -> list[str]:
        return self.hosts

    def __str__(self) -> str:
        return "load may still run, until its lease ends"


class StoppedOsds(Entry):
    fsid: str
    admin: str
    minion: str
    names: list[str]
    repair: str = "cephra_cluster.start_osds"
    marked_out: bool = False

    def minions(self) -> list[str]:
        return [self.admin, self.minion]

    def __str__(self) -> str:
        return f"{', '.join(self.names)} may still be stopped" + (" and out" if self.marked_out else "")


class ClusterSettings(Entry):
    """Flags, the balancer, the autoscaler, and options that are set for a while."""

    fsid: str
    admin: str

    def minions(self) -> list[str]:
        return [self.admin]

    def __str__(self) -> str:
        return "noscrub, nodeep-scrub and the test's options may still be set, and the balancer and autoscaler off"


class ReadAhead(Entry):
    drive_ids: dict[str, list[str]]

    def minions(self) -> list[str]:
        return list(self.drive_ids)

    def __str__(self) -> str:
        return "drives may still have the test's read-ahead"


class ToolData(Entry):
    """What a load tool may leave in a pool."""

    fsid: str
    admin: str
    client: str
    tool: str
    pool: str
    retired_osds: list[str]
    other_clients: list[str] = msgspec.field(default_factory=list)

    def minions(self) -> list[str]:
        return [self.admin, self.client, *self.other_clients]

    def __str__(self) -> str:
        return f"pool {self.pool} may still hold the test's data"


TUNER = "orch.tune"
"""The `name` of the tuner's variants."""


class Variant(Entry):
    """What an experiment has made of the cluster, until that is back at the site's settings."""

    is_sole = True
    state: dict[str, str | None]
    may_rebuild: bool
    name: str = ""
    fsid: str = ""
    overrides: dict[str, object] = {}


Entries = list[StateRun | Load | StoppedOsds | ClusterSettings | ReadAhead | ToolData | Variant]
Kind = TypeVar("Kind", bound=Entry)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "undo.json"
        self._leftovers, self._experiment = folder / "leftovers.json", folder / "experiment.json"
        """Format 1 had these two notes. They are read, and the next change moves them into the journal."""

    def entries(self) -> list[Entry]:
        found: list[Entry] = []
        for path, read in (
            (self._leftovers, from_leftovers),
            (self._experiment, lambda note: [msgspec.convert(note, Variant)]),
            (self.path, lambda stored: msgspec.convert(stored, Entries)),
        ):
            try:
                found = _joined(found, read(files.read_json(path)) if path.exists() else ())
            except (msgspec.ValidationError, LookupError, TypeError) as error:
                raise CephraError(f"{path} is not as cephra writes it: {error}") from None
        return found

    def of(self, kind: type[Kind]) -> list[Kind]:
        return [entry for entry in self.entries() if isinstance(entry, kind)]

    def test_changes(self) -> list[Entry]:
        """Those that are undone when a measuring step ends."""
        return [entry for entry in self.entries() if not isinstance(entry, StateRun | Variant)]

    def minions(self) -> list[str]:
        """Those that undoing a test needs."""
        return sorted({minion for entry in self.test_changes() for minion in entry.minions()})

    def variant(self) -> Variant | None:
        return next(iter(self.of(Variant)), None)

    def write(self, *entries: Entry) -> None:
        self._store(_joined(self.entries(), entries))

    def remove(self, *entries: Entry) -> None:
        self._store([entry for entry in self.entries() if entry not in entries])

    def clear(self) -> None:
        self._store([])

    def _store(self, entries: list[Entry]) -> None:
        if entries:
            files.write_json(self.path, msgspec.to_builtins(entries), 0o600)
        for path in (self._leftovers, self._experiment, *([] if entries else [self.path])):
            path.unlink(missing_ok=True)


def _joined(entries: list[Entry], newer: Iterable[Entry]) -> list[Entry]:
    for new in newer:
        entries = [*(old for old in entries if old != new and not (new.is_sole and type(old) is type(new))), new]
    return entries


def from_leftovers(note: Any) -> list[Entry]:
    """The entries for a `leftovers.json` of format 1."""
    fsid, retired = note["fsid"], list(note.get("retired", ()))
    found: list[Entry] = [Load(note["hosts"])]
    if stopped := note.get("stopped"):
        found.append(StoppedOsds(stopped["fsid"], stopped["admin"][0], stopped["minion"], stopped["names"]))
    for admin in note["admin"]:
        found.append(ClusterSettings(fsid, admin))
        found += [ToolData(fsid, admin, note["client"][0], "rados", pool, retired) for pool in note["littered"]]
    return [*found, ReadAhead(note["drive_ids"])] if note["drive_ids"] else found
