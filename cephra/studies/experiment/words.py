"""Writes the relative changes that an experiment and the tuner find."""

from __future__ import annotations

LARGEST_SHOWN_CHANGE = 100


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
