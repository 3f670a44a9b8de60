"""Finds what the paper measured for a point."""

from __future__ import annotations

from collections.abc import Sequence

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
