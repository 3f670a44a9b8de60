"""Arithmetic on counters that only grow."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Counts = Mapping[str, float]


def growth(before: Counts, after: Counts) -> dict[str, float]:
    """Without the counters that began anew, as after a restart."""
    return {key: value - before[key] for key, value in after.items() if value >= before.get(key, value + 1)}


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def known(**figures: object) -> Any:
    """Those that are, with the four digits that mean something."""
    return {
        key: float(f"{value:.4g}") if isinstance(value, float) else value
        for key, value in figures.items()
        if value not in (None, "")
    }
