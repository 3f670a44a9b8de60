"""Whether a change between two runs exceeds the noise. docs/design/statistics.md gives the method."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

LEVEL = 0.05
"""The chance of a false alarm that is accepted."""
WIDEST = 20
"""An interval that reaches so far says nothing, and one that reaches much further would overflow."""


@dataclass(frozen=True)
class Noise:
    """The variance of a figure's logarithms, which makes it relative, with its degrees of freedom."""

    variance: float
    freedom: float


def estimate_noise(samples: Sequence[Sequence[float]]) -> Noise:
    """Pool the variance of several samples, each of which is the iterations of one figure."""
    repeated = [list(map(math.log, values)) for values in samples if len(values) > 1]
    freedom = sum(len(values) - 1 for values in repeated)
    squares = sum(statistics.variance(values) * (len(values) - 1) for values in repeated)
    return Noise(squares / freedom if freedom else 0, freedom)


@dataclass(frozen=True)
class Step:
    """The difference between two means of logarithms, and its standard error."""

    size: float
    error: float
    freedom: float

    @property
    def p(self) -> float:
        """The two-sided p-value by Student's t. Without any noise, every difference is certain."""
        if not self.error:
            return 1.0 if self.size == 0 else 0.0
        from scipy.special import stdtr  # a third of a second, which most commands need not spend

        return 2 * float(stdtr(self.freedom, -abs(self.size) / self.error))

    def interval(self, level: float) -> tuple[float, float]:
        """Give the confidence interval of the relative change. It leaves out zero where `p` is below the level."""
        reach = 0.0
        if self.error:
            reach = min(find_t(self.freedom, level / 2) * self.error, WIDEST)
        return math.expm1(self.size - reach), math.expm1(self.size + reach)


def find_t(freedom: float, chance: float) -> float:
    """Find the value that Student's t exceeds with this chance."""
    from scipy.special import stdtrit  # as in `Step.p`

    return -float(stdtrit(freedom, chance))


def adjust_by_holm(values: Sequence[float | None]) -> list[float | None]:
    """Adjust p-values by Holm's method, so that even one false alarm among all has a chance of `LEVEL` at most."""
    ranked = sorted((value, index) for index, value in enumerate(values) if value is not None)
    adjusted: list[float | None] = [None] * len(values)
    highest = 0.0
    for rank, (value, index) in enumerate(ranked):
        highest = max(highest, min(value * (len(ranked) - rank), 1))
        adjusted[index] = highest
    return adjusted


def compare_paired(before: Sequence[float], after: Sequence[float]) -> Step:
    """Give the change by a paired t-test, from two or more rounds that each measured both sides."""
    changes = [math.log(new / old) for old, new in zip(before, after, strict=True)]
    return Step(statistics.fmean(changes), statistics.stdev(changes) / math.sqrt(len(changes)), len(changes) - 1)
