"""Where a figure changed its level over many runs. docs/design/statistics.md gives the method."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence

from cephra.results import significance
from cephra.results.significance import Step

FEWEST = 4
"""Fewer runs do not show how much runs differ by chance."""


def find(runs: Sequence[Sequence[float]], smallest_effect: float, level: float = significance.LEVEL) -> list[int]:
    """The index of each run that begins a new level. A run is the figures of its iterations."""
    means = [statistics.fmean(map(math.log, values)) for values in runs]
    within = significance.noise(runs)
    floor = within.variance / statistics.harmonic_mean(list(map(len, runs)))

    def search(start: int, end: int) -> list[int]:
        count = end - start
        is_short = count < FEWEST
        if count < 2 or (is_short and (count < len(runs) or not within.freedom)):
            return []
        first, last, size, residual = _most_apart(means[start:end])
        variance, freedom = (floor, within.freedom) if is_short else (max(floor, residual / (count - 2)), count - 2)
        step = Step(size, math.sqrt(variance * (1 / (last - first) + 1 / (count - last + first))), freedom)
        if step.p * math.comb(count, 2) >= level or math.expm1(abs(size)) < smallest_effect:
            return []
        edges = sorted({start, start + first, start + last, end})
        return [*edges[1:-1], *(index for piece in itertools.pairwise(edges) for index in search(*piece))]

    edges = [0, *sorted(search(0, len(runs))), len(runs)]
    levels = [statistics.fmean(means[start:end]) for start, end in itertools.pairwise(edges)]
    steps = zip(edges[1:], itertools.pairwise(levels), strict=False)
    return [index for index, (before, after) in steps if math.expm1(abs(after - before)) >= smallest_effect]


def _most_apart(values: Sequence[float]) -> tuple[int, int, float, float]:
    """The stretch that differs most from the rest: its ends, the difference, and the squares left unexplained."""
    mean, count = statistics.fmean(values), len(values)
    sums = [0, *itertools.accumulate(value - mean for value in values)]

    def size(first: int, last: int) -> float:
        return (sums[last] - sums[first]) * count / ((last - first) * (count - last + first))

    def explained(ends: tuple[int, int]) -> float:
        return size(*ends) * (sums[ends[1]] - sums[ends[0]])

    ends = max(itertools.combinations(range(1, count + 1), 2), key=explained)
    return *ends, size(*ends), max(sum((value - mean) ** 2 for value in values) - explained(ends), 0)
