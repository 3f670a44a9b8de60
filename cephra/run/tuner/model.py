"""What the trials so far say of every configuration, and which trial would tell most.

It is a Bayesian regression of the goal's logarithm, with an effect for each value and for each pair of values.
docs/design/tuner.md gives the reasons.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cephra.plan.experiments.space import Choice

Numbers = NDArray[np.float64]

EFFECT, SUSPECTED_EFFECT, PAIR_EFFECT, DRIFT, NOISE = 0.05, 0.15, 0.015, 0.02, 0.025
"""Standard deviations that are assumed before any trial. The trials soon outweigh them."""
OF_PAIR = 0.3
"""A pair's effect is taken to be at least this share of its values' own."""
SHARED = 0.6
"""Of a value's own effect: that which all values of its dimension have in common."""
FIRMNESS, NOISE_FIRMNESS, PASSES = 1, 4, 15
MOST_CANDIDATES, CONTENDERS = 4000, 200
LUCK = np.array([-1.65, -0.97, -0.52, -0.17, 0.17, 0.52, 0.97, 1.65])
"""The means of eight equally likely parts of the normal distribution, roughly."""
WORTHWHILE = 0.3
"""Of the noise: what each change must add to be in the winner."""
TANGLED = 4
"""Times the noise."""
SHOWS = 1.2
"""Times its error: what a change must add, once that error is under the noise."""
CAUTION = 0.5
"""Of its error: what is taken from a configuration's gain."""


class Effect(NamedTuple):
    """Of logarithms."""

    mean: float
    error: float


class Model:
    def __init__(
        self,
        values: Mapping[str, Sequence[str]],
        trials: Sequence[tuple[Choice, float]],
        suspects: Collection[str] = (),
    ) -> None:
        """Each trial has its goal's figure. `suspects` are the dimensions that the diagnosis points to."""
        self._values, self._seed = values, len(trials)
        self._singles = [(name, value) for name, own in values.items() for value in own]
        names = [name for name, _ in self._singles]
        pairs = [(a, b) for a, b in itertools.combinations(range(len(names)), 2) if names[a] != names[b]]
        self._pairs = np.array(pairs, dtype=int).reshape(-1, 2)
        # If the site's own value is a bad one, all the others gain alike.
        self._shared = [name for name, own in values.items() if len(own) > 1]
        owners = [*((name,) for name in (*names, *self._shared)), *((names[a], names[b]) for a, b in pairs)]
        effects = {name: SUSPECTED_EFFECT if name in suspects else EFFECT for name in values}
        assumed = [*map(effects.get, names), *(SHARED * effects[n] for n in self._shared), *[PAIR_EFFECT] * len(pairs)]
        places = {owner: place for place, owner in enumerate(dict.fromkeys(owners))}
        self._fit(trials, np.array(assumed) ** 2, np.array([places[owner] for owner in owners]))

    def _features(self, choices: Sequence[Choice]) -> Numbers:
        singles = np.array([[choice.get(name) == value for name, value in self._singles] for choice in choices], float)
        shared = np.array([[name in choice for name in self._shared] for choice in choices], float)
        return np.hstack([singles, shared, singles[:, self._pairs[:, 0]] * singles[:, self._pairs[:, 1]]])

    def _fit(self, trials: Sequence[tuple[Choice, float]], assumed: Numbers, owners: NDArray[np.int_]) -> None:
        """Few settings matter, and those few a lot. So each one's variance is learnt too, and so is the noise."""
        self._tried, logs = self._features([choice for choice, _ in trials]), np.log([figure for _, figure in trials])
        logs, order = logs - logs[0], np.arange(len(trials))
        level_and_drift = 1 + DRIFT**2 * np.exp(-(((order[:, None] - order) / 15) ** 2))
        self._variances, self._noise = assumed, NOISE**2
        for _ in range(PASSES):
            weighted = self._tried * self._variances
            self._inverse = np.linalg.inv(weighted @ self._tried.T + level_and_drift + self._noise * np.eye(len(logs)))
            self._weighted, pull = weighted, self._inverse @ logs
            self._means, self._fitted_with = weighted.T @ pull, self._variances
            learnt = self._variances * np.sum(self._tried * (self._inverse @ self._tried), axis=0)
            squares, counts = np.bincount(owners, self._means**2)[owners], np.bincount(owners, learnt)[owners]
            # Once a great bottleneck is lifted, other settings begin to matter.
            both = np.sqrt(np.prod(self._variances[self._pairs], axis=1))
            inherited = np.concatenate([assumed[: len(assumed) - len(both)], OF_PAIR**2 * both])
            self._variances = (FIRMNESS * np.maximum(assumed, inherited) + squares) / (FIRMNESS + counts)
            misses, freedom = np.sum((self._noise * pull) ** 2), self._noise * np.trace(self._inverse)
            self._noise = float((NOISE_FIRMNESS * NOISE**2 + misses) / (NOISE_FIRMNESS + freedom))

    def _covariance(self, rows: Numbers, columns: Numbers) -> Numbers:
        explained = (rows @ self._weighted.T) @ self._inverse @ (self._weighted @ columns.T)
        return np.asarray((rows * self._fitted_with) @ columns.T - explained)

    def _variance(self, rows: Numbers) -> Numbers:
        seen = rows @ self._weighted.T
        return np.asarray(
            np.maximum(rows**2 @ self._fitted_with - np.sum((seen @ self._inverse) * seen, axis=1), 1e-12)
        )

    def candidates(self) -> list[Choice]:
        """Every configuration. Of a large space a sample, with the neighbours of the best."""
        options = [[{}, *({name: value} for value in own)] for name, own in self._values.items()]
        if math.prod(map(len, options)) <= MOST_CANDIDATES:
            return [
                {key: value for part in parts for key, value in part.items()} for parts in itertools.product(*options)
            ]
        chance, best = np.random.default_rng(self._seed), dict[str, str]()

        def neighbours(choice: Choice) -> list[dict[str, str]]:
            others = [{key: value for key, value in choice.items() if key != name} for name in self._values]
            return [rest | part for rest, own in zip(others, options, strict=True) for part in own]

        for _ in self._values:
            best = dict(self.best(neighbours(best)))
        sample = [{k: v for own in options for k, v in own[chance.integers(len(own))].items()} for _ in range(1000)]
        return [
            {},
            *neighbours({}),
            *neighbours(best),
            *sample,
            *(each for near in neighbours(best) for each in neighbours(near)),
        ]

    def best(self, candidates: Sequence[Choice]) -> Choice:
        return candidates[int(np.argmax(self._features(candidates) @ self._means))]

    def effect(self, choice: Choice, name: str | None = None) -> Effect:
        """What this dimension's value adds to the rest of the choice; without a name, the whole of it to the site's."""
        features = self._features([choice, {key: value for key, value in choice.items() if name and key != name}])
        difference = features[:1] - features[1:]
        return Effect(float((difference @ self._means)[0]), math.sqrt(self._variance(difference)[0]))

    def _sure_gains(self, choices: Sequence[Choice]) -> Numbers:
        features = self._features(choices)
        return np.asarray(features @ self._means - CAUTION * np.sqrt(self._variance(features)))

    def winner(self, candidates: Sequence[Choice]) -> Choice:
        """The best, less the changes that do not show. Changes that were only tried together stay together."""
        costs = WORTHWHILE * math.sqrt(self._noise) * np.array([len(choice) for choice in candidates])
        choice = candidates[int(np.argmax(self._sure_gains(candidates) - costs))]
        while idle := {
            name: effect.mean / effect.error
            for name in choice
            if (effect := self.effect(choice, name)).mean < SHOWS * effect.error < SHOWS * math.sqrt(self._noise)
        }:
            choice = {name: value for name, value in choice.items() if name != min(idle, key=idle.__getitem__)}
        return choice

    def untangling(self, winner: Choice, candidates: Sequence[Choice]) -> Choice | None:
        """The part of the winner whose figure is least known, if it is far from known which changes made the gain."""
        parts = [choice for choice in candidates if choice.items() <= winner.items()]
        doubts = self._variance(self._features([*parts, winner]) - self._features([winner]))
        return parts[int(np.argmax(doubts))] if doubts.max() > TANGLED**2 * self._noise else None

    def most_telling(self, candidates: Sequence[Choice], seconds: Sequence[float]) -> Choice:
        """The trial that would raise the best expected figure most, for the time that it takes."""
        features = self._features(candidates)
        means = features @ self._means
        against_best = features - features[np.argmax(means)]
        hope = means + 2 * np.sqrt(self._variance(against_best))
        contenders = np.unique([np.argmax(means), *np.argsort(-hope)[:CONTENDERS]])
        # The cheap ones are considered too, however little they promise.
        trials = np.unique([*contenders, *np.lexsort((-hope, np.array(seconds)))[:CONTENDERS]])
        # A trial tells by how it differs from the others, as the level is not known.
        surprises = features[trials] - self._tried.mean(axis=0)
        spread = np.sqrt(self._variance(surprises) + self._noise * (1 + 1 / len(self._tried)))
        moves = self._covariance(against_best[contenders], surprises) / spread
        expected = np.mean([np.max(means[contenders, None] + luck * moves, axis=0) for luck in 1.5 * LUCK], axis=0)
        worth = expected - means.max() + 1e-3 * np.abs(moves).mean(axis=0)
        return candidates[int(trials[np.argmax(worth / np.array(seconds)[trials])])]
