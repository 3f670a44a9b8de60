"""How often `cephra trend` marks a shift that is none, and how often it finds a real one, on seeded rows of nights.

.venv/bin/python benchmarks/trends.py [SERIES]
"""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from targets import Row, report

from cephra.stats import noise, shifts, significance

SEED = 23
SMALLEST_EFFECT = 0.03
FIGURES = 6
"""A trend of three workloads has so many."""
NEAR = 2
"""A step counts as found if a loss is marked within so many nights of it."""


class Nights(NamedTuple):
    """A row of nightly runs of one figure. Noise and drift are standard deviations."""

    count: int = 30
    drift: float = 0.02
    lasting: float = 0
    """The correlation of one night's drift with that of the night before."""
    noise: float = 0.02
    iterations: int = 3
    speed: Callable[[int], float] = lambda night: 1
    """The true level in each night."""


def simulate(nights: Nights, chance: random.Random) -> list[list[float]]:
    """Give the iterations of each night."""
    runs = []
    offset = chance.gauss(0, nights.drift)
    for night in range(nights.count):
        offset = nights.lasting * offset + chance.gauss(0, nights.drift * math.sqrt(1 - nights.lasting**2))
        level = nights.speed(night) * math.exp(offset)
        runs.append([level * chance.lognormvariate(0, nights.noise) for _ in range(nights.iterations)])
    return runs


def trace(runs: Sequence[Sequence[float]], figures: int = 1) -> shifts.Course:
    """Trace one of so many figures of a trend, which share the chance of a false shift."""
    samples = [noise.make_sample(str(night), values) for night, values in enumerate(runs)]
    return shifts.trace(samples, SMALLEST_EFFECT, significance.LEVEL / figures)


def list_losses(runs: Sequence[Sequence[float]], figures: int = 1) -> list[range]:
    """Give the nights of each loss that is marked."""
    return [range(shift.first, shift.last + 1) for shift in trace(runs, figures).shifts if shift.after < shift.before]


def has_shift(runs: Sequence[Sequence[float]]) -> bool:
    return bool(trace(runs).shifts)


def lose(share: float, *firsts: int) -> Callable[[int], float]:
    """Lose a share from each of these nights on."""
    return lambda night: (1 - share) ** sum(night >= first for first in firsts)


UNCHANGED = {
    "30 independent nights": Nights(),
    "30 nights, correlated by 0.5": Nights(lasting=0.5),
    "30 nights, correlated by 0.8": Nights(lasting=0.8),
    "60 nights, by 0.8, drift of 5%": Nights(60, drift=0.05, lasting=0.8),
    "30 nights, by 0.8, one iteration": Nights(drift=0.03, lasting=0.8, iterations=1),
    "60 nights, by 0.95, drift of 5%": Nights(60, drift=0.05, lasting=0.95),
    "10 nights, by 0.5, drift of 5%": Nights(10, drift=0.05, lasting=0.5),
    "5 nights, drift of twice the noise": Nights(5, noise=0.01),
    "3 nights, drift of twice the noise": Nights(3, noise=0.01),
    "3 nights, drift of five times the noise": Nights(3, drift=0.05, noise=0.01),
}
BEYOND_THE_METHOD = [name for name in UNCHANGED if "0.95" in name or name.startswith("3 nights")]
"""These drift by more than the method allows for, so they have no target."""
CHANGED: dict[str, tuple[Nights, Sequence[int] | None]] = {
    "10% in the last of 30 nights": (Nights(speed=lose(0.1, 29)), [29]),
    "20% in the last of 6 nights": (Nights(6, speed=lose(0.2, 5)), [5]),
    "10% in the last of 30, correlated by 0.8": (Nights(lasting=0.8, speed=lose(0.1, 29)), [29]),
    "10% from the middle of 30 nights": (Nights(speed=lose(0.1, 15)), [15]),
    "5% from the middle of 30 nights": (Nights(speed=lose(0.05, 15)), [15]),
    "10% from the middle of 30, correlated by 0.8": (Nights(lasting=0.8, speed=lose(0.1, 15)), [15]),
    "three steps of 15% in 30 nights": (Nights(speed=lose(0.15, 8, 16, 24)), [8, 16, 24]),
    "10% slowly over 60 nights": (Nights(60, speed=lambda night: 0.9 ** (night / 59)), None),
    "15% slowly over 30, correlated by 0.5": (Nights(lasting=0.5, speed=lambda night: 0.85 ** (night / 29)), None),
}
"""Each with the nights of its steps, or None if a loss anywhere counts."""


def count_false(name: str, count: int) -> float:
    """Give the percentage of unchanged series in which a shift is marked."""
    chance = random.Random(f"{SEED} {name}")
    return 100 * sum(has_shift(simulate(UNCHANGED[name], chance)) for _ in range(count)) / count


def count_false_trends(name: str, count: int) -> float:
    """Give the percentage of unchanged trends in which any figure has a shift. Each figure drifts by itself."""
    chance = random.Random(f"{SEED} whole {name}")
    false = 0
    for _ in range(count):
        false += any(trace(simulate(UNCHANGED[name], chance), FIGURES).shifts for _ in range(FIGURES))
    return 100 * false / count


def count_found(name: str, count: int, figures: int = 1) -> float:
    """Give the percentage of changed series in which each loss is marked."""
    chance = random.Random(f"{SEED} {name}")
    nights, steps = CHANGED[name]
    found = 0
    for _ in range(count):
        losses = list_losses(simulate(nights, chance), figures)
        if steps is None:
            found += bool(losses)
        else:
            found += all(any(loss.start - NEAR <= step < loss.stop + NEAR for loss in losses) for step in steps)
    return 100 * found / count


def count_seen_as_promised(nights: Nights, count: int) -> float:
    """Give the percentage of losses in the last night that are found, at the size that the trend says it would see."""
    chance = random.Random(f"{SEED} promised")
    found = 0
    for _ in range(count):
        *earlier, last = simulate(nights, chance)
        seen = trace([*earlier, last]).seen
        assert seen
        losses = list_losses([*earlier, [value * math.exp(-seen.in_newest_run) for value in last]])
        found += any(len(earlier) in loss for loss in losses)
    return 100 * found / count


def main(count: int) -> int:
    return report(
        *(
            Row(f"false: {name} (%)", count_false(name, count), None if name in BEYOND_THE_METHOD else 5)
            for name in UNCHANGED
        ),
        *(Row(f"found: {name} (%)", count_found(name, count)) for name in CHANGED),
        Row("false, in any of six figures, by 0.8 (%)", count_false_trends("30 nights, correlated by 0.8", count), 5),
        *(Row(f"of six: {name} (%)", count_found(name, count, FIGURES)) for name in CHANGED),
        Row("found at the size that it promises, 30 nights (%)", count_seen_as_promised(Nights(lasting=0.5), count)),
        Row("  6 nights (%)", count_seen_as_promised(Nights(6), count)),
    )


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 500))
