"""A failure test's seconds, as a timeline and added up by phase."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from cephra.model.figures import Flows, Rates, select_directions
from cephra.model.results import Check, Phase, Timeline
from cephra.run.measure.order import Second
from cephra.stats import figures
from cephra.tools.results import PERCENTILES, Client, add_both_ways, add_rates, compute_percentile, with_tails

PHASES = ("before", "degraded", "recovery", "after")
TAILS: Final = ("lat_p99_s", "lat_p999_s")
TOLERANCE = 0.1
EDGE_SECONDS = 2
"""The first and the last second of a load may be counted in part only."""
SHORTEST_STANDSTILL_S = 2
"""One second without figures can be a report of the tool that came late."""
NS_PER_S = 1e9


class Span(NamedTuple):
    """A stretch of time in one phase. A rolling restart has a `degraded` and a `recovery` span for each host."""

    phase: str
    first: float
    last: float


def make_spans(names: Sequence[str], edges: Sequence[float]) -> list[Span]:
    """Make a span of each name, from one edge to the next."""
    return [Span(name, *ends) for name, ends in zip(names, itertools.pairwise(edges), strict=True)]


def split_into_phases(seconds: Sequence[Second], spans: Sequence[Span]) -> dict[str, Phase | None]:
    """Add up the seconds of each phase. A second belongs to the phase in which it ended, and an empty phase is None."""
    waits_s = list_longest_waits(seconds)
    numbers_by_phase: dict[str, list[int]] = {}
    for span in spans:
        numbers = [number for number, second in enumerate(seconds) if span.first < second.at <= span.last]
        numbers_by_phase.setdefault(span.phase, []).extend(numbers)
    return {
        name: _add_up_phase([seconds[number].rates for number in numbers], [waits_s[number] for number in numbers])
        for name, numbers in numbers_by_phase.items()
    }


def list_longest_waits(seconds: Sequence[Second]) -> list[float | None]:
    """Give the time of each second's slowest I/O.

    While no I/O ends at all, it is the length of that standstill so far. So a pause also shows if the load ends
    before it does, or if it is longer than the tool's histogram reaches.
    """
    waits_s: list[float | None] = []
    idle_s = 0
    for second in seconds:
        histograms = [rates.get("histogram", {}) for rates in select_directions(second.rates).values()]
        slowest_ns = max((int(latency) for histogram in histograms for latency in histogram), default=0)
        idle_s = 0 if _count_iops(second.rates) else idle_s + 1
        if idle_s >= SHORTEST_STANDSTILL_S:
            waits_s.append(idle_s)
        else:
            waits_s.append(slowest_ns / NS_PER_S or None)
    return waits_s


def note_unplaced_wait(seconds: Sequence[Second], clients: Sequence[Client]) -> list[str]:
    """Say so if the tool's own result has a slower I/O than any second, as a host can miss one of its reports."""
    latencies_ns = [max(flow.histogram) for client in clients for flow in client.flows if flow.histogram]
    slowest_s = max(latencies_ns, default=0) / NS_PER_S
    if slowest_s <= max(filter(None, list_longest_waits(seconds)), default=0) * (1 + TOLERANCE):
        return []
    return [f"an I/O took {figures.format_latency(slowest_s)}, which is in none of the phases' figures"]


def _add_up_phase(seconds: Sequence[Flows], waits_s: Sequence[float | None]) -> Phase | None:
    if not seconds:
        return None
    iops = [_count_iops(second) for second in seconds]
    means = {
        direction: _average(total, len(seconds)) for direction, total in select_directions(add_rates(seconds)).items()
    }
    return Phase(
        seconds=len(seconds),
        iops=statistics.fmean(iops),
        lowest_iops=min(iops),
        read=means.get("read"),
        write=means.get("write"),
        longest_wait_s=max(filter(None, waits_s), default=None),
    )


def _average(total: Rates, seconds: int) -> Rates:
    """Turn the sum of some seconds' rates into their mean, with the percentiles of all their I/Os."""
    histogram = {int(latency): count for latency, count in total.get("histogram", {}).items()}
    mean: Rates = {
        "iops": total["iops"] / seconds,
        "bytes_per_s": total["bytes_per_s"] / seconds,
        "lat_mean_s": total["lat_mean_s"],
    }
    for key in TAILS:
        mean[key] = compute_percentile(histogram, PERCENTILES[key])
    return mean


def make_timeline(seconds: Sequence[Second], unclean_pgs: Mapping[int, int], zero: float) -> Timeline:
    """Put the seconds into columns. `at_s` counts from `zero`."""
    return Timeline(
        at_s=[round(second.at - zero, 1) for second in seconds],
        iops=[round(_count_iops(second.rates), 1) for second in seconds],
        lat_p99_s=[_find_slower_p99(second.rates) for second in seconds],
        unclean_pgs=[unclean_pgs.get(round(second.at)) for second in seconds],
        longest_wait_s=list_longest_waits(seconds),
    )


def check_seconds(seconds: Sequence[Second], ios: int) -> Check:
    """Check that the live figures, from which the phases come, account for the I/Os that the tool counted."""
    share = sum(_count_iops(second.rates) for second in seconds) / ios
    tolerance = TOLERANCE + EDGE_SECONDS / max(len(seconds), EDGE_SECONDS)
    detail = f"the seconds add up to {share:.0%} of the clients' I/Os; {tolerance:.0%} more or less would pass"
    return Check("seconds", abs(share - 1) <= tolerance, detail)


def _count_iops(second: Flows) -> float:
    return add_both_ways(second).get("iops", 0)


def _find_slower_p99(second: Flows) -> float | None:
    """Return the 99th percentile of the slower direction."""
    percentiles = [rates.get("lat_p99_s") or 0 for rates in select_directions(with_tails(second)).values()]
    return max(percentiles, default=0) or None
