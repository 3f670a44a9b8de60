"""Which results stand, and what the iterations of a point say together."""

from __future__ import annotations

import json
import math
import statistics
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from cephra.model.figures import FIGURES, PERCENTILE_KEYS, FigureKey, Rates, Spread
from cephra.model.point import Point
from cephra.model.results import AnyResult, PointResult, Summary
from cephra.stats import doubts, percentiles

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")
Identity = tuple[object, ...]
UPPER_QUANTILE = 0.975
"""The upper end of a two-sided 95% confidence interval."""


def make_test_key(point: Point, search: str | None = None) -> Identity:
    """Give a value that is the same for one point in two runs, even if its name differs.

    For the answer of a `search`, depth and rate do not count: the load at which a search ends is its result.
    """
    test = (point.workload, point.tool, point.mode, point.read_percent, point.block_size, point.clients)
    load = () if search else (point.queue_depth, point.rate_iops)
    return (*test, *load, search, json.dumps(point.options, sort_keys=True))


def split(results: Sequence[AnyResult]) -> tuple[list[AnyResult], list[AnyResult]]:
    """Split results into the last attempt at each measurement, and the attempts that those replaced."""
    last = {result.measurement: result for result in results if result.attempt is not None}
    standing = []
    replaced = []
    for result in results:
        if last.get(result.measurement, result) is result:
            standing.append(result)
        else:
            replaced.append(result)
    return standing, replaced


def select_valid(results: Iterable[AnyResult]) -> list[AnyResult]:
    """Select the valid results."""
    return [result for result in results if result.valid]


def group_by(items: Iterable[Item], by: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Group items by a key. The groups, and the items in each, keep their order."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(by(item), []).append(item)
    return groups


def group_by_point(results: Iterable[AnyResult]) -> dict[str, list[AnyResult]]:
    """Group the valid iterations by the name of their point."""
    return group_by(select_valid(results), lambda result: result.name)


def summarise(results: Iterable[PointResult], cached: Collection[str] = ()) -> list[Summary]:
    """Summarise each point that has a valid iteration. `cached` names those whose reads a cache flatters."""
    return [_summarise_point(iterations, name in cached) for name, iterations in group_by_point(results).items()]


def _summarise_point(iterations: Sequence[PointResult], is_cached: bool) -> Summary:
    notes = [note for result in iterations for note in result.notes]
    return Summary(
        point=iterations[0].point,
        search=iterations[0].search,
        iterations=len(iterations),
        notes=list(dict.fromkeys(notes)),
        doubts=doubts.list_doubts(iterations, is_cached),
        too_short_for=[key for key in PERCENTILE_KEYS if percentiles.has_too_few_ios(iterations, key)],
        read=compute_spreads([result.read for result in iterations if result.read]),
        write=compute_spreads([result.write for result in iterations if result.write]),
    )


def compute_spreads(iterations: Sequence[Rates]) -> dict[FigureKey, Spread | None] | None:
    """Give the spread of each figure of one direction, or None if the direction was never measured."""
    if not iterations:
        return None
    keys = [key for key in FIGURES if key in iterations[0]]
    spreads = {key: compute_spread([rates.get(key) for rates in iterations]) for key in keys}
    for key, merged in percentiles.merge_all(iterations).items():
        spread = spreads[key]
        if spread:
            spread["overall"] = merged.high
    return spreads


def compute_spread(values: Sequence[float | None]) -> Spread | None:
    """Give the mean, the range and the confidence interval by Student's t. None if a value is unknown."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    stdev = None
    ci95 = None
    if len(known) > 1:
        from scipy.special import stdtrit  # a third of a second, which most commands need not spend

        stdev = statistics.stdev(known)
        ci95 = float(stdtrit(len(known) - 1, UPPER_QUANTILE)) * stdev / math.sqrt(len(known))
    mean = statistics.fmean(known)
    return {"overall": mean, "mean": mean, "min": min(known), "max": max(known), "stdev": stdev, "ci95": ci95}
