"""Tells the event bus what a run does. The reactor takes it from there to InfluxDB."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from cephra.errors import CephraError
from cephra.metrics import series
from cephra.metrics.influx import Database
from cephra.metrics.relay import Relay
from cephra.ra.schema import InfluxDB
from cephra.run.fleet import Fleet
from cephra.tools.command import wait_until

CATCH_UP_S = 10
BATCH = 5000
"""Points in one event."""


class Reporter:
    def __init__(self, fleet: Fleet, relay: Relay, settings: InfluxDB, run: str, ra: str) -> None:
        password = settings.password and settings.password.get_secret_value()
        self.database = None
        if settings.url:
            self.database = Database(settings.url, settings.database, settings.username, password or None)
        self._fleet, self._relay, self._tags = fleet, relay, {"run": run, "ra": ra}
        self._results = 0
        self._tick: list[series.Sample] = []
        relay.aim(self.database)

    def connect(self) -> list[str]:
        """Warnings, if any: InfluxDB is a view, and its absence stops nothing."""
        try:
            if self.database:
                self.database.ensure()
        except CephraError as error:
            return [f"{error}. The run folder will have every result, and InfluxDB will not."]
        return []

    def step(self, stage: str, name: str, at: float, end: Mapping[str, Any] | None = None) -> None:
        self._fire("step/end" if end else "step/start", series.step(self._tags, stage, name, at, end))

    def live(self, stage: str, point: str, rates: Mapping[str, Any], at: float | None = None) -> None:
        self._tick.append(series.live(self._tags, stage, point, rates, at or time.time()))

    def use(self, host: str, sample: Mapping[str, Any]) -> None:
        self._tick += series.use(self._tags, host, sample) if self.database else ()

    def flush(self) -> None:
        """One event for all that `live` and `use` were given, whatever the number of hosts."""
        samples, self._tick = self._tick, []
        self._fire("live", *samples)

    def results(self, records: Iterable[Mapping[str, Any]], again: bool = False) -> None:
        """`again` for results that were sent before. Writing a point twice is harmless."""
        samples = [series.result(self._tags, record) for record in records]
        self._results += 0 if again else len(samples)
        self._fire("result", *samples)

    def confirm(self, stored: Callable[[], Iterable[Mapping[str, Any]]] = list) -> list[str]:
        """Warnings unless InfluxDB has every result. The bus loses things without a word; then `stored` go again."""
        if (database := self.database) is None:
            return []

        def missing() -> str | None:
            count = database.count_results(self._tags["run"])
            return f"InfluxDB has {count} of this run's {self._results} results" if count < self._results else None

        try:
            if complaint := wait_until(missing, 2, 0.3):
                self.results(stored(), again=True)
                complaint = wait_until(missing, CATCH_UP_S, 0.3)
        except CephraError as error:
            complaint = str(error)
        return [f"{complaint}. The run folder has them all."] if complaint else []

    def _fire(self, kind: str, *samples: series.Sample) -> None:
        for first in range(0, len(samples), BATCH):
            batch = list(samples[first : first + BATCH])
            self._fleet.fire(f"cephra/run/{self._tags['run']}/{kind}", self._relay.seal(batch))
