"""The tuner's course: it tries configurations, picks a winner, and confirms that against the site's own settings."""

from __future__ import annotations

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from cephra.english import counted
from cephra.errors import CephraError
from cephra.masking import mask_json
from cephra.model.results import Labels
from cephra.stats import significance
from cephra.stats.rate import name_operations
from cephra.studies.bench import Task, VariantBench
from cephra.studies.experiment import schedule
from cephra.studies.experiment.study import name_for_variant
from cephra.studies.need import Need
from cephra.studies.tuner.goal import Goal
from cephra.studies.tuner.model import Model
from cephra.studies.tuner.result import (
    GAIN,
    NO_GAIN,
    OVERRIDE_FILE,
    TUNING,
    Choice,
    Confirmation,
    Contribution,
    Trial,
    Tuning,
)
from cephra.studies.tuner.section import format_choice, format_figure
from cephra.studies.tuner.settings import Tune
from cephra.studies.tuner.strategy import FEWEST_ROUNDS, Strategy
from cephra.units import format_time

# The names of the variants of the first trial, and of the confirmation.
AS_FOUND = "as-found"
SITE = "site"
TUNED = "tuned"

MOST_FAILURES_IN_A_ROW = 3
"""This many trials that fail one after another have a cause that the next would meet too."""
VISITS_BESIDE_ROUNDS = 4
"""A budget must hold this many visits besides those of the confirmation, for two trials and the way back."""
VISITS_FOR_ANOTHER_ROUND = 3
"""A further round of the confirmation needs time for its two visits and the way back."""
CONTRIBUTION_SIGMAS = 2

Planned = TypeVar("Planned")
Planned_co = TypeVar("Planned_co", covariant=True)


class Space(Protocol[Planned_co]):
    """The configurations that can be tried on this cluster."""

    @property
    def values(self) -> Mapping[str, Sequence[str]]:
        """Each dimension's values that can be tried, apart from the site's own."""

    @property
    def needs(self) -> Mapping[str, Need]:
        """What a change of each dimension takes."""

    @property
    def left_out(self) -> Mapping[str, str]:
        """Why each other `name=value` cannot be tried."""

    def plan(self, choice: Choice) -> Planned_co:
        """Plan a configuration. Raises an error with the reason if it cannot be tried."""

    def need_from_site(self, choice: Choice) -> Need:
        """Tell what it takes to get to a configuration from the site's own settings."""

    def override(self, choice: Choice) -> Mapping[str, object]:
        """Give a configuration as a site would write it."""


@dataclass(frozen=True)
class Timing:
    """Estimates of how long the tuner's work takes on this cluster."""

    measure_s: float
    """Measuring one configuration takes this long."""
    change_s: Mapping[Need, float]
    first_change_s: float
    """The first change takes this much longer, because it applies every state."""


@dataclass(frozen=True)
class Tuner(Generic[Planned]):
    """The tuner for one cluster, before anything is changed."""

    tune: Tune
    goal: Goal
    space: Space[Planned]
    timing: Timing

    def make_strategy(self, trials: Sequence[Trial] = (), causes: Collection[str] = ()) -> Strategy:
        """Make the strategy for these trials. Its suspects are the dimensions that one of the causes points to."""
        space = self.space
        suspects = [name for name in space.values if set(causes).intersection(self.tune.space[name].causes)]
        timing = self.timing
        return Strategy(
            space.values, space.needs, suspects, trials, timing.measure_s, timing.change_s, self.tune.rounds
        )

    def require_time(self) -> None:
        """Raise an error if the budget does not even hold two of the cheapest trials and a confirmation."""
        visit_s = self.make_strategy().estimate_visit_s()[min(self.space.needs.values())]
        least_s = self.timing.first_change_s + (2 * self.tune.rounds + VISITS_BESIDE_ROUNDS) * visit_s
        if least_s > self.tune.budget:
            raise CephraError(
                f"cephra.tune.budget: two trials and a confirmation take about {format_time(least_s)}. "
                "Raise it, or lower cephra.tune.runtime or rounds"
            )

    def estimate_s(self) -> float:
        """Estimate the time for all trials and rounds, within the budget."""
        visits_s = self.most_visits * self.make_strategy().estimate_usual_visit_s()
        return min(self.timing.first_change_s + visits_s, self.tune.budget)

    @property
    def most_visits(self) -> int:
        return self.tune.trials + 2 * self.tune.rounds

    def run(self, bench: VariantBench[Planned]) -> Tuning:
        """Search and confirm, or go on from where an interrupted run stopped."""
        tuning = TUNING.read(bench)
        if tuning is None:
            limit = self.tune.latency_limit.latencies if self.tune.latency_limit else None
            tuning = Tuning(self.tune.goal, self.goal.weights, limit, left_out=dict(self.space.left_out))
        _TunerRun(self, bench, tuning, started=bench.step_started - tuning.spent_s).finish()
        return tuning


@dataclass(frozen=True)
class _TunerRun(Generic[Planned]):
    """The tuner at work. It fills in `tuning`, and stores that after each step so that the run can resume."""

    tuner: Tuner[Planned]
    bench: VariantBench[Planned]
    tuning: Tuning
    started: float
    """The budget counts from this time. For a resumed run it is as much earlier as that run had spent."""

    def finish(self) -> None:
        all_visits_s = self.tuner.most_visits * self._make_strategy().estimate_usual_visit_s()
        self.bench.expect_later(min(self._left_s, all_visits_s))
        if self.tuning.winner is None:
            self._search()
        if self.tuning.winner:
            self._confirm(self.tuning.winner)
        self.tuning.verdict = GAIN if self.tuning.override else NO_GAIN
        self._keep()

    @property
    def _left_s(self) -> float:
        return self.started + self.tuner.tune.budget - self.bench.now()

    def _make_strategy(self) -> Strategy:
        return self.tuner.make_strategy(self.tuning.trials, self.tuning.causes or ())

    def _keep(self) -> None:
        self.tuning.spent_s = self.bench.now() - self.started
        TUNING.keep(self.bench, self.tuning)

    def _search(self) -> None:
        """Try the site's own settings, diagnose them, try other configurations, and pick the winner."""
        tuning = self.tuning
        if not tuning.trials:
            self._try({})
        elif tuning.trials[-1].was_cut_off:
            self._try(tuning.trials.pop().choice)
        if tuning.causes is None:
            tuning.causes = self.bench.diagnose()
            suspects = ", ".join(self._make_strategy().suspects) or "nothing in the space"
            self.bench.say(f"the diagnosis finds {', '.join(tuning.causes)}, which points to {suspects}")
        while len(tuning.trials) < self.tuner.tune.trials:
            choice = self._make_strategy().pick_next_trial(self._left_s)
            if choice is None:
                break
            self._try(choice)

        strategy = self._make_strategy()
        tuning.winner = dict(strategy.pick_winner(self._left_s))
        tuning.rounds = strategy.count_rounds(tuning.winner, self._left_s) if tuning.winner else 0
        self._keep()

    def _try(self, choice: Choice) -> None:
        """Measure one configuration. One that does not work is a result too, unless it is the site's own."""
        trials = self.tuning.trials
        previous = trials[-1].choice if trials else choice
        trial = Trial(dict(choice))
        trials.append(trial)
        self._keep()
        number = len(trials)
        try:
            self._measure_trial(trial, number, previous)
        except CephraError as error:
            fault = self.bench.describe_fault(error)
            if fault is None or not choice or self._has_failed_too_often():
                raise
            trial.fault = fault
        self._keep()

        name = f"trial {number}, {format_choice(choice)}"
        if trial.figure:
            operations = name_operations(result.point for result in self.bench.results())
            self.bench.say(f"{name}: {format_figure(self.tuning.goal, trial.figure, operations)}", "green")
        else:
            self.bench.say(f"{name}: failed: {trial.fault}", "yellow")

    def _measure_trial(self, trial: Trial, number: int, previous: Choice) -> None:
        bench = self.bench
        # The first trial's results carry no number, so they are the run's own points, which are diagnosed.
        variant = AS_FOUND if number == 1 else f"trial-{number}"
        label = None if number == 1 else number
        began = bench.now()
        planned = self.tuner.space.plan(trial.choice)
        trial.need = max(bench.need_for(planned), self._make_strategy().need_between(previous, trial.choice)).name
        bench.switch_to(variant, planned)
        switched = bench.now()
        trial.change_s = switched - began
        later_visits = self.tuner.most_visits - number
        trial.figure = self._measure(variant, 1, later_visits, trial_number=label)
        trial.measure_s = bench.now() - switched

    def _has_failed_too_often(self) -> bool:
        """Tell whether the trials before the current one failed too. One that could not be planned does not count."""
        earlier = self.tuning.trials[-MOST_FAILURES_IN_A_ROW:-1]
        failed = [trial for trial in earlier if trial.fault and trial.need]
        return len(failed) == MOST_FAILURES_IN_A_ROW - 1

    def _list_missing(self, variant: str, iteration: int) -> list[Task]:
        measured = {result.name for result in self.bench.variant_results(variant, iteration)}
        points = [name_for_variant(point, variant) for point in self.tuner.goal.points]
        return [(point, iteration) for point in points if point.name not in measured]

    def _measure(self, variant: str, iteration: int, later_visits: int, trial_number: int | None = None) -> float:
        """Measure what the run lacks of one visit to the current variant, and give the goal's figure."""
        tasks = self._list_missing(variant, iteration)
        if tasks:
            later_s = later_visits * self._make_strategy().estimate_usual_visit_s()
            self.bench.expect_later(max(min(self._left_s - self.tuner.timing.measure_s, later_s), 0))
            self.bench.measure_all(tasks, Labels(variant=variant, build=1, trial=trial_number))
        return self.tuner.goal.compute_figure(self.bench.variant_results(variant, iteration))

    def _confirm(self, winner: Choice) -> None:
        """Measure the winner and the site's settings anew, because the best of many noisy trials always looks good."""
        tuning = self.tuning
        self.bench.say(f"confirming {format_choice(winner)} in {counted(tuning.rounds, 'round')}")
        before, after = self._measure_rounds(winner)

        # These repeats tell the noise, which the search could only guess.
        repeats: list[tuple[Choice, float]] = [({}, figure) for figure in before]
        repeats += [(winner, figure) for figure in after]
        model = self._make_strategy().fit_model(repeats)
        tuning.contributions = [self._describe_contribution(model, winner, name) for name in winner]

        step = significance.compare_paired(before, after)
        low, high = step.interval(significance.LEVEL)
        tuning.confirmed = Confirmation(
            before=statistics.geometric_mean(before),
            after=statistics.geometric_mean(after),
            change=math.expm1(step.size),
            low=low,
            high=high,
        )
        if low > 0:
            tuning.override = mask_json(dict(self.tuner.space.override(winner)))
            self.bench.write_settings(OVERRIDE_FILE, tuning.override)

    def _measure_rounds(self, winner: Choice) -> tuple[list[float], list[float]]:
        """Give the site's figure and the winner's in each round. If time runs short, the rounds end early."""
        space = self.tuner.space
        planned = {SITE: space.plan({}), TUNED: space.plan(winner)}
        need = space.need_from_site(winner)
        # Two visits that shared a restart or a build would share its luck.
        least = need if need >= Need.RESTART else Need.NOTHING
        figures: dict[str, list[float]] = {SITE: [], TUNED: []}
        visits_s: list[float] = []
        for visit in schedule.order_visits([[SITE, TUNED]], self.tuning.rounds, builds=1):
            is_between_rounds = len(figures[SITE]) == len(figures[TUNED])
            may_end = is_between_rounds and len(figures[SITE]) >= FEWEST_ROUNDS
            if may_end and self._left_s < VISITS_FOR_ANOTHER_ROUND * statistics.fmean(visits_s):
                self.tuning.rounds = visit.round - 1
                break
            began = self.bench.now()
            if self._list_missing(visit.variant, visit.round):
                self.bench.switch_to(visit.variant, planned[visit.variant], least)
            later_visits = 2 * (self.tuning.rounds - visit.round) + 1
            figures[visit.variant].append(self._measure(visit.variant, visit.round, later_visits))
            visits_s.append(self.bench.now() - began)
            self._keep()
        return figures[SITE], figures[TUNED]

    def _describe_contribution(self, model: Model, winner: Choice, name: str) -> Contribution:
        effect = model.estimate_effect(winner, name)
        return Contribution(
            name=name,
            value=winner[name],
            change=math.expm1(effect.mean),
            low=math.expm1(effect.mean - CONTRIBUTION_SIGMAS * effect.error),
            high=math.expm1(effect.mean + CONTRIBUTION_SIGMAS * effect.error),
            source=self.tuner.tune.space[name].source,
        )
