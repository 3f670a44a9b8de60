"""How often `cephra check --against` passes a loss, and how often it fails an unchanged cluster.

    .venv/bin/python benchmarks/gate.py [NIGHTS [SEED]]

Each night has baseline runs of its own, and is judged by the gate's own functions. It needs no root, master or cluster.
"""

from __future__ import annotations

import math
import random
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import latency_limit
import targets
from targets import Row

from cephra.model.figures import Rates
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.results.seconds import Seconds
from cephra.stats import iterations
from cephra.verdicts import regression
from cephra.verdicts.gate import EXIT_CODES
from cephra.verdicts.judgement import Judgement
from cephra.verdicts.measured import MeasuredRun, MeasuredTest
from cephra.verdicts.verdict import build_outcome, combine_verdicts

LIMIT = 0.05
RUNTIME_S = 120
CORRELATION = 0.8
"""Between one second's rate and the next one's."""
TAIL_NOISE = 2
"""Beside the noise of the rate, the p99 has so many times as much of its own."""


@dataclass(frozen=True)
class Case:
    """A cluster and a nightly plan. Noise and drift are standard deviations of logarithms."""

    noise: float
    """Of one iteration."""
    drift: float
    """Of the offset that all points of a run share."""
    iterations: int = 3
    baseline_runs: int = 5
    workloads: int = 2
    depths: int = 2
    """The points of each workload."""
    has_search: bool = False
    """Whether the first workload, which takes the loss, is a latency search."""
    is_drift_shared: bool = True
    """If not, each workload drifts by itself."""
    hiccups: float = 0
    """The share of iterations that lose a fifth."""
    moved_by: float = 0
    """By how much the cluster got faster before the newest baseline run."""


def simulate_run(chance: random.Random, case: Case, run: str, speed: float = 1, loss: float = 0) -> MeasuredRun:
    """Measure every point of a cluster of this speed. Its first workload has lost the share `loss`."""
    offset = chance.gauss(0, case.drift)
    tests = {}
    for workload in range(case.workloads):
        if not case.is_drift_shared:
            offset = chance.gauss(0, case.drift)
        its_speed = speed * math.exp(offset) * (1 - loss if workload == 0 else 1)
        if case.has_search and workload == 0:
            measured = [simulate_search(chance, case, run, its_speed)]
        else:
            points = [make_point(workload, 4**number) for number in range(case.depths)]
            measured = [simulate_point(chance, case, run, point, its_speed) for point in points]
        tests |= {iterations.make_test_key(test.point, test.results[0].search): test for test in measured}
    return MeasuredRun(run, tests)


def make_point(workload: int, depth: int) -> Point:
    return Point(
        f"w{workload} qd={depth}", f"w{workload}", "rbd", "randread", None, 4096, 4, depth, "rbd", 30, RUNTIME_S
    )


def simulate_point(chance: random.Random, case: Case, run: str, point: Point, speed: float) -> MeasuredTest:
    """Measure one point. A single iteration is the mean of its seconds, which the gate then gets to see."""
    iops = 10_000 * speed
    if case.iterations > 1:
        results = [simulate_iteration(chance, case, point, iops, number + 1) for number in range(case.iterations)]
        return MeasuredTest(run, results)
    iops *= _draw_hiccup(chance, case)
    rates = [iops * factor for factor in _wander(chance, case.noise)]
    means = [point.in_flight / rate for rate in rates]
    tails = [4 * mean * factor for mean, factor in zip(means, _wander(chance, TAIL_NOISE * case.noise), strict=True)]
    seconds: Seconds = {"iops": rates, "lat_mean_s": means, "lat_p99_s": tails}
    result = make_result(point, 1, sum(rates) / RUNTIME_S, sum(tails) / RUNTIME_S)
    return MeasuredTest(run, [result], read_seconds=lambda: seconds)


def simulate_iteration(chance: random.Random, case: Case, point: Point, iops: float, number: int) -> CephResult:
    """Measure one iteration of a point whose true rate in this run is `iops`."""
    iops *= math.exp(chance.gauss(0, case.noise)) * _draw_hiccup(chance, case)
    tail = 4 * point.in_flight / iops * math.exp(chance.gauss(0, TAIL_NOISE * case.noise))
    return make_result(point, number, iops, tail)


def _draw_hiccup(chance: random.Random, case: Case) -> float:
    return 0.8 if chance.random() < case.hiccups else 1


def _wander(chance: random.Random, noise: float) -> list[float]:
    """Give a factor for each second, such that their mean has about this noise."""
    spread = noise * math.sqrt(RUNTIME_S * (1 - CORRELATION) / (1 + CORRELATION))
    step = spread * math.sqrt(1 - CORRELATION**2)
    level = chance.gauss(0, spread)
    factors = []
    for _ in range(RUNTIME_S):
        level = CORRELATION * level + chance.gauss(0, step)
        factors.append(math.exp(level))
    return factors


def make_result(point: Point, iteration: int, iops: float, tail_s: float) -> CephResult:
    read: Rates = {
        "ios": round(iops * RUNTIME_S),
        "iops": iops,
        "bytes_per_s": iops * point.block_size,
        "lat_mean_s": point.in_flight / iops,
        "lat_p99_s": tail_s,
    }
    return CephResult(
        point=point,
        name=point.name,
        workload=point.workload,
        iteration=iteration,
        read=read,
        valid=True,
        problems=[],
        started=0,
        ended=RUNTIME_S,
    )


def simulate_search(chance: random.Random, case: Case, run: str, speed: float) -> MeasuredTest:
    crossing = latency_limit.simulate_crossing(chance, case.noise, speed, case.iterations)
    step = replace(make_result(crossing.point, 1, crossing.iops, 0.005), search=crossing.point.name)
    return MeasuredTest(run, [step], crossing)


def simulate_baseline(chance: random.Random, case: Case) -> list[MeasuredRun]:
    """Measure the baseline runs, newest first."""
    speeds = [1.0] + [1 / (1 + case.moved_by)] * (case.baseline_runs - 1)
    return [simulate_run(chance, case, f"baseline {number}", speed) for number, speed in enumerate(speeds)]


def find_exit_code(judgements: Sequence[Judgement]) -> int:
    """Give the exit code of `cephra check` for these verdicts."""
    return EXIT_CODES[combine_verdicts(build_outcome(0, each.point, each.verdict) for each in judgements)]


def count_exit_codes(case: Case, losses: Sequence[float], nights: int, seed: object) -> dict[float, Counter[int]]:
    """Count, for each loss, the nights that end with each exit code."""
    chance = random.Random(f"{seed} {case}")
    counts = {loss: Counter[int]() for loss in losses}
    for _ in range(nights):
        baseline = simulate_baseline(chance, case)
        for loss in losses:
            tonight = simulate_run(chance, case, "tonight", loss=loss)
            counts[loss][find_exit_code(regression.compare_measured(tonight, baseline).judge(LIMIT))] += 1
    return counts


ORDINARY = [Case(noise, noise / 2) for noise in (0.02, 0.05, 0.1)]
PROMISED = {
    "3 iterations": ORDINARY,
    "1 iteration": [replace(case, iterations=1) for case in ORDINARY],
    "a search": [replace(case, has_search=True) for case in ORDINARY],
    "a search, 1 iteration": [replace(case, has_search=True, iterations=1) for case in ORDINARY[:2]],
    "drift above the noise": [Case(0.01, 0.02), Case(0.01, 0.05)],
    "4 workloads that drift apart": [Case(0.02, 0.02, workloads=4, depths=1, is_drift_shared=False)],
    "1 point": [Case(0.05, 0.025, workloads=1, depths=1)],
}
STRAINED = {
    "33 points": [Case(0.02, 0.01, workloads=3, depths=11)],
    "1 iteration in 20 loses a fifth": [Case(0.02, 0.01, hiccups=0.05)],
    "1 baseline run": [Case(0.01, 0.005, baseline_runs=1), *(replace(case, baseline_runs=1) for case in ORDINARY[:2])],
    "1 baseline run, 1 iteration": [Case(noise, noise / 2, iterations=1, baseline_runs=1) for noise in (0.01, 0.02)],
    "1 baseline run, drift above the noise": [Case(0.01, drift, baseline_runs=1) for drift in (0.02, 0.05)],
    "2 baseline runs": [Case(0.02, 0.01, baseline_runs=2)],
    "the newest of 6 runs is 6% faster": [Case(0.02, 0.01, baseline_runs=6, moved_by=0.06)],
    "the newest of 6 runs is 20% faster": [Case(0.02, 0.01, baseline_runs=6, moved_by=0.2)],
}
"""These have no targets, and get two fifths of the nights. They show the gate where its assumptions are strained."""


COLUMNS = {
    "unchanged: exit 0": (0, 0),
    "unchanged: exit 3": (0, 3),
    "10% loss: exit 0": (0.1, 0),
    "10% loss: exit 3": (0.1, 3),
    "50% loss: exit 3": (0.5, 3),
}
"""Each column's loss, and the exit code that it counts."""


def main(nights: int = 500, seed: int = 1) -> int:
    """Print the table in Markdown, and then the worst case for each target. Returns the exit status."""
    print(f"| case | noise | drift | {' | '.join(COLUMNS)} |")
    print("|---|" + "--:|" * (len(COLUMNS) + 2))
    percents = {}
    for name, cases in (PROMISED | STRAINED).items():
        its_nights = nights if name in PROMISED else math.ceil(0.4 * nights)
        for case in cases:
            counts = count_exit_codes(case, (0, 0.1, 0.5), its_nights, seed)
            percents[case] = {(loss, code): 100 * counts[loss][code] / its_nights for loss, code in COLUMNS.values()}
            cells = " | ".join(f"{percent:.1f}%" for percent in percents[case].values())
            print(f"| {name} | {100 * case.noise:g}% | {100 * case.drift:g}% | {cells} |", flush=True)
    promised = [percents[case] for cases in PROMISED.values() for case in cases]
    return targets.report(
        Row("losses of 10% that exit 0, at worst (%)", max(row[0.1, 0] for row in promised), most=5),
        Row("unchanged nights that exit 3, at worst (%)", max(row[0, 3] for row in promised), most=5),
        Row("unchanged nights that exit 0, at 2% noise (%)", percents[ORDINARY[0]][0, 0], least=90),
    )


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
