"""Sees to it that what the conductor sends reaches InfluxDB: what got no receipt is sent again from the run folder."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cephra import files
from cephra.errors import CephraError
from cephra.master.fleet import Fleet
from cephra.metrics.relay import REFUSED, Relay
from cephra.metrics.series import Sample
from cephra.results.run import Run
from cephra.run.sampling import replay

OVERDUE_S = 20
"""An event without a receipt after so long counts as lost."""
RETRY_S = 3
MOST_REFILL_EVENTS = 3
"""Events of a gap that are on their way at once. The reactor merges them into one write, with room for live ones."""


@dataclass(frozen=True)
class _SentEvent:
    at: float
    folder: str
    oldest: float
    """The time of its oldest point, where the gap begins if it is lost."""


@dataclass(frozen=True)
class _Refill:
    """The replay of one run's gap."""

    folder: str
    batches: Iterator[list[Sample]]


class Delivery:
    """Follows each event until its receipt comes, notes the gaps that lost ones leave, and fills them."""

    def __init__(self, fleet: Fleet, relay: Relay, say: Callable[[str], None]) -> None:
        self.trouble = ""
        """Why InfluxDB takes nothing, while it does not."""
        self.refused: set[str] = set()
        """The run folders with points that InfluxDB will never take."""
        self._fleet = fleet
        self._relay = relay
        self._say = say
        self._gaps_file = relay.folder / "gaps.json"
        self._unconfirmed: dict[str, _SentEvent] = {}
        """The events that have no receipt yet, by signature."""
        self._refill: _Refill | None = None
        self._refill_signatures: set[str] = set()
        self._last_fired = 0.0

    @functools.cached_property
    def _gaps(self) -> dict[str, float]:
        """By run folder, since when InfluxDB may lack samples. They are kept for the next command, until filled."""
        return dict(files.read_json(self._gaps_file)) if self._gaps_file.exists() else {}

    def send(self, tag: str, samples: Sequence[Sample], folder: Path) -> None:
        """Fire an event of the run in `folder`. During trouble only one in a few seconds goes, to see if it is over."""
        oldest = min(sample["time"] for sample in samples) / 1000
        if self.trouble and self._fleet.clock.time() - self._last_fired < RETRY_S:
            self.note_gap(folder, oldest)
        else:
            self._fire(tag, samples, str(folder), oldest)

    def note_gap(self, folder: Path | str, since: float) -> None:
        """Note that InfluxDB may lack a run's samples from `since` on. A refill that is under way begins anew."""
        self._refill = None
        known_since = self._gaps.get(str(folder))
        if known_since is None or since < known_since:
            self._gaps[str(folder)] = since
            self._save_gaps()

    def has_gap(self, folder: Path) -> bool:
        return str(folder) in self._list_fillable_folders()

    def describe_pending(self) -> str | None:
        """Say that receipts or gaps are still worth waiting for, as `Fleet.wait` wants it."""
        can_refill = not self.trouble and self._list_fillable_folders()
        return "waiting" if self._unconfirmed or can_refill else None

    def give_up(self) -> None:
        """Count every event without a receipt as lost."""
        for event in self._unconfirmed.values():
            self.trouble = self.trouble or "the Salt master or its reactor does not answer"
            self.note_gap(event.folder, event.oldest)
        self._unconfirmed.clear()

    def tick(self) -> None:
        """Take in the receipts, and send the next part of a gap."""
        for signature, error in self._relay.take_receipts():
            if signature in self._unconfirmed:
                self._take_receipt(self._unconfirmed.pop(signature), error)
        for signature, event in list(self._unconfirmed.items()):
            if self._fleet.clock.time() - event.at > OVERDUE_S:
                del self._unconfirmed[signature]
                self._count_as_lost(event, "what is sent to InfluxDB does not arrive")
        self._refill_signatures &= self._unconfirmed.keys()
        if not self.trouble and len(self._refill_signatures) < MOST_REFILL_EVENTS:
            self._send_next_refill()

    def _take_receipt(self, event: _SentEvent, error: str) -> None:
        if error and not error.startswith(REFUSED):
            self._count_as_lost(event, error)
            return
        if self.trouble:
            self.trouble = ""
            self._say("InfluxDB is back; filling the gap")
        if error and event.folder not in self.refused:
            self.refused.add(event.folder)
            self._say(replay.describe_refusal(Path(event.folder).name, error.removeprefix(REFUSED)))

    def _count_as_lost(self, event: _SentEvent, error: str) -> None:
        if not self.trouble:
            self._say(f"{error}. The run goes on, and the gap is filled when it is back")
        self.trouble = error
        self.note_gap(event.folder, event.oldest)

    def _list_fillable_folders(self) -> list[str]:
        """List the folders with a gap. A run may have been removed since, or may have no folder yet."""
        return [folder for folder in self._gaps if Path(folder, "run.json").exists()]

    def _send_next_refill(self) -> None:
        if not self._refill:
            folders = self._list_fillable_folders()
            if not folders:
                return
            self._refill = _Refill(
                folders[0], replay.replay_in_batches(Run(Path(folders[0])), self._gaps[folders[0]] - 1)
            )
        folder = self._refill.folder
        run_id = Path(folder).name
        try:
            batch = next(self._refill.batches, None)
        except CephraError as error:
            batch = None
            self._say(f"{error}. The gap in InfluxDB for run {run_id} stays")
        if batch:
            self._refill_signatures.add(self._fire(f"cephra/run/{run_id}/replay", batch, folder, self._gaps[folder]))
        elif not self._refill_signatures:
            self._refill = None
            self._gaps = {other: self._gaps[other] for other in self._list_fillable_folders() if other != folder}
            self._save_gaps()

    def _fire(self, tag: str, samples: Sequence[Sample], folder: str, oldest: float) -> str:
        """Fire an event, and return its signature."""
        event = self._relay.seal(samples)
        self._last_fired = self._fleet.clock.time()
        self._unconfirmed[event["signature"]] = _SentEvent(self._last_fired, folder, oldest)
        self._fleet.fire(tag, event)
        return event["signature"]

    def _save_gaps(self) -> None:
        with contextlib.suppress(OSError):
            files.write_json(self._gaps_file, self._gaps)
