"""How often a run with `benchmark.against` measures each point, at least and at most, and how long that takes."""

from __future__ import annotations

from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.studies.bench import Agenda, Estimate
from cephra.studies.budget.fitting import SETUP_S
from cephra.units import format_time

MOST_ITERATIONS = 10
"""No point is repeated beyond this. The price of the looks at the results holds for so many."""
ITERATIONS_WITHOUT_BUDGET = 4
"""Without `benchmark.budget`, the run has the time to measure each point so often, or `iterations` times if more."""


def count_first_iterations(point: Point, agenda: Agenda) -> int:
    """Count the iterations that a point gets whatever its results are.

    Searches, failure tests and thresholds have questions of their own, so their points keep the planned number.
    """
    if point.study or point.name in agenda.with_threshold:
        return agenda.iterations
    return 1


def estimate_time(agenda: Agenda) -> Estimate:
    """Estimate a run in which nothing is repeated, and one in which nothing gets decided."""
    least_s = 0.0
    most_s = 0.0
    for point in agenda.points:
        least_s += agenda.estimate_s(point, count_first_iterations(point, agenda))
        most_s += agenda.estimate_s(point, _count_allowed_iterations(point, agenda))
    return Estimate(least_s, most_s)


def _count_allowed_iterations(point: Point, agenda: Agenda) -> int:
    """Count the iterations that a point adds to the run's time. What one point does not need, another may use."""
    first = count_first_iterations(point, agenda)
    if point.study:
        return first
    if agenda.budget_s:
        return max(first, MOST_ITERATIONS)
    wanted = max(agenda.iterations, ITERATIONS_WITHOUT_BUDGET)
    return max(first, min(wanted, MOST_ITERATIONS))


def require_enough_budget(agenda: Agenda) -> None:
    """Refuse a budget that does not hold every point. One that is left out or shortened could not be judged."""
    least_s = SETUP_S + estimate_time(agenda).least_s
    if agenda.budget_s and least_s > agenda.budget_s:
        raise CephraError(
            f"cephra.benchmark.budget: {format_time(agenda.budget_s)} is too little. With benchmark.against no point "
            f"is shortened or left out, so the plan takes at least {format_time(least_s)} before any repeat. "
            "Raise the budget, or measure a baseline with a shorter plan"
        )
