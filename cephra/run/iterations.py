"""Which results stand, and what the iterations of a point say together."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from cephra.tools.results import DIRECTIONS, too_short_for

TEST = ("name", "workload", "tool", "mode", "read_percent", "block_size", "clients", "queue_depth", "rate_iops")

Result = dict[str, Any]


def key(result: Mapping[str, Any]) -> tuple[str, str, int]:
    """The same for each attempt at one measurement."""
    return result["kind"], result["name"], result.get("iteration", 1)


def same_test(point: Mapping[str, Any]) -> tuple[Any, ...]:
    """The same for one point in two runs, even if its name differs."""
    # The load at which a search ends is its result.
    unnamed = ("name", "queue_depth", "rate_iops") if point.get("search") else ("name",)
    return (*(point.get(name) for name in TEST if name not in unnamed), point.get("search"))


def split(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """The last attempt at each measurement, and the attempts that those replaced."""
    last = {key(result): result for result in results if "attempt" in result}
    replaced = [last.get(key(result), result) is not result for result in results]
    return (
        [result for result, gone in zip(results, replaced, strict=True) if not gone],
        [result for result, gone in zip(results, replaced, strict=True) if gone],
    )


def summary(points: Sequence[Result]) -> list[Result]:
    """One entry for each point that has a valid iteration."""
    groups: dict[str, list[Result]] = {}
    for point in points:
        if point["valid"]:
            groups.setdefault(point["name"], []).append(point)
    return [
        {
            **{name: group[0].get(name) for name in (*TEST, "search")},
            "iterations": len(group),
            "notes": list(dict.fromkeys(note for point in group for note in point["notes"])),
            "too_short_for": list(dict.fromkeys(key for point in group for key in too_short_for(point))),
            **{way: _flows([point[way] for point in group if point[way]]) for way in DIRECTIONS},
        }
        for group in groups.values()
    ]


def _flows(flows: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    return {name: spread([flow[name] for flow in flows]) for name in flows[0] if name != "ios"} if flows else None


def spread(values: Sequence[float | None]) -> dict[str, float | None] | None:
    """`ci95` is half the width of the mean's 95% confidence interval, by Student's t."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    stdev = ci95 = None
    if len(known) > 1:
        from scipy.special import stdtrit  # a third of a second, which most commands need not spend

        stdev = statistics.stdev(known)
        ci95 = float(stdtrit(len(known) - 1, 0.975)) * stdev / math.sqrt(len(known))
    return {"mean": statistics.fmean(known), "min": min(known), "max": max(known), "stdev": stdev, "ci95": ci95}
