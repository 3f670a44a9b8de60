"""Sees to it that what the conductor sends reaches InfluxDB: what got no receipt is sent again from the run folder."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cephra import files
from cephra.errors import CephraError
from cephra.master.fleet import Fleet
from cephra.metrics.relay import REFUSED, Relay
from cephra.metrics.series import Sample
from cephra.results.record import Run
from cephra.run.sampling import replay

OVERDUE_S, RETRY_S = 20, 3
FILLS = 3
"""Events of a gap that are on their way at once. The reactor merges them into one write, with room for live ones."""


@dataclass(frozen=True)
class _Sent:
    at: float
    folder: str
    oldest: float


class Delivery:
    def __init__(self, fleet: Fleet, relay: Relay, say: Callable[[str], None]) -> None:
        self.trouble = ""
        """Why InfluxDB takes nothing, while it does not."""
        self.refused: set[str] = set()
        """The run folders with points that InfluxDB will never take."""
        self._fleet, self._relay, self._say = fleet, relay, say
        self._file = relay.folder / "gaps.json"
        self._gaps: dict[str, float] = files.read_json(self._file) if self._file.exists() else {}
        """By run folder, since when InfluxDB may lack samples. Kept for the next command, until filled."""
        self._sent: dict[str, _Sent] = {}
        self._filling: tuple[str, Iterator[list[Sample]]] | None = None
        self._fills_sent: set[str] = set()
        self._tried = 0.0

    def send(self, tag: str, samples: Sequence[Sample], folder: Path) -> None:
        """During trouble, only one event in a few seconds goes out, to see if it is over."""
        oldest = min(sample["time"] for sample in samples) / 1000
        if self.trouble and self._fleet.clock.time() - self._tried < RETRY_S:
            self.lack(folder, oldest)
        else:
            self._fire(tag, samples, str(folder), oldest)

    def lack(self, folder: Path | str, since: float) -> None:
        self._filling = None
        if since < self._gaps.get(str(folder), since + 1):
            self._gaps[str(folder)] = since
            self._save()

    def unfinished(self) -> str | None:
        return "waiting" if self._sent or (not self.trouble and self._fillable()) else None

    def give_up(self) -> None:
        for sent in self._sent.values():
            self.trouble = self.trouble or "the Salt master or its reactor does not answer"
            self.lack(sent.folder, sent.oldest)
        self._sent.clear()

    def lacks(self, folder: Path) -> bool:
        return str(folder) in self._fillable()

    def tick(self) -> None:
        for signature, error in self._relay.receipts():
            if sent := self._sent.pop(signature, None):
                self._answered(sent, error)
        for signature in [name for name, sent in self._sent.items() if self._fleet.clock.time() - sent.at > OVERDUE_S]:
            self._failed(self._sent.pop(signature), "what is sent to InfluxDB does not arrive")
        self._fills_sent &= self._sent.keys()
        if not self.trouble and len(self._fills_sent) < FILLS:
            self._fill()

    def _answered(self, sent: _Sent, error: str) -> None:
        if error and not error.startswith(REFUSED):
            self._failed(sent, error)
            return
        if self.trouble:
            self.trouble = ""
            self._say("InfluxDB is back; filling the gap")
        if error and sent.folder not in self.refused:
            self.refused.add(sent.folder)
            self._say(replay.refusal(Path(sent.folder).name, error.removeprefix(REFUSED)))

    def _fillable(self) -> list[str]:
        return [folder for folder in self._gaps if Path(folder, "run.json").exists()]

    def _fill(self) -> None:
        if not self._filling and (folders := self._fillable()):
            self._filling = folders[0], replay.batches(Run(Path(folders[0])), self._gaps[folders[0]] - 1)
        if not self._filling:
            return
        folder, batches = self._filling
        try:
            batch = next(batches, None)
        except CephraError as error:
            batch = None
            self._say(f"{error}. The gap in InfluxDB for run {Path(folder).name} stays")
        if batch:
            tag = f"cephra/run/{Path(folder).name}/replay"
            self._fills_sent.add(self._fire(tag, batch, folder, self._gaps[folder]))
        elif not self._fills_sent:
            self._filling = None
            self._gaps = {other: self._gaps[other] for other in self._fillable() if other != folder}
            self._save()

    def _fire(self, tag: str, samples: Sequence[Sample], folder: str, oldest: float) -> str:
        event, self._tried = self._relay.seal(samples), self._fleet.clock.time()
        self._sent[event["signature"]] = _Sent(self._tried, folder, oldest)
        self._fleet.fire(tag, event)
        return event["signature"]

    def _failed(self, sent: _Sent, error: str) -> None:
        if not self.trouble:
            self._say(f"{error}. The run goes on, and the gap is filled when it is back")
        self.trouble = error
        self.lack(sent.folder, sent.oldest)

    def _save(self) -> None:
        with contextlib.suppress(OSError):
            files.write_json(self._file, self._gaps)
