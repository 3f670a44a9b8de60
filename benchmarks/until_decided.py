"""How often a night with `benchmark.against` errs, though it looks at its results many times, and how long it is.

    .venv/bin/python benchmarks/until_decided.py [POINTS [SEED [RISK_SHARE]]]

The study's own loop chooses the repeats, and the gate's own functions judge them. The cluster is that of gate.py.
Each row has as many nights as make up POINTS points. It needs no root, master or cluster.
"""

from __future__ import annotations

import math
import random
import statistics
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import gate
import targets
from gate import LIMIT, Case
from targets import Row

from cephra import studies
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.stats import iterations
from cephra.studies.against.study import repeat_until_decided
from cephra.studies.bench import Agenda, Bench, Task, Undecided
from cephra.verdicts import regression, undecided
from cephra.verdicts.judgement import Judgement
from cephra.verdicts.measured import MeasuredRun, MeasuredTest

LOSS = 0.1
AMPLE_S = 10**6
"""A budget that lets every point have the most iterations, which makes for the most looks."""


class SimulatedRun:
    """One run on the simulated cluster, with as much of `Bench` as the loop of repeats uses."""

    later_s = 0

    def __init__(self, chance: random.Random, case: Case, name: str, loss: float = 0) -> None:
        """Measure each point once. The first workload has lost the share `loss`."""
        self._chance = chance
        self._case = replace(case, iterations=1)
        self._name = name
        self._speeds: dict[Point, float] = {}
        self._tests: dict[iterations.Identity, MeasuredTest] = {}
        offset = chance.gauss(0, case.drift)
        for workload in range(case.workloads):
            speed = math.exp(offset) * (1 - loss if workload == 0 else 1)
            if case.has_search and workload == 0:
                search = gate.simulate_search(chance, case, name, speed)
                self._tests[iterations.make_test_key(search.point, search.name)] = search
            else:
                self._speeds |= {gate.make_point(workload, 4**number): speed for number in range(case.depths)}
        self.points = list(self._speeds)
        self.measure([(point, 1) for point in self.points])

    def measure(self, tasks: Sequence[Task], rest_s: float = 0) -> list[str]:
        for point, number in tasks:
            new = gate.simulate_point(self._chance, self._case, self._name, point, self._speeds[point])
            key = iterations.make_test_key(point)
            if number > 1:
                results = [*self._tests[key].results, replace(new.results[0], iteration=number)]
                new = MeasuredTest(self._name, results)
            self._tests[key] = new
        return []

    def results(self) -> list[CephResult]:
        steady = [test for test in self._tests.values() if not test.crossing]
        return [cast("CephResult", result) for test in steady for result in test.results]

    def as_measured(self) -> MeasuredRun:
        return MeasuredRun(self._name, dict(self._tests))


class Night(SimulatedRun):
    """A run that is held to a baseline."""

    baseline: Sequence[MeasuredRun]
    risk_share: float
    agenda: Agenda
    judgements: list[Judgement]
    """Those of the last look, which are the verdict."""

    def list_undecided(self) -> list[Undecided]:
        self.judgements = regression.compare_measured(self.as_measured(), self.baseline).judge(LIMIT, self.risk_share)
        return undecided.list_undecided(self.judgements)

    def now(self) -> float:
        return 0

    def _ignore(self, *_: object) -> None:
        """A simulated run has no folder and no terminal."""

    say = keep_left_out = keep_study_result = _ignore


class Ending(NamedTuple):
    exit_code: int
    length: float
    """The iterations that a point got, on average."""


def simulate_baseline(chance: random.Random, case: Case) -> list[MeasuredRun]:
    """Measure the baseline runs, each with the case's iterations."""
    runs = [SimulatedRun(chance, case, f"baseline {number}") for number in range(case.baseline_runs)]
    for run in runs:
        run.measure([(point, number) for number in range(2, case.iterations + 1) for point in run.points])
    return [run.as_measured() for run in runs]


def run_night(night: Night, baseline: Sequence[MeasuredRun], budget_s: float | None, risk_share: float) -> Ending:
    """Let the study repeat what it will."""
    night.baseline = baseline
    night.risk_share = risk_share
    night.agenda = Agenda(night.points, 1, budget_s, studies.estimate_s, studies.is_measured_as_planned, "baseline")
    repeat_until_decided(night.points, budget_s, cast("Bench", night))
    return Ending(gate.find_exit_code(night.judgements), len(night.results()) / len(night.points))


def measure_case(case: Case, budget_s: float | None, nights: int, seed: int, risk_share: float) -> dict[str, float]:
    """Give the figures of one row of the table, by the heads of their columns."""
    chance = random.Random(f"{seed} {case} {budget_s}")
    unchanged = []
    slower = []
    for _ in range(nights):
        baseline = simulate_baseline(chance, case)
        unchanged.append(run_night(Night(chance, case, "tonight"), baseline, budget_s, risk_share))
        slower.append(run_night(Night(chance, case, "tonight", LOSS), baseline, budget_s, risk_share))

    def count_percent(endings: Sequence[Ending], code: int) -> float:
        return 100 * sum(ending.exit_code == code for ending in endings) / nights

    return {
        "unchanged: met": count_percent(unchanged, 0),
        "unchanged: missed": count_percent(unchanged, 3),
        "10% loss: met": count_percent(slower, 0),
        "10% loss: missed": count_percent(slower, 3),
        "length": statistics.fmean(ending.length for ending in unchanged),
    }


QUIET = Case(0.01, 0.005)
ORDINARY = [Case(noise, noise / 2) for noise in (0.02, 0.05, 0.1)]
CASES: list[tuple[str, float | None, list[Case]]] = [
    ("no budget", None, [QUIET, *ORDINARY]),
    ("an ample budget", AMPLE_S, ORDINARY[1:2]),
    ("an ample budget, 1 point", AMPLE_S, [replace(case, workloads=1, depths=1) for case in ORDINARY]),
    ("an ample budget, 1 point, little drift", AMPLE_S, [Case(0.05, 0.005, workloads=1, depths=1)]),
    ("an ample budget, drift above the noise", AMPLE_S, [Case(0.01, 0.05)]),
    ("baseline runs of 1 iteration", None, [replace(case, iterations=1) for case in ORDINARY[:1]]),
    ("1 baseline run", None, [replace(case, baseline_runs=1) for case in (QUIET, ORDINARY[0])]),
    ("a search", None, [replace(case, has_search=True) for case in ORDINARY[:2]]),
    ("33 points", None, [Case(0.02, 0.01, workloads=3, depths=11)]),
]
"""Each with its name and its `benchmark.budget`."""


def main(points: int = 1200, seed: int = 2027, risk_share: float = undecided.RISK_SHARE) -> int:
    """Print the table in Markdown, and then the worst case for each target. Returns the exit status."""
    rows: list[dict[str, float]] = []
    for name, budget_s, cases in CASES:
        for case in cases:
            nights = max(points // (case.workloads * case.depths), 1)
            row = measure_case(case, budget_s, nights, seed, risk_share)
            if not rows:
                print(f"| case | noise | drift | nights | {' | '.join(row)} |")
                print("|---|" + "--:|" * (len(row) + 3))
            rows.append(row)
            *percents, length = row.values()
            cells = [f"{100 * case.noise:g}%", f"{100 * case.drift:g}%", f"{nights:,}"]
            cells += [f"{percent:.1f}%" for percent in percents]
            print(f"| {name} | {' | '.join(cells)} | {length:.2f} |", flush=True)
    quiet, ordinary, *_ = rows
    return targets.report(
        Row("losses of 10% that are met, at worst (%)", max(row["10% loss: met"] for row in rows), most=5),
        Row("unchanged nights that are missed, at worst (%)", max(row["unchanged: missed"] for row in rows), most=5),
        Row("unchanged nights that are met, at 2% noise (%)", ordinary["unchanged: met"], least=90),
        Row("iterations of a point in a night of 1% noise", quiet["length"], most=1.2),
    )


if __name__ == "__main__":
    arguments = [kind(text) for kind, text in zip((int, int, float), sys.argv[1:], strict=False)]
    sys.exit(main(*arguments))
