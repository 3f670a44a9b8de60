"""How far a run is from its baseline runs, and how much of that noise and drift can explain.

Drift is the offset that all iterations of a run share, so more iterations do not shrink it.
"""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.stats import noise
from cephra.stats.noise import ASSUMED_FREEDOM, LEAST_ASSUMED_DRIFT, Sample
from cephra.stats.significance import Noise, Step

MOST_FREEDOM_GAIN = 3
"""Pooling over a workload may give a point at most so many times its own degrees of freedom."""
MOST_BORROWED_FREEDOM = 12
"""What is known of the noise within runs can raise the degrees of freedom of their variance to this, and no more."""
NOISIER = 3
"""A later run with so many times the variance of the others is judged by its own. Less is common by chance."""
UNEVEN = 9
"""With so many times their variance, a later run is uneven by itself, and what it has more says nothing of theirs."""
LEAST_DRIFT_SHARE = 0.25
"""A few runs cannot show that there is no drift, so it is taken as this share of their variance at least."""


@dataclass(frozen=True)
class History:
    """One figure of one point in the baseline runs, newest first."""

    current: Sequence[Sample]
    """The runs that set the level."""
    former: Sequence[Sequence[Sample]] = ()
    """The runs of each earlier level. They only show noise and drift."""

    @property
    def samples(self) -> list[Sample]:
        return list(itertools.chain(self.current, *self.former))

    @property
    def level(self) -> float:
        """The mean logarithm of the current runs."""
        return statistics.fmean(sample.level for sample in self.current)

    @property
    def freedom(self) -> int:
        """The degrees of freedom with which the runs show their variance."""
        return sum(len(samples) - 1 for samples in (self.current, *self.former) if samples)

    @property
    def within(self) -> Noise:
        """The noise of an iteration, as all the runs show it."""
        return noise.pool(sample.noise for sample in self.samples)

    def find_residuals(self) -> dict[str, float]:
        """Give, by run, how far it lies from the mean of its level."""
        residuals: dict[str, float] = {}
        for samples in filter(None, (self.current, *self.former)):
            level = statistics.fmean(sample.level for sample in samples)
            residuals |= {sample.run: sample.level - level for sample in samples}
        return residuals


@dataclass(frozen=True)
class Scatter:
    """How the runs of one history vary by chance."""

    iteration_variance: float
    drift_variance: float
    run_variance: float
    """That of a baseline run's mean, from drift and noise together."""
    freedom: float
    """Those of `run_variance`."""
    drift_freedom: float
    """Those of `drift_variance`, which may be fewer."""
    is_noise_assumed: bool
    is_drift_assumed: bool
    """Whether too few runs show the drift, so that an assumption stands in for the missing ones."""


@dataclass(frozen=True)
class Difference:
    """A later run's figure beside its history."""

    history: History
    later: Sample
    scatter: Scatter
    iteration_variance: float
    """That of the later run, which may be noisier than the baseline runs."""
    usual_error: float
    """The standard error that the baseline runs alone lead one to expect of a run like them."""

    @property
    def fixed_variance(self) -> float:
        """The part of the variance that more iterations of the later run do not shrink."""
        return _compute_fixed_variance(self.scatter, len(self.history.current))

    @property
    def freedom(self) -> float:
        """The degrees of freedom. The more iterations a run has beyond the baseline's, the more rests on the drift."""
        scatter = self.scatter
        usual_iterations = statistics.harmonic_mean([sample.iterations for sample in self.history.samples])
        if scatter.is_drift_assumed or self.later.iterations <= usual_iterations:
            return scatter.freedom
        weight = (usual_iterations / self.later.iterations) ** 2
        return weight * scatter.freedom + (1 - weight) * scatter.drift_freedom

    @property
    def step(self) -> Step:
        """The logarithm of the change, with its standard error."""
        variance = self.fixed_variance + self.iteration_variance / self.later.iterations
        return Step(self.later.level - self.history.level, math.sqrt(variance), self.freedom)

    @property
    def is_uneven(self) -> bool:
        """Whether the later run varies far more within itself than the baseline runs do."""
        return self.later.noise.variance > _find_most_usual_variance(self.history)

    @property
    def least_step(self) -> Step | None:
        """For an uneven run: the change of its part that is nearest to the baseline, with the baseline's noise.

        Stalls must not hide that even the best of a run is far worse. None if its parts lie on both sides.
        """
        if not self.is_uneven or not self.later.span:
            return None
        lowest, highest = self.later.span
        before = math.exp(self.history.level)
        if lowest <= before <= highest:
            return None
        nearest = lowest if before < lowest else highest
        error = math.sqrt(self.fixed_variance + self.scatter.iteration_variance)
        return Step(math.log(nearest / before), error, self.freedom)

    @property
    def p(self) -> float:
        """The two-sided p-value of the change."""
        return min(step.p for step in (self.step, self.least_step) if step)

    def interval(self, level: float) -> tuple[float, float]:
        """Give the confidence interval of the relative change. It leaves out zero where `p` is below the level."""
        low, high = self.step.interval(level)
        least = self.least_step
        if least is None:
            return low, high
        least_low, least_high = least.interval(level)
        return (max(low, least_low), high) if least.size > 0 else (low, min(high, least_high))

    def project_baseline(self, runs: int) -> Noise:
        """Give `fixed_variance` as it would be with so many baseline runs, if they vary like the present ones."""
        return Noise(_compute_fixed_variance(self.scatter, runs), max(self.freedom, runs - 1))


def _compute_fixed_variance(scatter: Scatter, baseline_runs: int) -> float:
    return scatter.drift_variance + scatter.run_variance / baseline_runs


def find_typical_variance(histories: Sequence[History], later: Sequence[Sample]) -> float:
    """Give the median variance of an iteration over these points, of whatever workload. 0 if none is known."""
    noises = [_pool_with_later(history, sample) for history, sample in zip(histories, later, strict=True)]
    return statistics.median([each.variance for each in noises if each.freedom] or [0])


def compare_workload(
    histories: Sequence[History], later: Sequence[Sample], assumed_noise: float, typical_variance: float = 0
) -> list[Difference]:
    """Compare one figure of each point of a workload with its history. The points pool what they show of the noise.

    `assumed_noise` is the standard deviation of an iteration where no run shows it. Runs drift as wholes, so a drift
    that is assumed is no less than the `typical_variance` of all the run's points, however quiet this workload is.
    """
    of_baseline = [history.within for history in histories]
    of_all_runs = [_pool_with_later(history, sample) for history, sample in zip(histories, later, strict=True)]
    within = []
    for earlier, overall in zip(_raise_to_pooled(of_baseline), _raise_to_pooled(of_all_runs), strict=True):
        within.append(Noise(max(earlier.variance, overall.variance), overall.freedom))
    scatters = _add_drift(histories, within, assumed_noise, typical_variance)
    usual_scatters = estimate_scatters(histories, assumed_noise)

    differences = []
    for history, sample, scatter, usual in zip(histories, later, scatters, usual_scatters, strict=True):
        is_noisier = sample.noise.variance > NOISIER * usual.iteration_variance
        iteration_variance = max(scatter.iteration_variance, sample.noise.variance if is_noisier else 0)
        usual_error = math.sqrt(usual.run_variance * (1 + 1 / len(history.current)))
        differences.append(Difference(history, sample, scatter, iteration_variance, usual_error))
    return differences


def estimate_scatters(histories: Sequence[History], assumed_noise: float) -> list[Scatter]:
    """Estimate how one figure of each point of a workload varies, from the baseline runs alone."""
    within = [history.within for history in histories]
    return _add_drift(histories, _raise_to_pooled(within), assumed_noise)


def _pool_with_later(history: History, later: Sample) -> Noise:
    """Pool the noise within the baseline runs and the later one, as far as that is usual."""
    usual = Noise(min(later.noise.variance, _find_most_usual_variance(history)), later.noise.freedom)
    return noise.pool([history.within, usual])


def _find_most_usual_variance(history: History) -> float:
    if not history.within.freedom:
        return math.inf
    return UNEVEN * max(history.within.variance, LEAST_ASSUMED_DRIFT**2)


def _raise_to_pooled(noises: Sequence[Noise]) -> list[Noise]:
    """Give each point the noise of its whole workload, as a few values say little. One with more keeps its own."""
    pooled = noise.pool(noises)
    return [Noise(max(own.variance, pooled.variance), pooled.freedom) for own in noises]


def _add_drift(
    histories: Sequence[History], within: Sequence[Noise], assumed_noise: float, typical_variance: float = 0
) -> list[Scatter]:
    by_point = zip(histories, within, _estimate_between_runs(histories), strict=True)
    return [_split_variance(*parts, assumed_noise, typical_variance) for parts in by_point]


def _estimate_between_runs(histories: Sequence[History]) -> list[Noise]:
    """Estimate the variance of a run's mean for each point: its own, or that of all points if that is greater."""
    residuals = [history.find_residuals() for history in histories]
    own = []
    for history, by_run in zip(histories, residuals, strict=True):
        own.append(Noise(_multiply(by_run, by_run) / max(history.freedom, 1), history.freedom))
    pooled = noise.pool(own)
    gain = min(_count_independent_points(residuals), MOST_FREEDOM_GAIN)
    return [Noise(max(of_point.variance, pooled.variance), of_point.freedom * gain) for of_point in own]


def _count_independent_points(residuals: Sequence[dict[str, float]]) -> float:
    """Tell how many independent points these are worth, by Greenhouse and Geisser. If all drift alike, that is 1."""
    squared_covariances = sum(_multiply(one, other) ** 2 for one in residuals for other in residuals)
    if not squared_covariances:
        return 1
    return max(sum(_multiply(one, one) for one in residuals) ** 2 / squared_covariances, 1)


def _multiply(one: dict[str, float], other: dict[str, float]) -> float:
    """Add up the products of two points' residuals in the runs that both have."""
    return sum(residual * other.get(run, 0) for run, residual in one.items())


def _split_variance(
    history: History, within: Noise, between: Noise, assumed_noise: float, typical_variance: float
) -> Scatter:
    """Split the variance of a run's mean into the part that its iterations explain, and drift."""
    iteration_variance = within.variance if within.freedom else assumed_noise**2
    from_iterations = iteration_variance * statistics.fmean(1 / sample.iterations for sample in history.samples)
    missing_share = max(1 - history.freedom / ASSUMED_FREEDOM, 0)
    assumed = noise.assume_drift(max(iteration_variance, typical_variance)).variance + from_iterations

    # The assumption stands in for missing runs. It never lowers what the present ones show.
    run_variance = max(between.variance, missing_share * assumed + (1 - missing_share) * between.variance)
    if within.freedom:
        run_variance = max(run_variance, from_iterations)
    else:
        # Runs that lie closer together than the assumed noise allows have shown it to be less.
        iteration_variance *= min(run_variance / assumed, 1)
        from_iterations *= min(run_variance / assumed, 1)
    explained = max(missing_share * assumed, from_iterations)
    return Scatter(
        iteration_variance=iteration_variance,
        drift_variance=max(run_variance - from_iterations, LEAST_DRIFT_SHARE * run_variance),
        run_variance=run_variance,
        freedom=_count_freedom(run_variance, explained, within, between),
        drift_freedom=max(between.freedom, ASSUMED_FREEDOM),
        is_noise_assumed=missing_share > 0 and not within.freedom,
        is_drift_assumed=missing_share > 0,
    )


def _count_freedom(run_variance: float, explained: float, within: Noise, between: Noise) -> float:
    """Give the degrees of freedom of a run's variance, of which the noise within runs has `explained` a part.

    That part is known better than the rest, and Satterthwaite's formula joins the two.
    """
    freedom = max(between.freedom, ASSUMED_FREEDOM)
    if not within.freedom or not run_variance:
        return freedom
    share = explained / run_variance
    joined = 1 / (share**2 / within.freedom + (1 - share) ** 2 / max(between.freedom, 1))
    return max(freedom, min(joined, MOST_BORROWED_FREEDOM))
