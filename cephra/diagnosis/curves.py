"""A workload's points as curves of rising load, from a run or from a paper's tables, and the knee of each."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cephra.model.point import READING, WITHOUT_DATA
from cephra.plan.published import iops_in
from cephra.results import figures, iterations
from cephra.results.folder import Shown
from cephra.results.types import PaperRow, Result, Test, in_flight
from cephra.tools.results import DIRECTIONS, LATENCIES, both_ways, by_direction
from cephra.units import size_text

LARGE_BLOCK = 64 * 1024
"""From here on, papers give throughput and not IOPS."""


class Figure(NamedTuple):
    mean: float
    ci95: float | None = None


def is_large(test: Test) -> bool:
    """Whether it is told by its throughput, and not by its operations a second."""
    size = test.get("options", {}).get("range", test["block_size"])
    return size >= LARGE_BLOCK and test.get("mode") not in WITHOUT_DATA


@dataclass(frozen=True)
class CurvePoint:
    """One point, over its valid iterations."""

    test: Test
    """Its `block_size`, `clients` and `queue_depth`; a paper may leave out the last two."""
    iops: Figure
    read_share: float
    latency: dict[tuple[str, str], Figure]
    """By direction and figure."""
    osd_cpu: float | None = None
    use: dict[str, dict[str, float]] = field(default_factory=dict)
    """By host."""
    measured_bytes_per_s: float | None = None

    @property
    def bytes_per_s(self) -> float:
        if self.measured_bytes_per_s is not None:
            return self.measured_bytes_per_s
        return float(self.iops.mean * self.test["block_size"])

    @property
    def in_flight(self) -> int:
        return in_flight(self.test)

    @property
    def directions(self) -> list[str]:
        """Those whose mean latency is known."""
        return [way for way in DIRECTIONS if (way, "lat_mean_s") in self.latency]

    @property
    def lat_mean_s(self) -> float | None:
        """Of reads and writes together. Where a paper prints none, Little's law gives it."""
        shares = {
            way: share for way, share in zip(DIRECTIONS, (self.read_share, 1 - self.read_share), strict=True) if share
        }
        if all((way, "lat_mean_s") in self.latency for way in shares):
            return sum(self.latency[way, "lat_mean_s"].mean * share for way, share in shares.items())
        return self.in_flight / self.iops.mean or None

    @property
    def load(self) -> str:
        return figures.load(self.test) if self.in_flight else "load not given"

    def rate(self, divided_by: float = 1) -> str:
        if is_large(self.test):
            return figures.throughput(self.bytes_per_s / divided_by)
        return f"{figures.count(self.iops.mean / divided_by)} IOPS"


@dataclass(frozen=True)
class Curve:
    label: str
    spots: list[CurvePoint]
    """By rising load."""

    @property
    def peak(self) -> CurvePoint:
        return max(self.spots, key=lambda point: point.iops.mean)

    @property
    def knee(self) -> CurvePoint | None:
        """Where throughput over latency is greatest: beyond it, more load buys more waiting than work."""
        if len(self.spots) < 3 or not all(point.in_flight for point in self.spots):
            return None
        return self.most_efficient

    @property
    def most_efficient(self) -> CurvePoint:
        return max(self.spots, key=lambda point: point.iops.mean / (point.lat_mean_s or 1))

    def about_knee(self) -> str:
        if (knee := self.knee) is None:
            return "No knee: that takes three points of known load."
        at = f"{knee.load}: {knee.rate()} at {figures.latency(knee.lat_mean_s)}"
        if knee is self.spots[-1]:
            return f"The knee is at or beyond the heaviest load tested, {at}."
        return (
            f"The knee is at or below the lightest load tested, {at}."
            if knee is self.spots[0]
            else f"The knee is at {at}."
        )


def measured(run: Shown, workload: str, osd_hosts: Sequence[str]) -> list[Curve]:
    return of_results(run["points"], workload, osd_hosts)


def of_results(results: Sequence[Result], workload: str, osd_hosts: Sequence[str]) -> list[Curve]:
    groups = iterations.by_point(result for result in results if result["workload"] == workload)
    return _curves([_of_iterations(group, osd_hosts) for group in groups.values()])


def published(rows: Sequence[PaperRow], workload: str) -> list[Curve]:
    usable = [row for row in rows if row["workload"] == workload and "block_size" in row]
    return _curves([_of_paper(row) for row in usable if row.get("iops") or row.get("bytes_per_s")])


def total_iops(point: Result) -> float:
    return float(both_ways(point).get("iops", 0))


def _figure(values: Sequence[float | None]) -> Figure | None:
    found = iterations.spread(values)
    return Figure(found["mean"], found["ci95"]) if found else None


def _of_iterations(group: Sequence[Result], osd_hosts: Sequence[str]) -> CurvePoint:
    iops = _figure([total_iops(point) for point in group])
    assert iops
    latency: dict[tuple[str, str], Figure] = {
        (way, key): figure
        for way in DIRECTIONS
        for key in LATENCIES
        if (figure := _figure([by_direction(point).get(way, {}).get(key) for point in group]))
    }
    seen: dict[str, list[dict[str, float]]] = {}
    for point in group:
        for host, means in point.get("use", {}).items():
            seen.setdefault(host, []).append(means)
    use = {
        host: {key: statistics.fmean(each.get(key, 0) for each in own) for key in own[0]} for host, own in seen.items()
    }
    cpus = [use[host]["cpu"] for host in osd_hosts if host in use]
    reads = statistics.fmean(point["read"]["iops"] / total_iops(point) if point["read"] else 0 for point in group)
    test: Test = {**iterations.settings_of(group[0]), "pool": group[0].get("pool", "")}
    moved = statistics.fmean(both_ways(point)["bytes_per_s"] for point in group)
    return CurvePoint(test, iops, reads, latency, statistics.fmean(cpus) if cpus else None, use, moved)


def read_share(test: Test) -> float:
    return percent / 100 if (percent := test.get("read_percent")) is not None else float(test["mode"] in READING)


def _of_paper(row: PaperRow) -> CurvePoint:
    reads = read_share(row)
    alone = {1: "read", 0: "write"}.get(int(reads) if reads.is_integer() else -1)
    latency: dict[tuple[str, str], Figure] = {
        (way, key): Figure(value)
        for way in DIRECTIONS
        for key in LATENCIES
        if isinstance(value := row.get(key if way == alone else f"{way}_{key}"), int | float) and value
    }
    cpu = row["cpu_percent"] / 100 if "cpu_percent" in row else None
    return CurvePoint(row, Figure(iops_in(row, row["block_size"])), reads, latency, cpu)


def _curves(spots: Sequence[CurvePoint]) -> list[Curve]:
    """One for each block size; and for each number of clients, if the depth varies too."""
    sizes, clients, depths = (
        {point.test.get(key) for point in spots} for key in ("block_size", "clients", "queue_depth")
    )
    groups: dict[str, list[CurvePoint]] = {}
    for point in spots:
        label = [size_text(point.test["block_size"])] * (len(sizes) > 1)
        label += [f"{point.test.get('clients')} clients"] * (len(clients) > 1 and len(depths) > 1)
        groups.setdefault(", ".join(label), []).append(point)
    return [Curve(label, sorted(own, key=lambda point: point.in_flight)) for label, own in groups.items()]
