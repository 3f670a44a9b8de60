"""How often an experiment between variants that are the same reports a difference, on seeded data.

    .venv/bin/python benchmarks/false_alarms.py [EXPERIMENTS]

It also gives how often a real difference is found.
"""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from targets import Row, report

from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.studies.experiment import ranking, schedule
from cephra.studies.experiment.result import Design, Variant, Verdict

POINT = Point("p", "p", "rbd", "randread", None, 4096, clients=1, queue_depth=1, pool="p", ramp_s=0, runtime_s=1)


@dataclass(frozen=True)
class World:
    """Spreads are standard deviations of the logarithm."""

    variants: int = 2
    points: int = 6
    rebuilt: bool = False
    builds: int = 3
    rounds: int = 6
    noise: float = 0.02
    """Of each measurement."""
    visit: float = 0.01
    """Shared by the points of a visit, as after a restart."""
    build: float = 0.03
    drift: float = 0
    """For each visit."""
    wander: float = 0
    """A level that moves slowly: nine tenths of it carry over to the next visit."""
    outliers: float = 0
    """The share of measurements that lose a fifth."""
    noisier: float = 1
    """How many times noisier the last variant is."""
    effects: Mapping[str, float] = field(default_factory=dict)


def make_design(groups: list[list[str]], tests: list[str], builds: int) -> Design:
    """Make up an experiment that ranks these variants by their IOPS."""
    names = [name for group in groups for name in group]
    return Design(
        name="made-up",
        title=None,
        rebuild_spread=5,
        rank_by="iops",
        rounds=0,
        seconds=0,
        builds=builds,
        between="nothing",
        variants=dict.fromkeys(names, Variant({}, "nothing", osds=1, drives=1, pools={}, deviations=[])),
        groups=groups,
        tests=tests,
        visits=[],
    )


def make_result(visit: schedule.Visit, test: str, iops: float, p99_s: float | None) -> CephResult:
    """Make up the valid result of one point in one visit."""
    return CephResult(
        point=POINT,
        name=f"{visit.variant}/{test}",
        workload=test,
        valid=True,
        problems=[],
        started=0,
        ended=1,
        read={"iops": iops, "lat_p99_s": p99_s},
        variant=visit.variant,
        build=visit.build,
        iteration=visit.round,
    )


def experiment(world: World, seed: int) -> Verdict:
    """Make up one experiment's results, and judge them."""
    chance = random.Random(seed)
    names = [f"v{number}" for number in range(world.variants)]
    groups = [[name] for name in names] if world.rebuilt else [names]
    visits = schedule.order_visits(groups, world.rounds, world.builds)
    tests = [f"p{number}" for number in range(world.points)]
    build_effects: dict[tuple[str, int], float] = {}
    points = []
    level = chance.gauss(0, world.wander)
    for number, visit in enumerate(visits):
        level = 0.9 * level + chance.gauss(0, world.wander * math.sqrt(1 - 0.81))
        build_effect = build_effects.setdefault((visit.variant, visit.build), chance.gauss(0, world.build))
        if not world.rebuilt:
            build_effect = 0
        shared = build_effect + level + world.drift * number + chance.gauss(0, world.visit)
        noise = world.noise * world.noisier if visit.variant == names[-1] else world.noise
        for test in tests:
            iops = 1000 * math.exp(shared + chance.gauss(0, noise)) * (1 + world.effects.get(visit.variant, 0))
            if chance.random() < world.outliers:
                iops *= 0.8
            points.append(make_result(visit, test, iops, math.exp(chance.gauss(0, 0.1)) / iops))
    return ranking.judge(make_design(groups, tests, visits[-1].build), points)


def share_that_differ(world: World, count: int) -> float:
    return sum(experiment(world, seed).differs for seed in range(count)) / count


ALIKE = {
    "2 variants, 6 points": World(),
    "2 variants, 1 point": World(points=1),
    "2 variants, 33 points": World(points=33),
    "4 variants": World(variants=4),
    "2 rounds": World(rounds=2),
    "a drift of 1% a visit": World(drift=0.01),
    "a level that wanders by 5%": World(wander=0.05),
    "one measurement in 20 loses a fifth": World(outliers=0.05),
    "one variant five times noisier": World(noisier=5),
    "3 builds that differ by 3%": World(rebuilt=True),
    "3 builds that differ by 10%": World(rebuilt=True, build=0.1),
    "3 builds and a level that wanders": World(rebuilt=True, wander=0.05),
    "2 builds of 4 variants": World(rebuilt=True, builds=2, variants=4),
    "1 build, spread as assumed": World(rebuilt=True, builds=1, build=0.05),
}
UNLIKE = {
    "5% between settings": World(effects={"v1": 0.05}),
    "10% between builds": World(rebuilt=True, effects={"v1": 0.1}),
    "20% between builds": World(rebuilt=True, effects={"v1": 0.2}),
}


def main(count: int) -> int:
    for name, world in UNLIKE.items():
        print(f"found {name}: {share_that_differ(world, count):.0%}")
    worse = share_that_differ(World(rebuilt=True, builds=1, build=0.1), count)
    print(f"false alarms with 1 build and twice the assumed spread: {worse:.0%}")
    return report(
        *(Row(f"false alarms, {name}", share_that_differ(world, count), 0.05) for name, world in ALIKE.items())
    )


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
