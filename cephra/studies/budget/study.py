"""The study that measures the plan's curves within `benchmark.budget`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cephra.blocks import Block
from cephra.model.paper import Deviation
from cephra.model.point import VERDICT_S, Point
from cephra.model.results import PointResult
from cephra.studies.bench import Agenda, Bench, OpenRun, RunResults, Task
from cephra.studies.budget import choice, fitting
from cephra.studies.budget.choice import Measured, Measurements
from cephra.studies.budget.curves import group_points
from cephra.studies.budget.fitting import SETUP_S, find_binding_budget_s
from cephra.studies.budget.result import CONCLUSIONS, conclude, show_conclusions
from cephra.studies.study import OVERHEAD_S, Part, Study
from cephra.units import format_time


class TimeBudget(Study):
    """Takes the sweep's place if the plan would not fit in its budget, and chooses each point by the results so far."""

    result_key = CONCLUSIONS

    def fit_points(self, points: list[Point], agenda: Agenda, deviations: list[Deviation]) -> list[Point]:
        return fitting.fit_points(points, agenda, deviations)

    def rations_time(self, agenda: Agenda) -> bool:
        return find_binding_budget_s(agenda) is not None

    def select_points(self, points: Sequence[Point], agenda: Agenda) -> list[Point]:
        if not self.rations_time(agenda):
            return []
        return [point for point in points if not point.study]

    def parts(self, run: OpenRun, points: Sequence[Point], iterations: int) -> list[Part]:
        agenda = run.agenda
        budget_s = find_binding_budget_s(agenda)
        if budget_s is None:
            return []
        deadline = find_deadline(run, budget_s)
        other_studies_s = sum(agenda.estimate_s(point, 1) for point in agenda.points if point.study)
        seconds = max(deadline - run.now() - other_studies_s, 0)
        return [Part(seconds, partial(_spend, group_points(points), budget_s, deadline))]

    def chapters(self, run: RunResults) -> list[Block]:
        return show_conclusions(CONCLUSIONS.read(run) or [])


def _spend(groups: list[list[Point]], budget_s: float, step_deadline: float, bench: Bench) -> list[str]:
    """Measure one group after another, because going back to a workload can mean writing its data again."""
    deadline = step_deadline - bench.later_s
    lost = []
    for index, group in enumerate(groups):
        lost += _measure_group(bench, group, groups[index + 1 :], deadline)

    measurements = _list_measurements(bench)
    bench.keep_left_out(_list_left_out(bench, groups, measurements))
    conclusion = conclude(budget_s, groups, measurements)
    others = [other for other in CONCLUSIONS.read(bench) or [] if other.name != conclusion.name]
    CONCLUSIONS.keep(bench, [*others, conclusion])
    bench.say(f"{conclusion.name}: {conclusion.text}")
    overrun_s = bench.now() - deadline
    if overrun_s > SETUP_S:
        bench.warn(f"The headline points and their test data took {format_time(overrun_s)} more than the budget.")
    return lost


def _measure_group(bench: Bench, group: list[Point], later_groups: list[list[Point]], deadline: float) -> list[str]:
    """Measure a group until it has had its share of the time. It ends at once if its headline point is given up."""
    headline = group[-1]
    required = _list_required(bench, group)
    lost: list[str] = []
    while True:
        measurements = _list_measurements(bench)
        left_s = deadline - bench.now()
        point = choice.choose_next_point(
            [group, *later_groups], measurements, required, bench.agenda.iterations, left_s
        )
        if point is None:
            return lost
        iteration = len(measurements.get(point.name, ())) + 1
        faults = bench.measure([(point, iteration)], rest_s=max(left_s - choice.estimate_full_length_s(point), 0))
        lost += faults
        if faults and point == headline:
            return lost
        if faults:
            group = [other for other in group if other != point]


def find_deadline(run: OpenRun, budget_s: float) -> float:
    """Give the time by which the step's last load must end. What a resumed run has measured counts against it."""
    earlier = [result for result in (*run.results(), *run.failure_results()) if not result.search]
    return run.step_started + budget_s - sum(map(_measure_cost_s, earlier)) - SETUP_S / 2


def _measure_cost_s(result: PointResult) -> float:
    """Return the time that a measurement took from the budget."""
    return result.ended - result.started + (result.drop_caches_s or 0) + OVERHEAD_S + VERDICT_S


def _list_measurements(run: OpenRun) -> Measurements:
    measurements: dict[str, list[Measured]] = {}
    for result in run.results():
        if not result.search:
            measured = Measured(result.total_iops, _measure_cost_s(result))
            measurements.setdefault(result.name, []).append(measured)
    return measurements


def _list_required(run: OpenRun, group: Sequence[Point]) -> set[str]:
    """Name the points that a threshold judges, and the paper's best. Of equals, that is the heaviest."""
    best_in_paper = max(reversed(group), key=run.paper_iops)
    return {best_in_paper.name, *(point.name for point in group if run.has_threshold(point))}


def _list_left_out(run: OpenRun, groups: Sequence[Sequence[Point]], measurements: Measurements) -> list[Task]:
    """List the planned iterations that the budget does not allow. Other studies' points get only their first."""
    agenda = run.agenda
    counts = {point: len(measurements.get(point.name, ())) for group in groups for point in group}
    for point in agenda.points:
        if point.study and agenda.is_measured_as_planned(point):
            counts[point] = 1
    left_out = []
    for point, count in counts.items():
        left_out += [(point, iteration) for iteration in range(count + 1, agenda.iterations + 1)]
    return left_out
