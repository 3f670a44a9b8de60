"""Where a figure changed its level over many runs. docs/design/statistics.md gives the method."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cephra.stats import significance
from cephra.stats.significance import Step

FEWEST = 4
"""Fewer runs do not show how much runs differ by chance."""


class _Stretch(NamedTuple):
    """Consecutive runs, from `first` up to but without `last`, that differ from the runs around them."""

    first: int
    last: int
    difference: float
    """Between their mean and that of the others."""
    residual: float
    """The sum of squares that this difference leaves unexplained."""


def find(runs: Sequence[Sequence[float]], smallest_effect: float, level: float = significance.LEVEL) -> list[int]:
    """Give the index of each run that begins a new level. A run is the figures of its iterations."""
    means = [statistics.fmean(map(math.log, values)) for values in runs]
    within = significance.estimate_noise(runs)
    variance_of_mean = within.variance / statistics.harmonic_mean(list(map(len, runs)))
    segmentation = _Segmentation(means, variance_of_mean, within.freedom, smallest_effect, level)
    starts = sorted(segmentation.split(0, len(runs)))
    levels = [statistics.fmean(means[start:end]) for start, end in itertools.pairwise([0, *starts, len(runs)])]
    shifts = []
    for start, (before, after) in zip(starts, itertools.pairwise(levels), strict=True):
        if math.expm1(abs(after - before)) >= smallest_effect:
            shifts.append(start)
    return shifts


@dataclass(frozen=True)
class _Segmentation:
    """Circular binary segmentation of the runs' mean logarithms."""

    means: Sequence[float]
    least_variance: float
    """The variance of a run's mean that the noise between its iterations accounts for."""
    freedom_within: float
    """The degrees of freedom of that noise."""
    smallest_effect: float
    level: float

    def split(self, start: int, end: int) -> list[int]:
        """Cut out the stretch that differs most, if it does so significantly, and go on in each piece."""
        count = end - start
        # Only a whole history that is short is judged by the noise between iterations alone.
        can_judge_few = count > 1 and count == len(self.means) and self.freedom_within > 0
        if count < FEWEST and not can_judge_few:
            return []
        stretch = _find_most_apart(self.means[start:end])
        if not self._is_significant(stretch, count):
            return []
        edges = sorted({start, start + stretch.first, start + stretch.last, end})
        cuts = edges[1:-1]
        for piece_start, piece_end in itertools.pairwise(edges):
            cuts += self.split(piece_start, piece_end)
        return cuts

    def _is_significant(self, stretch: _Stretch, count: int) -> bool:
        if count < FEWEST:
            freedom = self.freedom_within
            variance = self.least_variance
        else:
            freedom = count - 2
            variance = max(self.least_variance, stretch.residual / freedom)
        inside = stretch.last - stretch.first
        step = Step(stretch.difference, math.sqrt(variance * (1 / inside + 1 / (count - inside))), freedom)
        # Bonferroni's correction: the stretch is the best of all that there are.
        p_value = step.p * math.comb(count, 2)
        return p_value < self.level and math.expm1(abs(stretch.difference)) >= self.smallest_effect


def _find_most_apart(values: Sequence[float]) -> _Stretch:
    """Find the stretch whose difference from the rest explains the most."""
    mean = statistics.fmean(values)
    count = len(values)
    sums = [0, *itertools.accumulate(value - mean for value in values)]

    def measure_difference(first: int, last: int) -> float:
        inside = last - first
        return (sums[last] - sums[first]) * count / (inside * (count - inside))

    def measure_explained(ends: tuple[int, int]) -> float:
        first, last = ends
        return measure_difference(first, last) * (sums[last] - sums[first])

    first, last = max(itertools.combinations(range(1, count + 1), 2), key=measure_explained)
    total = sum((value - mean) ** 2 for value in values)
    return _Stretch(first, last, measure_difference(first, last), max(total - measure_explained((first, last)), 0))
