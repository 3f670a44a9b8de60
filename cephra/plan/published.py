"""Finds what the paper measured for a point."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from cephra.model.paper import PaperRow
from cephra.model.point import Point

TEST = ("workload", "tool", "mode", "read_percent", "block_size", "clients", "queue_depth")


def find_row(point: Point, rows: Sequence[PaperRow]) -> PaperRow | None:
    """Find the row of the very same test. A point with a fixed rate, or one that a study has changed, has none."""
    if point.rate_iops or point.study:
        return None
    return next((row for row in rows if _is_same_test(row, point)), None)


def _is_same_test(row: PaperRow, point: Point) -> bool:
    """Compare the keys that the row gives. One that it leaves out matches any point."""
    return all(getattr(row, key) in (None, getattr(point, key)) for key in TEST)


def find_iops(point: Point, rows: Sequence[PaperRow]) -> float:
    """Give the paper's IOPS for a point, or zero where it has no rate for it."""
    row = find_row(point, rows)
    return get_iops(row, point.block_size) if row else 0.0


def get_iops(row: PaperRow, block_size: int) -> float:
    """Give a row's IOPS. A paper gives either those or the throughput."""
    return float(row.iops or (row.bytes_per_s or 0) / max(block_size, 1))


# OLD from here on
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
