"""What a load tool measured, and how the figures of concurrent clients add up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from cephra.errors import CephraError

DIRECTIONS = ("read", "write")
PERCENTILES = {
    "lat_p50_s": Fraction(50, 100),
    "lat_p95_s": Fraction(95, 100),
    "lat_p99_s": Fraction(99, 100),
    "lat_p999_s": Fraction(999, 1000),
    "lat_p9999_s": Fraction(9999, 10000),
}


class NoResult(CephraError):
    """A tool's output holds no measurement. The message says why."""


@dataclass(frozen=True)
class Flow:
    """One client's reads, or its writes."""

    ios: int
    size: int
    """Bytes moved."""
    seconds: float
    lat_mean_s: float
    histogram: dict[int, int] = field(default_factory=dict)
    """How many I/Os took each latency, in nanoseconds. Empty where the tool gives none."""


@dataclass(frozen=True)
class Client:
    name: str
    read: Flow | None = None
    write: Flow | None = None

    @property
    def seconds(self) -> float:
        return max((flow.seconds for flow in (self.read, self.write) if flow), default=0)


def combine(clients: Sequence[Client], over_s: float | None = None) -> dict[str, Any]:
    """The figures of clients that ran at the same time, reads and writes apart.

    Rates add up. That would overstate clients that ended at different times, so for those give `over_s`:
    all their work is then divided by that time.
    """
    return {
        direction: _combine([flow for client in clients if (flow := getattr(client, direction))], over_s)
        for direction in DIRECTIONS
    }


def _combine(flows: Sequence[Flow], over_s: float | None) -> dict[str, Any] | None:
    if not flows:
        return None
    ios = sum(flow.ios for flow in flows)
    histogram: Counter[int] = Counter()
    if all(flow.histogram for flow in flows):
        for flow in flows:
            histogram.update(flow.histogram)
    return {
        "ios": ios,
        "iops": sum(flow.ios / (over_s or flow.seconds) for flow in flows),
        "bytes_per_s": sum(flow.size / (over_s or flow.seconds) for flow in flows),
        "lat_mean_s": sum(flow.lat_mean_s * flow.ios for flow in flows) / ios,
        **{key: percentile(histogram, share) for key, share in PERCENTILES.items()},
    }


def percentile(histogram: dict[int, int], share: Fraction) -> float | None:
    """The least latency, in seconds, that this share of the I/Os stayed within."""
    wanted = share * sum(histogram.values())
    seen = 0
    for nanoseconds in sorted(histogram):
        seen += histogram[nanoseconds]
        if seen >= wanted:
            return nanoseconds / 1e9
    return None


def add_rates(samples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Add up live samples, each `{direction: {iops, bytes_per_s, lat_mean_s}}`."""
    total = {}
    for direction in DIRECTIONS:
        if rates := [sample[direction] for sample in samples if sample.get(direction)]:
            iops = sum(rate["iops"] for rate in rates)
            waiting = sum(rate["iops"] * (rate["lat_mean_s"] or 0) for rate in rates)
            total[direction] = {
                "iops": iops,
                "bytes_per_s": sum(rate["bytes_per_s"] for rate in rates),
                "lat_mean_s": waiting / iops if iops else None,
            }
    return total
