"""How close the search for a latency limit comes, and in how many points.

.venv/bin/python benchmarks/latency_limit.py              on seeded models of a cluster, whose answer is known
.venv/bin/python benchmarks/latency_limit.py lab [read]   against a dense sweep, after `make demo`; seven minutes
"""

from __future__ import annotations

import math
import random
import statistics
import sys
from dataclasses import dataclass

import in_lab
from targets import Row, report

from cephra.run.studies import bracket
from cephra.run.studies.bracket import Load, Trial

AIM, SEARCHES, SEED = 0.1, 2000, 7
NOISES = {"noise of 3%": (0.03, 0), "noise of 10%": (0.1, 0), "3%, and one point in ten disturbed": (0.03, 0.1)}
"""The deviation of the tail latency, and how often that is tripled. IOPS have a third of the deviation."""
DEPTHS, AROUND = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 32], (3, 4)
"""The limit is set between the tails of those two, before throughput levels off."""
TIMES = {"ramp": 2, "runtime": 8}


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
    while (step := finder.step(trials)).what in (bracket.PROBE, bracket.CONFIRMATION):
        assert step.load
        iops = true_iops(finder, model, step.load)
        tail = model.tail(iops) * chance.lognormvariate(0, noise) * (3 if chance.random() < spikes else 1)
        trials.append(Trial(step.load, iops * chance.gauss(1, noise / 3), tail / limit, step.what))
    return step, trials


def true_iops(finder: bracket.Bracket, model: Model, load: Load) -> float:
    return min(model.iops(finder.clients * load.depth), finder.clients * load.rate)


def held(intervals: list[tuple[tuple[float, float], float]]) -> list[Row]:
    """Each with the true answer."""
    holds = statistics.fmean(low <= truth <= high for (low, high), truth in intervals)
    width = statistics.median((high - low) / (high + low) for (low, high), _ in intervals)
    return [
        Row("  intervals that hold the truth (%)", round(100 * holds, 1), least=90),
        Row("  their reach to each side, median (%)", round(100 * width, 1)),
    ]


def seeded() -> list[Row]:
    rows = []
    for name, noise in NOISES.items():
        chance, missed, unanswered, counts, intervals = random.Random(f"{SEED} {name}"), 0, 0, [], []
        for _ in range(SEARCHES):
            finder = bracket.Bracket(chance.choice((32, 64, 128)), chance.choice((10, 100)), 8, has_rates=True)
            model = Model(finder.clients * 2 ** chance.uniform(0, 4))
            answer = chance.uniform(0.3, 0.99) * model.iops(finder.clients * finder.deepest)
            step, trials = searched(finder, model, model.tail(answer), chance, *noise)
            counts.append(len(trials))
            unanswered += not step.load
            intervals += (
                [(likely, answer)] if step.what == bracket.FOUND and (likely := bracket.interval(trials)) else []
            )
            missed += bool(step.load and abs(true_iops(finder, model, step.load) / answer - 1) > AIM)
        rows += [
            Row(f"{name}: off by over 10% (%)", round(100 * missed / SEARCHES, 1)),
            Row("  no answer (%)", round(100 * unanswered / SEARCHES, 1)),
            Row("  points, with confirmations, mean", round(statistics.fmean(counts), 1), most=9),
            *held(intervals),
        ]
    return rows


def in_the_lab(way: str = "write") -> list[Row]:
    test = {"mode": f"rand{way}", "clients": 3}
    in_lab.carry_out(in_lab.sweep({**test, "queue_depth": DEPTHS}, TIMES))
    flows = [point[way] for point in in_lab.latest()["points"]]
    for depth, flow in zip(DEPTHS, flows, strict=True):
        print(f"depth {depth}: {flow['iops']:.0f} IOPS, p99 {1000 * flow['lat_p99_s']:.2f} ms")
    peak = max(flow["iops"] for flow in flows)
    limit = statistics.geometric_mean(flows[DEPTHS.index(depth)]["lat_p99_s"] for depth in AROUND)
    dense = max(flow["iops"] for flow in flows if flow["lat_p99_s"] <= limit)
    in_lab.carry_out(in_lab.sweep({**test, "queue_depth": DEPTHS, "latency_limit": {"p99": round(limit, 5)}}, TIMES))
    (search,) = in_lab.latest()["searches"]
    print(search["text"])
    unheld = [step for step in search["steps"] if step["queue_depth"] in DEPTHS and not step["rate_iops"]]
    moved = max(abs(step[way]["iops"] / flows[DEPTHS.index(step["queue_depth"])]["iops"] - 1) for step in unheld)
    return [
        Row("limit on p99 (ms)", round(1000 * limit, 2)),
        Row("the sweep's peak (IOPS)", round(peak)),
        Row(f"its best within the limit, of {len(DEPTHS)} points (IOPS)", round(dense)),
        Row("the search's answer (IOPS)", round(search["iops"] or 0)),
        Row("its points, with confirmations", len(search["steps"])),
        Row("the machine: one depth in both, largest difference (%)", round(100 * moved, 1)),
        Row(
            "the search's distance from the sweep (%)",
            round(100 * abs((search["iops"] or 0) / dense - 1), 1),
            most=100 * AIM,
        ),
    ]


if __name__ == "__main__":
    sys.exit(report(*(in_the_lab(*sys.argv[2:]) if sys.argv[1:2] == ["lab"] else seeded())))
