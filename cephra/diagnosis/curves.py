"""A workload's points as curves of rising load, from a run or from a paper's tables, and the knee of each."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cephra import drivers
from cephra.model.figures import DIRECTIONS, LATENCIES
from cephra.model.paper import PaperRow
from cephra.model.point import Point
from cephra.model.results import PointResult
from cephra.plan import published
from cephra.stats import figures, iterations, rate
from cephra.tools.results import add_both_ways
from cephra.units import size_text

FEWEST_POINTS_FOR_A_KNEE = 3


class Figure(NamedTuple):
    """A figure over iterations, and half the width of its 95% confidence interval. A percentile is of all I/Os."""

    mean: float
    ci95: float | None = None


def compute_read_share(test: Point) -> float:
    """Give the share of a test's I/Os that are planned to be reads."""
    if test.read_percent is not None:
        return test.read_percent / 100
    return 1.0 if drivers.is_reading(test.mode) else 0.0


@dataclass(frozen=True)
class CurvePoint:
    """One point over its valid iterations, or one row of a paper."""

    test: Point
    """Where a paper does not give the clients or the queue depth, they are 0."""
    iops: Figure
    read_share: float
    latency: dict[tuple[str, str], Figure]
    """By direction and the key of the figure."""
    osd_cpu: float | None = None
    """How busy the OSD hosts' processors were, on average."""
    use: dict[str, dict[str, float]] = field(default_factory=dict)
    """By host, the means of its samples."""
    measured_bytes_per_s: float | None = None
    search: str | None = None
    """The search whose answer it is."""

    @property
    def bytes_per_s(self) -> float:
        if self.measured_bytes_per_s is not None:
            return self.measured_bytes_per_s
        return float(self.iops.mean * self.test.block_size)

    @property
    def in_flight(self) -> int:
        """The number of I/Os in flight, or 0 where a paper does not tell."""
        return self.test.in_flight

    @property
    def shares(self) -> dict[str, float]:
        """The share of the I/Os in each direction that has any."""
        both = {"read": self.read_share, "write": 1 - self.read_share}
        return {direction: share for direction, share in both.items() if share}

    @property
    def directions(self) -> list[str]:
        """The directions whose mean latency is known."""
        return [direction for direction in DIRECTIONS if (direction, "lat_mean_s") in self.latency]

    @property
    def lat_mean_s(self) -> float | None:
        """The mean latency of reads and writes together. Where a paper prints none, Little's law gives it."""
        if self.shares.keys() <= set(self.directions):
            return sum(self.latency[direction, "lat_mean_s"].mean * share for direction, share in self.shares.items())
        return self.in_flight / self.iops.mean or None

    @property
    def load(self) -> str:
        """The clients and their queue depth, in words."""
        return figures.load(self.test) if self.in_flight else "load not given"

    def format_rate(self, divided_by: float = 1) -> str:
        """Write its rate in its client's own unit, or in MiB/s if its blocks are large."""
        return rate.format_rate(self.test, self.iops.mean / divided_by, self.bytes_per_s / divided_by)


@dataclass(frozen=True)
class Curve:
    """The points of a workload that differ only in their load."""

    label: str
    """What tells it from the workload's other curves. Empty if there is only one."""
    points: list[CurvePoint]
    """By rising load."""

    @property
    def peak(self) -> CurvePoint:
        return max(self.points, key=lambda point: point.iops.mean)

    @property
    def most_efficient(self) -> CurvePoint:
        """The point with the most throughput for its latency: beyond it, more load buys more waiting than work."""
        return max(self.points, key=lambda point: point.iops.mean / (point.lat_mean_s or 1))

    @property
    def knee(self) -> CurvePoint | None:
        """The most efficient point, if there are enough points of known load to tell."""
        if len(self.points) < FEWEST_POINTS_FOR_A_KNEE or not all(point.in_flight for point in self.points):
            return None
        return self.most_efficient

    def describe_knee(self) -> str:
        """Say in a sentence where the knee is."""
        knee = self.knee
        if knee is None:
            return "No knee: that takes three points of known load."
        place = f"{knee.load}: {knee.format_rate()} at {figures.format_latency(knee.lat_mean_s)}"
        if knee is self.points[-1]:
            return f"The knee is at or beyond the heaviest load tested, {place}."
        if knee is self.points[0]:
            return f"The knee is at or below the lightest load tested, {place}."
        return f"The knee is at {place}."


def from_results(results: Sequence[PointResult], workload: str, osd_hosts: Sequence[str]) -> list[Curve]:
    """Make the curves of one workload from the valid ones of these results."""
    groups = iterations.group_by_point(result for result in results if result.workload == workload)
    return _arrange_curves([_average_iterations(group, osd_hosts) for group in groups.values()])


def from_paper(rows: Sequence[PaperRow], workload: str, pool: str = "") -> list[Curve]:
    """Make the curves of one workload from the rows of a paper that give a block size and a rate."""
    points = []
    for row in rows:
        if row.workload == workload and row.block_size is not None and (row.iops or row.bytes_per_s):
            points.append(_convert_row(row, row.block_size, pool))
    return _arrange_curves(points)


def _average(values: Sequence[float | None]) -> Figure | None:
    """Average a figure over iterations. None unless each has it."""
    spread = iterations.compute_spread(values)
    return Figure(spread["mean"], spread["ci95"]) if spread else None


def _average_iterations(group: Sequence[PointResult], osd_hosts: Sequence[str]) -> CurvePoint:
    totals = [add_both_ways(result.flows) for result in group]
    latency: dict[tuple[str, str], Figure] = {}
    for direction in DIRECTIONS:
        spreads = iterations.compute_spreads([result.directions.get(direction, {}) for result in group]) or {}
        for key in LATENCIES:
            if spread := spreads.get(key):
                latency[direction, key] = Figure(spread["overall"], spread["ci95"])
    read_shares = [
        result.read["iops"] / total["iops"] if result.read else 0 for result, total in zip(group, totals, strict=True)
    ]
    use = _average_use(group)
    osd_cpus = [use[host]["cpu"] for host in osd_hosts if host in use]
    return CurvePoint(
        test=group[0].point,
        iops=_average([float(total["iops"]) for total in totals]) or Figure(0),
        read_share=statistics.fmean(read_shares),
        latency=latency,
        osd_cpu=statistics.fmean(osd_cpus) if osd_cpus else None,
        use=use,
        measured_bytes_per_s=statistics.fmean(total["bytes_per_s"] for total in totals),
        search=group[0].search,
    )


def _average_use(group: Sequence[PointResult]) -> dict[str, dict[str, float]]:
    """Average each host's use over the iterations in which it was sampled."""
    by_host: dict[str, list[dict[str, float]]] = {}
    for result in group:
        for host, use in result.use.items():
            by_host.setdefault(host, []).append(use)
    averages = {}
    for host, uses in by_host.items():
        averages[host] = {key: statistics.fmean(use.get(key, 0) for use in uses) for key in uses[0]}
    return averages


def _convert_row(row: PaperRow, block_size: int, pool: str) -> CurvePoint:
    test = Point(
        name=row.workload,
        workload=row.workload,
        tool=row.tool or "",
        mode=row.mode or "",
        read_percent=None if row.read_percent is None else round(row.read_percent),
        block_size=block_size,
        clients=row.clients or 0,
        queue_depth=row.queue_depth or 0,
        pool=pool,
        ramp_s=0,
        runtime_s=0,
    )
    read_share = compute_read_share(test)
    printed = {
        ("read", "lat_mean_s"): row.read_lat_mean_s,
        ("read", "lat_p9999_s"): row.read_lat_p9999_s,
        ("write", "lat_mean_s"): row.write_lat_mean_s,
        ("write", "lat_p9999_s"): row.write_lat_p9999_s,
    }
    if read_share in (0, 1):
        direction = "read" if read_share else "write"
        printed[direction, "lat_mean_s"] = row.lat_mean_s
        printed[direction, "lat_p95_s"] = row.lat_p95_s
        printed[direction, "lat_p9999_s"] = row.lat_p9999_s
    latency = {key: Figure(seconds) for key, seconds in printed.items() if seconds}
    osd_cpu = None if row.cpu_percent is None else row.cpu_percent / 100
    return CurvePoint(test, Figure(published.get_iops(row, block_size)), read_share, latency, osd_cpu)


def _arrange_curves(points: Sequence[CurvePoint]) -> list[Curve]:
    """Make one curve for each block size, and for each number of clients if the queue depth varies too."""
    has_several_sizes = len({point.test.block_size for point in points}) > 1
    has_several_clients = len({point.test.clients for point in points}) > 1
    has_several_depths = len({point.test.queue_depth for point in points}) > 1
    by_label: dict[str, list[CurvePoint]] = {}
    for point in points:
        label = []
        if has_several_sizes:
            label.append(size_text(point.test.block_size))
        if has_several_clients and has_several_depths:
            label.append(f"{point.test.clients} clients")
        by_label.setdefault(", ".join(label), []).append(point)
    return [Curve(label, sorted(group, key=lambda point: point.in_flight)) for label, group in by_label.items()]
