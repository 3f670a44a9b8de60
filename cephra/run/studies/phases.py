"""A failure test's seconds, as a timeline and added up by phase."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Final

from cephra.results.types import Phase, Timeline
from cephra.run.measure.checks import Check
from cephra.run.measure.load import Second
from cephra.tools.results import (
    DIRECTIONS,
    PERCENTILES,
    Flows,
    Rates,
    add_rates,
    both_ways,
    by_direction,
    percentile,
    with_tails,
)

PHASES = ("before", "degraded", "recovery", "after")
TAILS: Final = ("lat_p99_s", "lat_p999_s")
TOLERANCE = 0.1


def of(seconds: Sequence[Second], times: Mapping[str, float]) -> dict[str, Phase | None]:
    """A second belongs to the phase in which it ended. A phase that had none is null."""
    events = "stop", "out" if "out" in times else "up", "clean"
    edges = [-math.inf, *(times.get(event, math.inf) for event in events), math.inf]
    return {
        name: _phase([second.rates for second in seconds if first < second.at <= last])
        for name, (first, last) in zip(PHASES, itertools.pairwise(edges), strict=True)
    }


def _phase(seconds: Sequence[Flows]) -> Phase | None:
    if not seconds:
        return None
    rates, total = [both_ways(second).get("iops", 0) for second in seconds], by_direction(add_rates(seconds))
    read, write = (_flow(flow, len(seconds)) if (flow := total.get(way)) else None for way in DIRECTIONS)
    return {
        "seconds": len(seconds),
        "iops": sum(rates) / len(rates),
        "lowest_iops": min(rates),
        "read": read,
        "write": write,
    }


def _flow(total: Rates, seconds: int) -> Rates:
    histogram = {int(latency): count for latency, count in total.get("histogram", {}).items()}
    flow: Rates = {
        "iops": total["iops"] / seconds,
        "bytes_per_s": total["bytes_per_s"] / seconds,
        "lat_mean_s": total["lat_mean_s"],
    }
    for key in TAILS:
        flow[key] = percentile(histogram, PERCENTILES[key])
    return flow


def timeline(seconds: Sequence[Second], unclean: Mapping[int, int], zero: float) -> Timeline:
    """In columns. `at_s` counts from `zero`, and the percentile is that of the slower direction."""
    tails = [
        [flow.get("lat_p99_s") or 0 for flow in by_direction(with_tails(second.rates)).values()] for second in seconds
    ]
    return {
        "at_s": [round(second.at - zero, 1) for second in seconds],
        "iops": [round(both_ways(second.rates).get("iops", 0), 1) for second in seconds],
        "lat_p99_s": [max(found, default=0) or None for found in tails],
        "unclean_pgs": [unclean.get(round(second.at)) for second in seconds],
    }


def add_up(seconds: Sequence[Second], ios: int) -> Check:
    """The phases come from the live figures, so those must account for what the tool counted in the end."""
    share = sum(both_ways(second.rates).get("iops", 0) for second in seconds) / ios
    tolerance = TOLERANCE + 2 / max(len(seconds), 2)
    detail = f"the seconds add up to {share:.0%} of the clients' I/Os; {tolerance:.0%} more or less would pass"
    return Check("seconds", abs(share - 1) <= tolerance, detail)
