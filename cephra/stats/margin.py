"""How far a run's figure must be inside a fixed limit for that to be more than noise.

A limit is a claim about this run alone, so the drift between runs is no part of the margin.
"""

from __future__ import annotations

import math

from cephra.stats.noise import Sample
from cephra.stats.significance import LEVEL, WIDEST, find_t

ASSUMED_MARGIN = math.log(1.05)
"""The margin of a single iteration whose noise nothing shows."""
MOST_ITERATIONS = 30


def compute_margin(sample: Sample) -> float:
    """Give the one-sided 95% bound on the error of a figure's logarithm."""
    if not sample.noise.freedom:
        return ASSUMED_MARGIN
    return _compute_bound(sample.noise.variance, sample.iterations, sample.noise.freedom)


def count_needed_iterations(sample: Sample, room: float) -> int | None:
    """Count the iterations with which the margin would be within the factor `room`. None if it takes too many.

    Where the noise is unknown, three would show it.
    """
    if not sample.noise.freedom:
        return 3
    for count in range(sample.iterations + 1, MOST_ITERATIONS + 1):
        if _compute_bound(sample.noise.variance, count, count - 1) <= math.log(room):
            return count
    return None


def _compute_bound(variance: float, iterations: int, freedom: float) -> float:
    return min(find_t(freedom, LEVEL) * math.sqrt(variance / iterations), WIDEST)
