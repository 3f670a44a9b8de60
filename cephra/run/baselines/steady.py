"""When a drive's figure has stopped moving, by the rule of SNIA's performance test specification."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

WINDOW = 5
"""This many rounds, the last ones, are judged."""
MOST_ROUNDS = 25
LONGEST_ROUND_S = 60
MOST_RANGE = 0.2
MOST_DRIFT = 0.1


def is_steady(rates: Sequence[float]) -> bool:
    """Tell whether the last five rates lie within a fifth of their mean, and their trend moves by a tenth at most."""
    last = rates[-WINDOW:]
    if len(last) < WINDOW:
        return False
    mean = statistics.fmean(last)
    drift = abs(statistics.linear_regression(range(WINDOW), last).slope) * (WINDOW - 1)
    return max(last) - min(last) <= MOST_RANGE * mean and drift <= MOST_DRIFT * mean
