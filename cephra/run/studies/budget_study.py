"""Measures the plan's curves within `benchmark.budget`, and says what was left out and how sure the rest is."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

from cephra.english import counted
from cephra.model.point import VERDICT_S, Point
from cephra.plan import published
from cephra.plan.build import OVERHEAD_S, Plan
from cephra.plan.loads import budget
from cephra.results import figures, significance
from cephra.results.types import Result
from cephra.run.measure.early_stop import Task
from cephra.run.session import Session
from cephra.run.studies import budget_choice
from cephra.run.studies.budget_choice import Measured, Seen
from cephra.run.studies.study import Bench, Part, Study
from cephra.tools.results import both_ways
from cephra.units import time_text

HEADING = "Within the time budget"


def deadline(session: Session, began: float, done: Sequence[Result]) -> float | None:
    """None unless the plan has a budget that it would not fit in. What a resumed run has measured counts against it."""
    benchmark = session.plan.settings.benchmark
    if not benchmark.budget or not budget.binds(session.plan.points, benchmark, OVERHEAD_S):
        return None
    return began + benchmark.budget - sum(_seconds(result) for result in done) - budget.AROUND_S / 2


def until(end: float) -> Study:
    def parts(session: Session, points: list[Point], todo: list[Task]) -> list[Part]:
        others_s = sum(point.estimate_s(1, OVERHEAD_S) for point in session.plan.points if not budget.is_swept(point))
        return (
            [Part(max(end - time.time() - others_s, 0), partial(_spend, budget.groups(points), end))] if points else []
        )

    return Study(lambda point: True, parts)


def _seconds(result: Result) -> float:
    return result["ended"] - result["started"] + result.get("drop_caches_s", 0) + OVERHEAD_S + VERDICT_S


def _seen(bench: Bench) -> Seen:
    found: dict[str, list[Measured]] = {}
    for result in (each for each in bench.results() if not each.get("search")):
        found.setdefault(result["name"], []).append(Measured(both_ways(result)["iops"], _seconds(result)))
    return found


def _needed(plan: Plan, group: Sequence[Point]) -> set[str]:
    """The paper's best, and those that a threshold judges."""
    judged = {p.name for p in group if any(threshold.selects(asdict(p)) for threshold in plan.settings.acceptance)}
    return {*judged, max(reversed(group), key=lambda point: published.iops(asdict(point), plan.published)).name}


def _spend(groups: list[list[Point]], end: float, bench: Bench) -> list[str]:
    """Workload by workload, as going back to one can mean writing its data again."""
    session, lost, end = bench.session, list[str](), end - bench.later_s
    iterations = session.plan.settings.benchmark.iterations
    for number, group in enumerate(groups):
        needed, headline = _needed(session.plan, group), group[-1]
        while point := budget_choice.next_point(
            [group, *groups[number + 1 :]], seen := _seen(bench), needed, iterations, end - time.time()
        ):
            task = point, len(seen.get(point.name, ())) + 1
            if faults := bench.measure([task], {}, max(end - time.time() - budget_choice.full_s(point), 0)):
                lost += faults
                if point == headline:
                    break
                group = [each for each in group if each != point]
    _conclude(bench, groups, _seen(bench))
    if (over_s := time.time() - end) > budget.AROUND_S:
        session.warnings.append(
            f"The headline points and their test data took {time_text(over_s)} more than the budget."
        )
    return lost


def _conclude(bench: Bench, groups: Sequence[Sequence[Point]], seen: Seen) -> None:
    session, benchmark = bench.session, bench.session.plan.settings.benchmark
    assert session.recorder and benchmark.budget
    points = [point for group in groups for point in group]
    once = [point for point in session.plan.points if point.failure]
    spared = [
        {"name": point.name, "iteration": number}
        for point in (*points, *once)
        for number in range(1 + (1 if point.failure else len(seen.get(point.name, ()))), benchmark.iterations + 1)
    ]
    session.recorder.update(spared=spared)
    measured = [point for point in points if point.name in seen]
    noise = significance.noise([[each.iops for each in seen[point.name]] for point in measured])
    text = f"{len(measured)} of {counted(len(points), 'point')} were measured, "
    text += f"{counted(sum(len(seen[point.name]) for point in measured), 'time')} in all. "
    if noise.freedom:
        text += f"Iterations differ by {math.sqrt(noise.variance):.1%}, from which the 95% intervals follow."
    else:
        text += "None was repeated, so nothing is known of their noise."
    rows = [row for group in groups for curve in budget_choice.curves(group) for row in _rows(curve, seen, noise)]
    header = ("point", "iterations", "IOPS", "sure within", "")
    bench.conclude(HEADING, f"benchmark.budget: {time_text(benchmark.budget)}", text, header, rows)


def _rows(curve: Sequence[Point], seen: Seen, noise: significance.Noise) -> Iterator[list[str]]:
    """The peak, the knee, and what was left out."""
    rates = budget_choice.means(curve, seen)
    for point in curve:
        if point not in rates:
            least, most = budget_choice.bounds(point, rates) if rates else (0, 0)
            guess = f"its neighbours suggest {figures.count(least)} to {figures.count(most)}" if least else ""
            yield [point.name, "left out", "", "", guess]
            continue
        roles = ["peak"] if rates[point] == max(rates.values()) else []
        roles += ["knee"] if len(rates) >= 3 and point == budget_choice.knee(rates) else []
        if roles:
            count = len(seen[point.name])
            step = significance.Step(0, math.sqrt(noise.variance / count), noise.freedom)
            sure = f"±{step.interval(significance.LEVEL)[1]:.1%}" if noise.freedom else ""
            yield [point.name, str(count), figures.count(rates[point]), sure, " and ".join(roles)]
