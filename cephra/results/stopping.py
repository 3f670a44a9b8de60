"""When a series of one figure a second has gone on for long enough. docs/design/early-ends.md gives the rule."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from cephra.results import iterations

BATCHES, STUDENT_T = 10, 2.262
MOST_CORRELATION = 0.8
DOUBT = 0.5
"""So many standard errors are added to the trend: in a short series, noise hides one."""
LOOK_S, LOOK_GROWTH = 5, 1.1
LOOKS_IN_A_ROW = 2
"""Looking again and again would otherwise stop at the one moment at which the interval is narrow by chance."""
LEEWAY = 1.5
"""The trend, and the mean of a pilot so far, may be off by so many times the precision."""


class Estimate(NamedTuple):
    """Both as shares of the mean so far."""

    ci95: float
    drift: float
    """By how much the mean would move if the series kept its trend until the full length, at most."""


def estimate(series: Sequence[float], full_s: int) -> Estimate | None:
    """Seconds are not independent, so it works on the means of ten batches, and widens for what those still share."""
    if (count := len(series)) < BATCHES or not (mean := statistics.fmean(series)):
        return None
    edges = [count * number // BATCHES for number in range(BATCHES + 1)]
    offsets = [statistics.fmean(series[first:last]) / mean - 1 for first, last in itertools.pairwise(edges)]
    if not (squares := sum(offset**2 for offset in offsets)):
        return Estimate(0, 0)
    # Of independent values, the estimate of this comes out 1/n too low.
    correlation = sum(a * b for a, b in itertools.pairwise(offsets)) / squares + 1 / BATCHES
    correlation = min(max(correlation, 0), MOST_CORRELATION)
    error = math.sqrt(squares / (BATCHES - 1) / BATCHES * (1 + correlation) / (1 - correlation))
    rise = abs(statistics.linear_regression(range(BATCHES), offsets).slope) * BATCHES + DOUBT * math.sqrt(12) * error
    return Estimate(STUDENT_T * error, rise * max(full_s - count, 0) / count / 2)


class Least(NamedTuple):
    """What a series must have behind it before it may end."""

    seconds: int
    ios: float = 0


class Rule:
    def __init__(self, precision: float, least: Least, full_s: int) -> None:
        self.series: list[float] = []
        self._precision, self._least, self._full_s = precision, least, full_s
        self._due: float = max(least.seconds / LOOK_GROWTH, BATCHES)
        self._passed, self._ios = 0, 0.0

    def add(self, value: float, ios: float) -> bool:
        """Whether the series may end with this second, in which `ios` were done."""
        self.series.append(value)
        self._ios += ios
        if (count := len(self.series)) < self._due:
            return False
        self._due = max(count + LOOK_S, count * LOOK_GROWTH, self._least.seconds)
        found = estimate(self.series, self._full_s)
        steady = found and found.ci95 <= self._precision and found.drift <= LEEWAY * self._precision
        self._passed = self._passed + 1 if steady else 0
        return self._passed >= LOOKS_IN_A_ROW and count >= self._least.seconds and self._ios >= self._least.ios


def settled_s(series: Sequence[float], precision: float) -> int:
    """Of a series at full length: from which second on its mean so far stayed close to the mean of all."""
    mean = statistics.fmean(series)
    sums = enumerate(itertools.accumulate(series), 1)
    return 1 + max((n for n, total in sums if abs(total / n - mean) > LEEWAY * precision * mean), default=0)


def after_pilot(least: Least, settled: int, iops: float) -> Least:
    """Caches fill and compactions fall due by the work done, so a lighter point takes longer to meet them."""
    return Least(settled, max(least.ios, settled * iops)) if settled > least.seconds else least


def agree(values: Sequence[float], precision: float) -> bool:
    """Of two iterations or more. Student's t is so wide for a few that their range decides, and the interval later."""
    ci95 = found["ci95"] if (found := iterations.spread(values)) else None
    return ci95 is not None and min(max(values) - min(values), ci95) <= precision * statistics.fmean(values)
