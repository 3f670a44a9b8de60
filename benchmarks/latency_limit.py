"""How close the search for a latency limit comes, and in how many points.

.venv/bin/python benchmarks/latency_limit.py              on seeded models of a cluster, whose answer is known
.venv/bin/python benchmarks/latency_limit.py lab [read]   against a dense sweep, after `make demo`; 17 minutes
"""

from __future__ import annotations

import math
import random
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import in_lab
from targets import Row, report

from cephra.model.point import Point
from cephra.studies.search import bracket, interval
from cephra.studies.search.bracket import Bracket, Load, Trial
from cephra.studies.search.crossing import Crossing
from cephra.studies.search.rate_bracket import RateBracket
from cephra.studies.tuner import goal

AIM = 0.1
SEARCHES = 1000
SEED = 11
SHAPES: dict[str, Callable[[float], float]] = {
    "smooth": lambda busy: (2 + 4 * busy) / math.sqrt(1 - busy**2),
    "flat": lambda busy: 1 + busy + 0.02 / (1 - busy),
    "cliff": lambda busy: 1 + 0.3 * busy + (busy / 0.8) ** 40,
}
"""How the tail latency grows with the share of the cluster's most IOPS."""


class Noise(NamedTuple):
    of_tail: float = 0
    """The deviation of the tail latency. The cluster's speed has a third of it, which moves the tail too."""
    disturbed: float = 0
    """How often the tail is tripled."""


class Case(NamedTuple):
    noise: Noise
    shape: str = "smooth"
    answers: tuple[float, float] = (0.3, 0.99)
    """The true answer lies between these shares of the most IOPS."""
    finder: type[Bracket] = RateBracket
    iterations: int = 1
    most_points: int = 9
    """The plan's estimate, and one more where confirmations often miss."""


QUIET = Noise()
CASES = {
    "noise of 3%": Case(Noise(0.03)),
    "noise of 10%": Case(Noise(0.1)),
    "noise of 25%": Case(Noise(0.25), most_points=10),
    "3%, one point in ten disturbed": Case(Noise(0.03, 0.1)),
    "10%, three iterations": Case(Noise(0.1), iterations=3, most_points=10),
    "10%, a flat curve": Case(Noise(0.1), "flat"),
    "10%, a cliff": Case(Noise(0.1), "cliff", (0.75, 0.86), most_points=10),
    "10%, by depth": Case(Noise(0.1), answers=(0.75, 0.99), finder=Bracket),
}
DEEPEST = 16
SWEPT = (0.3, 0.45, 0.6, 0.75, 0.9)
"""The sweeps hold these shares of the most IOPS."""
AROUND = (0.45, 0.6)
"""The limit is set between the tails of these two shares."""
TIMES = {"ramp": 1, "runtime": 4}
TURNS = 5


@dataclass(frozen=True)
class Model:
    """Throughput bends over at the `knee`, in I/Os in flight, and the tail spreads as the cluster fills."""

    knee: float
    most_iops: float = 10**6
    shape: str = "smooth"

    def iops(self, in_flight: float) -> float:
        return self.most_iops * in_flight / math.hypot(in_flight, self.knee)

    def tail(self, iops: float) -> float:
        return self.knee / self.most_iops * SHAPES[self.shape](iops / self.most_iops)


def measure(finder: Bracket, model: Model, load: Load, limit: float, chance: random.Random, noise: Noise) -> Trial:
    """Measure a load once. A rate is held exactly if the cluster can, and otherwise its backlog shows as latency."""
    now = replace(model, most_iops=model.most_iops * chance.lognormvariate(0, noise.of_tail / 3))
    iops = true_iops(finder, now, load)
    tail = now.tail(iops) * chance.lognormvariate(0, noise.of_tail)
    if iops < finder.clients * load.rate < math.inf:
        tail *= 1000
    if chance.random() < noise.disturbed:
        tail *= 3
    return Trial(load, iops, tail / limit)


def searched(
    finder: Bracket, model: Model, limit: float, chance: random.Random, noise: Noise = QUIET, iterations: int = 1
) -> tuple[bracket.Step, list[Trial]]:
    """Run a whole search, and give its end and all that it measured. Its repeats are judged by their mean."""
    deciding: list[Trial] = []
    measured: list[Trial] = []
    while True:
        step = finder.next_step(deciding)
        if step.load is None or step.what not in (bracket.PROBE, bracket.CONFIRMATION):
            return step, measured
        trial = measure(finder, model, step.load, limit, chance, noise)._replace(role=step.what)
        measured.append(trial)
        if step.what == bracket.CONFIRMATION and trial.meets_limit and iterations > 1:
            repeats = [measure(finder, model, step.load, limit, chance, noise) for _ in range(iterations - 1)]
            measured += [repeat._replace(role=bracket.REPEAT) for repeat in repeats]
            trial = trial._replace(share_of_limit=statistics.fmean(repeat.share_of_limit for repeat in repeats))
        deciding.append(trial)


def true_iops(finder: Bracket, model: Model, load: Load) -> float:
    return min(model.iops(finder.clients * load.depth), finder.clients * load.rate)


def simulate_crossing(chance: random.Random, noise: float, speed: float = 1, iterations: int = 3) -> Crossing:
    """Search one night's cluster, whose true IOPS at the limit are `speed` times those of the usual night."""
    finder = RateBracket(64, 10, 8)
    usual = Model(knee=40)
    model = Model(usual.knee * speed, usual.most_iops * speed)
    limit = usual.tail(0.7 * usual.most_iops)
    step, trials = searched(finder, model, limit, chance, Noise(noise), iterations)
    point = Point("oltp p99<=5ms", "oltp", "rbd", "randread", None, 4096, finder.clients, finder.deepest, "rbd", 1, 6)
    estimate = interval.estimate(trials, finder.clients)
    if step.what == bracket.UNMET:
        return Crossing(point, min(trials).iops, estimate.error, len(trials), is_upper_bound=True)
    return Crossing(point, estimate.iops, estimate.error, len(trials))


def held(intervals: list[tuple[tuple[float, float], float]]) -> list[Row]:
    """Say how often intervals hold the true answer that comes with each, and how wide they are."""
    holds = statistics.fmean(low <= truth <= high for (low, high), truth in intervals)
    width = statistics.median((high - low) / (high + low) for (low, high), _ in intervals)
    return [
        Row("  intervals that hold the truth (%)", round(100 * holds, 1), least=90),
        Row("  their reach to each side, median (%)", round(100 * width, 1)),
    ]


def seeded(count: int) -> list[Row]:
    return [row for name, case in CASES.items() for row in run_case(name, case, count)]


def run_case(name: str, case: Case, count: int) -> list[Row]:
    chance = random.Random(f"{SEED} {name}")
    missed = 0
    unanswered = 0
    counts = []
    intervals = []
    misses_in_errors = []
    for _ in range(count):
        finder = case.finder(chance.choice((32, 64, 128)), chance.choice((10, 100)), 8)
        model = Model(finder.clients * 2 ** chance.uniform(0, 4), shape=case.shape)
        answer = chance.uniform(*case.answers) * model.iops(finder.clients * finder.deepest)
        step, trials = searched(finder, model, model.tail(answer), chance, case.noise, case.iterations)
        counts.append(sum(trial.role != bracket.REPEAT for trial in trials))
        if not step.load:
            unanswered += 1
        elif abs(true_iops(finder, model, step.load) / answer - 1) > AIM:
            missed += 1
        if step.what != bracket.UNMET:
            estimate = interval.estimate(trials, finder.clients)
            intervals.append(((estimate.lowest, estimate.highest), answer))
            misses_in_errors.append(abs(math.log(estimate.iops / answer)) / estimate.error)
    return [
        Row(f"{name}: off by over 10% (%)", round(100 * missed / count, 1)),
        Row("  no answer (%)", round(100 * unanswered / count, 1)),
        Row("  points, with confirmations, mean", round(statistics.fmean(counts), 1), most=case.most_points),
        *held(intervals),
        Row("  crossings within two errors (%)", round(100 * statistics.fmean(z <= 2 for z in misses_in_errors), 1)),
    ]


def in_the_lab(way: str = "write") -> list[Row]:
    """The truth is interpolated from sweeps that take turns with the searches."""
    test = {"tool": "rbd", "block_size": "4KiB", "mode": f"rand{way}", "clients": 3, "queue_depth": DEEPEST}

    in_lab.carry_out(in_lab.sweep(test, TIMES))
    most_iops = in_lab.latest()["points"][0][way]["iops"]
    rates = {share: round(share * most_iops / 3) for share in SWEPT}

    def swept() -> list[dict[str, Any]]:
        held_to = {f"at-{rate}": {**test, "rate_iops": rate} for rate in rates.values()}
        sweep = {**TIMES, "workloads": {**dict.fromkeys(in_lab.LAB_WORKLOADS), **held_to}}
        in_lab.carry_out(in_lab.orchestration("benchmark", benchmark=sweep, run={"fresh": True}))
        return list(in_lab.latest()["points"])

    def mean(points: list[dict[str, Any]], figure: str, *shares: float) -> float:
        wanted = [rates[share] for share in shares]
        return statistics.geometric_mean(point[way][figure] for point in points if point["rate_iops"] in wanted)

    sweeps = [swept()]
    answers = []
    limit = mean(sweeps[0], "lat_p99_s", *AROUND)
    searches = {name: {**test, "latency_limit": {"p99": round(limit, 5)}} for name in ("one", "other")}
    plan = {**TIMES, "workloads": {**dict.fromkeys(in_lab.LAB_WORKLOADS), **searches}}
    for _ in range(TURNS):
        in_lab.carry_out(in_lab.orchestration("benchmark", benchmark=plan, run={"fresh": True}))
        answers += in_lab.latest()["searches"]
        sweeps.append(swept())
    truth, *each_sweep = (
        goal.interpolate_iops([(mean(points, "iops", d), mean(points, "lat_p99_s", d) / limit) for d in SWEPT])
        for points in ([point for sweep in sweeps for point in sweep], *sweeps)
    )
    print(*(search["text"] for search in answers), sep="\n")
    errors = [abs((search["iops"] or 0) / truth - 1) for search in answers]
    return [
        Row("limit on p99 (ms)", round(1000 * limit, 2)),
        Row("the IOPS there, by all sweeps", round(truth)),
        Row("  by the lowest of them", round(min(each_sweep))),
        Row("  by the highest", round(max(each_sweep))),
        Row(f"of {len(answers)} searches, within 10%", sum(error <= AIM for error in errors)),
        Row("  their distance, median (%)", round(100 * statistics.median(errors), 1)),
        Row("  their points, with confirmations, mean", statistics.fmean(len(search["steps"]) for search in answers)),
        *held([(search["iops_between"] or (0, 1), truth) for search in answers]),
    ]


if __name__ == "__main__":
    sys.exit(report(*(in_the_lab(*sys.argv[2:]) if sys.argv[1:2] == ["lab"] else seeded(SEARCHES))))
