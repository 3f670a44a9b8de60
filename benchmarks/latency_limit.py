"""How close the search for a latency limit comes, and in how many points.

.venv/bin/python benchmarks/latency_limit.py              on seeded models of a cluster, whose answer is known
.venv/bin/python benchmarks/latency_limit.py lab [read]   against a dense sweep, after `make demo`; 17 minutes
"""

from __future__ import annotations

import math
import random
import statistics
import sys
from dataclasses import dataclass
from typing import Any

import in_lab
from targets import Row, report

from cephra.studies.search import bracket, interval
from cephra.studies.search.bracket import Load, Trial
from cephra.studies.search.rate_bracket import RateBracket
from cephra.studies.tuner import goal

AIM = 0.1
SEARCHES = 2000
SEED = 7
NOISES = {
    **{f"noise of {noise:.0%}": (noise, 0.0) for noise in (0.03, 0.1, 0.25)},
    "3%, and one point in ten disturbed": (0.03, 0.1),
}
"""The deviation of the tail latency, and how often that is tripled. IOPS have a third of the deviation."""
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

    def iops(self, in_flight: float) -> float:
        return self.most_iops * in_flight / math.hypot(in_flight, self.knee)

    def tail(self, iops: float) -> float:
        busy = iops / self.most_iops
        return self.knee / self.most_iops / math.sqrt(1 - busy**2) * (2 + 4 * busy)


def searched(
    finder: bracket.Bracket, model: Model, limit: float, chance: random.Random, noise: float = 0, spikes: float = 0
) -> tuple[bracket.Step, list[Trial]]:
    trials: list[Trial] = []
    while True:
        step = finder.next_step(trials)
        if step.load is None or step.what not in (bracket.PROBE, bracket.CONFIRMATION):
            return step, trials
        iops = true_iops(finder, model, step.load)
        tail = model.tail(iops) * chance.lognormvariate(0, noise)
        if chance.random() < spikes:
            tail *= 3
        trials.append(Trial(step.load, iops * chance.gauss(1, noise / 3), tail / limit, step.what))


def true_iops(finder: bracket.Bracket, model: Model, load: Load) -> float:
    return min(model.iops(finder.clients * load.depth), finder.clients * load.rate)


def held(intervals: list[tuple[tuple[float, float], float]]) -> list[Row]:
    """Say how often intervals hold the true answer that comes with each, and how wide they are."""
    holds = statistics.fmean(low <= truth <= high for (low, high), truth in intervals)
    width = statistics.median((high - low) / (high + low) for (low, high), _ in intervals)
    return [
        Row("  intervals that hold the truth (%)", round(100 * holds, 1), least=90),
        Row("  their reach to each side, median (%)", round(100 * width, 1)),
    ]


def seeded() -> list[Row]:
    rows = []
    for name, noise in NOISES.items():
        chance = random.Random(f"{SEED} {name}")
        missed = 0
        unanswered = 0
        counts = []
        intervals = []
        for _ in range(SEARCHES):
            finder = RateBracket(chance.choice((32, 64, 128)), chance.choice((10, 100)), 8)
            model = Model(finder.clients * 2 ** chance.uniform(0, 4))
            answer = chance.uniform(0.3, 0.99) * model.iops(finder.clients * finder.deepest)
            step, trials = searched(finder, model, model.tail(answer), chance, *noise)
            counts.append(len(trials))
            if not step.load:
                unanswered += 1
            elif abs(true_iops(finder, model, step.load) / answer - 1) > AIM:
                missed += 1
            likely = interval.estimate(finder.make_comparable(trials))
            if step.what == bracket.FOUND and likely:
                intervals.append((likely, answer))
        rows += [
            Row(f"{name}: off by over 10% (%)", round(100 * missed / SEARCHES, 1)),
            Row("  no answer (%)", round(100 * unanswered / SEARCHES, 1)),
            Row("  points, with confirmations, mean", round(statistics.fmean(counts), 1), most=9),
            *held(intervals),
        ]
    return rows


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
    sys.exit(report(*(in_the_lab(*sys.argv[2:]) if sys.argv[1:2] == ["lab"] else seeded())))
