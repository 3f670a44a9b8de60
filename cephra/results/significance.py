"""Whether a change between two runs exceeds the noise. docs/design/statistics.md gives the method."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtr

LEVEL = 0.05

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


def p_values(pairs: Sequence[Pair]) -> list[float | None]:
    """For one figure at the points of one workload. None where nothing was repeated.

    Three iterations say little of a point's noise, so it is pooled over the workload. A point whose own is
    greater keeps that.
    """
    pooled = noise([values for pair in pairs for values in pair])
    found: list[float | None] = []
    for before, after in pairs:
        if not (own := noise([before, after])).freedom:
            found.append(None)
            continue
        step = abs(statistics.fmean(map(math.log, after)) - statistics.fmean(map(math.log, before)))
        error = math.sqrt(max(own.variance, pooled.variance) * (1 / len(before) + 1 / len(after)))
        freedom = min(pooled.freedom, 3 * own.freedom)
        found.append(2 * float(stdtr(freedom, -step / error)) if error else float(step == 0))
    return found


def holm(values: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that, among all of them, even one false alarm has a chance of `LEVEL` at most."""
    ranked = sorted((value, index) for index, value in enumerate(values) if value is not None)
    adjusted: list[float | None] = [None] * len(values)
    highest = 0.0
    for rank, (value, index) in enumerate(ranked):
        adjusted[index] = highest = max(highest, min(value * (len(ranked) - rank), 1))
    return adjusted
