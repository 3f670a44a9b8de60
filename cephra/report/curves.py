"""A workload's points as curves of rising load, from a run or from a paper's tables, and the knee of each."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cephra.plan.published import iops_in
from cephra.ra.units import size_text
from cephra.run import figures, iterations
from cephra.tools.results import DIRECTIONS, PERCENTILES

LARGE_BLOCK = 64 * 1024
"""From here on, papers give throughput and not IOPS."""
LATENCIES = ("lat_mean_s", *PERCENTILES)

Row = Mapping[str, Any]


class Figure(NamedTuple):
    mean: float
    ci95: float | None = None


@dataclass(frozen=True)
class Spot:
    """One point, over its valid iterations."""

    test: Row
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
        return self.measured_bytes_per_s or float(self.iops.mean * self.test["block_size"])

    @property
    def in_flight(self) -> int:
        return int(self.test.get("clients", 0) * self.test.get("queue_depth", 0))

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
        if self.test["block_size"] >= LARGE_BLOCK:
            return figures.throughput(self.bytes_per_s / divided_by)
        return f"{figures.count(self.iops.mean / divided_by)} IOPS"


@dataclass(frozen=True)
class Curve:
    label: str
    spots: list[Spot]
    """By rising load."""

    @property
    def peak(self) -> Spot:
        return max(self.spots, key=lambda spot: spot.iops.mean)

    @property
    def knee(self) -> Spot | None:
        """Where throughput over latency is greatest: beyond it, more load buys more waiting than work."""
        if len(self.spots) < 3 or not all(spot.in_flight for spot in self.spots):
            return None
        return max(self.spots, key=lambda spot: spot.iops.mean / (spot.lat_mean_s or 1))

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


def measured(run: Row, workload: str, osd_hosts: Sequence[str]) -> list[Curve]:
    groups: dict[str, list[Row]] = {}
    for point in run["points"]:
        if point["valid"] and point["workload"] == workload:
            groups.setdefault(point["name"], []).append(point)
    return _curves([_of_iterations(group, osd_hosts) for group in groups.values()])


def published(rows: Sequence[Row], workload: str) -> list[Curve]:
    usable = [row for row in rows if row["workload"] == workload and "block_size" in row]
    return _curves([_of_paper(row) for row in usable if row.get("iops") or row.get("bytes_per_s")])


def total_iops(point: Row) -> float:
    return float(sum(point[way]["iops"] for way in DIRECTIONS if point[way]))


def _figure(values: Sequence[float | None]) -> Figure | None:
    found = iterations.spread(values)
    return Figure(found["mean"] or 0, found["ci95"]) if found else None


def _of_iterations(group: Sequence[Row], osd_hosts: Sequence[str]) -> Spot:
    iops = _figure([total_iops(point) for point in group])
    assert iops
    latency = {
        (way, key): figure
        for way in DIRECTIONS
        for key in LATENCIES
        if (figure := _figure([(point[way] or {}).get(key) for point in group]))
    }
    seen: dict[str, list[Row]] = {}
    for point in group:
        for host, means in point.get("use", {}).items():
            seen.setdefault(host, []).append(means)
    use = {
        host: {key: statistics.fmean(each.get(key, 0) for each in own) for key in own[0]} for host, own in seen.items()
    }
    cpus = [use[host]["cpu"] for host in osd_hosts if host in use]
    reads = statistics.fmean((point["read"] or {}).get("iops", 0) / total_iops(point) for point in group)
    test = {key: group[0].get(key) for key in (*iterations.TEST, "pool", "search")}
    moved = statistics.fmean(sum(point[way]["bytes_per_s"] for way in DIRECTIONS if point[way]) for point in group)
    return Spot(test, iops, reads, latency, statistics.fmean(cpus) if cpus else None, use, moved)


def _of_paper(row: Row) -> Spot:
    reads = row["read_percent"] / 100 if "read_percent" in row else float("read" in row["mode"])
    alone = {1: "read", 0: "write"}.get(int(reads) if reads.is_integer() else -1)
    latency = {
        (way, key): Figure(value)
        for way in DIRECTIONS
        for key in LATENCIES
        if (value := row.get(key if way == alone else f"{way}_{key}"))
    }
    cpu = row["cpu_percent"] / 100 if "cpu_percent" in row else None
    return Spot(row, Figure(iops_in(row, row["block_size"])), reads, latency, cpu)


def _curves(spots: Sequence[Spot]) -> list[Curve]:
    """One for each block size; and for each number of clients, if the depth varies too."""
    sizes, clients, depths = (
        {spot.test.get(key) for spot in spots} for key in ("block_size", "clients", "queue_depth")
    )
    groups: dict[str, list[Spot]] = {}
    for spot in spots:
        label = [size_text(spot.test["block_size"])] * (len(sizes) > 1)
        label += [f"{spot.test.get('clients')} clients"] * (len(clients) > 1 and len(depths) > 1)
        groups.setdefault(", ".join(label), []).append(spot)
    return [Curve(label, sorted(own, key=lambda spot: spot.in_flight)) for label, own in groups.items()]
