"""Finds what the paper measured for a point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

TEST = ("workload", "tool", "mode", "read_percent", "block_size", "clients", "queue_depth")


def row_for(point: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
    """The row of the very same test, or nothing."""
    if any(point.get(key) for key in ("rate_iops", "latency_limit", "search", "failure")):
        return {}
    return next((row for row in rows if all(row[key] == point[key] for key in TEST if key in row)), {})


def iops(point: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> float:
    """Zero where the paper has no rate for it."""
    return iops_in(row_for(point, rows), point["block_size"])


def iops_in(row: Mapping[str, Any], block_size: int) -> float:
    """A paper gives either IOPS or throughput."""
    return float(row.get("iops") or row.get("bytes_per_s", 0) / max(block_size, 1))
