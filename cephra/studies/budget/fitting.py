"""Prepares a plan's points for `benchmark.budget`. Which of them are measured is decided as the results come in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.paper import Deviation
from cephra.model.point import Point
from cephra.model.until_steady import UntilSteady
from cephra.studies.bench import Agenda
from cephra.studies.budget.choice import MOST_ITERATIONS
from cephra.studies.budget.curves import group_points
from cephra.units import format_time

SETUP_S = 15
"""What comes before the first point and after the last takes about this long."""
HEADLINES_SHARE = 0.5
"""If the headline points take more than this share of the budget, all points are made shorter."""
SHRINK_FACTOR = 0.9
MOST_SHRINK_STEPS = 100
SHORTEST_RAMP_S = 1
SHORTEST_RUNTIME_S = 3
LEAST_STEADY_S = 10
"""No point ends early before it has been measured for this long, or for a tenth of its runtime."""
SHORTEST_TO_END_EARLY_S = 3 * LEAST_STEADY_S
PRECISION_PERCENT = 1


def find_binding_budget_s(agenda: Agenda) -> float | None:
    """Return the budget if there is one and the whole plan would not fit in it, and otherwise None.

    With `benchmark.against` the budget is for repeats, and never chooses or shortens points.
    """
    if agenda.budget_s is None or agenda.against:
        return None
    whole_s = SETUP_S + sum(agenda.estimate_s(point, agenda.iterations) for point in agenda.points)
    return agenda.budget_s if whole_s > agenda.budget_s else None


def fit_points(points: list[Point], agenda: Agenda, deviations: list[Deviation]) -> list[Point]:
    """Shorten points until the headline points fit the budget well, and let the others end early.

    `points` also has those that `benchmark.only` leaves out, and `agenda` only those that run.
    """
    budget_s = find_binding_budget_s(agenda)
    if budget_s is None:
        return points
    swept = [point for point in agenda.points if not point.study]
    headlines = [group[-1] for group in group_points(swept)]
    headlines += [point for point in agenda.points if point.study]

    def estimate_headlines_s(share: float) -> float:
        return SETUP_S + sum(agenda.estimate_s(_shorten(point, share), 1) for point in headlines)

    shortest_s = estimate_headlines_s(0)
    if shortest_s > budget_s:
        raise CephraError(
            f"cephra.benchmark.budget: {format_time(budget_s)} is too little for "
            f"{counted(len(headlines), 'headline point')}, which take at least {format_time(shortest_s)}. "
            "Raise it, or name fewer workloads in benchmark.only"
        )
    shares = (SHRINK_FACTOR**step for step in range(MOST_SHRINK_STEPS))
    share = next((share for share in shares if estimate_headlines_s(share) <= HEADLINES_SHARE * budget_s), 0)
    shortened = [_shorten(point, share) for point in headlines]
    if shortened != headlines:
        reason = "shortened with the ramp, to fit benchmark.budget"
        deviations.append(Deviation("benchmark.runtime", _list_runtimes(headlines), _list_runtimes(shortened), reason))
    return [_let_end_early(_shorten(point, share)) for point in points]


def _list_runtimes(points: Sequence[Point]) -> str:
    return ", ".join(dict.fromkeys(format_time(point.runtime_s) for point in points))


def _shorten(point: Point, share: float) -> Point:
    return replace(
        point,
        ramp_s=min(point.ramp_s, max(round(share * point.ramp_s), SHORTEST_RAMP_S)),
        runtime_s=min(point.runtime_s, max(round(share * point.runtime_s), SHORTEST_RUNTIME_S)),
        beside=tuple(_shorten(other, share) for other in point.beside),
    )


def _let_end_early(point: Point) -> Point:
    """Give a point a rule to end early. The headline point is the pilot, and the budget decides on iterations."""
    if point.study or point.runtime_s < SHORTEST_TO_END_EARLY_S:
        return replace(point, until_steady=None)
    rule = point.until_steady or UntilSteady(max(point.runtime_s // 10, LEAST_STEADY_S), PRECISION_PERCENT)
    return replace(point, until_steady=replace(rule, pilot=True, min_iterations=MOST_ITERATIONS))
