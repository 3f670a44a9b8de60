"""What a load tool measured, and how the figures of concurrent clients add up."""

from __future__ import annotations

import contextlib
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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
LEAST_BEYOND = 10


class NoResult(CephraError):
    """A tool's output holds no measurement. The message says why."""


@contextlib.contextmanager
def plausible(tool: str) -> Iterator[None]:
    """Around the reading of output that may be cut off, edited or of another shape."""
    try:
        yield
    except KeyError as error:
        raise NoResult(f"{tool}'s output lacks {error}") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise NoResult(f"{tool}'s output is cut short or damaged: {error}") from error


def documents(text: str, start: re.Pattern[str]) -> list[Any]:
    """Each JSON document that begins like `start`, whatever stands between them."""
    found, position = [], 0
    while match := start.search(text, position):
        document, position = json.JSONDecoder().raw_decode(text, match.start())
        found.append(document)
    return found


def measured(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError(f"{value!r} is no measurement")
    return float(value)


@dataclass(frozen=True)
class Flow:
    """One client's reads, or its writes."""

    ios: int
    size: int
    """Bytes moved."""
    seconds: float
    lat_mean_s: float | None
    histogram: dict[int, int] = field(default_factory=dict)
    """How many I/Os took each latency, in nanoseconds. Empty where the tool gives none."""
    percentiles: dict[str, float] = field(default_factory=dict)
    """Those that the tool printed. They hold for this flow alone, and cannot be merged."""

    def __post_init__(self) -> None:
        for value in (self.ios, self.size, self.seconds, self.lat_mean_s or 0, *self.percentiles.values()):
            measured(value)


@dataclass(frozen=True)
class Client:
    name: str
    read: Flow | None = None
    write: Flow | None = None
    started: float | None = None
    """When its measuring began, where the tool says so."""

    @property
    def flows(self) -> list[Flow]:
        return [flow for flow in (self.read, self.write) if flow]

    @property
    def seconds(self) -> float:
        return max((flow.seconds for flow in self.flows), default=0)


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
    printed = flows[0].percentiles if len(flows) == 1 else {}
    waited = [flow.lat_mean_s * flow.ios for flow in flows if flow.lat_mean_s is not None]
    return {
        "ios": ios,
        "iops": sum(flow.ios / (over_s or flow.seconds) for flow in flows),
        "bytes_per_s": sum(flow.size / (over_s or flow.seconds) for flow in flows),
        "lat_mean_s": sum(waited) / ios if len(waited) == len(flows) else None,
        **{key: percentile(histogram, share) if histogram else printed.get(key) for key, share in PERCENTILES.items()},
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
                "lat_mean_s": waiting / iops if waiting else None,
            }
            if histograms := [rate["histogram"] for rate in rates if rate.get("histogram")]:
                total[direction]["histogram"] = dict(sum(map(Counter, histograms), Counter[str]()))
    return total


def both_ways(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The rates and the mean latency of reads and writes together. Empty where there are neither."""
    return dict(add_rates([{"read": figures.get(direction)} for direction in DIRECTIONS]).get("read", {}))


def too_short_for(figures: Mapping[str, Any]) -> list[str]:
    """The percentiles of a result that rest on fewer than ten slower I/Os, in either direction."""
    flows = [flow for direction in DIRECTIONS if (flow := figures.get(direction))]
    return [key for key in PERCENTILES if any(flow.get(key) and flow["ios"] < ios_for(key) for flow in flows)]


def ios_for(key: str) -> int:
    return int(LEAST_BEYOND / (1 - PERCENTILES[key]))


def with_tails(rates: Mapping[str, Any]) -> dict[str, Any]:
    """Live rates with a 99th percentile in place of their coarse histogram."""
    found = {}
    for direction, rate in rates.items():
        found[direction] = {key: value for key, value in rate.items() if key != "histogram"}
        if histogram := {int(latency): count for latency, count in rate.get("histogram", {}).items()}:
            found[direction]["lat_p99_s"] = percentile(histogram, PERCENTILES["lat_p99_s"])
    return found
