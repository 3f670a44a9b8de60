"""What the hooks of all failure tests share: the load's seconds, the cluster's states, and one job at a time."""

from __future__ import annotations

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

from cephra.calls import Call
from cephra.master.bus import Event
from cephra.master.fleet import BackgroundJob
from cephra.master.journal import StoppedOsds
from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import Check, Rolling, Stopped
from cephra.node.ceph.counters import ClusterState, count_unclean_pgs
from cephra.run.measure import checks
from cephra.run.measure.faults import Victims, choose_fault
from cephra.run.measure.observation import Observation
from cephra.run.measure.order import LoadHook, Second
from cephra.run.measure.phases import Span

ANSWER_S = 300
"""The deadline of each job. cephadm's units may take 120 s to stop and 200 s to start."""
UNSEEN_S = 30
"""The longest that the cluster may go unseen. Monitors are slow to answer while placement groups peer."""
TIMER_S = 120
"""The host's own timer starts the OSDs this long after they were due."""


class Course(NamedTuple):
    """What happened when. The fields but `spans` are those of a `FailureResult`."""

    stopped: Stopped
    events_s: dict[str, float]
    spans: list[Span]
    clean_s: float | None
    redundant_s: float | None = None
    rolling: Rolling | None = None


class _Step(NamedTuple):
    """A job that is under way, and what takes its answer if it ends well."""

    job: BackgroundJob[Any]
    then: Callable[[Any], None] | None


class Disruption(LoadHook, abc.ABC):
    """Breaks and repairs OSDs with the failure's `Fault` while a load runs, and keeps what it sees meanwhile."""

    def __init__(self, observation: Observation, point: Point, failure: Failure, lag_s: float) -> None:
        """Make the hook for one load. `lag_s` is how old the manager's PG states can be."""
        self.seconds: list[Second] = []
        """The load's figures, from the end of its ramp."""
        self.unclean: dict[int, int] = {}
        """For each second, how many of the pool's placement groups were not active+clean."""
        self._context = observation.context
        self._states = observation.telemetry.cluster
        self._point = point
        self._failure = failure
        self._fault = choose_fault(failure)
        self._lag_s = lag_s
        self._problem: str | None = None
        self._step: _Step | None = None
        self._clean_since: float | None = None
        self._newest_state = self._context.clock.time()

    @abc.abstractmethod
    def sum_up(self, load_began: float) -> Course:
        """Say what happened, once the load has ended. Without a stop, times count from `load_began`."""

    @abc.abstractmethod
    def _take_state(self, state: ClusterState) -> None:
        """Take in a new state of the cluster."""

    @abc.abstractmethod
    def _act(self) -> None:
        """Give the order that is due, if there is one."""

    @abc.abstractmethod
    def _find_problem(self) -> str | None:
        """Say what did not go as planned, though it did not stop the load."""

    @abc.abstractmethod
    def _describe_success(self) -> str:
        """Say what the check has found if all went as planned."""

    def reason_to_stop(self, start: float) -> str | None:
        return self._problem

    def hear(self, event: Event) -> None:
        self._follow_job()

    def tick(self) -> None:
        for state in [state for state in self._states if state["time"] > self._newest_state]:
            self._newest_state = state["time"]
            self.unclean[round(state["time"])] = sum(state["unclean"].get(self._point.pool, {}).values())
            self._take_state(state)
        self._follow_job()
        if not self._problem:
            self._act()

    def check(self) -> Check:
        """Judge whether all went as planned, once the load has ended."""
        problem = self._problem or self._find_problem()
        if problem:
            return Check("outage", False, problem)
        return Check("outage", True, self._describe_success())

    def _keep(self, second: Second) -> None:
        """Keep a second of the load, unless it is of the ramp."""
        if second.measured_s or self.seconds:
            self.seconds.append(second)

    def _write_journal(self, victims: Victims) -> StoppedOsds:
        """Note that these OSDs are about to be broken, so that they come back however the run ends."""
        survey = self._context.survey
        minion, names = victims
        repair = self._fault.repair(survey.fsid, names).function
        entry = StoppedOsds(survey.fsid, survey.admin, minion, names, repair, marked_out=self._failure.rebuild)
        self._context.store.journal.write(entry)
        return entry

    def _find_lasting_clean(self, state: ClusterState) -> float | None:
        """Give the time since which the cluster is clean. As the manager lags, that must have stood a while."""
        if count_unclean_pgs(state):
            self._clean_since = None
            return None
        if self._clean_since is None:
            self._clean_since = state["time"]
        if state["time"] - self._clean_since < self._lag_s:
            return None
        return self._clean_since

    def _find_unwatched_time(self, since: float) -> str | None:
        gap_s = checks.find_longest_gap_s(self.unclean, since, self.seconds[-1].at)
        if gap_s > UNSEEN_S:
            return f"the cluster was not watched for {gap_s:.0f} s"
        return None

    def _start_job(self, minion: str, call: Call[Any], then: Callable[[Any], None] | None = None) -> None:
        self._step = _Step(self._context.fleet.start(minion, call, ANSWER_S), then)

    def _follow_job(self) -> None:
        step = self._step
        if not step or not step.job.is_over:
            return
        self._step = None
        if step.job.fault:
            self._fail(step.job.fault)
        elif step.then and not self._problem:
            step.then(step.job.answer)

    def _say(self, text: str) -> None:
        self._context.progress.line(f"{self._point.name}: {text}")

    def _fail(self, problem: str) -> None:
        """Keep the first problem, which stops the load."""
        self._problem = self._problem or problem
        self._step = None
