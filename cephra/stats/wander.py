"""Tests a change in a row of runs, where each run may resemble the ones before it.

A cluster's speed wanders: its fullness, its neighbours and the room's temperature outlast a night. A few slow runs in
a row are then no proof of a change. How much it wanders is not known, so each test is made for several degrees of it,
and they count by how well they fit the runs. All figures are logarithms. docs/design/trends.md gives the method.
"""

from __future__ import annotations

import functools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cephra.stats import noise
from cephra.stats.noise import Sample
from cephra.stats.significance import WIDEST, Noise, Step

Floats = NDArray[np.float64]

WANDERS = ((0, 0), (1, 0.4), (1, 0.7), (1, 0.9), (0.5, 0.85))
"""Each is the share of a run's variance that wanders, and how much of that is left in the next run."""
FEWEST_FREEDOM = 2
"""Where no run shows its own noise, the runs must differ with so many degrees of freedom."""
LEAST_VARIANCE = 1e-8
"""Runs that agree exactly are taken to have this variance."""
POWER = 0.9
"""A change could have been seen if it is found with this chance."""
BISECTIONS = 30


class Wander(NamedTuple):
    """One degree of wandering, by the matrix of correlations between the runs."""

    inverse: Floats
    log_determinant: float


@functools.lru_cache(maxsize=4)
def list_wanders(count: int) -> list[Wander]:
    """Give the degrees of wandering for so many runs."""
    apart = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    wanders = []
    for share, lasting in WANDERS:
        correlations = (1 - share) * np.eye(count) + share * lasting**apart
        wanders.append(Wander(np.linalg.inv(correlations), np.linalg.slogdet(correlations).logabsdet))
    return wanders


@dataclass(frozen=True)
class Outcome:
    """A change as each degree of wandering has it, and the weights of those."""

    steps: Sequence[Step]
    weights: Sequence[float]

    @property
    def size(self) -> float:
        """The logarithm of the change."""
        return sum(weight * step.size for step, weight in zip(self.steps, self.weights, strict=True))

    @property
    def p(self) -> float:
        """The chance of so large a change where there is none."""
        return sum(weight * step.p for step, weight in zip(self.steps, self.weights, strict=True))

    def find_smallest_seen(self, level: float, least: float) -> float:
        """Give the size of change that would be found at this level nine times in ten, where `least` counts."""
        too_small = 0.0
        enough = float(WIDEST)
        for _ in range(BISECTIONS):
            size = (too_small + enough) / 2
            if Outcome([Step(size, step.error, step.freedom) for step in self.steps], self.weights).p < level:
                enough = size
            else:
                too_small = size
        error = sum(weight * step.error for step, weight in zip(self.steps, self.weights, strict=True))
        return max(enough, least) + statistics.NormalDist().inv_cdf(POWER) * error


class Runs:
    """One figure in a row of runs, oldest first."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.levels = np.array([sample.level for sample in samples])
        self.wanders = list_wanders(len(samples))
        self._within = noise.pool(sample.noise for sample in samples)
        # The variance of each run's mean, from its iterations. A run that was noisier than the others keeps its own.
        self._own_variances = np.array(
            [max(sample.noise.variance, self._within.variance) / sample.iterations for sample in samples]
        )

    def can_test(self, changes: int) -> bool:
        """Tell whether anything is known of the noise, once so many changes have been fitted."""
        freedom = len(self.levels) - 1 - changes
        if self._within.freedom and changes == 1:
            return freedom >= 0
        return freedom >= max(FEWEST_FREEDOM, changes)

    def test(self, shape: Floats, others: Sequence[Floats]) -> Outcome:
        """Test a change of this shape beside the other changes, by generalised least squares."""
        design = np.column_stack([np.ones(len(shape)), *others, shape])
        freedom = design.shape[0] - design.shape[1]
        steps = []
        log_likelihoods = []
        for wander in self.wanders:
            weighted = design.T @ wander.inverse
            information = weighted @ design
            covariances = np.linalg.inv(information)
            contrasts = covariances @ weighted
            sizes = contrasts @ self.levels
            residuals = self.levels - design @ sizes
            variance = max(residuals @ wander.inverse @ residuals / max(freedom, 1), LEAST_VARIANCE)
            volume = wander.log_determinant + np.linalg.slogdet(information).logabsdet
            log_likelihoods.append(-(volume + freedom * math.log(variance)) / 2)

            between_runs = self._add_assumed_drift(variance, freedom)
            from_runs = between_runs.variance * covariances[-1, -1]
            from_iterations = contrasts[-1] ** 2 @ self._own_variances
            steps.append(Step(float(sizes[-1]), math.sqrt(max(from_runs, from_iterations)), between_runs.freedom))
        weights = np.exp(np.array(log_likelihoods) - max(log_likelihoods))
        return Outcome(steps, (weights / weights.sum()).tolist())

    def _add_assumed_drift(self, variance: float, freedom: int) -> Noise:
        """Let the assumed drift stand in for the runs that a short history lacks. It never lowers the variance."""
        if not self._within.freedom or freedom >= noise.ASSUMED_FREEDOM:
            return Noise(variance, freedom)
        assumed = noise.assume_drift(self._within.variance).variance + float(self._own_variances.mean())
        shown_share = freedom / noise.ASSUMED_FREEDOM
        blended = shown_share * variance + (1 - shown_share) * assumed
        return Noise(max(variance, blended), noise.ASSUMED_FREEDOM)
