"""Tells the event bus what a run does. The reactor takes it from there to InfluxDB."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from cephra import files
from cephra.errors import CephraError
from cephra.master.bus import Event
from cephra.master.fleet import Fleet
from cephra.metrics import series
from cephra.metrics.influx import Database
from cephra.metrics.relay import Relay
from cephra.ra.schema import InfluxDB
from cephra.results.samples import EvidenceRow, Row, StepEnd, StepRow
from cephra.results.types import PaperRow, Result
from cephra.run.sampling import replay
from cephra.run.sampling.delivery import Delivery
from cephra.run.signals import Interrupted

CATCH_UP_S = 120


class Reporter:
    def __init__(
        self,
        fleet: Fleet,
        relay: Relay,
        settings: InfluxDB,
        run: str,
        ra: str,
        runs: Path = Path(),
        say: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.database = Database.of(settings)
        self.published: Sequence[PaperRow] = ()
        self._fleet, self._relay, self._tags, self._folder = fleet, relay, {"run": run, "ra": ra}, runs / run
        self._delivery = Delivery(fleet, relay, say)
        self._ended: list[float] = []
        """When each of the run's results ended."""
        self._tick: list[series.Sample] = []
        self._unstored_steps = ""

    def key_of(self, minion: str) -> str:
        return self._relay.key_of(minion) or ""

    def connect(self) -> list[str]:
        """Warnings, if any: InfluxDB is a view, and its absence stops nothing."""
        self._relay.set_database(self.database)
        try:
            if self.database:
                self.database.ensure()
        except CephraError as error:
            return [str(error)]
        return []

    def resume(self, results: Iterable[Result]) -> None:
        """A crash may have lost what was on its way."""
        spans = [(result["started"], result["ended"]) for result in results]
        self._ended += [ended for _, ended in spans]
        if self.database:
            self._delivery.lack(self._folder, max((started for started, _ in spans), default=0))

    def step(
        self,
        stage: str,
        name: str,
        at: float,
        end: StepEnd | None = None,
        progress: Mapping[str, str | float] | None = None,
    ) -> None:
        row: StepRow = {"stage": stage, "name": name, "at": at, "end": end, "progress": progress}
        self._unstored_steps += json.dumps(row) + "\n"
        if (self._folder / "run.json").exists():
            with contextlib.suppress(OSError):
                files.append(self._folder / replay.STEPS, self._unstored_steps.encode())
                self._unstored_steps = ""
        self._fire("step/end" if end else "step/start", *series.of_step(self._tags, row))

    def live(self, stage: str, point: str, rates: Row, at: float) -> None:
        self.row({"time": at, "stage": stage, "point": point, **rates})
        self.flush()

    def row(self, row: Row) -> None:
        """A line of the run's samples."""
        self._tick += series.of_row(self._tags, row) if self.database or "point" in row else ()

    def evidence(self, row: EvidenceRow) -> None:
        self._tick += series.of_evidence(self._tags, row) if self.database else ()

    def flush(self) -> None:
        """One event for all rows since the last, whatever the number of hosts."""
        samples, self._tick = self._tick, []
        self._fire("live", *samples)

    def results(self, records: Iterable[Result], again: bool = False) -> None:
        """`again` for results that were sent before. Writing a point twice is harmless."""
        samples = [series.result(self._tags, record, self.published) for record in records]
        if not again:
            self._ended += [sample["time"] / 1000 for sample in samples]
        self._fire("result", *samples)

    def hear(self, event: Event) -> None:
        """Receipts come as files, which no minion can forge."""

    def tick(self) -> None:
        if self.database:
            self._delivery.tick()

    def confirm(self) -> list[str]:
        """Waits for the receipts and for gaps to fill. Warns of what InfluxDB then lacks and could still take."""
        if (database := self.database) is None:
            return []
        delivery = self._delivery
        with contextlib.suppress(CephraError, Interrupted, OSError):
            self._fleet.wait(delivery.unfinished, CATCH_UP_S)
        delivery.give_up()
        mend = f"`cephra replay {self._tags['run']}`"
        if delivery.lacks(self._folder):
            cause = delivery.trouble or "there was no time to send all"
            return [f"InfluxDB lacks part of this run: {cause}. The next orchestration sends it, or {mend}."]
        if str(self._folder) in delivery.refused:
            return []  # it was said when it happened, and a replay would not mend it
        try:
            if self._ended and (count := database.count_results(self._tags["run"], self._ended)) < len(self._ended):
                return [f"InfluxDB has {count} of this run's {len(self._ended)} results. {mend} sends them again."]
        except CephraError as error:
            return [f"{error}, so what it holds of this run was not counted"]
        return []

    def _fire(self, kind: str, *samples: series.Sample) -> None:
        tag = f"cephra/run/{self._tags['run']}/{kind}"
        for first in range(0, len(samples), replay.BATCH):
            batch = list(samples[first : first + replay.BATCH])
            if self.database:
                self._delivery.send(tag, batch, self._folder)
            else:
                self._fleet.fire(tag, self._relay.seal(batch))
