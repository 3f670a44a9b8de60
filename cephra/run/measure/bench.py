"""How a study measures: it opens a bench, and asks that for points."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import CephResult, Labels
from cephra.run.context import Measuring
from cephra.run.measure import loop
from cephra.run.measure.conditions import Conditions
from cephra.run.measure.early_stop import EarlyStops
from cephra.run.measure.early_stop import Task as Task
from cephra.run.measure.failure_test import FailureTest
from cephra.run.measure.faults import find_victims
from cephra.run.measure.observation import observe
from cephra.run.measure.point import PointBatch, PointMeasurement
from cephra.run.measure.sparing import Sparing

NO_LABELS = Labels()


@dataclass(frozen=True)
class Bench:
    """The cluster while it is observed and held still."""

    context: Measuring
    conditions: Conditions

    def measure(
        self, tasks: Sequence[Task], labels: Labels = NO_LABELS, later_s: float = 0, may_spare: bool = False
    ) -> list[str]:
        """Measure points, each with the number of its iteration. Returns why any was given up.

        Each result gets the `labels`. `later_s` is the estimate for what the step measures afterwards.
        If `may_spare`, a point's remaining iterations are left out once `until_steady` allows it.
        """
        recorder = self.context.recorder
        early_stops = EarlyStops(labels.variant)
        if any(point.until_steady for point, _ in tasks):
            for result in recorder.run.read_results():
                if isinstance(result, CephResult):
                    early_stops.learn(result)
        batch = PointBatch(self.conditions, labels, early_stops, Sparing(recorder) if may_spare else None)
        measurements = [PointMeasurement(batch, task) for task in early_stops.put_pilots_first(tasks)]
        return loop.measure(self.conditions.observation, measurements, later_s, self.conditions.recheck)

    def measure_aside(self, point: Point) -> list[CephResult]:
        """Try a point once, and give its result without making it one of the run's."""
        batch = PointBatch(self.conditions, NO_LABELS, EarlyStops(None), sparing=None)
        return loop.measure_aside(self.conditions.observation, PointMeasurement(batch, (point, 1)), CephResult)

    def measure_failure(self, point: Point, failure: Failure, iteration: int, later_s: float = 0) -> list[str]:
        """Measure a point while OSDs fail. Returns why it was given up, or did not get through all its hosts.

        Raises unless the cluster is whole and clean at the end.
        """
        conditions = self.conditions
        test = FailureTest(conditions, point, failure, iteration, find_victims(self.context, point, failure))
        conditions.settling.await_health()
        if objection := test.await_consent():
            return [f"{point.name}: {objection}"]
        lost = loop.measure(conditions.observation, [test], later_s, conditions.recheck)
        test.repair_osds()
        conditions.settling.await_health()
        if test.unfinished:
            lost.append(test.unfinished)
        return lost


@contextlib.contextmanager
def open_bench(context: Measuring, points: Sequence[Point]) -> Iterator[Bench]:
    """Observe the cluster during the block, and leave it as it was found. `points` are all that may be measured."""
    with observe(context, points) as observation:
        conditions = Conditions(observation)
        with context.fleet.serving(conditions.drift), context.fleet.serving(conditions.counter_flush):
            yield Bench(context, conditions)
