"""Implements the protocols through which a study reaches the run folder and the cluster."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import CephResult, FailureResult, Labels
from cephra.plan import published
from cephra.results.against import open_baselines
from cephra.results.head import Spared
from cephra.results.run import Run
from cephra.run import against
from cephra.run.context import Measuring
from cephra.run.measure.bench import Bench
from cephra.run.measure.faults import find_victims
from cephra.run.measure.finished import find_finished
from cephra.studies.bench import NO_LABELS, Agenda, Task, Undecided


@dataclass(frozen=True)
class RecordedRun:
    """The open run, as `cephra.studies.bench.OpenRun` describes it."""

    context: Measuring
    step_started: float

    @property
    def folder(self) -> Path:
        return self.context.recorder.folder

    @property
    def study_results(self) -> Mapping[str, object]:
        return self.context.recorder.run.study_results

    @cached_property
    def agenda(self) -> Agenda:
        return self.context.plan.agenda

    def now(self) -> float:
        return self.context.clock.time()

    def results(self) -> list[CephResult]:
        return list(find_finished(self.context, CephResult).values())

    def failure_results(self) -> list[FailureResult]:
        return list(find_finished(self.context, FailureResult).values())

    def paper_iops(self, point: Point) -> float:
        return published.find_iops(point, self.context.plan.published)

    def has_threshold(self, point: Point) -> bool:
        return point.name in self.agenda.with_threshold

    def require_osds(self, point: Point, failure: Failure) -> None:
        find_victims(self.context, point, failure)

    def keep_study_result(self, key: str, stored: object) -> None:
        self.context.recorder.keep_study_result(key, stored)

    def keep_left_out(self, tasks: Sequence[Task]) -> None:
        self.context.recorder.set_spared([Spared(point.name, iteration) for point, iteration in tasks])

    def say(self, text: str, colour: str = "") -> None:
        self.context.progress.line(text, colour)

    def warn(self, text: str) -> None:
        self.context.warn(text)


@dataclass(frozen=True)
class StudyBench(RecordedRun):
    """The measuring loop for one part of a study, as `cephra.studies.bench.Bench` describes it."""

    loop: Bench
    later_s: float

    def measure(self, tasks: Sequence[Task], labels: Labels = NO_LABELS, rest_s: float = 0) -> list[str]:
        return self.loop.measure(tasks, labels, rest_s + self.later_s, may_spare=True)

    def measure_failure(self, point: Point, failure: Failure, iteration: int) -> list[str]:
        return self.loop.measure_failure(point, failure, iteration, self.later_s)

    def list_undecided(self) -> list[Undecided]:
        self.context.progress.doing("comparing the results with the baseline")
        return against.list_undecided(self.context.recorder.run, self._baselines)

    @cached_property
    def _baselines(self) -> list[Run]:
        """The runs of `benchmark.against`, which are read once for all looks."""
        return open_baselines(self.context.recorder.run)
