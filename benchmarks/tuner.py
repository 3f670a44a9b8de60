"""How much of the possible gain the tuner finds on seeded models, and how often it claims a gain that is not there.

.venv/bin/python benchmarks/tuner.py [MODELS]   with Optuna installed, its optimiser is measured too
.venv/bin/python benchmarks/tuner.py lab        on a cluster that is mistuned in two settings, after `make demo`
"""

from __future__ import annotations

import importlib.util
import itertools
import math
import random
import statistics
import sys
from collections.abc import Callable

import in_lab
from targets import Row, report

from cephra.stats import significance
from cephra.studies.experiment import schedule
from cephra.studies.need import Need
from cephra.studies.tuner.result import Choice, Trial
from cephra.studies.tuner.strategy import Strategy

TRIALS = 30
ROUNDS = 6
SEED = 18
VALUES = {
    "shards": ["4", "16"],
    "threads": ["1", "4"],
    "messenger": ["2", "5"],
    "memory": ["8GiB", "16GiB"],
    "pgs": ["x2", "x4"],
    "scheduler": ["wpq"],
    "profile": ["high_client_ops"],
    "logging": ["0/0"],
    "osds": ["2"],
}
"""The shipped space, on a site with Ceph's defaults."""
LEVELS = {"shards": (-1, 1), "threads": (-1, 1), "osds": (1,)}
"""Each value's doubling of the number of worker threads."""
EVERY = [
    {name: value for name, value in zip(VALUES, values, strict=True) if value}
    for values in itertools.product(*([None, *values] for values in VALUES.values()))
]
MISTUNED = {"debug_osd": "20/20", "osd_mclock_profile": "custom", "osd_mclock_scheduler_client_lim": 0.1}


class Cluster:
    """Two to four settings gain, one or two lose, and the rest hardly matter. Threads have one best total."""

    def __init__(self, chance: random.Random, noise: float, flat: bool = False) -> None:
        self._chance = chance
        self._noise = noise
        self._drift = 0.0
        self._effects = {
            (name, value): 0.0 if flat else chance.gauss(0, 0.003) for name in VALUES for value in VALUES[name]
        }
        names = chance.sample(list(VALUES), len(VALUES))
        gaining = chance.randint(2, 4)
        mattering = [] if flat else names[: gaining + chance.randint(1, 2)]
        for place, name in enumerate(mattering):
            size = chance.uniform(0.03, 0.25)
            if place >= gaining:
                size = -size
            values = chance.sample(VALUES[name], len(VALUES[name]))
            shares = (1, chance.uniform(-0.5, 0.9))
            for value, share in zip(values, shares, strict=False):
                self._effects[name, value] = size * share
        self._best_threads = chance.uniform(-1, 1.5)
        self._bend = 0 if flat else chance.uniform(0, 0.03)
        # Half of the time the diagnosis names a setting that gains, and half of the time any.
        self.suspects = [name for name in (names[0], chance.choice(names)) if chance.random() < 0.5]

    def truth(self, choice: Choice) -> float:
        threads = sum(LEVELS[name][VALUES[name].index(choice[name])] for name in LEVELS if name in choice)
        # mClock's profile does nothing under another scheduler.
        counted = [(name, value) for name, value in choice.items() if name != "profile" or "scheduler" not in choice]
        effects = sum(self._effects[setting] for setting in counted)
        return math.exp(effects - self._bend * (threads - self._best_threads) ** 2)

    def measure(self, choice: Choice) -> float:
        self._drift += self._chance.gauss(0, 0.003)
        return self.truth(choice) * math.exp(self._drift + self._chance.gauss(0, self._noise))

    def share_of_gain(self, choice: Choice) -> float:
        return (self.truth(choice) - self.truth({})) / (max(map(self.truth, EVERY)) - self.truth({}))


def by_cephra(cluster: Cluster, chance: random.Random, count: int = TRIALS) -> Choice:
    trials: list[Trial] = []
    needs = dict.fromkeys(VALUES, Need.RESTART)
    strategy = Strategy(VALUES, needs, cluster.suspects, trials, 1, dict.fromkeys(Need, 0), ROUNDS)
    while len(trials) < count:
        choice = (strategy.pick_next_trial(math.inf) or {}) if trials else {}
        trials.append(Trial(dict(choice), cluster.measure(choice), need="RESTART", change_s=0, measure_s=1))
    return strategy.pick_winner(math.inf)


def by_halving(cluster: Cluster, chance: random.Random) -> Choice:
    """16, 8, 4 and 2 trials."""
    field = [(choice, list[float]()) for choice in [{}, *chance.sample(EVERY, 15)]]
    while len(field) > 1:
        for choice, figures in field:
            figures.append(cluster.measure(choice))
        field = sorted(field, key=lambda entry: -statistics.fmean(entry[1]))[: len(field) // 2]
    return field[0][0]


def by_optuna(cluster: Cluster, chance: random.Random) -> Choice:
    import optuna

    def chosen(given: dict[str, str]) -> Choice:
        return {name: value for name, value in given.items() if value}

    def measure(trial: optuna.Trial) -> float:
        return cluster.measure(chosen({name: trial.suggest_categorical(name, ["", *VALUES[name]]) for name in VALUES}))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=chance.getrandbits(31)))
    study.enqueue_trial(dict.fromkeys(VALUES, ""))
    study.optimize(measure, TRIALS)
    return chosen(study.best_params)


def is_confirmed(cluster: Cluster, winner: Choice) -> bool:
    figures: dict[str, list[float]] = {"site": [], "tuned": []}
    for visit in schedule.order_visits([list(figures)], ROUNDS, 1):
        figures[visit.variant].append(cluster.measure(winner if visit.variant == "tuned" else {}))
    return bool(winner) and significance.compare_paired(*figures.values()).interval(significance.LEVEL)[0] > 0


def shares(search: Callable[[Cluster, random.Random], Choice], noise: float, count: int) -> list[float]:
    """A winner that is not confirmed gains nothing."""
    gains = []
    for number in range(count):
        chance = random.Random(f"{SEED} {number}")
        cluster = Cluster(chance, noise)
        winner = search(cluster, chance)
        gains.append(cluster.share_of_gain(winner) if is_confirmed(cluster, winner) else 0)
    return gains


def seeded(count: int) -> list[Row]:
    ours = shares(by_cephra, 0.02, count)
    rows = [
        Row(f"share of the possible gain in {TRIALS} trials, mean (%)", 100 * statistics.fmean(ours), least=95),
        Row("  the worst tenth gets less than (%)", 100 * statistics.quantiles(ours, n=10)[0]),
        Row("  mean with noise of 5%, not 2% (%)", 100 * statistics.fmean(shares(by_cephra, 0.05, count // 2))),
        Row("  by successive halving (%)", 100 * statistics.fmean(shares(by_halving, 0.02, count))),
    ]
    if importlib.util.find_spec("optuna"):
        rows.append(Row("  by Optuna's TPE (%)", 100 * statistics.fmean(shares(by_optuna, 0.02, count))))
    flat = [Cluster(random.Random(f"{SEED} flat {number}"), 0.02, flat=True) for number in range(count)]
    claims = [is_confirmed(cluster, by_cephra(cluster, random.Random())) for cluster in flat]
    return [*rows, Row("flat models with a gain claimed (%)", 100 * statistics.fmean(claims), most=5)]


def in_the_lab() -> list[Row]:
    tune = {"workloads": "4k-random-read", "budget": "12m", "trials": 14, "rounds": 3}
    site = {"ceph": {"config": {"osd": MISTUNED}}, "run": {"fresh": True}}
    try:
        in_lab.carry_out(in_lab.orchestration("cluster", **site))
        seconds = in_lab.timed(in_lab.orchestration("tune", tune=tune, **site))
    finally:
        in_lab.carry_out(in_lab.orchestration("cluster"))
    tuning = in_lab.latest()["tuning"]
    mended = tuning["winner"] if tuning["override"] else {}
    return [
        Row(
            "mistunings that were mended",
            ("logging" in mended) + ("scheduler" in mended),
            least=2,
        ),
        Row("confirmed gain, at least (%)", 100 * (tuning["confirmed"] or {"low": 0})["low"], least=1),
        Row("trials", len(tuning["trials"])),
        Row("seconds", round(seconds), most=12 * 60),
    ]


if __name__ == "__main__":
    if sys.argv[1:] == ["lab"]:
        sys.exit(report(*in_the_lab()))
    sys.exit(report(*seeded(int(sys.argv[1]) if sys.argv[1:] else 100)))
