"""When a series of one figure a second has gone on for long enough. docs/design/early-ends.md gives the rule."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from cephra.stats import iterations, noise
from cephra.stats.noise import BATCHES

STUDENT_T = 2.262
"""Student's t for a 95% interval with nine degrees of freedom."""
TREND_STANDARD_ERRORS = 0.5
"""This many standard errors are added to the trend, because in a short series noise hides one."""
LOOK_S = 5
LOOK_GROWTH = 1.1
"""The series is looked at again when it has grown by this factor, and by `LOOK_S` seconds at least."""
LOOKS_IN_A_ROW = 2
"""Looking again and again would otherwise stop at the one moment at which the interval is narrow by chance."""
LEEWAY = 1.5
"""The trend, and the mean of a pilot so far, may be off by this many times the precision."""


class Estimate(NamedTuple):
    """How well a series' mean is known. Both figures are shares of the mean so far."""

    ci95: float
    """Half the width of the 95% confidence interval."""
    drift: float
    """By how much the mean would move at most, if the series kept its trend until the full length."""


def estimate(series: Sequence[float], full_s: int) -> Estimate | None:
    """Estimate the error of a series' mean by the method of batch means. None if it is too short, or all zero.

    Seconds are not independent, so this works on the means of ten batches, and widens for what those still share.
    """
    count = len(series)
    if count < BATCHES:
        return None
    if not statistics.fmean(series):
        return None
    deviations = noise.list_batch_deviations(series)
    if not any(deviations):
        return Estimate(0, 0)
    standard_error = math.sqrt(noise.estimate_variance_of_mean(deviations))
    rise = abs(statistics.linear_regression(range(BATCHES), deviations).slope) * BATCHES
    # The standard error of a line's rise over the whole series is sqrt(12) times that of the mean.
    rise += TREND_STANDARD_ERRORS * math.sqrt(12) * standard_error
    remaining_s = max(full_s - count, 0)
    return Estimate(STUDENT_T * standard_error, rise * remaining_s / count / 2)


class Least(NamedTuple):
    """What a series must have behind it before it may end."""

    seconds: int
    ios: float = 0


class Rule:
    """Takes a series second by second, and tells when its mean is known well enough."""

    def __init__(self, precision: float, least: Least, full_s: int) -> None:
        self.series: list[float] = []
        self._precision = precision
        self._least = least
        self._full_s = full_s
        self._next_look: float = max(least.seconds / LOOK_GROWTH, BATCHES)
        self._steady_looks = 0
        self._ios = 0.0

    def add(self, value: float, ios: float) -> bool:
        """Add one second, in which `ios` I/Os were done. Returns whether the series may end with it."""
        self.series.append(value)
        self._ios += ios
        count = len(self.series)
        if count < self._next_look:
            return False
        self._next_look = max(count + LOOK_S, count * LOOK_GROWTH, self._least.seconds)
        self._steady_looks = self._steady_looks + 1 if self._is_steady() else 0
        return self._steady_looks >= LOOKS_IN_A_ROW and count >= self._least.seconds and self._ios >= self._least.ios

    def _is_steady(self) -> bool:
        error = estimate(self.series, self._full_s)
        return error is not None and error.ci95 <= self._precision and error.drift <= LEEWAY * self._precision


def find_settling_time(series: Sequence[float], precision: float) -> int:
    """Find the second from which on the running mean of a full-length series stayed close to its final mean."""
    mean = statistics.fmean(series)
    last_far_off = 0
    for count, total in enumerate(itertools.accumulate(series), 1):
        if abs(total / count - mean) > LEEWAY * precision * mean:
            last_far_off = count
    return last_far_off + 1


def raise_to_pilot(least: Least, settled: int, iops: float) -> Least:
    """Raise a point's minimum to the time, and the I/Os, that its pilot took to settle.

    Caches fill and compactions fall due by the work done, so a lighter point takes longer to meet them.
    """
    if settled <= least.seconds:
        return least
    return Least(settled, max(least.ios, settled * iops))


def agree(values: Sequence[float], precision: float) -> bool:
    """Tell whether two or more iterations agree within `precision`.

    For a few values Student's t is so wide that their range decides. With more, the confidence interval does.
    """
    spread = iterations.compute_spread(values)
    if not spread or spread["ci95"] is None:
        return False
    return min(max(values) - min(values), spread["ci95"]) <= precision * statistics.fmean(values)
