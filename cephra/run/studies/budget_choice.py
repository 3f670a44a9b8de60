"""Which point a time budget is spent on next. It follows from the results so far alone, so a run resumes.

docs/design/time-budget.md gives the method.
"""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from cephra.model.point import VERDICT_S, Point
from cephra.plan.build import OVERHEAD_S
from cephra.plan.loads.budget import MOST_ITERATIONS

USUAL_NOISE, USUAL_FREEDOM = 0.015, 2
"""Between iterations. It is assumed until points have been repeated, and counts as much as two repeats."""
VITAL = 0.02
"""A doubt about a peak or a knee. For a greater one, a workload may take time from the later ones."""
OF_OTHERS = 0.05
"""What a doubt about any other point counts."""
KEPT_FROM_VITAL, KEPT_FROM_OTHERS = 2.8, 4
"""How many measurements at full length each later workload is sure of."""
HIGHER_PEAK = 1.25
"""A point that is not measured is taken to be at most so many times the best that is."""


class Measured(NamedTuple):
    iops: float
    seconds: float


Seen = Mapping[str, Sequence[Measured]]
"""Each point's valid iterations, by its name."""


class Wish(NamedTuple):
    doubt: float
    """What measuring it would settle, as a share of a figure."""
    point: Point


def full_s(point: Point) -> float:
    return point.seconds + OVERHEAD_S + VERDICT_S


def noise(seen: Seen) -> float:
    repeated = [[math.log(each.iops) for each in own] for own in seen.values() if len(own) > 1]
    squares = sum(statistics.variance(values) * (len(values) - 1) for values in repeated)
    freedom = sum(len(values) - 1 for values in repeated)
    return math.sqrt((squares + USUAL_FREEDOM * USUAL_NOISE**2) / (freedom + USUAL_FREEDOM))


def curves(group: Sequence[Point]) -> list[list[Point]]:
    """As the report draws them: one for each number of clients, if the depth varies too."""
    if len({point.queue_depth for point in group}) == 1:
        return [list(group)]
    return [[p for p in group if p.clients == clients] for clients in dict.fromkeys(point.clients for point in group)]


def load(point: Point) -> int:
    return point.jobs * point.queue_depth


def means(curve: Sequence[Point], seen: Seen) -> dict[Point, float]:
    return {point: statistics.fmean(each.iops for each in seen[point.name]) for point in curve if point.name in seen}


def knee(rates: Mapping[Point, float]) -> Point:
    """Where throughput over latency is greatest. By Little's law, latency is the load over the throughput."""
    return max(rates, key=lambda point: rates[point] ** 2 / load(point))


def bounds(point: Point, rates: Mapping[Point, float]) -> tuple[float, float]:
    """Of the IOPS of a point that was not measured, if the curve never bends upwards."""
    known = [(0, 0.0), *sorted((load(each), iops) for each, iops in rates.items())]
    lighter, heavier = [each for each in known if each[0] < load(point)], [e for e in known if e[0] > load(point)]

    def through(pair: Sequence[tuple[int, float]]) -> float:
        (x1, y1), (x2, y2) = pair
        return y1 + (y2 - y1) * (load(point) - x1) / (x2 - x1)

    least = through([lighter[-1], heavier[0]]) if heavier else 0
    lines = [through(pair) for pair in (lighter[-2:], heavier[:2]) if len(pair) == 2]
    return least, max(min([HIGHER_PEAK * max(rates.values()), *lines]), least)


def _likely_knee(curve: Sequence[Point], rates: Mapping[Point, float]) -> float:
    """The load at which latency has doubled, if it rises in a straight line. Until that is known, the middle."""
    if len(rates) > 1:
        slope, at_rest = statistics.linear_regression(
            [*map(load, rates)], [load(p) / iops for p, iops in rates.items()]
        )
        if slope > 0 and at_rest > 0:
            return at_rest / slope
    return math.sqrt(load(curve[0]) * load(curve[-1]))


def _wishes(curve: Sequence[Point], seen: Seen, iterations: int, deviation: float) -> Iterator[Wish]:
    if not (rates := means(curve, seen)):
        yield Wish(VITAL, curve[-1])
        return
    counts, best, peak = {point: len(seen[point.name]) for point in rates}, knee(rates), max(rates.values())
    power = {point: math.log(iops**2 / load(point)) for point, iops in rates.items()}
    for point in (point for point in curve if point not in rates):
        least, most = bounds(point, rates)
        width = 2 * (most - least) / (most + least)
        may_be_knee = math.log(most**2 / load(point)) > power[best] - 4 * deviation
        if may_be_knee:  # the one nearest to where the knee seems to be goes first
            yield Wish(1 + 1 / (1 + abs(math.log(load(point) / _likely_knee(curve, rates)))), point)
        else:
            yield Wish(OF_OTHERS * (width + 2 * deviation), point)
    for point, count in ((point, count) for point, count in counts.items() if count < MOST_ITERATIONS):
        if point == best or rates[point] == peak:
            yield Wish(deviation / count, point)
        elif count < iterations:
            yield Wish(OF_OTHERS * deviation / count, point)
        if point != best:  # it may be the knee after all
            error = 2 * deviation * math.sqrt(1 / count + 1 / counts[best])
            chance = statistics.NormalDist().cdf((power[point] - power[best]) / error)
            yield Wish(chance * abs(math.log(rates[point] / rates[best])), min(point, best, key=counts.__getitem__))


def weight(group: Sequence[Point]) -> float:
    return full_s(group[-1]) * min(len(group), 4)


def next_point(
    groups: Sequence[Sequence[Point]], seen: Seen, needed: Collection[str], iterations: int, left_s: float
) -> Point | None:
    """Of the first group; the others come later. None when it has had its share of the time, or needs no more.

    `needed` names the points that come right after the headline.
    """
    group, *later = groups
    if group[-1].name not in seen:
        return group[-1]
    own = [each.seconds for point in group for each in seen.get(point.name, ())]
    spent_s, usual_s = sum(own), statistics.median_low(own)
    fair_s = (left_s + spent_s) * weight(group) / sum(map(weight, groups))

    def all_but(kept: float) -> float:
        return left_s + spent_s - sum(min(kept, len(each) * iterations) * full_s(each[-1]) for each in later)

    if full_s(group[-1]) + sum(full_s(each[-1]) for each in later) > left_s:
        return None
    deviation = noise(seen)
    wishes = itertools.chain(
        (Wish(math.inf, point) for point in group if point.name in needed and point.name not in seen),
        *(_wishes(curve, seen, iterations, deviation) for curve in curves(group)),
    )
    best = max(
        (each for each in wishes if len(seen.get(each.point.name, ())) < MOST_ITERATIONS),
        default=None,
        key=lambda each: each.doubt,
    )
    if not best:
        return None
    most_s = max(fair_s, all_but(KEPT_FROM_VITAL)) if best.doubt >= VITAL else min(fair_s, all_but(KEPT_FROM_OTHERS))
    return best.point if spent_s + usual_s <= most_s else None
