"""Writes the figures and the relative changes that an experiment and the tuner find."""

from __future__ import annotations

from cephra.model.figures import Compared
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.rate import RateUnit

LARGEST_SHOWN_CHANGE = 100


def name_figure(key: Compared, unit: RateUnit) -> str:
    """Name a compared figure: a rate by its unit, and a latency by its kind."""
    return unit.name if key == "iops" else FIGURE_NAMES[key]


def format_change(change: float) -> str:
    """Write a relative change in percent, with its sign."""
    if abs(change) < 1:
        return f"{change:+.1%}"
    if change < LARGEST_SHOWN_CHANGE:
        return f"{change:+,.0%}"
    return f"{LARGEST_SHOWN_CHANGE:+,.0%} or more"


def format_interval(low: float, high: float) -> str:
    """Write the interval of a relative change."""
    return f"{format_change(low)} to {format_change(high)}"
