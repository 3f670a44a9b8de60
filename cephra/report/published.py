"""A point beside what the paper measured."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cephra.plan.published import TEST, row_for
from cephra.run import figures
from cephra.tools.results import DIRECTIONS

__all__ = ["TEST", "headline", "row_for", "share"]


def headline(row: Mapping[str, Any]) -> str:
    """In the paper's own units. A row that does not say at which load it was measured is the paper's best."""
    best = "" if {"clients", "queue_depth"} <= row.keys() else "up to "
    if "iops" in row:
        return f"{best}{figures.count(row['iops'])} IOPS"
    if not (rate := row.get("bytes_per_s")):
        return ""
    return best + (f"{rate / 10**9:g} GB/s" if rate % 10**7 == 0 else figures.throughput(rate))


def share(result: Mapping[str, Any], row: Mapping[str, Any]) -> float | None:
    """The result over the paper's figure, reads and writes together as the papers count them."""
    for key in ("iops", "bytes_per_s"):
        if row.get(key):
            return float(sum(result[way][key] for way in DIRECTIONS if result[way]) / row[key])
    return None
