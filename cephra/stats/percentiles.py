"""A percentile over several iterations. It is that of all their I/Os, and no mean of their own percentiles."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from cephra.model.figures import DIRECTIONS, PERCENTILE_KEYS, Direction, Percentile, Rates
from cephra.model.results import Figures
from cephra.tools.results import PERCENTILES, compute_percentile, count_needed_ios, unpack_histogram


class Merged(NamedTuple):
    """The bounds on a percentile of all I/Os, in seconds.

    They are equal if each iteration has its histogram. Otherwise they are the best and the worst iteration's own.
    """

    low: float
    high: float


def group_by_direction(results: Sequence[Figures]) -> dict[Direction, list[Rates]]:
    """Give the iterations' figures of each direction that any of them has."""
    grouped: dict[Direction, list[Rates]] = {}
    for direction in DIRECTIONS:
        all_rates = [result.directions[direction] for result in results if direction in result.directions]
        if all_rates:
            grouped[direction] = all_rates
    return grouped


def merge_percentile(results: Sequence[Figures], key: Percentile) -> Merged | None:
    """Give a percentile over all I/Os of these iterations, in the slower direction. None if one of them lacks it."""
    by_direction = [merge(all_rates, key) for all_rates in group_by_direction(results).values()]
    known = [merged for merged in by_direction if merged]
    if not known or len(known) < len(by_direction):
        return None
    return Merged(max(merged.low for merged in known), max(merged.high for merged in known))


def has_too_few_ios(results: Sequence[Figures], key: str) -> bool:
    """Tell whether these iterations together have too few I/Os for a percentile, in either direction."""
    return any(is_thin(all_rates, key) for all_rates in group_by_direction(results).values())


def merge(all_rates: Sequence[Rates], key: Percentile) -> Merged | None:
    """Give a percentile over all I/Os of one direction. None if an iteration lacks it."""
    return merge_all(all_rates, [key]).get(key)


def merge_all(all_rates: Sequence[Rates], keys: Sequence[Percentile] = PERCENTILE_KEYS) -> dict[Percentile, Merged]:
    """Give those percentiles over all I/Os of one direction that each iteration has."""
    histogram = _merge_histograms(all_rates) if len(all_rates) > 1 else {}
    merged = {}
    for key in keys:
        values = [value for rates in all_rates if (value := rates.get(key))]
        if not values or len(values) < len(all_rates):
            continue
        exact = compute_percentile(histogram, PERCENTILES[key])
        merged[key] = Merged(exact, exact) if exact else Merged(min(values), max(values))
    return merged


def is_thin(all_rates: Sequence[Rates], key: str) -> bool:
    """Tell whether a percentile of one direction rests on too few I/Os. Any other figure does not."""
    if key not in PERCENTILES or not any(rates.get(key) for rates in all_rates):
        return False
    return count_ios(all_rates) < count_needed_ios(key)


def count_ios(all_rates: Sequence[Rates]) -> int:
    """Count the I/Os of one direction in all iterations."""
    return sum(rates.get("ios", 0) for rates in all_rates)


def count_slower(all_rates: Sequence[Rates], limit_s: float) -> int:
    """Count the I/Os of one direction that are known to have taken longer than a limit."""
    return sum(_count_slower_in_iteration(rates, limit_s) for rates in all_rates)


def count_possibly_slower(all_rates: Sequence[Rates], limit_s: float) -> int:
    """Count the I/Os of one direction that are not known to have kept a limit."""
    return sum(_count_possibly_slower_in_iteration(rates, limit_s) for rates in all_rates)


def _count_possibly_slower_in_iteration(rates: Rates, limit_s: float) -> int:
    """Count by the histogram. Without one, the highest percentile that keeps the limit gives the greatest count."""
    if "lat_bins" in rates:
        return _count_slower_in_iteration(rates, limit_s)
    ios = rates.get("ios", 0)
    for key in reversed(PERCENTILE_KEYS):
        if (rates.get(key) or math.inf) <= limit_s:
            return math.floor((1 - PERCENTILES[key]) * ios)
    return ios


def _count_slower_in_iteration(rates: Rates, limit_s: float) -> int:
    """Count by the histogram. Without one, the lowest percentile that is over the limit gives the least count."""
    if "lat_bins" in rates:
        histogram = unpack_histogram(rates["lat_bins"])
        return sum(count for nanoseconds, count in histogram.items() if nanoseconds / 1e9 > limit_s)
    ios = rates.get("ios", 0)
    for key in PERCENTILE_KEYS:
        if (rates.get(key) or 0) > limit_s:
            return min(math.floor((1 - PERCENTILES[key]) * ios) + 1, ios)
    return 0


def _merge_histograms(all_rates: Sequence[Rates]) -> dict[int, int]:
    """Add up the iterations' histograms. The sum is empty unless each has one."""
    merged: Counter[int] = Counter()
    if all("lat_bins" in rates for rates in all_rates):
        for rates in all_rates:
            merged.update(unpack_histogram(rates["lat_bins"]))
    return merged
