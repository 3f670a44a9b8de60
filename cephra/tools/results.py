"""What a load tool measured, and how the figures of concurrent clients add up."""

from __future__ import annotations

import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from cephra.errors import CephraError
from cephra.model.figures import DIRECTIONS as DIRECTIONS  # OLD
from cephra.model.figures import FIGURES as FIGURES  # OLD
from cephra.model.figures import LATENCIES as LATENCIES  # OLD
from cephra.model.figures import PERCENTILE_KEYS as PERCENTILE_KEYS  # OLD
from cephra.model.figures import Direction as Direction  # OLD
from cephra.model.figures import FigureKey as FigureKey  # OLD
from cephra.model.figures import Flows as Flows  # OLD
from cephra.model.figures import Latency as Latency  # OLD
from cephra.model.figures import Percentile as Percentile  # OLD
from cephra.model.figures import Rates as Rates  # OLD
from cephra.model.figures import by_direction as by_direction  # OLD

PERCENTILES = {
    "lat_p50_s": Fraction(50, 100),
    "lat_p95_s": Fraction(95, 100),
    "lat_p99_s": Fraction(99, 100),
    "lat_p999_s": Fraction(999, 1000),
    "lat_p9999_s": Fraction(9999, 10000),
}
LEAST_BEYOND = 10
MOST = 2**64
"""No tool counts further."""


class NoResult(CephraError):
    """A tool's output holds no measurement. The message says why."""


@contextlib.contextmanager
def plausible(tool: str) -> Iterator[None]:
    """Around the reading of output that may be cut off, edited or of another shape."""
    try:
        yield
    except KeyError as error:
        raise NoResult(f"{tool}'s output lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        raise NoResult(f"{tool}'s output is cut short or damaged: {error}") from error


def documents(text: str, start: re.Pattern[str], decoder: json.JSONDecoder | None = None) -> list[Any]:
    """Each JSON document that begins like `start`, whatever stands between them."""
    found, position = [], 0
    while match := start.search(text, position):
        document, position = (decoder or json.JSONDecoder()).raw_decode(text, match.start())
        found.append(document)
    return found


def measured(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < MOST:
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
        if self.seconds:
            measured(self.size / self.seconds + self.ios / self.seconds)


def rounded(nanoseconds: int, bits: int = 7) -> int:
    """The middle of its bin. Seven bits give 64 bins to each doubling, as fio has."""
    spare = max(nanoseconds.bit_length() - bits, 0)
    return (nanoseconds >> spare << spare) + (1 << spare) // 2


@dataclass
class Tally:
    """A flow while it is counted."""

    ios: int = 0
    size: int = 0
    waited_ns: int = 0
    bins: dict[int, int] = field(default_factory=dict)

    def add(self, nanoseconds: int, size: int = 0) -> None:
        self.ios += 1
        self.size += size
        self.waited_ns += nanoseconds
        middle = rounded(nanoseconds)
        self.bins[middle] = self.bins.get(middle, 0) + 1

    def add_many(self, nanoseconds: int, count: int) -> None:
        """Count several I/Os of one latency."""
        self.ios += count
        self.waited_ns += nanoseconds * count
        middle = rounded(nanoseconds)
        self.bins[middle] = self.bins.get(middle, 0) + count

    def flow(self, seconds: float) -> Flow:
        histogram = {int(latency): int(count) for latency, count in self.bins.items()}
        return Flow(self.ios, self.size, seconds, self.waited_ns / self.ios / 1e9, histogram)


@dataclass(frozen=True)
class Client:
    name: str
    read: Flow | None = None
    write: Flow | None = None
    started: float | None = None
    """When its measuring began, where the tool says so."""
    host: str = ""
    due: Mapping[Direction, Flow] = field(default_factory=dict)
    """At a fixed rate: the same I/Os, with their latency from when each was due."""
    parts: Mapping[str, Flow] = field(default_factory=dict)
    """Further latencies: `flush`, `first_byte`, and each operation of a mix."""
    errors: Mapping[str, int] = field(default_factory=dict)
    """By status, the operations that failed. They are in no flow."""
    requests: int = 0
    """All that it sent, also in its ramp."""
    cores: float | None = None
    """What a tool took that cannot use more than one."""
    ran_out: bool = False
    counts: Mapping[str, int] = field(default_factory=dict)
    """What else the tool counted for its driver's checks, by name."""
    is_lateness_sampled: bool = False
    """Whether `due` rests on a sample of the I/Os."""

    @property
    def flows(self) -> list[Flow]:
        return [flow for flow in (self.read, self.write) if flow]

    @property
    def seconds(self) -> float:
        return max((flow.seconds for flow in self.flows), default=0)


def combine(clients: Sequence[Client], over_s: float | None = None) -> Flows:
    """The figures of clients that ran at the same time, reads and writes apart.

    Rates add up. That would overstate clients that ended at different times, so for those give `over_s`:
    all their work is then divided by that time.
    """
    return {
        "read": _combine([client.read for client in clients if client.read], over_s),
        "write": _combine([client.write for client in clients if client.write], over_s),
    }


def from_due(clients: Sequence[Client]) -> list[Client] | None:
    """The same clients with each latency counted from when the I/O was due, if all of them tell that."""
    if not clients or any(len(client.due) != len(client.flows) for client in clients):
        return None
    return [replace(client, read=client.due.get("read"), write=client.due.get("write")) for client in clients]


def combine_parts(clients: Sequence[Client], over_s: float | None = None) -> dict[str, Rates]:
    names = sorted({name for client in clients for name in client.parts})
    found = {name: _combine([each.parts[name] for each in clients if name in each.parts], over_s) for name in names}
    return {name: rates for name, rates in found.items() if rates}


def _combine(flows: Sequence[Flow], over_s: float | None) -> Rates | None:
    if not flows:
        return None
    ios = sum(flow.ios for flow in flows)
    histogram: Counter[int] = Counter()
    if all(flow.histogram for flow in flows):
        for flow in flows:
            histogram.update(flow.histogram)
    printed = flows[0].percentiles if len(flows) == 1 else {}
    waited = [flow.lat_mean_s * flow.ios for flow in flows if flow.lat_mean_s is not None]
    rates: Rates = {
        "ios": ios,
        "iops": sum(flow.ios / (over_s or flow.seconds) for flow in flows),
        "bytes_per_s": sum(flow.size / (over_s or flow.seconds) for flow in flows),
        "lat_mean_s": sum(waited) / ios if len(waited) == len(flows) else None,
    }
    for key in PERCENTILE_KEYS:
        rates[key] = percentile(histogram, PERCENTILES[key]) if histogram else printed.get(key)
    return rates


def percentile(histogram: dict[int, int], share: Fraction) -> float | None:
    """The least latency, in seconds, that this share of the I/Os stayed within."""
    wanted = share * sum(histogram.values())
    seen = 0
    for nanoseconds in sorted(histogram):
        seen += histogram[nanoseconds]
        if seen >= wanted:
            return nanoseconds / 1e9
    return None


def add_rates(samples: Sequence[Flows]) -> Flows:
    """Add up live samples, each direction by itself."""
    total: Flows = {}
    for direction in DIRECTIONS:
        if rates := [rate for sample in samples if (rate := by_direction(sample).get(direction))]:
            total[direction] = _added(rates)
    return total


def _added(rates: Sequence[Rates]) -> Rates:
    iops = sum(rate["iops"] for rate in rates)
    waiting = sum(rate["iops"] * (rate["lat_mean_s"] or 0) for rate in rates)
    total: Rates = {
        "iops": iops,
        "bytes_per_s": sum(rate["bytes_per_s"] for rate in rates),
        "lat_mean_s": waiting / iops if waiting else None,
    }
    if histograms := [rate["histogram"] for rate in rates if rate.get("histogram")]:
        total["histogram"] = dict(sum(map(Counter, histograms), Counter[str]()))
    return total


def both_ways(figures: Flows) -> Rates:
    """The rates and the mean latency of reads and writes together. Empty where there are neither."""
    return _added(flows) if (flows := list(by_direction(figures).values())) else {}


def too_short_for(figures: Flows) -> list[str]:
    """The percentiles of a result that rest on fewer than ten slower I/Os, in either direction."""
    flows = by_direction(figures).values()
    return [key for key in PERCENTILE_KEYS if any(flow.get(key) and flow["ios"] < ios_for(key) for flow in flows)]


def ios_for(key: str) -> int:
    return int(LEAST_BEYOND / (1 - PERCENTILES[key]))


def with_tails(rates: Flows) -> Flows:
    """Live rates with a 99th percentile in place of their coarse histogram."""
    found: Flows = {}
    for direction, rate in by_direction(rates).items():
        found[direction] = own = rate.copy()
        if histogram := {int(latency): count for latency, count in own.pop("histogram", {}).items()}:
            own["lat_p99_s"] = percentile(histogram, PERCENTILES["lat_p99_s"])
    return found
