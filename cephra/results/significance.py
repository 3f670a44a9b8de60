"""Whether a change between two runs exceeds the noise. docs/design/statistics.md gives the method."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

LEVEL = 0.05
WIDEST = 20
"""An interval that reaches so far says nothing, and one that reaches much further would overflow."""

Pair = tuple[Sequence[float], Sequence[float]]
"""One figure's iterations, before and after."""


@dataclass(frozen=True)
class Noise:
    """Of logarithms, so that it is relative."""

    variance: float
    freedom: int


def noise(samples: Sequence[Sequence[float]]) -> Noise:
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
        return 2 * float(stdtr(self.freedom, -abs(self.size) / self.error)) if self.error else float(self.size == 0)

    def interval(self, level: float) -> tuple[float, float]:
        """Of the relative change. It leaves out zero where `p` is below the level."""
        reach = min(-float(stdtrit(self.freedom, level / 2)) * self.error, WIDEST) if self.error else 0
        return math.expm1(self.size - reach), math.expm1(self.size + reach)


def steps(pairs: Sequence[Pair]) -> list[Step | None]:
    """For one figure at the points of one workload. None where nothing was repeated.

    Three iterations say little of a point's noise, so it is pooled over the workload. A point whose own is
    greater keeps that.
    """
    pooled = noise([values for pair in pairs for values in pair])
    found: list[Step | None] = []
    for before, after in pairs:
        own = noise([before, after])
        size = statistics.fmean(map(math.log, after)) - statistics.fmean(map(math.log, before))
        error = math.sqrt(max(own.variance, pooled.variance) * (1 / len(before) + 1 / len(after)))
        found.append(Step(size, error, min(pooled.freedom, 3 * own.freedom)) if own.freedom else None)
    return found


def p_values(pairs: Sequence[Pair]) -> list[float | None]:
    return [step.p if step else None for step in steps(pairs)]


def holm(values: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that, among all of them, even one false alarm has a chance of `LEVEL` at most."""
    ranked = sorted((value, index) for index, value in enumerate(values) if value is not None)
    adjusted: list[float | None] = [None] * len(values)
    highest = 0.0
    for rank, (value, index) in enumerate(ranked):
        adjusted[index] = highest = max(highest, min(value * (len(ranked) - rank), 1))
    return adjusted


def paired(before: Sequence[float], after: Sequence[float]) -> Step:
    """Of two or more rounds that each measured both."""
    changes = [math.log(new / old) for old, new in zip(before, after, strict=True)]
    return Step(statistics.fmean(changes), statistics.stdev(changes) / math.sqrt(len(changes)), len(changes) - 1)
