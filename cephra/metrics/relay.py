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
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cephra import files
from cephra.errors import CephraError
from cephra.metrics.influx import Database
from cephra.metrics.series import Sample
from cephra.tools import signing

WAITING = 30
"""Events that the reactor holds for a slow InfluxDB. It drops the rest, and the conductor sends them again."""

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, state: Path) -> None:
        self.folder = state
        self._file, self._receipts = state / "influxdb.json", state / "receipts"

    def _kept(self) -> dict[str, Any]:
        return dict(files.read_json(self._file)) if self._file.exists() else {}

    def aim(self, database: Database | None) -> None:
        kept = self._kept()
        wanted = {"key": kept.get("key") or secrets.token_hex(32), "database": database and asdict(database)}
        if wanted != kept:
            files.write_json(self._file, wanted, 0o600)

    def database(self) -> Database | None:
        """The one that was last aimed at."""
        return Database(**kept) if (kept := self._kept().get("database")) else None

    def key_of(self, minion: str) -> str | None:
        """With which a minion signs what it measured. It tells nothing of the conductor's key, or of another's."""
        return signing.signature(key, ["minion", minion]) if (key := self._kept().get("key")) else None

    def seal(self, samples: Sequence[Sample]) -> dict[str, Any]:
        """The data of an event."""
        return {"points": samples, "signature": signing.signature(self._kept()["key"], samples)}

    def deliver(self, event: Mapping[str, Any]) -> int:
        """Write an event's points if the conductor sent it. Returns how many were written."""
        return self._write(event) if self._is_sealed(event) else 0

    def pass_on(self, event: Mapping[str, Any]) -> None:
        """The same without waiting, so that a slow InfluxDB holds up no other reaction."""
        if self._is_sealed(event):
            with contextlib.suppress(queue.Full):
                _waiting().put_nowait(functools.partial(self._write, event))

    def receipts(self) -> Iterator[tuple[str, str]]:
        """Each event's signature, with the error if its points were not written. A receipt is given out once."""
        for path in self._receipts.glob("[!.]*"):
            yield path.name, path.read_text(encoding="utf-8")
            path.unlink()

    def _is_sealed(self, event: Mapping[str, Any]) -> bool:
        kept, samples = self._kept(), event.get("points")
        return (
            bool(kept.get("database"))
            and isinstance(samples, list)
            and signing.holds(kept["key"], samples, event.get("signature"))
        )

    def _write(self, event: Mapping[str, Any]) -> int:
        try:
            if database := self.database():
                database.write(event["points"])
        except CephraError as error:
            self._acknowledge(event["signature"], str(error))
            raise
        self._acknowledge(event["signature"], "")
        return len(event["points"])

    def _acknowledge(self, signature: str, error: str) -> None:
        self._receipts.mkdir(exist_ok=True)
        (draft := self._receipts / f".{signature}").write_text(error, encoding="utf-8")
        draft.replace(self._receipts / signature)


@functools.cache
def _waiting() -> queue.Queue[functools.partial[int]]:
    writes: queue.Queue[functools.partial[int]] = queue.Queue(WAITING)

    def work() -> None:
        while True:
            try:
                writes.get()()
            except Exception as error:  # the thread must outlive any one write
                log.warning("cephra: %s", error)

    threading.Thread(target=work, name="cephra", daemon=True).start()
    return writes
