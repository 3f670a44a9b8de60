"""The study that measures each point once, and then repeats those that the baseline leaves undecided."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from cephra.blocks import Block
from cephra.english import counted, in_words
from cephra.model.paper import Deviation
from cephra.model.point import Point
from cephra.studies.against import allowance, result
from cephra.studies.against.allowance import MOST_ITERATIONS, count_first_iterations
from cephra.studies.against.result import REPEATS, End, Repeated
from cephra.studies.bench import Agenda, Bench, Estimate, OpenRun, RunResults, Task, Undecided, list_missing
from cephra.studies.budget.choice import estimate_full_length_s
from cephra.studies.budget.study import find_deadline
from cephra.studies.study import OVERHEAD_S, Part, Study
from cephra.units import format_time


class UntilDecided(Study):
    """Takes the place of the sweep and of the time budget in a run with `benchmark.against`."""

    result_key = REPEATS

    def fit_points(self, points: list[Point], agenda: Agenda, deviations: list[Deviation]) -> list[Point]:
        if not agenda.against:
            return points
        allowance.require_enough_budget(agenda)
        return [_keep_from_sparing(point, agenda) for point in points]

    def estimate_agenda(self, agenda: Agenda) -> Estimate | None:
        if not agenda.against:
            return None
        return allowance.estimate_time(agenda)

    def select_points(self, points: Sequence[Point], agenda: Agenda) -> list[Point]:
        if not agenda.against:
            return []
        return [point for point in points if not point.study]

    def parts(self, run: OpenRun, points: Sequence[Point], iterations: int) -> list[Part]:
        tasks = _list_missing_first(run, points)
        seconds = sum(self.estimate_s(point, 1) for point, _ in tasks)
        return [Part(seconds, partial(_measure_first, points, tasks))]

    def follow_up(self, run: OpenRun, points: Sequence[Point]) -> list[Part]:
        budget_s = run.agenda.budget_s
        deadline = find_deadline(run, budget_s) if budget_s else None
        return [Part(0, partial(repeat_until_decided, points, deadline))]

    def chapters(self, run: RunResults) -> list[Block]:
        return result.show_repeats(REPEATS.read(run) or [])


def _keep_from_sparing(point: Point, agenda: Agenda) -> Point:
    """Keep `until_steady` from leaving out iterations that agree. They may agree, and still be undecided."""
    if not point.until_steady:
        return point
    most = max(agenda.iterations, MOST_ITERATIONS)
    return replace(point, until_steady=replace(point.until_steady, min_iterations=most))


def _measure_first(points: Sequence[Point], tasks: Sequence[Task], bench: Bench) -> list[str]:
    _keep_left_out(bench, points)
    return bench.measure(tasks)


def repeat_until_decided(points: Sequence[Point], deadline: float | None, bench: Bench) -> list[str]:
    """Look at the results, measure each undecided point once more, and so on. Returns why any was given up.

    `deadline` is when `benchmark.budget` is spent. The choice depends only on the results so far, so an interrupted run
    goes on where it stopped.
    """
    lost: list[str] = []
    given_up = {point.name for point, _ in _list_missing_first(bench, points)}
    while True:
        undecided = {point.name: point for point in bench.list_undecided()}
        counts = Counter(measured.name for measured in bench.results())
        left_s = _find_time_left_s(bench, counts, deadline)
        ends: dict[Point, End] = {}
        to_repeat = []
        for point in points:
            end = _find_end(point, undecided, counts[point.name], given_up, left_s)
            if end:
                ends[point] = end
            else:
                to_repeat.append(point)
        if not to_repeat:
            break

        names = in_words([point.name for point in to_repeat])
        bench.say(f"repeating {counted(len(to_repeat), 'undecided point')}, with {format_time(left_s)} left: {names}")
        lost += _repeat_once(bench, to_repeat, counts, deadline, given_up)
        _keep_left_out(bench, points)

    repeats = [Repeated(point.name, counts[point.name], end) for point, end in ends.items()]
    REPEATS.keep(bench, repeats)
    bench.say(result.summarise(repeats))
    for line in result.describe_undecided(repeats):
        bench.say(line, "yellow")
    return lost


def _list_missing_first(run: OpenRun, points: Sequence[Point]) -> list[Task]:
    """List the iterations that are due whatever the results are, and that the run lacks."""
    agenda = run.agenda
    missing = list_missing(points, agenda.iterations, run.results())
    return [(point, number) for point, number in missing if number <= count_first_iterations(point, agenda)]


def _find_end(
    point: Point, undecided: Mapping[str, Undecided], count: int, given_up: set[str], left_s: float
) -> End | None:
    """Say why a point that has `count` iterations gets no more. None if it is to be repeated."""
    if point.name in given_up:
        return "lost"
    if point.name not in undecided:
        return "decided"
    if count >= MOST_ITERATIONS:
        return "most"
    if not undecided[point.name].may_be_settled:
        return "hopeless"
    if not _fits(point, left_s):
        return "budget"
    return None


def _repeat_once(
    bench: Bench, points: Sequence[Point], counts: Counter[str], deadline: float | None, given_up: set[str]
) -> list[str]:
    """Measure each point once more, as far as there is time. Adds to `counts`, and to the points `given_up`.

    The points go one by one, because a retry or the writing of data can take time that no estimate has.
    """
    lost = []
    for index, point in enumerate(points):
        if not _fits(point, _find_time_left_s(bench, counts, deadline)):
            continue
        rest_s = sum(map(estimate_full_length_s, points[index + 1 :]))
        faults = bench.measure([(point, counts[point.name] + 1)], rest_s=rest_s)
        if faults:
            lost += faults
            given_up.add(point.name)
        else:
            counts[point.name] += 1
    return lost


def _find_time_left_s(bench: Bench, counts: Counter[str], deadline: float | None) -> float:
    """Give the time that is left for repeats.

    Without a deadline only the planned time of the iterations counts, so that writing the test data costs no repeat.
    """
    if deadline is not None:
        return deadline - bench.later_s - bench.now()
    agenda = bench.agenda
    spent_s = 0.0
    for point in agenda.points:
        count = max(counts[point.name], count_first_iterations(point, agenda))
        spent_s += agenda.estimate_s(point, count)
    return allowance.estimate_time(agenda).most_s - spent_s


def _fits(point: Point, left_s: float) -> bool:
    return point.seconds + OVERHEAD_S <= left_s


def _keep_left_out(run: OpenRun, points: Sequence[Point]) -> None:
    """Record the planned iterations that no verdict has called for, so that the run does not lack them."""
    agenda = run.agenda
    missing = list_missing(points, agenda.iterations, run.results())
    run.keep_left_out([(point, number) for point, number in missing if number > count_first_iterations(point, agenda)])
