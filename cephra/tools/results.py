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
from cephra.model.figures import (
    DIRECTIONS,
    PERCENTILE_KEYS,
    Direction,
    Flows,
    Rates,
    select_directions,
)

PERCENTILES = {
    "lat_p50_s": Fraction(50, 100),
    "lat_p95_s": Fraction(95, 100),
    "lat_p99_s": Fraction(99, 100),
    "lat_p999_s": Fraction(999, 1000),
    "lat_p9999_s": Fraction(9999, 10000),
}
LEAST_BEYOND = 10
"""A percentile needs at least so many slower I/Os to be trusted."""
MOST = 2**64
"""No tool counts further."""
PACKED_HISTOGRAM = re.compile(r"[0-9]{1,20}=[0-9]{1,20}(?: [0-9]{1,20}=[0-9]{1,20})*")


class NoResult(CephraError):
    """A tool's output holds no measurement. The message says why."""


@contextlib.contextmanager
def plausible(tool: str) -> Iterator[None]:
    """Turn any error in reading a tool's output into NoResult. The output may be cut off or of another shape."""
    try:
        yield
    except KeyError as error:
        raise NoResult(f"{tool}'s output lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, ArithmeticError, RecursionError) as error:
        raise NoResult(f"{tool}'s output is cut short or damaged: {error}") from error


def find_documents(text: str, start: re.Pattern[str], decoder: json.JSONDecoder | None = None) -> list[Any]:
    """Parse each JSON document that begins like `start`, whatever stands between them."""
    decoder = decoder or json.JSONDecoder()
    parsed = []
    position = 0
    while match := start.search(text, position):
        document, position = decoder.raw_decode(text, match.start())
        parsed.append(document)
    return parsed


def require_measurement(value: object) -> float:
    """Give a number from a tool's output. Raise ValueError if no tool can have counted it."""
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not 0 <= value < MOST:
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
            require_measurement(value)
        if self.seconds:
            require_measurement(self.size / self.seconds + self.ios / self.seconds)


def round_to_bin(nanoseconds: int, bits: int = 7) -> int:
    """Give the middle of a latency's bin. Seven bits make 64 bins to each doubling, as fio has."""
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
        """Count one I/O."""
        self.ios += 1
        self.size += size
        self.waited_ns += nanoseconds
        middle = round_to_bin(nanoseconds)
        self.bins[middle] = self.bins.get(middle, 0) + 1

    def add_many(self, nanoseconds: int, count: int) -> None:
        """Count several I/Os of one latency."""
        self.ios += count
        self.waited_ns += nanoseconds * count
        middle = round_to_bin(nanoseconds)
        self.bins[middle] = self.bins.get(middle, 0) + count

    def flow(self, seconds: float) -> Flow:
        """Give what was counted in so many seconds as a flow."""
        histogram = {int(latency): int(count) for latency, count in self.bins.items()}
        return Flow(self.ios, self.size, seconds, self.waited_ns / self.ios / 1e9, histogram)


@dataclass(frozen=True)
class Client:
    """What one client of a load measured: one job of fio, or one process of another tool."""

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
    """How many requests it sent, also in its ramp."""
    cores: float | None = None
    """The cores that it used, for a tool that cannot use more than one."""
    ran_out: bool = False
    """Whether it ended early because it had no items left to work on."""
    counts: Mapping[str, int] = field(default_factory=dict)
    """What else the tool counted for its driver's checks, by name."""
    is_lateness_sampled: bool = False
    """Whether `due` rests on a sample of the I/Os."""

    @property
    def flows(self) -> list[Flow]:
        """Its reads and its writes, as far as it did any."""
        return [flow for flow in (self.read, self.write) if flow]

    @property
    def seconds(self) -> float:
        """How long it did I/O."""
        return max((flow.seconds for flow in self.flows), default=0)


def combine(clients: Sequence[Client], over_s: float | None = None, keep_histogram: bool = False) -> Flows:
    """Give the figures of clients that ran at the same time, reads and writes apart.

    Rates add up. That would overstate clients that ended at different times, so for those give `over_s`:
    all their work is then divided by that time. With `keep_histogram`, the figures can be merged again later.
    """
    return {
        "read": _combine_flows([client.read for client in clients if client.read], over_s, keep_histogram),
        "write": _combine_flows([client.write for client in clients if client.write], over_s, keep_histogram),
    }


def count_from_due(clients: Sequence[Client]) -> list[Client] | None:
    """Give the clients with each latency counted from when the I/O was due. None unless all of them tell that."""
    if not clients or any(len(client.due) != len(client.flows) for client in clients):
        return None
    return [replace(client, read=client.due.get("read"), write=client.due.get("write")) for client in clients]


def combine_parts(clients: Sequence[Client], over_s: float | None = None) -> dict[str, Rates]:
    """Combine the clients' further latencies by name, as `combine` does their reads and writes, with histograms."""
    combined = {}
    for name in sorted({name for client in clients for name in client.parts}):
        flows = [client.parts[name] for client in clients if name in client.parts]
        if rates := _combine_flows(flows, over_s, keep_histogram=True):
            combined[name] = rates
    return combined


def _combine_flows(flows: Sequence[Flow], over_s: float | None, keep_histogram: bool) -> Rates | None:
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
        rates[key] = compute_percentile(histogram, PERCENTILES[key]) if histogram else printed.get(key)
    if histogram and keep_histogram:
        rates["lat_bins"] = pack_histogram(histogram)
    return rates


def pack_histogram(histogram: Mapping[int, int]) -> str:
    """Write a histogram as one line of `nanoseconds=count`. As a map, it would be most of a result's file."""
    return " ".join(f"{nanoseconds}={count}" for nanoseconds, count in sorted(histogram.items()))


def unpack_histogram(packed: str) -> dict[int, int]:
    """Read what `pack_histogram` has written."""
    bins = (entry.split("=") for entry in packed.split())
    return {int(nanoseconds): int(count) for nanoseconds, count in bins}


def compute_percentile(histogram: dict[int, int], share: Fraction) -> float | None:
    """Give the least latency, in seconds, that this share of the I/Os stayed within."""
    wanted = share * sum(histogram.values())
    seen = 0
    for nanoseconds in sorted(histogram):
        seen += histogram[nanoseconds]
        if seen >= wanted:
            return nanoseconds / 1e9
    return None


def add_rates(samples: Sequence[Flows]) -> Flows:
    """Add up live samples, each direction by itself."""
    measured_directions = [select_directions(sample) for sample in samples]
    total: Flows = {}
    for direction in DIRECTIONS:
        rates = [sample[direction] for sample in measured_directions if direction in sample]
        if rates:
            total[direction] = _add_up(rates)
    return total


def _add_up(rates: Sequence[Rates]) -> Rates:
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


def add_both_ways(figures: Flows) -> Rates:
    """Give the rates and the mean latency of reads and writes together. Empty where there are neither."""
    rates = list(select_directions(figures).values())
    return _add_up(rates) if rates else {}


def list_thin_percentiles(figures: Flows) -> list[str]:
    """List the percentiles of a result that rest on fewer than ten slower I/Os, in either direction."""
    thin: list[str] = []
    for key in PERCENTILE_KEYS:
        if any(
            rates.get(key) and rates["ios"] < count_needed_ios(key) for rates in select_directions(figures).values()
        ):
            thin.append(key)
    return thin


def count_needed_ios(key: str) -> int:
    """Count how many I/Os a percentile needs to be trusted."""
    return int(LEAST_BEYOND / (1 - PERCENTILES[key]))


def with_tails(live: Flows) -> Flows:
    """Give live rates with a 99th percentile in place of their coarse histogram."""
    converted: Flows = {}
    for direction, original in select_directions(live).items():
        rates = original.copy()
        histogram = {int(latency): count for latency, count in rates.pop("histogram", {}).items()}
        if histogram:
            rates["lat_p99_s"] = compute_percentile(histogram, PERCENTILES["lat_p99_s"])
        converted[direction] = rates
    return converted
