"""A point's rate in the unit of its own client: IOPS, objects or files a second, or MiB/s for large blocks.

A run stores every rate under the key `iops`. These functions take that figure, and name and format it for a reader.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cephra import drivers
from cephra.model.point import Point
from cephra.stats.block_size import is_large

MIB = 2**20
IOPS = "IOPS"
OPERATIONS = "operations/s"
THROUGHPUT = "MiB/s"


class RateUnit(NamedTuple):
    """The unit in which a point's rate is given."""

    name: str
    """For the head of a column, the title of an axis, or after a number."""
    per_operation: float = 1
    """How much of the unit one operation a second makes."""

    def convert(self, iops: float) -> float:
        """Turn operations a second into this unit, as for a chart."""
        return iops * self.per_operation

    def format_number(self, iops: float) -> str:
        """Write operations a second in this unit, for a cell under the unit's name."""
        return format_count(self.convert(iops))

    def format(self, iops: float) -> str:
        """Write operations a second in this unit, with its name."""
        return f"{self.format_number(iops)} {self.name}"


def format_count(amount: float) -> str:
    """Format a rate or another count, without a unit: whole from 100 on, and with at least two digits below that."""
    if amount >= 100:
        return f"{amount:,.0f}"
    if 0 < amount < 1:
        return f"{amount:.2g}"
    return f"{amount:.1f}"


def find_operation_unit(point: Point) -> RateUnit:
    """Return the unit that counts a point's operations, whatever their size. A paper's row may name no tool."""
    driver = drivers.DRIVERS.get(point.tool)
    return RateUnit(driver.name_rate(point) if driver else IOPS)


def find_rate_unit(point: Point) -> RateUnit:
    """Return the unit by which a point is known: MiB/s if its blocks are large, and otherwise its operations."""
    if not is_large(point):
        return find_operation_unit(point)
    driver = drivers.DRIVERS.get(point.tool)
    size = driver.bytes_per_io(point) if driver else point.block_size
    return RateUnit(THROUGHPUT, size / MIB)


def format_mebibytes(bytes_per_s: float) -> str:
    """Write a throughput in MiB/s, however large or small it is, so that a column has one unit."""
    return f"{format_count(bytes_per_s / MIB)} {THROUGHPUT}"


def format_rate(point: Point, iops: float, bytes_per_s: float | None = None) -> str:
    """Write a point's operations a second in its own unit, such as `8,206 IOPS`, `310 objects/s` or `412 MiB/s`.

    Give `bytes_per_s` where it was measured. Otherwise it is worked out from the block size.
    """
    if bytes_per_s is not None and is_large(point):
        return format_mebibytes(bytes_per_s)
    return find_rate_unit(point).format(iops)


def name_operations(points: Iterable[Point]) -> str:
    """Name the unit of a figure that several points' operations go into. It is theirs if they all have the same."""
    names = {find_operation_unit(point).name for point in points}
    if len(names) > 1:
        return OPERATIONS
    return names.pop() if names else IOPS


def find_shared_unit(points: Sequence[Point]) -> RateUnit:
    """Return the unit for a mean over several points. It is MiB/s only if their blocks are large and of one size."""
    units = {find_rate_unit(point) for point in points}
    return units.pop() if len(units) == 1 else RateUnit(name_operations(points))
