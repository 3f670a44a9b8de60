"""How much a figure varies by chance: within a run, and from one run to the next.

All variances are those of logarithms, so they are relative. docs/design/statistics.md gives the method.
"""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from cephra.stats.significance import Noise, estimate_noise

BATCHES = 10
FEWEST_SECONDS = 3
MOST_CORRELATION = 0.8
LEAST_ASSUMED_DRIFT = 0.01
ASSUMED_FREEDOM = 4
"""An assumed drift is trusted as far as one that five runs have shown."""

Source = Literal["iterations", "seconds", "search", "assumed"]
UNKNOWN = Noise(0, 0)


@dataclass(frozen=True)
class Sample:
    """What one run measured of one figure."""

    run: str
    mean: float
    iterations: int
    noise: Noise
    """That of one iteration. It has no degrees of freedom if the run does not show it."""
    source: Source
    """What shows the noise."""
    span: tuple[float, float] | None = None
    """The least and the most of its iterations, or of the batches of a single one's seconds."""

    @property
    def level(self) -> float:
        """The logarithm of the mean."""
        return math.log(self.mean)


def make_sample(run: str, values: Sequence[float], seconds: Sequence[float] = ()) -> Sample:
    """Sum up a figure's iterations in one run. A single one takes its noise from its `seconds`."""
    mean = statistics.fmean(values)
    if len(values) > 1:
        return Sample(run, mean, len(values), estimate_noise([values]), "iterations", (min(values), max(values)))
    noise = estimate_from_seconds(seconds)
    if noise is None:
        return Sample(run, mean, 1, UNKNOWN, "assumed")
    batches = [mean * (1 + deviation) for deviation in list_batch_deviations(seconds)]
    return Sample(run, mean, 1, noise, "seconds", (min(batches), max(batches)))


def estimate_from_seconds(series: Sequence[float]) -> Noise | None:
    """Estimate the relative variance of a series' mean. None if the series is too short, or all zero.

    Seconds are not independent, so this works on the means of batches, and widens for what those still share.
    """
    if len(series) < FEWEST_SECONDS or not any(series):
        return None
    deviations = list_batch_deviations(series)
    return Noise(estimate_variance_of_mean(deviations), len(deviations) - 1)


def list_batch_deviations(series: Sequence[float]) -> list[float]:
    """Cut a series into ten batches at most, and give the share by which each differs from the mean of all."""
    mean = statistics.fmean(series)
    batches = min(len(series), BATCHES)
    edges = [len(series) * number // batches for number in range(batches + 1)]
    return [statistics.fmean(series[first:last]) / mean - 1 for first, last in itertools.pairwise(edges)]


def estimate_variance_of_mean(deviations: Sequence[float]) -> float:
    """Estimate the variance of a mean from its batches' deviations, each of which may resemble the one before."""
    count = len(deviations)
    squares = sum(deviation**2 for deviation in deviations)
    if not squares:
        return 0
    # For independent values, the estimate of the lag-1 autocorrelation comes out 1/n too low.
    correlation = sum(a * b for a, b in itertools.pairwise(deviations)) / squares + 1 / count
    correlation = min(max(correlation, 0), MOST_CORRELATION)
    return squares / (count - 1) / count * (1 + correlation) / (1 - correlation)


def pool(noises: Iterable[Noise]) -> Noise:
    """Average several estimates of one variance, each by its degrees of freedom."""
    estimates = list(noises)
    freedom = sum(noise.freedom for noise in estimates)
    if not freedom:
        return UNKNOWN
    return Noise(sum(noise.variance * noise.freedom for noise in estimates) / freedom, freedom)


def assume_drift(iteration_variance: float) -> Noise:
    """Give the drift between runs where none is measured: as great as the noise of an iteration, and 1% at least."""
    return Noise(max(iteration_variance, LEAST_ASSUMED_DRIFT**2), ASSUMED_FREEDOM)
