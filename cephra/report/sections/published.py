"""A point beside what the paper measured."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from cephra.plan.published import row_for
from cephra.results import figures
from cephra.tools.results import Flows, by_direction

__all__ = ["headline", "row_for", "share"]

RATES: Final = ("iops", "bytes_per_s")


def _figure(row: Mapping[str, object], key: str) -> float:
    return value if isinstance(value := row.get(key), int | float) else 0


def headline(row: Mapping[str, object]) -> str:
    """In the paper's own units. A row that does not say at which load it was measured is the paper's best."""
    best = "" if {"clients", "queue_depth"} <= row.keys() else "up to "
    if "iops" in row:
        return f"{best}{figures.count(_figure(row, 'iops'))} IOPS"
    if not (rate := _figure(row, "bytes_per_s")):
        return ""
    return best + (f"{rate / 10**9:g} GB/s" if rate % 10**7 == 0 else figures.throughput(rate))


def share(result: Flows, row: Mapping[str, object]) -> float | None:
    """The result over the paper's figure, reads and writes together as the papers count them."""
    for key in RATES:
        if theirs := _figure(row, key):
            return sum(flow[key] for flow in by_direction(result).values()) / theirs
    return None
