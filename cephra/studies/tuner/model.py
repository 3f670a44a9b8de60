"""The tuner's model: what the trials so far say of every configuration, and which trial would tell most.

It is a Bayesian linear regression of the goal's logarithm, solved in its dual form, as a Gaussian process. It has an
effect for each value, one that the values of a dimension share, and one for each pair of values. The variance of each
dimension's effects is learnt by MacKay's updates (automatic relevance determination). docs/design/tuner.md gives the
reasons.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cephra.studies.tuner.result import Choice

Array = NDArray[np.float64]

# The standard deviations that are assumed before any trial, of logarithms. The trials soon outweigh them.
PRIOR_EFFECT_SD = 0.05
PRIOR_SUSPECT_EFFECT_SD = 0.15
"""This one holds for a dimension that the diagnosis points to."""
PRIOR_PAIR_EFFECT_SD = 0.015
PRIOR_DRIFT_SD = 0.02
PRIOR_NOISE_SD = 0.025

DRIFT_LENGTH_SCALE = 15
"""The cluster's drift is correlated over about this many trials."""
PAIR_SD_RATIO = 0.3
"""A pair's prior deviation is at least this share of the geometric mean of its two values' deviations."""
SHARED_SD_RATIO = 0.6
"""The effect that all values of a dimension share has this share of the deviation of one value's effect."""
PRIOR_WEIGHT = 1
"""The prior variance of an effect counts as this many observations."""
NOISE_PRIOR_WEIGHT = 4
"""The prior variance of the noise counts as this many observations."""
FIT_ITERATIONS = 15
SMALLEST_VARIANCE = 1e-12

MOST_CANDIDATES = 4000
"""A space with more configurations is sampled, not listed."""
SAMPLE_SIZE = 1000
CONTENDERS = 200
"""The knowledge gradient looks at this many of the most promising configurations."""
UPPER_BOUND_SIGMAS = 2
NORMAL_QUANTILES = np.array([-1.65, -0.97, -0.52, -0.17, 0.17, 0.52, 0.97, 1.65])
"""These are roughly the means of eight equally likely parts of the normal distribution."""
EXPLORATION = 1.5
"""The knowledge gradient widens a trial's possible outcomes by this factor."""
TIE_BREAK_WEIGHT = 1e-3
"""Among trials that cannot change the best configuration, this prefers the one that moves the model most."""

CHANGE_COST_SIGMAS = 0.3
"""Each change must add this many deviations of the noise to be in the winner."""
CONFOUNDED_SIGMAS = 4
"""Changes count as confounded if a part of the winner is uncertain by more than this many deviations of the noise."""
SIGNIFICANT_SIGMAS = 1.2
"""Once a change's standard error is below the noise, it must add this many standard errors to stay in the winner."""
LOWER_BOUND_SIGMAS = 0.5
"""The winner is picked by its gain less this many standard errors."""


class Effect(NamedTuple):
    """An estimated difference between logarithms, and its standard error."""

    mean: float
    error: float


class Features:
    """Encodes configurations as rows of zeros and ones.

    The columns are each value, then each dimension that has several values, and then each pair of values.
    """

    def __init__(self, values: Mapping[str, Sequence[str]]) -> None:
        self.values = values
        self.singles = [(name, value) for name in values for value in values[name]]
        # If the site's own value is a bad one, all the others gain alike.
        self.shared = [name for name in values if len(values[name]) > 1]
        names = [name for name, _ in self.singles]
        columns = itertools.combinations(range(len(names)), 2)
        pairs = [(first, second) for first, second in columns if names[first] != names[second]]
        self.pairs = np.array(pairs, dtype=int).reshape(-1, 2)
        """Each row has the columns of two values of different dimensions."""

    def encode(self, choices: Sequence[Choice]) -> Array:
        """Return one row for each configuration."""
        singles = np.array([[choice.get(name) == value for name, value in self.singles] for choice in choices], float)
        shared = np.array([[name in choice for name in self.shared] for choice in choices], float)
        pairs = singles[:, self.pairs[:, 0]] * singles[:, self.pairs[:, 1]]
        return np.hstack([singles, shared, pairs])

    def prior_variances(self, suspects: Collection[str]) -> Array:
        """Return the assumed variance of each column's effect."""
        by_dimension = {name: PRIOR_SUSPECT_EFFECT_SD if name in suspects else PRIOR_EFFECT_SD for name in self.values}
        deviations = [by_dimension[name] for name, _ in self.singles]
        deviations += [SHARED_SD_RATIO * by_dimension[name] for name in self.shared]
        deviations += [PRIOR_PAIR_EFFECT_SD] * len(self.pairs)
        return np.square(deviations)

    def variance_groups(self) -> NDArray[np.int_]:
        """Number each column by its dimension, or its pair of dimensions. Columns of one number learn together."""
        names = [name for name, _ in self.singles]
        dimensions: list[tuple[str, ...]] = [(name,) for name in (*names, *self.shared)]
        dimensions += [(names[first], names[second]) for first, second in self.pairs]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(dimensions))}
        return np.array([numbers[key] for key in dimensions])


def fit(
    values: Mapping[str, Sequence[str]], trials: Sequence[tuple[Choice, float]], suspects: Collection[str] = ()
) -> Model:
    """Fit the model to trials, each with its goal's figure. `suspects` are dimensions that the diagnosis points to.

    Few settings matter, and those few a lot. So the variance of each dimension's effects is learnt, as is the noise.
    """
    features = Features(values)
    prior = features.prior_variances(suspects)
    groups = features.variance_groups()
    tried = features.encode([choice for choice, _ in trials])
    targets = np.log([figure for _, figure in trials])
    targets = targets - targets[0]

    order = np.arange(len(trials))
    distances = (order[:, None] - order) / DRIFT_LENGTH_SCALE
    # The constant lets the level of all figures be unknown.
    level_and_drift = 1 + PRIOR_DRIFT_SD**2 * np.exp(-(distances**2))

    variances = prior
    noise_variance = PRIOR_NOISE_SD**2
    for _ in range(FIT_ITERATIONS):
        weighted = tried * variances
        inverse_kernel = np.linalg.inv(weighted @ tried.T + level_and_drift + noise_variance * np.eye(len(trials)))
        alpha = inverse_kernel @ targets
        means = weighted.T @ alpha

        # This is MacKay's gamma: how well the trials determine each effect, from 0 to 1.
        determined = variances * np.sum(tried * (inverse_kernel @ tried), axis=0)
        squares = np.bincount(groups, means**2)[groups]
        counts = np.bincount(groups, determined)[groups]
        # Once a great bottleneck is lifted, other settings begin to matter. So a pair inherits from its values.
        of_pairs = PAIR_SD_RATIO**2 * np.sqrt(np.prod(variances[features.pairs], axis=1))
        inherited = np.concatenate([prior[: len(prior) - len(of_pairs)], of_pairs])

        residual_squares = np.sum((noise_variance * alpha) ** 2)
        freedom = noise_variance * np.trace(inverse_kernel)
        noise_variance = float(
            (NOISE_PRIOR_WEIGHT * PRIOR_NOISE_SD**2 + residual_squares) / (NOISE_PRIOR_WEIGHT + freedom)
        )
        model = Model(features, tried, variances, weighted, inverse_kernel, means, noise_variance)
        variances = (PRIOR_WEIGHT * np.maximum(prior, inherited) + squares) / (PRIOR_WEIGHT + counts)
    return model


@dataclass(frozen=True)
class Model:
    """The posterior of the regression. `fit` makes one."""

    features: Features
    tried: Array
    """The features of each trial."""
    variances: Array
    """The prior variance of each effect, as learnt."""
    weighted: Array
    """`tried`, with each column multiplied by its variance."""
    inverse_kernel: Array
    means: Array
    """The posterior mean of each effect."""
    noise_variance: float

    def list_candidates(self) -> list[Choice]:
        """List every configuration. For a large space, list a sample and the neighbours of the best."""
        values = self.features.values
        # For each dimension, the ways to set it. The first leaves it as the site has it.
        options: list[list[Choice]] = [[{}, *({name: value} for value in values[name])] for name in values]
        if math.prod(map(len, options)) <= MOST_CANDIDATES:
            return [_merge(parts) for parts in itertools.product(*options)]

        def list_neighbours(choice: Choice) -> list[Choice]:
            neighbours: list[Choice] = []
            for name, settings in zip(values, options, strict=True):
                neighbours += [_merge([_without(choice, name), setting]) for setting in settings]
            return neighbours

        best: Choice = {}
        for _ in values:
            best = self._pick_highest_mean(list_neighbours(best))
        generator = np.random.default_rng(len(self.tried))
        candidates = [{}, *list_neighbours({}), *list_neighbours(best)]
        for _ in range(SAMPLE_SIZE):
            candidates.append(_merge(settings[generator.integers(len(settings))] for settings in options))
        for neighbour in list_neighbours(best):
            candidates += list_neighbours(neighbour)
        return candidates

    def estimate_effect(self, choice: Choice, name: str) -> Effect:
        """Estimate what the value of one dimension adds to the rest of a configuration."""
        rows = self.features.encode([choice, _without(choice, name)])
        difference = rows[:1] - rows[1:]
        return Effect(float((difference @ self.means)[0]), math.sqrt(self._variance(difference)[0]))

    def pick_winner(self, candidates: Sequence[Choice]) -> Choice:
        """Pick the best configuration, less the changes that do not show.

        Changes that were only tried together stay together, because each one's error is then large.
        """
        noise = math.sqrt(self.noise_variance)
        rows = self.features.encode(candidates)
        lower_bounds = rows @ self.means - LOWER_BOUND_SIGMAS * np.sqrt(self._variance(rows))
        costs = CHANGE_COST_SIGMAS * noise * np.array([len(choice) for choice in candidates])
        winner = candidates[int(np.argmax(lower_bounds - costs))]
        while True:
            insignificant = {}
            for name in winner:
                effect = self.estimate_effect(winner, name)
                if effect.error < noise and effect.mean < SIGNIFICANT_SIGMAS * effect.error:
                    insignificant[name] = effect.mean / effect.error
            if not insignificant:
                return winner
            weakest = min(insignificant, key=lambda name: insignificant[name])
            winner = _without(winner, weakest)

    def pick_deconfounding_trial(self, winner: Choice, candidates: Sequence[Choice]) -> Choice | None:
        """Pick the least known part of the winner, if it is far from known which of its changes made the gain."""
        parts = [choice for choice in candidates if choice.items() <= winner.items()]
        variances = self._variance(self.features.encode([*parts, winner]) - self.features.encode([winner]))
        if variances.max() > CONFOUNDED_SIGMAS**2 * self.noise_variance:
            return parts[int(np.argmax(variances))]
        return None

    def pick_by_knowledge_gradient(self, candidates: Sequence[Choice], seconds: Sequence[float]) -> Choice:
        """Pick the trial that would raise the best expected figure most, for the time that it takes."""
        rows = self.features.encode(candidates)
        durations = np.array(seconds)
        means = rows @ self.means
        against_best = rows - rows[np.argmax(means)]
        upper_bound = means + UPPER_BOUND_SIGMAS * np.sqrt(self._variance(against_best))
        contenders = np.unique([np.argmax(means), *np.argsort(-upper_bound)[:CONTENDERS]])
        # The cheap ones are considered as trials too, however little they promise.
        cheapest = np.lexsort((-upper_bound, durations))[:CONTENDERS]
        trials = np.unique([*contenders, *cheapest])

        # A trial tells by how it differs from the others, as the level is not known.
        contrasts = rows[trials] - self.tried.mean(axis=0)
        outcome_sd = np.sqrt(self._variance(contrasts) + self.noise_variance * (1 + 1 / len(self.tried)))
        # This is how far each contender's mean moves if a trial's outcome is one deviation above its expectation.
        shifts = self._covariance(against_best[contenders], contrasts) / outcome_sd
        best_after = [
            np.max(means[contenders, None] + outcome * shifts, axis=0) for outcome in EXPLORATION * NORMAL_QUANTILES
        ]
        gradient = np.mean(best_after, axis=0) - means.max() + TIE_BREAK_WEIGHT * np.abs(shifts).mean(axis=0)
        return candidates[int(trials[np.argmax(gradient / durations[trials])])]

    def _pick_highest_mean(self, candidates: Sequence[Choice]) -> Choice:
        return candidates[int(np.argmax(self.features.encode(candidates) @ self.means))]

    def _covariance(self, rows: Array, columns: Array) -> Array:
        explained = (rows @ self.weighted.T) @ self.inverse_kernel @ (self.weighted @ columns.T)
        return np.asarray((rows * self.variances) @ columns.T - explained)

    def _variance(self, rows: Array) -> Array:
        with_trials = rows @ self.weighted.T
        explained = np.sum((with_trials @ self.inverse_kernel) * with_trials, axis=1)
        return np.asarray(np.maximum(rows**2 @ self.variances - explained, SMALLEST_VARIANCE))


def _merge(parts: Iterable[Choice]) -> Choice:
    merged: dict[str, str] = {}
    for part in parts:
        merged.update(part)
    return merged


def _without(choice: Choice, name: str) -> Choice:
    return {key: value for key, value in choice.items() if key != name}
