"""What the measured points of a curve of IOPS against load say of its knee, and of the points between them.

A point's load is the number of I/Os that it keeps in flight.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable, Mapping, Sequence

from cephra.model.point import Point

HIGHEST_UNMEASURED = 1.25
"""A point that is not measured is taken to give at most this many times the IOPS of the best that is."""


def group_points(points: Iterable[Point]) -> list[list[Point]]:
    """Group points by workload and block size. Each group's load rises, and its last point is its headline point."""
    groups: dict[tuple[str, int], list[Point]] = {}
    for point in points:
        groups.setdefault((point.workload, point.block_size), []).append(point)
    return [sorted(group, key=lambda point: point.in_flight) for group in groups.values()]


def split_by_clients(group: Sequence[Point]) -> list[list[Point]]:
    """Split a group into curves as the report draws them: one for each number of clients, if the depth varies too."""
    if len({point.queue_depth for point in group}) == 1:
        return [list(group)]
    curves: dict[int, list[Point]] = {}
    for point in group:
        curves.setdefault(point.clients, []).append(point)
    return list(curves.values())


def find_knee(rates: Mapping[Point, float]) -> Point:
    """Find the point with the most throughput for its latency. By Little's law, latency is load over throughput."""
    return max(rates, key=lambda point: rates[point] ** 2 / point.in_flight)


def estimate_knee_load(curve: Sequence[Point], rates: Mapping[Point, float]) -> float:
    """Estimate the load at which latency has doubled, if it rises in a straight line.

    Until the measured points show such a line, this is the geometric middle of the curve.
    """
    if len(rates) > 1:
        loads = [point.in_flight for point in rates]
        latencies = [point.in_flight / iops for point, iops in rates.items()]
        slope, idle_latency = statistics.linear_regression(loads, latencies)
        if slope > 0 and idle_latency > 0:
            return idle_latency / slope
    return math.sqrt(curve[0].in_flight * curve[-1].in_flight)


def bound_iops(point: Point, rates: Mapping[Point, float]) -> tuple[float, float]:
    """Return the least and the most IOPS of a point that was not measured, if the curve never bends upwards.

    Such a curve lies above the chord between the point's neighbours, and below the lines that extend towards it.
    """
    load = point.in_flight
    origin = (0, 0.0)
    measured = [origin, *sorted((other.in_flight, iops) for other, iops in rates.items())]
    lighter = [(other_load, iops) for other_load, iops in measured if other_load < load]
    heavier = [(other_load, iops) for other_load, iops in measured if other_load > load]

    least = _read_line(lighter[-1], heavier[0], load) if heavier else 0
    most = HIGHEST_UNMEASURED * max(rates.values())
    if len(lighter) >= 2:
        most = min(most, _read_line(lighter[-2], lighter[-1], load))
    if len(heavier) >= 2:
        most = min(most, _read_line(heavier[0], heavier[1], load))
    return least, max(most, least)


def _read_line(first: tuple[int, float], second: tuple[int, float], load: int) -> float:
    """Return the IOPS at a load on the straight line through two pairs of load and IOPS."""
    first_load, first_iops = first
    second_load, second_iops = second
    return first_iops + (second_iops - first_iops) * (load - first_load) / (second_load - first_load)
