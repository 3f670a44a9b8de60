"""Prepares a plan's points for `benchmark.budget`. Which of them are measured is decided as the results come in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.model.until_steady import UntilSteady
from cephra.plan.deviation import Deviation
from cephra.ra.sections.method import Benchmark
from cephra.units import time_text

AROUND_S = 15
"""For what comes before the first point and after the last."""
HEADLINES_SHARE = 0.5
"""Of the budget. If the headline points take more, all points are made shorter."""
SHORTEST_S = 3
MOST_ITERATIONS = 12
LEAST_STEADY_S, PRECISION = 10, 0.01


def is_swept(point: Point) -> bool:
    return not (point.latency_limit or point.failure)


def groups(points: Iterable[Point]) -> list[list[Point]]:
    """By workload and block size. Each is in the order of rising load, and its last point is its headline."""
    found: dict[tuple[str, int], list[Point]] = {}
    for point in filter(is_swept, points):
        found.setdefault((point.workload, point.block_size), []).append(point)
    return [sorted(group, key=lambda point: point.jobs * point.queue_depth) for group in found.values()]


def binds(points: Iterable[Point], benchmark: Benchmark, overhead_s: float) -> bool:
    """Whether there is a budget, and the whole plan would not fit in it."""
    whole_s = AROUND_S + sum(point.estimate_s(benchmark.iterations, overhead_s) for point in points)
    return benchmark.budget is not None and whole_s > benchmark.budget


def fitted(points: list[Point], benchmark: Benchmark, overhead_s: float, deviations: list[Deviation]) -> list[Point]:
    running = [point for point in points if benchmark.runs(point.workload)]
    if not benchmark.budget or not binds(running, benchmark, overhead_s):
        return points
    kept = [*(group[-1] for group in groups(running)), *(point for point in running if not is_swept(point))]

    def seconds(share: float) -> float:
        return AROUND_S + sum(_shorter(point, share).estimate_s(1, overhead_s) for point in kept)

    if seconds(0) > benchmark.budget:
        headlines = counted(len(kept), "headline point")
        raise CephraError(
            f"cephra.benchmark.budget: {time_text(benchmark.budget)} is too little for {headlines}, which take at "
            f"least {time_text(seconds(0))}. Raise it, or name fewer workloads in benchmark.only"
        )
    shares = (0.9**step for step in range(100))
    share = next((share for share in shares if seconds(share) <= HEADLINES_SHARE * benchmark.budget), 0)
    if (shorter := [_shorter(point, share) for point in kept]) != kept:
        reason = "shortened with the ramp, to fit benchmark.budget"
        deviations.append(Deviation("benchmark.runtime", _runtimes(kept), _runtimes(shorter), reason))
    return [_ending_early(_shorter(point, share)) for point in points]


def _runtimes(points: Sequence[Point]) -> str:
    return ", ".join(dict.fromkeys(time_text(point.runtime_s) for point in points))


def _shorter(point: Point, share: float) -> Point:
    return replace(
        point,
        ramp_s=min(point.ramp_s, max(round(share * point.ramp_s), 1)),
        runtime_s=min(point.runtime_s, max(round(share * point.runtime_s), SHORTEST_S)),
        beside=tuple(_shorter(other, share) for other in point.beside),
    )


def _ending_early(point: Point) -> Point:
    """The headline point is the pilot, at full length. The budget, and not the rule, decides on iterations."""
    if not is_swept(point) or point.runtime_s < 3 * LEAST_STEADY_S:
        return replace(point, until_steady=None)
    rule = point.until_steady or UntilSteady(max(point.runtime_s // 10, LEAST_STEADY_S), PRECISION * 100)
    return replace(point, until_steady=replace(rule, pilot=True, min_iterations=MOST_ITERATIONS))
