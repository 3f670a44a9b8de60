"""The step that searches for better settings, confirms the winner, and ends on the site's own."""

from __future__ import annotations

import functools
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import replace

import yaml

from cephra import drivers, files
from cephra.english import counted
from cephra.errors import CephraError, Problems, problems_of
from cephra.masking import masked_json
from cephra.plan import build
from cephra.plan.build import OVERHEAD_S, Plan
from cephra.plan.experiments import changeover, schedule
from cephra.plan.experiments.changeover import Need
from cephra.plan.experiments.space import Choice, Space
from cephra.plan.loads import duration
from cephra.ra.resolve import Resolved
from cephra.results import figures, iterations, record, significance
from cephra.results.folder import Contribution, Trial, Tuning
from cephra.results.types import Result
from cephra.run.cluster import consent, foreign, teardown
from cephra.run.session import Outcome, Session
from cephra.run.studies import benchmark, experiment
from cephra.run.studies.switch import Switch, switching
from cephra.run.tuner.course import FEWEST_ROUNDS, Course
from cephra.run.tuner.goal import Goal
from cephra.units import time_text

FIRST, BEFORE, AFTER = "as-found", "site", "tuned"
"""The variants of the first trial, and of the confirmation."""
SEARCHING, GAIN, NO_GAIN = "searching", "gain", "no gain shown"
FAILED_IN_A_ROW = 3

Diagnose = Callable[[record.Run], list[str]]
"""Gives the causes that hold a run back."""


def conduct(session: Session, diagnose: Diagnose) -> Outcome:
    began = time.time()
    members, base = experiment.settle(session)
    site, survey = session.resolved, session.survey
    consent.require(session, base, survey, base.settings.tune.budget)
    looked_at = set[str]()
    was_cut_off = bool(session.store.journal.variant())

    def plan(resolved: Resolved) -> Plan:
        """The hosts are asked only about settings that they have not been asked about."""
        ceph, system = resolved.settings.ceph.config, resolved.settings.os
        asked = {*(f"{who} {name}" for who in ceph for name in ceph[who]), system.model_dump_json()}
        if asked <= looked_at and not site.settings.is_existing:
            return build.build(resolved, survey.without_osds())
        found = experiment.plan_of(session, members, resolved, bare=True)
        looked_at.update(asked)
        return found

    @functools.cache
    def lost_by(need: Need) -> list[str]:
        """After a run that was cut off, each change looks for itself, as the cluster may be half built."""
        return [] if was_cut_off else foreign.lost_by(session, need)

    goal = Goal(base, survey)
    space = Space(site, base, plan, teardown.is_confirmed(session, session.fsid), lost_by)
    if not space.values:
        raise Problems(["cephra.tune.space: has nothing that can be tried", *_left_out(space)])
    tuner = Tuner(session, base, goal, space, began)
    if session.test:
        return tuner.preview()
    tuner.require_time()
    once = base.settings.benchmark.model_copy(update={"iterations": 1})
    session.adopt(
        replace(base, points=goal.points, settings=base.settings.model_copy(update={"benchmark": once})), survey
    )
    session.seal()
    with switching(session, base) as switch:
        tuning = tuner.run(switch, diagnose)
    return Outcome(
        f"{tuning['verdict']}, after {counted(len(tuning['trials']), 'trial')}", {"trials": len(tuning["trials"])}
    )


def _left_out(space: Space) -> list[str]:
    return [f"{value} is left out: {reason}" for value, reason in space.left_out.items()]


class Tuner:
    def __init__(self, session: Session, base: Plan, goal: Goal, space: Space, began: float) -> None:
        self._session, self._base, self._goal, self._space, self._began = session, base, goal, space, began
        self._tune = tune = base.settings.tune
        self._state: Tuning = {
            "goal": tune.goal,
            "workloads": goal.weights,
            "limit": tune.latency_limit.limits if tune.latency_limit else None,
            "verdict": SEARCHING,
            "spent_s": 0,
            "left_out": space.left_out,
            "causes": None,
            "trials": [],
            "winner": None,
            "contributions": [],
            "rounds": 0,
            "confirmed": None,
            "override": None,
        }

    @property
    def _left_s(self) -> float:
        return self._began + self._tune.budget - time.time()

    def _course(self) -> Course:
        base, space, causes = self._base, self._space, set(self._state["causes"] or ())
        suspects = [name for name in space.values if causes & {*space.dimensions[name].causes}]
        reads_objects = any(drivers.named(point.tool).needs_objects(point) for point in self._goal.points)
        measure_s = duration.MEASURING_S + sum(point.seconds + OVERHEAD_S for point in self._goal.points)
        measure_s += duration.data_s(base, with_images=False) if reads_objects else 0
        change_s = {need: changeover.seconds(need, base) for need in Need}
        return Course(
            space.values, space.needs, suspects, self._state["trials"], measure_s, change_s, self._tune.rounds
        )

    def _visits_s(self, count: int) -> float:
        return count * self._course().visit_s()[min(max(self._space.needs.values()), Need.RESTART)]

    def require_time(self) -> None:
        visit_s = self._course().visit_s()[min(self._space.needs.values())]
        if (least_s := changeover.CONVERGING_S + (2 * self._tune.rounds + 4) * visit_s) > self._tune.budget:
            raise CephraError(
                f"cephra.tune.budget: two trials and a confirmation take about {time_text(least_s)}. "
                "Raise it, or lower cephra.tune.runtime or rounds"
            )

    def preview(self) -> Outcome:
        self.require_time()
        space, tune, visit_s = self._space, self._tune, self._course().visit_s()
        details = [
            f"{name}: {', '.join(space.values[name])}; needs {need}, so a trial takes {time_text(visit_s[need])}"
            for name, need in space.needs.items()
        ]
        seconds = min(changeover.CONVERGING_S + self._visits_s(tune.trials + 2 * tune.rounds), tune.budget)
        said = f"would tune {tune.goal} of {', '.join(self._goal.weights)} in up to {counted(tune.trials, 'trial')}"
        return Outcome(said, {"space": space.values}, details=[*details, *_left_out(space)], estimate_s=seconds)

    def run(self, switch: Switch, diagnose: Diagnose) -> Tuning:
        assert self._session.recorder
        self._state = state = self._session.recorder.old_head().get("tuning", self._state)
        self._began -= state["spent_s"]
        self._session.progress.then(min(self._left_s, self._visits_s(self._tune.trials + 2 * self._tune.rounds)))
        if state["winner"] is None:
            self._search(switch, diagnose)
        if state["winner"]:
            self._confirm(switch, state["winner"])
        state["verdict"] = GAIN if state["override"] else NO_GAIN
        self._keep()
        return state

    def _keep(self) -> None:
        assert self._session.recorder
        self._state["spent_s"] = time.time() - self._began
        self._session.recorder.update(tuning=self._state)

    def _search(self, switch: Switch, diagnose: Diagnose) -> None:
        assert self._session.recorder
        state, trials = self._state, self._state["trials"]
        choice: Choice | None = {}
        if trials and not (trials[-1]["figure"] or trials[-1]["fault"]):  # it was cut off
            choice = trials.pop()["choice"]
        elif trials:
            choice = None
        while True:
            if choice is not None:
                self._try(switch, choice)
            if state["causes"] is None:
                state["causes"] = causes = diagnose(self._session.recorder)
                first = ", ".join(self._course().suspects) or "nothing in the space"
                self._session.progress.line(f"the diagnosis finds {', '.join(causes)}, which points to {first}")
            if len(trials) >= self._tune.trials or (choice := self._course().next_trial(self._left_s)) is None:
                break
        course = self._course()
        winner = course.winner(self._left_s)
        state["winner"], state["rounds"] = dict(winner), course.rounds_for(winner, self._left_s) if winner else 0
        self._keep()

    def _contribution(self, name: str, value: str, mean: float, error: float) -> Contribution:
        change, low, high = (math.expm1(mean + times * error) for times in (0, -2, 2))
        source = self._space.dimensions[name].source
        return {"name": name, "value": value, "change": change, "low": low, "high": high, "source": source}

    def _try(self, switch: Switch, choice: Choice) -> None:
        """A configuration that does not work is a result too, unless it is the site's own."""
        session, trials = self._session, self._state["trials"]
        trial: Trial = {
            "choice": dict(choice),
            "figure": None,
            "fault": None,
            "need": "",
            "change_s": None,
            "measure_s": None,
        }
        trials.append(trial)
        self._keep()
        number, began = len(trials), time.time()
        variant, labels = (f"trial-{number}", {"trial": number}) if number > 1 else (FIRST, {})
        try:
            candidate = self._space.candidate(choice)
            trial["need"] = max(switch.need(candidate.plan), self._course().need(trials[-2:][0]["choice"], choice)).name
            switch.to(variant, candidate.plan, resolved=candidate.resolved)
            trial["change_s"] = time.time() - began
            trial["figure"] = self._measure(variant, 1, labels)
            trial["measure_s"] = time.time() - began - (trial["change_s"] or 0)
        except consent.LoadStopped:  # no fault of this trial, and the next would do the same harm
            raise
        except CephraError as error:
            failed = [each for each in trials[-FAILED_IN_A_ROW:-1] if each["fault"] and each["need"]]
            if not choice or not session.fleet.has_master() or len(failed) == FAILED_IN_A_ROW - 1:
                raise
            first, *others = problems_of(error)
            trial["fault"] = session.masked(first) + (f" (and {len(others)} more)" if others else "")
        self._keep()
        found = figures.goal(self._tune.goal, trial["figure"]) if trial["figure"] else f"failed: {trial['fault']}"
        session.progress.line(
            f"trial {number}, {figures.choice(choice)}: {found}", "yellow" if trial["fault"] else "green"
        )

    def _measure(self, variant: str, number: int, labels: dict[str, int]) -> float:
        """What the run has of it already is not measured again."""
        session, state = self._session, self._state
        later = self._tune.trials - len(state["trials"]) + 2 * self._tune.rounds
        if state["winner"]:
            later = 2 * (state["rounds"] - number) + 1
        done = self._results(variant, number)
        if todo := [(point, number) for point in self._goal.named(variant) if point.name not in done]:
            session.progress.then(max(min(self._left_s - self._course().measure_s, self._visits_s(later)), 0))
            benchmark.measure_points(session, todo, {"variant": variant, "build": 1, **labels})
        return self._goal.figure(list(self._results(variant, number).values()))

    def _results(self, variant: str, number: int) -> dict[str, Result]:
        assert self._session.recorder
        own = [each for each in self._session.recorder.each_result() if each.get("variant") == variant]
        return {
            each["name"]: each for each in iterations.valid(iterations.split(own)[0]) if each["iteration"] == number
        }

    def _confirm(self, switch: Switch, winner: Choice) -> None:
        """The best of many noisy trials always looks good, so only these fresh rounds count."""
        session, state = self._session, self._state
        assert session.recorder
        session.progress.line(f"confirming {figures.choice(winner)} in {counted(state['rounds'], 'round')}")
        candidates = {BEFORE: self._space.candidate({}), AFTER: self._space.candidate(winner)}
        # Two visits that shared a restart or a build would share its luck.
        least = need if (need := candidates[AFTER].need) >= Need.RESTART else Need.NOTHING
        found: dict[str, list[float]] = {BEFORE: [], AFTER: []}
        visits_s: list[float] = []
        for visit in schedule.visits([list(candidates)], state["rounds"], 1):
            is_spare = len(found[BEFORE]) == len(found[AFTER]) >= FEWEST_ROUNDS
            if is_spare and self._left_s < 3 * statistics.fmean(visits_s):  # with the way back
                state["rounds"] = visit.round - 1
                break
            began = time.time()
            if len(self._results(visit.variant, visit.round)) < len(self._goal.points):
                switch.to(visit.variant, candidates[visit.variant].plan, least, candidates[visit.variant].resolved)
            found[visit.variant].append(self._measure(visit.variant, visit.round, {}))
            visits_s.append(time.time() - began)
            self._keep()
        # These repeats tell the noise, which the search could only guess.
        model = self._course().model(
            [(winner if name == AFTER else {}, each) for name in found for each in found[name]]
        )
        state["contributions"] = [
            self._contribution(name, winner[name], *model.effect(winner, name)) for name in winner
        ]
        step = significance.paired(found[BEFORE], found[AFTER])
        (low, high), (before, after) = step.interval(significance.LEVEL), map(statistics.geometric_mean, found.values())
        state["confirmed"] = {
            "before": before,
            "after": after,
            "change": math.expm1(step.size),
            "low": low,
            "high": high,
        }
        if low > 0:
            state["override"] = masked_json(dict[str, object](self._space.override(winner)))
            text = yaml.safe_dump({"cephra": state["override"]}, sort_keys=False)
            files.write_text(session.recorder.folder / record.TUNED, text)
