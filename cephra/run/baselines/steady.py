"""When a drive's figure has stopped moving, by the rule of SNIA's performance test specification."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

WINDOW, MOST_ROUNDS, LONGEST_ROUND_S = 5, 25, 60
RANGE, DRIFT = 0.2, 0.1


def is_steady(rates: Sequence[float]) -> bool:
    """The last five lie within a fifth of their mean, and the line through them moves by a tenth at most."""
    if len(last := rates[-WINDOW:]) < WINDOW:
        return False
    mean, slope = statistics.fmean(last), statistics.linear_regression(range(WINDOW), last).slope
    return max(last) - min(last) <= RANGE * mean and abs(slope) * (WINDOW - 1) <= DRIFT * mean
