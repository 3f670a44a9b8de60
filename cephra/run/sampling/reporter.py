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
from cephra.model.paper import PaperRow
from cephra.model.results import Result
from cephra.ra.schema import InfluxDB
from cephra.results.samples import EvidenceRow, Row, StepEnd, StepRow
from cephra.run.sampling import replay
from cephra.run.sampling.delivery import Delivery
from cephra.run.signals import Interrupted

CATCH_UP_S = 120
"""How long the end of a command waits for InfluxDB to take what it lacks."""


class Reporter:
    """Fires the events of one run. It is a `Watcher`, since it keeps looking whether they reach InfluxDB."""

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
        """Report on the run with the id `run`, in the folder `runs`. `say` tells the user of trouble with InfluxDB."""
        self.database = Database.from_settings(settings) if settings.url else None
        self.published: Sequence[PaperRow] = ()
        """The paper's results, which go beside the run's own."""
        self._fleet = fleet
        self._relay = relay
        self._run = run
        self._tags = {"run": run, "ra": ra}
        self._folder = runs / run
        self._delivery = Delivery(fleet, relay, say)
        self._result_ends: list[float] = []
        """When each of the run's results ended."""
        self._unsent: list[series.Sample] = []
        self._unstored_steps = ""
        """The lines of the steps that came before the run had a folder."""

    def key_of(self, minion: str) -> str:
        """Return the key with which a minion signs its samples."""
        return self._relay.key_of(minion) or ""

    def connect(self) -> list[str]:
        """Point the reactor at the database, and make that if need be.

        Return warnings: InfluxDB is only a view, and its absence stops nothing.
        """
        self._relay.set_database(self.database)
        try:
            if self.database:
                self.database.ensure()
        except CephraError as error:
            return [str(error)]
        return []

    def resume(self, results: Iterable[Result]) -> None:
        """Go on with a run that has these results. All since the last is sent again: a crash may have lost it."""
        last_start = 0.0
        for result in results:
            self._result_ends.append(result.ended)
            last_start = max(last_start, result.started)
        if self.database:
            self._delivery.note_gap(self._folder, last_start)

    def step(
        self,
        stage: str,
        name: str,
        at: float,
        end: StepEnd | None = None,
        progress: Mapping[str, str | float] | None = None,
    ) -> None:
        """Store and send a step's start, or with `end` its end."""
        row: StepRow = {"stage": stage, "name": name, "at": at, "end": end, "progress": progress}
        self._unstored_steps += json.dumps(row) + "\n"
        if (self._folder / "run.json").exists():
            with contextlib.suppress(OSError):
                files.append(self._folder / replay.STEPS_FILE, self._unstored_steps.encode())
                self._unstored_steps = ""
        self._fire("step/end" if end else "step/start", series.convert_step_row(self._tags, row))

    def row(self, row: Row) -> None:
        """Queue a line of the run's samples for `flush`. Without a database, only the load's figures are sent."""
        if self.database or "point" in row:
            self._unsent += series.convert_row(self._tags, row)

    def evidence(self, row: EvidenceRow) -> None:
        """Queue a line of a load's evidence for `flush`."""
        if self.database:
            self._unsent += series.convert_evidence(self._tags, row)

    def flush(self) -> None:
        """Fire one event for all rows since the last, whatever the number of hosts."""
        samples = self._unsent
        self._unsent = []
        self._fire("live", samples)

    def results(self, results: Iterable[Result], again: bool = False) -> None:
        """Send stored results. Say `again` for those that were sent before; writing a point twice is harmless."""
        samples = [series.convert_result(self._tags, result, self.published) for result in results]
        if not again:
            self._result_ends += [sample["time"] / 1000 for sample in samples]
        self._fire("result", samples)

    def hear(self, event: Event) -> None:
        """Ignore events: receipts come as files, which no minion can forge."""

    def tick(self) -> None:
        if self.database:
            self._delivery.tick()

    def confirm(self) -> list[str]:
        """Wait for the receipts and for gaps to fill. Return warnings of what InfluxDB lacks and could still take."""
        if self.database is None:
            return []
        with contextlib.suppress(CephraError, Interrupted, OSError):
            self._fleet.wait(self._delivery.describe_pending, CATCH_UP_S)
        self._delivery.give_up()

        command = f"`cephra replay {self._run}`"
        if self._delivery.has_gap(self._folder):
            cause = self._delivery.trouble or "there was no time to send all"
            return [f"InfluxDB lacks part of this run: {cause}. The next orchestration sends it, or {command}."]
        if str(self._folder) in self._delivery.refused:
            return []  # it was said when it happened, and a replay would not mend it
        if not self._result_ends:
            return []
        try:
            count = self.database.count_results(self._run, self._result_ends)
        except CephraError as error:
            return [f"{error}, so what it holds of this run was not counted"]
        if count < len(self._result_ends):
            return [f"InfluxDB has {count} of this run's {len(self._result_ends)} results. {command} sends them again."]
        return []

    def _fire(self, kind: str, samples: Sequence[series.Sample]) -> None:
        tag = f"cephra/run/{self._run}/{kind}"
        for first in range(0, len(samples), replay.BATCH):
            batch = samples[first : first + replay.BATCH]
            if self.database:
                self._delivery.send(tag, batch, self._folder)
            else:
                self._fleet.fire(tag, self._relay.seal(batch))
