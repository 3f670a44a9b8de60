"""Chooses the load that a latency search tries next.

The choice depends only on the trials so far, so an interrupted search resumes where it stopped.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

CLOSE_ENOUGH = 1.04
"""Probing ends when the lightest load over the limit has at most this many times the IOPS of the best within it."""
OUTLIER_FACTOR = 1.4
"""A probe is measured again if its latency is this many times what its neighbours suggest."""
LEAST_FRACTION = 0.15
"""A new probe keeps this fraction of the bracket away from either end, where it would tell little."""
MOST_CONFIRMATIONS = 3
"""The search gives up once this many confirmations have missed the limit."""
RETREAT = 0.05
"""After a confirmation misses the limit, the next load has at least this share fewer IOPS."""
PROBES_AFTER_MISS = 2
"""Each confirmation that misses the limit allows this many more probes."""
DEPTH_MARGIN = 1.2
"""While nothing meets the limit, the depth falls by this factor more than the latency calls for."""
DEPTH_BACKOFF = 1.5
"""While nothing meets the limit, the depth falls by at least this factor for each load that missed it."""
MISSES_BEFORE_DEPTH_ONE = 3

# The roles of a trial.
PROBE = "probe"
CONFIRMATION = "confirmation"
REPEAT = "repeat"
"""A further iteration of a load that was confirmed."""

# The ways in which a search ends.
FOUND = "found"
UNREACHED = "unreached"
"""Even the heaviest load meets the limit."""
UNMET = "unmet"
"""No load meets the limit."""
UNCONFIRMED = "unconfirmed"
"""Each load that met the limit missed it when it was measured again."""


class Load(NamedTuple):
    """A queue depth and each client's rate in IOPS. A heavier load sorts after a lighter one."""

    depth: int
    rate: float = math.inf


class Trial(NamedTuple):
    """One measurement of a load."""

    load: Load
    iops: float
    share_of_limit: float
    """Its latency divided by the limit. With several limits, this is the greatest such ratio."""
    role: str = PROBE

    @property
    def meets_limit(self) -> bool:
        return self.share_of_limit <= 1


class Step(NamedTuple):
    """What a search does next: a role with the load to measure, or an ending with the answer, if there is one."""

    what: str
    load: Load | None = None


@dataclass(frozen=True)
class Bracket:
    """Searches among queue depths. A tool that can hold a rate gets a `RateBracket`."""

    deepest: int
    clients: int
    probes: int

    def next_step(self, trials: Sequence[Trial]) -> Step:
        """Decide what follows these trials."""
        heaviest = Load(self.deepest)
        if not trials:
            return Step(PROBE, heaviest)
        last = trials[-1]
        if last.role == CONFIRMATION and last.meets_limit:
            return Step(UNREACHED if last.load == heaviest else FOUND, last.load)

        # A confirmation that meets the limit ends the search, so all earlier ones missed it.
        refuted = [trial.load for trial in trials if trial.role == CONFIRMATION]
        if len(refuted) >= MOST_CONFIRMATIONS:
            return Step(UNCONFIRMED)
        curve = _merge_by_load(trials)
        within = [trial for trial in curve if trial.meets_limit and all(trial.load < load for load in refuted)]
        if not within:
            lighter = self._descend(curve, trials)
            if lighter:
                return Step(PROBE, lighter)
            return Step(UNCONFIRMED if refuted else UNMET)

        best = max(within, key=lambda trial: trial.iops)
        over = [trial for trial in curve if trial.load > within[-1].load]
        allowed_trials = self.probes + (1 + PROBES_AFTER_MISS) * len(refuted)
        if over and len(trials) < allowed_trials:
            low = within[-1]
            high = over[0]
            # One disturbed probe would shut out every heavier load.
            if _is_outlier(low, over) and _count_tries(trials, high.load) == 1:
                return Step(PROBE, high.load)
            most_iops = (1 - RETREAT) * high.iops if high.load in refuted else high.iops
            if most_iops > CLOSE_ENOUGH * best.iops:
                between = self._choose_between(low, high, most_iops, trials)
                if between:
                    return Step(PROBE, between)
        return Step(CONFIRMATION, best.load)

    def _descend(self, curve: Sequence[Trial], trials: Sequence[Trial]) -> Load | None:
        """Choose a probe while nothing meets the limit. The lightest possible load gets a second try."""
        lighter = self._choose_lighter(curve, trials)
        if lighter:
            return lighter
        lightest = curve[0].load
        return lightest if _count_tries(trials, lightest) == 1 else None

    def _choose_lighter(self, curve: Sequence[Trial], trials: Sequence[Trial]) -> Load | None:
        """Choose a load below all that were tried. Past saturation, latency grows as the depth does."""
        lightest = curve[0]
        if lightest.load.depth <= 1:
            return None
        lightest_met = min((trial.load for trial in trials if trial.meets_limit), default=curve[-1].load)
        misses = sum(trial.load <= lightest_met for trial in curve)
        if misses >= MISSES_BEFORE_DEPTH_ONE:
            return Load(1)
        divisor = max(DEPTH_MARGIN * lightest.share_of_limit, DEPTH_BACKOFF**misses)
        return Load(max(int(lightest.load.depth / divisor), 1))

    def _choose_between(self, low: Trial, high: Trial, most_iops: float, trials: Sequence[Trial]) -> Load | None:
        """Choose a load between one that meets the limit and one that misses it, if there is one."""
        shallow = low.load.depth
        deep = high.load.depth
        if deep - shallow <= 1:
            return None
        depth = round(shallow * (deep / shallow) ** interpolate_limit(low, high))
        return Load(min(max(depth, shallow + 1), deep - 1))


def interpolate_limit(low: Trial, high: Trial) -> float:
    """Return the fraction of the way from `low` to `high` at which the logarithm of latency reaches the limit."""
    rise = math.log(high.share_of_limit / low.share_of_limit)
    if rise <= 0:
        return 0.5
    fraction = -math.log(low.share_of_limit) / rise
    return min(max(fraction, LEAST_FRACTION), 1 - LEAST_FRACTION)


def _is_outlier(low: Trial, over: Sequence[Trial]) -> bool:
    """Tell whether the lightest load over the limit is far slower than its two neighbours suggest."""
    if len(over) < 2 or low.iops >= over[1].iops:
        return False
    suspect, beyond = over[:2]
    fraction = (suspect.iops - low.iops) / (beyond.iops - low.iops)
    fraction = min(max(fraction, 0), 1)
    expected = low.share_of_limit * math.pow(beyond.share_of_limit / low.share_of_limit, fraction)
    return suspect.share_of_limit > OUTLIER_FACTOR * expected


def _count_tries(trials: Sequence[Trial], load: Load) -> int:
    return sum(trial.load == load for trial in trials)


def _merge_by_load(trials: Sequence[Trial]) -> list[Trial]:
    """Make one trial of each load, lightest first. Its best probe counts, unless its confirmation missed."""
    curve = []
    for load in sorted({trial.load for trial in trials}):
        repeats = [trial for trial in trials if trial.load == load]
        confirmations = [trial for trial in repeats if trial.role == CONFIRMATION]
        share_of_limit = min(trial.share_of_limit for trial in confirmations or repeats)
        curve.append(Trial(load, statistics.fmean(trial.iops for trial in repeats), share_of_limit))
    return curve
