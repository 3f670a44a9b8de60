"""The study that measures every variant of an experiment in turn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

import msgspec

from cephra.blocks import Answer, Block
from cephra.english import counted
from cephra.model.point import Point
from cephra.model.results import Labels
from cephra.studies.bench import RunResults, VariantBench
from cephra.studies.experiment import ranking, section
from cephra.studies.experiment.result import DESIGN
from cephra.studies.experiment.schedule import Visit
from cephra.studies.need import Need
from cephra.studies.study import Study

Planned = TypeVar("Planned")
Planned_co = TypeVar("Planned_co", covariant=True)


class ExperimentPlan(Protocol[Planned_co]):
    """An experiment whose variants have each been planned on the cluster's hosts."""

    @property
    def visits(self) -> Sequence[Visit]:
        """The turns of the variants, in the order in which they are measured."""

    def planned(self, variant: str) -> Planned_co:
        """Give the settings and the plan of a variant."""

    def points(self, variant: str) -> list[Point]:
        """List a variant's points, under the names that their results get."""

    def least_need(self, visit: Visit) -> Need:
        """Tell what must be done before a visit even if the settings do not call for it."""

    def estimate_s(self, visits: Sequence[Visit]) -> float:
        """Estimate the time for these visits, with the change before each and the way back."""


class ExperimentStudy(Study):
    """Ranks variants of the settings. It is a step of its own, orch.experiment, which calls `visit_variants`."""

    result_key = DESIGN
    varies_settings = True
    replaces_results = True

    def json_view(self, run: RunResults) -> dict[str, object]:
        design = DESIGN.read(run)
        if design is None:
            return {}
        verdict = ranking.judge(design, run.points)
        stored = msgspec.convert(run.study_results[DESIGN.name], dict[str, object])
        return {DESIGN.name: {**stored, **msgspec.to_builtins(verdict)}}

    def chapters(self, run: RunResults) -> list[Block]:
        design = DESIGN.read(run)
        return section.show_experiment(run, design) if design else []

    def answer(self, run: RunResults) -> Answer | None:
        design = DESIGN.read(run)
        return section.answer(run, design) if design else None

    def headline(self, run: RunResults) -> list[Block]:
        design = DESIGN.read(run)
        return section.show_headline(run, design) if design else []

    def describe_scope(self, run: RunResults) -> str | None:
        design = DESIGN.read(run)
        return f"The experiment compares {counted(len(design.variants), 'variant')} on it." if design else None

    def title(self, run: RunResults) -> str | None:
        design = DESIGN.read(run)
        return section.make_title(design) if design else None


def name_for_variant(point: Point, variant: str) -> Point:
    """Put a variant's name before those of a point and its workload, so that its results are kept apart."""
    return replace(point, name=f"{variant}/{point.name}", workload=f"{variant}/{point.workload}")


def visit_variants(bench: VariantBench[Planned], plan: ExperimentPlan[Planned]) -> int:
    """Do the visits that the run still lacks, and count the measurements that they had."""
    measured = {(result.name, result.iteration) for result in bench.results()}
    missing: dict[Visit, list[Point]] = {}
    for visit in plan.visits:
        points = [point for point in plan.points(visit.variant) if (point.name, visit.round) not in measured]
        if points:
            missing[visit] = points

    visits = list(missing)
    for index, visit in enumerate(visits):
        bench.expect_later(plan.estimate_s(visits[index + 1 :]))
        points = missing[visit]
        # A visit that was cut off goes on with the restart or the build that it had.
        was_begun = len(points) < len(plan.points(visit.variant))
        least = Need.NOTHING if was_begun else plan.least_need(visit)
        bench.switch_to(visit.variant, plan.planned(visit.variant), least)
        bench.record_release(visit.variant)
        bench.measure_all([(point, visit.round) for point in points], Labels(variant=visit.variant, build=visit.build))
    return sum(map(len, missing.values()))
