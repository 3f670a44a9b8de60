"""How close points that end early come to their full length, and in what time.

.venv/bin/python benchmarks/shorter.py           on seeded series, by kind
.venv/bin/python benchmarks/shorter.py RUN...    on the samples of these runs of the fixed method, given as folders
"""

from __future__ import annotations

import itertools
import math
import random
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from targets import Row, report

from cephra.model.figures import DIRECTIONS
from cephra.results import samples, stopping
from cephra.results.run import Run
from cephra.run.measure.order import NOTICE_S

FULL_S, MIN_S, PRECISION = 600, 60, 0.02
AIM, SHARE = 0.03, 0.25
WORKLOADS, MEASUREMENTS = 200, 18
"""Each workload is as long as most of Micron's: six points, three times."""
SEED = 7

Shape = Callable[[float], float]
"""The true rate, by the seconds since the start."""


def flat(chance: random.Random) -> Shape:
    return lambda t: 1


def drift(chance: random.Random) -> Shape:
    change = chance.choice((-1, 1)) * chance.uniform(0.05, 0.2)
    return lambda t: 1 + change * t / FULL_S


def warming(chance: random.Random) -> Shape:
    lack, time_s = chance.uniform(0.1, 0.3), chance.uniform(10, 60)
    return lambda t: 1 - lack * math.exp(-t / time_s)


def cliff(chance: random.Random) -> Shape:
    at, left = chance.uniform(0.3, 0.9) * FULL_S, chance.uniform(0.4, 0.8)
    return lambda t: 1 if t < at else left


def compaction(shortest_s: float, longest_s: float) -> Callable[[random.Random], Shape]:
    def kind(chance: random.Random) -> Shape:
        period, busy, left = chance.uniform(shortest_s, longest_s), chance.uniform(0.1, 0.2), chance.uniform(0.5, 0.8)
        return lambda t: left if t / period % 1 > 1 - busy else 1

    return kind


KINDS = {
    "noise of 3%": (flat, 0.03, 0),
    "noise of 10%": (flat, 0.1, 0),
    "noise of 5%, correlated (0.9)": (flat, 0.05, 0.9),
    "drift of 5 to 20%": (drift, 0.03, 0.5),
    "warming caches": (warming, 0.03, 0.5),
    "compaction each 10 to 40 s": (compaction(10, 40), 0.03, 0.5),
    "compaction each 1 to 4 min": (compaction(60, 240), 0.03, 0.5),
    "late cliff": (cliff, 0.03, 0.5),
}
"""Each with the deviation of its noise, and that noise's correlation from one second to the next."""


def series(chance: random.Random, shape: Shape, pace: float, deviation: float, correlation: float) -> list[float]:
    """A lighter point comes to each thing later, by its `pace`."""
    noise, found = chance.gauss(0, deviation), []
    for second in range(FULL_S):
        noise = correlation * noise + chance.gauss(0, deviation * math.sqrt(1 - correlation**2))
        found.append(pace * shape(second * pace) * (1 + noise))
    return found


def ended(values: Sequence[float], least: stopping.Least) -> tuple[float, float]:
    """The error against the full length, and the share of the time."""
    rule = stopping.Rule(PRECISION, least, len(values))
    count = next((n + NOTICE_S + 1 for n, value in enumerate(values, 1) if rule.add(value, value)), len(values))
    return abs(statistics.fmean(values[:count]) / statistics.fmean(values) - 1), min(count / len(values), 1)


def rows(name: str, outcomes: Sequence[tuple[float, float]]) -> list[Row]:
    errors, shares = zip(*outcomes, strict=True)
    return [
        Row(f"{name}: off by over 3% (%)", round(100 * statistics.fmean(error > AIM for error in errors), 1), most=5),
        Row(f"{name}: time (%)", round(100 * statistics.fmean(shares)), most=100 * SHARE),
    ]


def seeded() -> list[Row]:
    found = []
    for name, (kind, *noise) in KINDS.items():
        chance, alone, piloted = random.Random(f"{SEED} {name}"), [], []
        for _ in range(WORKLOADS):
            shape = kind(chance)
            pilot = series(chance, shape, 1, *noise)
            others = [series(chance, shape, chance.uniform(0.5, 1), *noise) for _ in range(MEASUREMENTS - 1)]
            alone += [ended(values, stopping.Least(MIN_S)) for values in (pilot, *others)]
            least = stopping.raise_to_pilot(
                stopping.Least(MIN_S), stopping.find_settling_time(pilot, PRECISION), statistics.fmean(pilot)
            )
            piloted += [(0.0, 1.0), *(ended(values, least) for values in others)]
        found += [*rows(name, alone), *rows("  with a pilot", piloted)]
    return found


def iterated() -> list[Row]:
    found = []
    for count, deviation in itertools.product((3, 10), (0.01, 0.03)):
        chance, outcomes = random.Random(f"{SEED} {count} {deviation}"), []
        for _ in range(WORKLOADS * MEASUREMENTS):
            values = [chance.gauss(1, deviation) for _ in range(count)]
            done = next((n for n in range(2, count) if stopping.agree(values[:n], PRECISION)), count)
            outcomes.append((abs(statistics.fmean(values[:done]) / statistics.fmean(values) - 1), done / count))
        missed, time = rows(f"{count} iterations {deviation:.0%} apart", outcomes)
        found += [missed, time._replace(most=None)]
    return found


def replayed(folder: Path) -> list[Row]:
    """With a minimum of a tenth of the full length, as on the seeded series."""
    found = []
    for point in Run(folder).as_json()["points"]:
        if point["valid"] and point["runtime_s"] >= 100:
            seconds = [row for row in samples.read_rows(folder / point["samples"]) if row.get("point") == point["name"]]
            measured = [row for row in seconds if row["time"] > point["started"] + point["ramp_s"] + 1.5]
            values = [sum(row[way]["iops"] for way in DIRECTIONS if way in row) for row in measured]
            error, share = ended(values, stopping.Least(point["runtime_s"] * MIN_S // FULL_S))
            quarter = statistics.fmean(values[: len(values) // 4]) / statistics.fmean(values) - 1
            found += [
                Row(f"{point['name']}: error (%)", round(100 * error, 1), most=100 * AIM),
                Row("  time (%)", round(100 * share), most=100 * SHARE),
                Row("  error of the first quarter, whatever the rule says (%)", round(100 * abs(quarter), 1)),
            ]
    return found


if __name__ == "__main__":
    folders = list(map(Path, sys.argv[1:]))
    sys.exit(report(*([row for folder in folders for row in replayed(folder)] if folders else seeded() + iterated())))
