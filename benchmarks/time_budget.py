"""How near the peaks and knees of Micron's curves come to the truth within a budget, on seeded models.

.venv/bin/python benchmarks/time_budget.py [RUNS]
"""

from __future__ import annotations

import math
import random
import statistics
import sys
from dataclasses import replace

from shorter import series
from targets import Row, report

from cephra import drivers
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.plan import published
from cephra.plan.build import Plan, build
from cephra.ra.resolve import Layer, resolve
from cephra.run.measure.early_stop import EarlyStops
from cephra.run.measure.order import NOTICE_S, Second
from cephra.studies.budget import choice, result
from cephra.studies.budget.choice import Measured, Measurements
from cephra.studies.budget.curves import find_knee, group_points

BUDGET_S = 4.5 * 3600
AIM = 0.03
SEED = 11
BETWEEN_ITERATIONS = 0.01
"""The standard deviation of a point's level."""
BY_THE_SECOND = (0.03, 0.5)
"""The standard deviation of a point's seconds, and their correlation."""
OVER_A_DAY = 0.02
"""The standard deviation of the run's steady drift."""
NOISY = 0.06
"""The standard deviation of a point's level in the one noisy workload of the runs that test the intervals."""


def planned(**benchmark: object) -> Plan:
    return build(resolve(None, [Layer("benchmark", {"ra": "micron-9300", "benchmark": benchmark})]))


class Cluster:
    """At full length each point gives the paper's figure. Half of the workloads that write meet a cliff on the way."""

    def __init__(self, plan: Plan, chance: random.Random) -> None:
        self.now = 0.0
        self._chance = chance
        self._drift = chance.gauss(0, OVER_A_DAY) / 86400
        self.truth = {point.name: published.find_iops(point, plan.published) for point in plan.points}
        self._heaviest = {group[-1].workload: self.truth[group[-1].name] for group in group_points(plan.points)}
        writers = dict.fromkeys(point.workload for point in plan.points if drivers.writes(point))
        self._cliffs = {
            name: (chance.uniform(120, 540), chance.uniform(0.5, 0.85)) for name in writers if chance.random() < 0.5
        }
        self._early_stops = EarlyStops()

    def measure(self, point: Point, iteration: int) -> Measured:
        at, left = self._cliffs.get(point.workload, (math.inf, 1))
        pace = self.truth[point.name] / self._heaviest[point.workload]
        whole = left + (1 - left) * min(at / pace / point.runtime_s, 1)
        level = (
            self._heaviest[point.workload]
            / whole
            * (1 + self._drift * self.now)
            * self._chance.gauss(1, BETWEEN_ITERATIONS)
        )
        rates = [level * rate for rate in series(self._chance, lambda t: 1 if t < at else left, pace, *BY_THE_SECOND)]
        if watch := self._early_stops.watch(point):
            flows = ({"write": {"iops": rate, "bytes_per_s": 0, "lat_mean_s": 1}} for rate in rates)
            ends = (n for n, flow in enumerate(flows, 1) if watch.is_enough(Second(n, n, flow)))
            rates = rates[: next(ends, len(rates)) + NOTICE_S + 1]
            flow = {"iops": statistics.fmean(rates), "bytes_per_s": 0, "lat_mean_s": 1}
            steady = watch.describe_end(len(rates) < point.runtime_s, int(sum(rates)))
            result = CephResult(point, point.name, point.workload, valid=True, problems=[], started=0, ended=1)
            self._early_stops.learn(replace(result, iteration=iteration, steady=steady, write=flow))
        seconds = choice.estimate_full_length_s(point) - point.runtime_s + len(rates)
        self.now += seconds
        return Measured(statistics.fmean(rates), seconds)


def within_budget(plan: Plan, cluster: Cluster) -> Measurements:
    seen: dict[str, list[Measured]] = {}
    groups = group_points(plan.points)
    iterations = plan.settings.benchmark.iterations
    for number, group in enumerate(groups):
        needed = {max(group, key=lambda point: cluster.truth[point.name]).name}
        while point := choice.choose_next_point(groups[number:], seen, needed, iterations, BUDGET_S - cluster.now):
            repeats = seen.setdefault(point.name, [])
            repeats.append(cluster.measure(point, len(repeats) + 1))
    return seen


def in_full(plan: Plan, cluster: Cluster) -> Measurements:
    numbers = range(plan.settings.benchmark.iterations)
    return {point.name: [cluster.measure(point, number + 1) for number in numbers] for point in plan.points}


def errors(plan: Plan, cluster: Cluster, seen: Measurements) -> list[tuple[float, float]]:
    """Give each curve's relative errors of the IOPS at its peak and at its knee."""
    by_curve = []
    for curve in group_points(plan.points):
        rates = choice.average_iops(curve, seen)
        truth = {point: cluster.truth[point.name] for point in curve}
        at_knee = rates[find_knee(rates)] / truth[find_knee(truth)]
        by_curve.append((abs(max(rates.values()) / max(truth.values()) - 1), abs(at_knee - 1)))
    return by_curve


class UnevenCluster(Cluster):
    """One workload is far noisier than the others, and its points differ in that. The run does not drift."""

    def __init__(self, plan: Plan, chance: random.Random) -> None:
        super().__init__(plan, chance)
        self._drift = 0
        self.noisy = chance.choice(plan.points).workload
        self._noises = {point.name: NOISY * 2 ** chance.uniform(-0.5, 0.5) for point in plan.points}

    def measure(self, point: Point, iteration: int) -> Measured:
        measured = super().measure(point, iteration)
        if point.workload != self.noisy:
            return measured
        return measured._replace(iops=measured.iops * self._chance.lognormvariate(0, self._noises[point.name]))


def count_held(plan: Plan, count: int) -> list[Row]:
    """Say how often the intervals of peaks and knees hold the truth, in the noisy workload and in the others."""
    points = {point.name: point for point in plan.points}
    held: dict[bool, list[bool]] = {True: [], False: []}
    unknown = 0
    for number in range(count):
        cluster = UnevenCluster(plan, random.Random(f"{SEED} uneven {number}"))
        seen = within_budget(plan, cluster)
        for name, _, _, reach, _ in result.conclude(BUDGET_S, group_points(plan.points), seen).rows:
            if reach.startswith("±"):
                mean = statistics.fmean(iteration.iops for iteration in seen[name])
                is_held = abs(mean / cluster.truth[name] - 1) <= float(reach.strip("±%")) / 100
                held[points[name].workload == cluster.noisy].append(is_held)
            elif reach:
                unknown += 1
    return [
        Row("intervals that hold the truth: the noisy workload (%)", 100 * statistics.fmean(held[True]), least=90),
        Row("  the others (%)", 100 * statistics.fmean(held[False]), least=90),
        Row("  peaks and knees without one (%)", 100 * unknown / (unknown + len(held[True]) + len(held[False]))),
    ]


def main(count: int) -> int:
    rows = []
    for name, plan, spend in (
        ("within the budget", planned(budget=BUDGET_S), within_budget),
        ("in full", planned(), in_full),
    ):
        clusters = [Cluster(plan, random.Random(f"{SEED} {number}")) for number in range(count)]
        runs = [errors(plan, cluster, spend(plan, cluster)) for cluster in clusters]
        curves = [curve for run in runs for curve in run]
        is_ours = spend is within_budget
        longest_s = max(cluster.now for cluster in clusters)
        whole = statistics.fmean(max(map(max, run)) <= AIM for run in runs)
        rows += [
            Row(f"{name}: hours, at most", longest_s / 3600, most=4.5 if is_ours else None),
            Row("  runs with all six peaks and knees within 3% (%)", 100 * whole, least=90 if is_ours else None),
            Row("  peaks within 3% (%)", 100 * statistics.fmean(peak <= AIM for peak, _ in curves)),
            Row("  knees within 3% (%)", 100 * statistics.fmean(knee <= AIM for _, knee in curves)),
        ]
    return report(*rows, *count_held(planned(budget=BUDGET_S), 3 * count))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
