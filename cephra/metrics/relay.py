"""The two ends of the road through the reactor.

Any minion can put an event on the bus, so the conductor signs its own. The key, and where InfluxDB is,
stay in a file on the master and are in no event. For each event, the reactor leaves a receipt in a folder.
"""

from __future__ import annotations

import contextlib
import functools
import logging
import queue
import secrets
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypedDict

from cephra import files, signing
from cephra.errors import CephraError
from cephra.metrics.influx import MERGED, Database, Refused
from cephra.metrics.series import Sample

WAITING = 100
"""Events that the reactor holds for a slow InfluxDB. It drops the rest, and the conductor sends them again."""
REFUSED = "refused: "
"""Begins the error in the receipt of an event that is not to be sent again."""

log = logging.getLogger(__name__)


class Sealed(TypedDict):
    """The data of the conductor's events."""

    points: Sequence[Sample]
    signature: str


class Relay:
    def __init__(self, state: Path) -> None:
        self.folder = state
        self._file, self._receipts = state / "influxdb.json", state / "receipts"

    def _kept(self) -> dict[str, Any]:
        return dict(files.read_json(self._file)) if self._file.exists() else {}

    def set_database(self, database: Database | None) -> None:
        kept = self._kept()
        wanted = {"key": kept.get("key") or secrets.token_hex(32), "database": database and asdict(database)}
        if wanted != kept:
            files.write_json(self._file, wanted, 0o600)

    def make_key(self) -> None:
        """Unless there is one."""
        self.set_database(self.database())

    def database(self) -> Database | None:
        """The one that was last aimed at."""
        return Database(**kept) if (kept := self._kept().get("database")) else None

    def key_of(self, minion: str) -> str | None:
        """With which a minion signs what it sends. It tells nothing of the conductor's key, or of another's."""
        return signing.signature(key, ["minion", minion]) if (key := self._kept().get("key")) else None

    def seal(self, samples: Sequence[Sample]) -> Sealed:
        """The data of an event."""
        return {"points": samples, "signature": signing.signature(self._kept()["key"], samples)}

    def deliver(self, event: Sealed) -> int:
        """Write an event's points if the conductor sent it. Returns how many were written."""
        if not self._is_sealed(event):
            return 0
        if errors := self._write([event]):
            raise errors[0]
        return len(event["points"])

    def pass_on(self, event: Sealed) -> None:
        """Queue an event's points for writing, so that a slow InfluxDB holds up no other reaction."""
        if self._is_sealed(event):
            with contextlib.suppress(queue.Full):
                _waiting(self.folder).put_nowait(event)

    def receipts(self) -> Iterator[tuple[str, str]]:
        """Each event's signature, with the error if its points were not written. A receipt is given out once."""
        for path in self._receipts.glob("[!.]*"):
            yield path.name, path.read_text(encoding="utf-8")
            path.unlink()

    def _is_sealed(self, event: Sealed) -> bool:
        kept, samples = self._kept(), event.get("points")
        return (
            bool(kept.get("database"))
            and isinstance(samples, list)
            and signing.holds(kept["key"], samples, event.get("signature"))
        )

    def _write(self, events: Sequence[Sealed]) -> list[CephraError]:
        """One write for all events, and a receipt for each. Returns the errors."""
        database = self.database()
        errors = database.write_merged([event["points"] for event in events]) if database else [None] * len(events)
        for event, error in zip(events, errors, strict=True):
            prefix = REFUSED if isinstance(error, Refused) else ""
            self._acknowledge(event["signature"], f"{prefix}{error}" if error else "")
        return [error for error in errors if error]

    def _acknowledge(self, signature: str, error: str) -> None:
        self._receipts.mkdir(exist_ok=True)
        (draft := self._receipts / f".{signature}").write_text(error, encoding="utf-8")
        draft.replace(self._receipts / signature)


@functools.cache
def _waiting(state: Path) -> queue.Queue[Sealed]:
    """The events that a thread, started by the first call, is yet to write."""
    waiting: queue.Queue[Sealed] = queue.Queue(WAITING)

    def work() -> None:
        for events in _groups(waiting):
            try:
                if errors := Relay(state)._write(events):
                    log.warning("cephra: %s", errors[0])
            except Exception as error:  # the thread must outlive any one write
                log.warning("cephra: %s", error)

    threading.Thread(target=work, name="cephra", daemon=True).start()
    return waiting


def _groups(waiting: queue.Queue[Sealed]) -> Iterator[list[Sealed]]:
    """The events that wait, as many at a time as fit in one write. None is held back for others to come."""
    group: list[Sealed] = []
    while True:
        event = waiting.get()
        if group and sum(len(each["points"]) for each in (*group, event)) > MERGED:
            yield group
            group = []
        group.append(event)
        if waiting.empty():
            yield group
            group = []
