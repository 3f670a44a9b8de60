"""Which results stand, and what the iterations of a point say together."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from cephra.results import doubts
from cephra.results.types import Result, Spread, Summary, Test
from cephra.tools.results import FIGURES, FigureKey, Rates, too_short_for

TEST = ("name", "workload", "tool", "mode", "read_percent", "block_size", "clients", "queue_depth", "rate_iops")

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Identity = tuple[object, ...]


def key(result: Result) -> tuple[str, str, int]:
    """The same for each attempt at one measurement."""
    return result["kind"], result["name"], result.get("iteration", 1)


def same_test(point: Test) -> Identity:
    """The same for one point in two runs, even if its name differs."""
    # The load at which a search ends is its result.
    unnamed = ("name", "queue_depth", "rate_iops") if point.get("search") else ("name",)
    options = json.dumps(point.get("options") or {}, sort_keys=True)
    return (*(point.get(name) for name in TEST if name not in unnamed), point.get("search"), options)


def split(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """The last attempt at each measurement, and the attempts that those replaced."""
    last = {key(result): result for result in results if "attempt" in result}
    replaced = [last.get(key(result), result) is not result for result in results]
    return (
        [result for result, gone in zip(results, replaced, strict=True) if not gone],
        [result for result, gone in zip(results, replaced, strict=True) if gone],
    )


def valid(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if result["valid"]]


def grouped(results: Iterable[Item], by: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for result in results:
        groups.setdefault(by(result), []).append(result)
    return groups


def by_point(results: Iterable[Result]) -> dict[str, list[Result]]:
    """The valid iterations of each point, by its name."""
    return grouped(valid(results), lambda result: result["name"])


def settings_of(point: Test) -> Test:
    """What tells a point from the others. A key that came after its run is null."""
    return {
        "name": point["name"],
        "workload": point["workload"],
        "tool": point["tool"],
        "mode": point["mode"],
        "read_percent": point.get("read_percent"),
        "block_size": point["block_size"],
        "clients": point["clients"],
        "queue_depth": point["queue_depth"],
        "rate_iops": point.get("rate_iops"),
        "search": point.get("search"),
        "options": point.get("options", {}),
    }


def summary(points: Sequence[Result], advice: Sequence[str] = ()) -> list[Summary]:
    """One entry for each point that has a valid iteration. `advice` is the plan's."""
    return [
        {
            **settings_of(group[0]),
            "iterations": len(group),
            "notes": list(dict.fromkeys(note for point in group for note in point["notes"])),
            "doubts": doubts.of_point(group, advice),
            "too_short_for": list(dict.fromkeys(key for point in group for key in too_short_for(point))),
            "read": spreads([point["read"] for point in group if point["read"]]),
            "write": spreads([point["write"] for point in group if point["write"]]),
        }
        for group in by_point(points).values()
    ]


def spreads(flows: Sequence[Rates]) -> dict[FigureKey, Spread | None] | None:
    return {key: spread([flow.get(key) for flow in flows]) for key in FIGURES if key in flows[0]} if flows else None


def spread(values: Sequence[float | None]) -> Spread | None:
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
