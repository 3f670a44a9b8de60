"""Chooses the point on which a time budget is spent next.

The choice depends only on the results so far, so an interrupted run resumes where it stopped.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from cephra.model.point import VERDICT_S, Point
from cephra.stats import significance
from cephra.studies.budget.curves import bound_iops, estimate_knee_load, find_knee, split_by_clients
from cephra.studies.study import OVERHEAD_S

MOST_ITERATIONS = 12
PRIOR_NOISE = 0.015
"""This relative deviation between iterations is assumed until points have been repeated."""
PRIOR_WEIGHT = 2
"""The assumed noise counts as this many repeats."""
VITAL_DOUBT = 0.02
"""To settle a doubt of this size or more, a workload may take time from the later ones."""
MINOR_POINT_WEIGHT = 0.05
"""A doubt about a point that is neither the peak nor the knee counts only this much."""
RESERVED_AGAINST_VITAL = 2.8
RESERVED_AGAINST_MINOR = 4
"""Each later workload keeps time for this many measurements at full length, against a vital doubt or a minor one."""
MOST_POINTS_WEIGHED = 4
"""A group's fair share of the time grows with its number of points, up to this many."""
SIGMAS = 2
"""A figure is taken to lie within this many deviations of what was measured."""
IOPS_EXPONENT = 2
"""Throughput over latency goes with the square of IOPS, so its relative noise is twice that of IOPS."""


class Measured(NamedTuple):
    """One valid iteration of a point, and the time that it took from the budget."""

    iops: float
    seconds: float


Measurements = Mapping[str, Sequence[Measured]]
"""Each point's valid iterations, by the point's name."""


class Candidate(NamedTuple):
    """A point that could be measured next."""

    doubt: float
    """What measuring it would settle, as a share of a figure."""
    point: Point


def estimate_full_length_s(point: Point) -> float:
    """Return the time that one measurement takes if it does not end early."""
    return point.seconds + OVERHEAD_S + VERDICT_S


def average_iops(curve: Sequence[Point], measurements: Measurements) -> dict[Point, float]:
    """Return the mean IOPS of each point that has been measured."""
    return {
        point: statistics.fmean(iteration.iops for iteration in measurements[point.name])
        for point in curve
        if point.name in measurements
    }


def choose_next_point(
    groups: Sequence[Sequence[Point]],
    measurements: Measurements,
    required: Collection[str],
    iterations: int,
    left_s: float,
) -> Point | None:
    """Choose a point of the first group, or None once that has had its share of the time or needs no more.

    The other groups come later. `required` names the points that come right after the group's headline point.
    """
    group, *later_groups = groups
    headline = group[-1]
    if headline.name not in measurements:
        return headline
    if estimate_full_length_s(headline) + sum(estimate_full_length_s(later[-1]) for later in later_groups) > left_s:
        return None
    best = _choose_candidate(group, measurements, required, iterations)
    if best is None:
        return None

    taken_s = [iteration.seconds for point in group for iteration in measurements.get(point.name, ())]
    available_s = left_s + sum(taken_s)
    fair_s = available_s * _weigh(group) / sum(map(_weigh, groups))
    if best.doubt >= VITAL_DOUBT:
        allowed_s = max(fair_s, available_s - _reserve_s(later_groups, RESERVED_AGAINST_VITAL, iterations))
    else:
        allowed_s = min(fair_s, available_s - _reserve_s(later_groups, RESERVED_AGAINST_MINOR, iterations))
    return best.point if sum(taken_s) + statistics.median_low(taken_s) <= allowed_s else None


def _weigh(group: Sequence[Point]) -> float:
    return estimate_full_length_s(group[-1]) * min(len(group), MOST_POINTS_WEIGHED)


def _reserve_s(groups: Sequence[Sequence[Point]], count: float, iterations: int) -> float:
    """Return the time for `count` measurements of each group, or for its whole plan if that is less."""
    return sum(min(count, len(group) * iterations) * estimate_full_length_s(group[-1]) for group in groups)


def _choose_candidate(
    group: Sequence[Point], measurements: Measurements, required: Collection[str], iterations: int
) -> Candidate | None:
    """Choose the point whose measurement would settle the greatest doubt."""
    for point in group:
        if point.name in required and point.name not in measurements:
            return Candidate(math.inf, point)
    noise = _estimate_noise(group, measurements)
    candidates: list[Candidate] = []
    for curve in split_by_clients(group):
        rates = average_iops(curve, measurements)
        if rates:
            candidates += _weigh_gaps(curve, rates, noise)
            candidates += _weigh_repeats(rates, measurements, iterations, noise)
        else:
            candidates.append(Candidate(VITAL_DOUBT, curve[-1]))
    if not pool_noise(group, measurements).freedom:
        # Without one repeat, none of the group's figures has an interval.
        candidates.append(Candidate(VITAL_DOUBT, find_knee(average_iops(group, measurements))))
    allowed = [
        candidate for candidate in candidates if len(measurements.get(candidate.point.name, ())) < MOST_ITERATIONS
    ]
    return max(allowed, key=lambda candidate: candidate.doubt, default=None)


def pool_noise(points: Sequence[Point], measurements: Measurements) -> significance.Noise:
    """Pool the noise between the iterations of these points. Other workloads' noise says nothing of theirs."""
    repeats = [measurements.get(point.name, ()) for point in points]
    return significance.estimate_noise([[iteration.iops for iteration in iterations] for iterations in repeats])


def _estimate_noise(group: Sequence[Point], measurements: Measurements) -> float:
    """Estimate the relative deviation between a group's iterations, from its repeated points and the prior."""
    noise = pool_noise(group, measurements)
    return math.sqrt((noise.variance * noise.freedom + PRIOR_WEIGHT * PRIOR_NOISE**2) / (noise.freedom + PRIOR_WEIGHT))


def _log_power(point: Point, iops: float) -> float:
    """Return the logarithm of throughput over latency, which is greatest at the knee."""
    return math.log(iops**2 / point.in_flight)


def _weigh_gaps(curve: Sequence[Point], rates: Mapping[Point, float], noise: float) -> Iterator[Candidate]:
    """Weigh the points of a curve that have not been measured."""
    knee = find_knee(rates)
    power_to_beat = _log_power(knee, rates[knee]) - SIGMAS * IOPS_EXPONENT * noise
    for point in curve:
        if point in rates:
            continue
        least, most = bound_iops(point, rates)
        if _log_power(point, most) > power_to_beat:
            # A possible knee outweighs all other doubts. The one nearest to where the knee seems to be goes first.
            distance = abs(math.log(point.in_flight / estimate_knee_load(curve, rates)))
            yield Candidate(1 + 1 / (1 + distance), point)
        else:
            relative_width = 2 * (most - least) / (most + least)
            yield Candidate(MINOR_POINT_WEIGHT * (relative_width + SIGMAS * noise), point)


def _weigh_repeats(
    rates: Mapping[Point, float], measurements: Measurements, iterations: int, noise: float
) -> Iterator[Candidate]:
    """Weigh another iteration of each point of a curve that has been measured."""
    knee = find_knee(rates)
    knee_count = len(measurements[knee.name])
    peak_iops = max(rates.values())
    for point, iops in rates.items():
        count = len(measurements[point.name])
        if count >= MOST_ITERATIONS:
            continue
        if point == knee or iops == peak_iops:
            yield Candidate(noise / count, point)
        elif count < iterations:
            yield Candidate(MINOR_POINT_WEIGHT * noise / count, point)
        if point != knee:
            # It may be the knee after all. Whichever of the two has fewer iterations would tell.
            error = IOPS_EXPONENT * noise * math.sqrt(1 / count + 1 / knee_count)
            chance = statistics.NormalDist().cdf((_log_power(point, iops) - _log_power(knee, rates[knee])) / error)
            less_known = point if count <= knee_count else knee
            yield Candidate(chance * abs(math.log(iops / rates[knee])), less_known)
