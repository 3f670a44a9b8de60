"""Which load a search for a latency limit tries next. It follows from the trials so far alone, so a search resumes."""

from __future__ import annotations

import bisect
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

CLOSE = 1.04
"""When the lightest load over the limit has no more than so many times the IOPS of the best within it."""
SURPRISE, EDGE = 1.4, 0.15
CONFIRMATIONS, RETREAT, MORE_PROBES = 3, 0.05, 2
"""After a confirmation that fails, the next load has this share fewer IOPS, and so many more probes are allowed."""

PROBE, CONFIRMATION = "probe", "confirmation"
FOUND, UNREACHED, UNMET, UNCONFIRMED = "found", "unreached", "unmet", "unconfirmed"


class Load(NamedTuple):
    """In the order of their weight."""

    depth: int
    rate: float = math.inf
    """Of each client."""


class Trial(NamedTuple):
    load: Load
    iops: float
    strain: float
    """Its latency over the limit; of several, the greatest."""
    role: str = PROBE


class Step(NamedTuple):
    """A role and the load to measure, or an outcome and the load that is the answer, if there is one."""

    what: str
    load: Load | None = None


@dataclass(frozen=True)
class Bracket:
    """Searches among queue depths. A tool that can hold a rate gets a `RateBracket`."""

    deepest: int
    clients: int
    probes: int

    def step(self, trials: Sequence[Trial]) -> Step:
        top = Load(self.deepest)
        if not trials:
            return Step(PROBE, top)
        if (last := trials[-1]).role == CONFIRMATION and last.strain <= 1:
            return Step(UNREACHED if last.load == top else FOUND, last.load)
        refuted = [trial for trial in trials if trial.role == CONFIRMATION]
        if len(refuted) >= CONFIRMATIONS:
            return Step(UNCONFIRMED)
        known = _standing(trials)
        within = [each for each in known if each.strain <= 1 and all(each.load < other.load for other in refuted)]
        left = self.probes + (1 + MORE_PROBES) * len(refuted) - len(trials)
        if not within:
            load = self._lighter(known, trials)
            if not load and _tries(trials, known[0].load) == 1:
                load = known[0].load
            return Step(PROBE, load) if load else Step(UNCONFIRMED if refuted else UNMET)
        best, over = max(within, key=lambda each: each.iops), [each for each in known if each.load > within[-1].load]
        if over and left > 0:
            low, high = within[-1], over[0]
            is_refuted = any(high.load == other.load for other in refuted)
            most = (1 - RETREAT) * high.iops if is_refuted else high.iops
            load = self._between(low, high, most, trials) if most > CLOSE * best.iops else None
            # One disturbed probe would shut out every heavier load.
            if _is_doubtful(low, over) and _tries(trials, high.load) == 1:
                return Step(PROBE, high.load)
            if load:
                return Step(PROBE, load)
        return Step(CONFIRMATION, best.load)

    def comparable(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials as they are set against each other, here and for the `interval`."""
        return list(trials)

    def _lighter(self, known: Sequence[Trial], trials: Sequence[Trial]) -> Load | None:
        """While nothing meets the limit. Past saturation, latency grows as the depth does."""
        lightest, met = known[0], [trial.load for trial in trials if trial.strain <= 1]
        if (depth := lightest.load.depth) > 1:
            misses = sum(each.load <= min(met, default=known[-1].load) for each in known)
            return Load(max(int(depth / max(1.2 * lightest.strain, 1.5**misses)), 1) if misses < 3 else 1)
        return None

    def _between(self, low: Trial, high: Trial, most_iops: float, trials: Sequence[Trial]) -> Load | None:
        """A load between one within the limit and one over it, if there is one."""
        shallow, deep = low.load.depth, high.load.depth
        if deep - shallow <= 1:
            return None
        depth = round(shallow * (deep / shallow) ** share_of_the_way(low, high))
        return Load(min(max(depth, shallow + 1), deep - 1))


def share_of_the_way(low: Trial, high: Trial) -> float:
    """Where the line through the two meets the limit, but never so near one that little would be learnt."""
    rise = math.log(high.strain / low.strain)
    return min(max(-math.log(low.strain) / rise, EDGE), 1 - EDGE) if rise > 0 else 0.5


def _is_doubtful(low: Trial, over: Sequence[Trial]) -> bool:
    """Whether the lightest load over the limit is far slower than its two neighbours lead one to expect."""
    if len(over) < 2 or not low.iops < over[1].iops:
        return False
    high, beyond = over[:2]
    share = min(max((high.iops - low.iops) / (beyond.iops - low.iops), 0), 1)
    return bool(high.strain > SURPRISE * low.strain * (beyond.strain / low.strain) ** share)


def _tries(trials: Sequence[Trial], load: Load) -> int:
    return sum(trial.load == load for trial in trials)


def _standing(trials: Sequence[Trial]) -> list[Trial]:
    """One for each load, from the lightest. Its best probe counts, unless its confirmation failed."""
    found = []
    for load in sorted({trial.load for trial in trials}):
        own = [trial for trial in trials if trial.load == load]
        strains = [trial.strain for trial in own if trial.role == CONFIRMATION] or [trial.strain for trial in own]
        found.append(Trial(load, statistics.fmean(trial.iops for trial in own), min(strains)))
    return found


USUAL_NOISE, USUAL_IOPS_NOISE, USUAL_FREEDOM = 0.08, 0.05, 2
"""Of latency and of IOPS between two points at one load. A search has few repeats, and these count as two more."""
REACH = 2.2
"""How many deviations an interval spans to each side."""


def interval(trials: Sequence[Trial]) -> tuple[float, float] | None:
    """Between which IOPS the limit lies, given how far the trials disagree with a curve that only rises."""
    if not (met := [trial.iops for trial in trials if trial.role == CONFIRMATION and trial.strain <= 1]):
        return None
    ordered = sorted(trials, key=lambda trial: trial.load)
    strains, strain_noise = _rising([math.log(trial.strain) for trial in ordered], ordered, USUAL_NOISE)
    rates, iops_noise = _rising([math.log(trial.iops) for trial in ordered], ordered, USUAL_IOPS_NOISE)
    margin, spare = REACH * strain_noise, REACH * iops_noise

    def rate_at(strain: float) -> float:
        """Below the lightest load, IOPS are taken to fall as latency does. Above the heaviest there are no more."""
        above = bisect.bisect_right(strains, strain)
        if above in (0, len(strains)):
            return rates[-1] if above else rates[0] + 2 * (strain - strains[0])
        share = (strain - strains[above - 1]) / (strains[above] - strains[above - 1])
        return rates[above - 1] + share * (rates[above] - rates[above - 1])

    return min(math.exp(rate_at(-margin) - spare), *met), max(math.exp(rate_at(margin) + spare), *met)


def _rising(values: Sequence[float], trials: Sequence[Trial], usual: float) -> tuple[list[float], float]:
    """The nearest values that never fall and are one for each load, and the deviation of those that had to move."""
    blocks: list[list[float]] = []
    for number, value in enumerate(values):
        is_repeat = number > 0 and trials[number].load == trials[number - 1].load
        blocks.append([*(blocks.pop() if is_repeat else ()), value])
        while len(blocks) > 1 and statistics.fmean(blocks[-2]) >= statistics.fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    fitted = [statistics.fmean(block) for block in blocks for _ in block]
    squares = sum((value - fit) ** 2 for value, fit in zip(values, fitted, strict=True))
    return fitted, math.sqrt((squares + USUAL_FREEDOM * usual**2) / (len(values) - len(blocks) + USUAL_FREEDOM))
