"""The statistics by which a part stands out from its siblings, which are the parts that should perform like it."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

MANY = 8
"""From this number of parts on, their spread tells how far sound ones differ."""
OUTLIER_DEVIATIONS = 6
"""How many robust standard deviations an outlier lies from the median of many parts."""
MAD_TO_DEVIATION = 1.4826
"""The standard deviation of a normal distribution, divided by its median absolute deviation."""
SMALLEST_RATE = 1e-9
"""Stands in for a rate of zero, which has no inverse."""

Part = TypeVar("Part")


class Gap(NamedTuple):
    """A part's figure, and the figure that its siblings or its rating make one expect."""

    value: float
    usual: float

    @property
    def ratio(self) -> float:
        """Divide the greater of the two figures by the smaller."""
        low, high = sorted((self.value, self.usual))
        return high / low if low else math.inf


def find_high(values: Mapping[Part, float], ratio: float, among_many: float | None = None) -> dict[Part, Gap]:
    """Find the parts whose noisy figure is far above their siblings', the highest first.

    Among a few parts only the highest can stand out, and it must be `ratio` times the next: three sound parts can be
    far apart. Among many, each part does that is `among_many` times the median and far outside the others' spread.
    """
    ordered = sorted(values, key=lambda part: -values[part])
    if len(ordered) >= MANY:
        median = statistics.median(values.values())
        deviation = estimate_deviation(list(values.values()), median)
        limit = max(median * (among_many or ratio), median + OUTLIER_DEVIATIONS * deviation)
        return {part: Gap(values[part], median) for part in ordered if values[part] > limit > 0}
    if len(ordered) < 2:
        return {}
    highest = ordered[0]
    others = [values[part] for part in ordered[1:]]
    if values[highest] >= ratio * others[0] > 0:
        return {highest: Gap(values[highest], statistics.median(others))}
    return {}


def find_low(rates: Mapping[Part, float], ratio: float, among_many: float | None = None) -> dict[Part, Gap]:
    """Find the parts whose noisy rate is far below their siblings', by the rule of `find_high`."""
    inverses = {part: 1 / max(rate, SMALLEST_RATE) for part, rate in rates.items()}
    return {part: Gap(rates[part], 1 / gap.usual) for part, gap in find_high(inverses, ratio, among_many).items()}


def estimate_deviation(values: Sequence[float], centre: float) -> float:
    """Estimate the standard deviation of values around a centre, in a way that a few outliers do not move."""
    return MAD_TO_DEVIATION * statistics.median(abs(value - centre) for value in values)


def compare_with_others(rates: Sequence[float]) -> list[Gap]:
    """Set each rate beside the median of the other rates. There must be at least two."""
    ordered = sorted(rates)
    gaps = []
    for rate in rates:
        others = ordered.copy()
        others.remove(rate)
        gaps.append(Gap(rate, statistics.median(others)))
    return gaps


def estimate_noise(rates: Sequence[float]) -> float:
    """Estimate how far sound siblings differ, as a share of their median. It is 0 if they are too few to tell.

    Only the faster half counts, so that slow parts cannot excuse each other.
    """
    if len(rates) < MANY:
        return 0
    faster_half = sorted(rates)[len(rates) // 2 :]
    median = faster_half[0]
    return estimate_deviation(faster_half, median) / median if median else 0


def bound_mean_share(shares: Sequence[float], confidence: float) -> float:
    """Give the most that the geometric mean of a part's shares can be, going by how they vary (Student's t)."""
    from scipy.special import stdtrit  # a third of a second, which most commands need not spend

    logarithms = [math.log(max(share, SMALLEST_RATE)) for share in shares]
    standard_error = statistics.stdev(logarithms) / math.sqrt(len(shares))
    margin = float(stdtrit(len(shares) - 1, confidence)) * standard_error
    return math.exp(min(statistics.fmean(logarithms) + margin, 0))
