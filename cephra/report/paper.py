"""A paper's figures, written in the paper's own units."""

from __future__ import annotations

from cephra.model.paper import PaperRow
from cephra.stats import figures, rate

GIGABYTE = 10**9


def format_rate(row: PaperRow | None, operations: str = rate.IOPS) -> str:
    """Write the row's operations a second or its throughput. A row that does not give its load is the paper's best."""
    if row is None:
        return ""
    prefix = "" if row.clients and row.queue_depth else "up to "
    if row.iops is not None:
        return f"{prefix}{figures.format_count(row.iops)} {operations}"
    if row.bytes_per_s:
        return prefix + format_throughput(row.bytes_per_s)
    return ""


def format_throughput(bytes_per_s: float) -> str:
    """Write a throughput in GB/s if it has at most two decimals in that unit, as the paper then used it."""
    if bytes_per_s % (GIGABYTE // 100) == 0:
        return f"{bytes_per_s / GIGABYTE:g} GB/s"
    return figures.format_throughput(bytes_per_s)
