"""The hook that restarts the OSDs of one host after another under load, as an upgrade does.

    for each host:  ask Ceph until it agrees > stop > seen down > start > seen up > the PG states are newer than that

Like cephadm, it sets no `noout`, and does not wait for a clean cluster between two hosts.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from cephra.english import counted, some_of
from cephra.master.journal import StoppedOsds
from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import Rolling, Stopped, Turn
from cephra.node.ceph.counters import ClusterState
from cephra.node.functions import cephra_cluster
from cephra.run.cluster import consent
from cephra.run.measure import phases
from cephra.run.measure.disruption import ANSWER_S, TIMER_S, UNSEEN_S, Course, Disruption
from cephra.run.measure.faults import Victims
from cephra.run.measure.guard import Guard
from cephra.run.measure.observation import Observation
from cephra.run.measure.order import Second
from cephra.run.measure.phases import Span
from cephra.units import format_time

ASK_AGAIN_S = 3
FRESH_S = 5
"""No host is stopped unless the load's figures and the cluster's state are at most this old."""
FIRST_CONSENT_S = 60
"""How long the load waits for Ceph to agree to the first stop. It did so just before the load."""


@dataclass
class _Turn:
    """A host whose OSDs have been told to stop."""

    victims: Victims
    entry: StoppedOsds
    times: dict[str, float] = field(default_factory=dict)
    """When its OSDs were told to `stop`, had `stopped`, were seen `down`, were told to `start`, and were seen `up`."""


class RollingRestart(Disruption):
    """Begins once the point has run for its `runtime`, and ends the load when the cluster has recovered."""

    def __init__(
        self,
        observation: Observation,
        point: Point,
        failure: Failure,
        hosts: Sequence[Victims],
        lag_s: float,
        guard: Guard,
    ) -> None:
        super().__init__(observation, point, failure, lag_s)
        self._guard = guard
        self._waiting = list(hosts)
        self._turns: list[_Turn] = []
        self._began: float | None = None
        self._ask_at = 0.0
        self._objection = "the cluster's state was not known"
        """Why the next host could not be stopped when that was last tried."""
        self._unfinished: str | None = None
        self._clean_at: float | None = None
        self._failed_osds: list[str] = []

    @staticmethod
    def compute_longest_s(failure: Failure) -> int:
        """Work out the longest time from the end of the point's `runtime` until the end of its load."""
        last_turn_s = ANSWER_S + UNSEEN_S + failure.down_s + failure.max_recovery_s
        return FIRST_CONSENT_S + failure.max_time_s + last_turn_s + failure.after_s + ANSWER_S

    def is_enough(self, second: Second) -> bool:
        self._keep(second)
        if self._began is None and second.measured_s >= self._point.runtime_s:
            self._began = self._context.clock.time()
        if self._clean_at is not None:
            return second.at >= self._clean_at + self._failure.after_s
        return not self._has_next_host and self._is_recovery_overdue(second.at)

    def raise_if_stopped(self) -> None:
        """Where others depend on the cluster, an OSD that fails forbids a second round of restarts."""
        if self._failed_osds and consent.is_shared(self._context.plan.settings):
            raise consent.stop_for_health([f"{some_of(self._failed_osds)} did not stay up"])

    def sum_up(self, load_began: float) -> Course:
        turns = self._turns
        if not turns:
            stopped = Stopped(self._waiting[0].minion, self._waiting[0].names, None)
            return Course(stopped, {}, phases.make_spans(phases.PHASES, [load_began, *[math.inf] * 4]), None)
        zero = turns[0].times["stop"]
        clean_at = self._clean_at or math.inf
        ends = [*(turn.times["stop"] for turn in turns[1:]), clean_at]
        spans = [Span("before", -math.inf, zero)]
        records = []
        for turn, end in zip(turns, ends, strict=True):
            stop = turn.times["stop"]
            own_spans = phases.make_spans(("degraded", "recovery"), [stop, turn.times.get("up", end), end])
            own_seconds = [second for second in self.seconds if stop < second.at <= end]
            spans += own_spans
            times = {**turn.times, "end": min(end, self.seconds[-1].at)}
            events_s = {event: at - zero for event, at in times.items() if event != "stopped"}
            records.append(Turn(*turn.victims, events_s, phases.split_into_phases(own_seconds, own_spans)))
        spans.append(Span("after", clean_at, math.inf))

        whole_events_s = {"stop": 0.0}
        clean_s = None
        if self._clean_at is not None:
            whole_events_s["clean"] = clean_at - zero
            clean_s = clean_at - turns[-1].times["start"]
        rolling = Rolling(records, [victims.minion for victims in self._waiting], self._unfinished)
        return Course(Stopped(*turns[0].victims, zero), whole_events_s, spans, clean_s, rolling=rolling)

    @property
    def _has_next_host(self) -> bool:
        return bool(self._waiting) and not self._unfinished

    def _is_recovery_overdue(self, now: float) -> bool:
        """Tell whether `max_recovery` has passed since the last host's OSDs were told to start."""
        started = self._turns[-1].times.get("start", math.inf) if self._turns else math.inf
        return now >= started + self._failure.max_recovery_s + self._lag_s

    def _act(self) -> None:
        if self._began is None or self._step:
            return
        now = self._context.clock.time()
        times = self._turns[-1].times if self._turns else {}
        if times and "start" not in times:
            self._start_when_due(now)
        elif times and "up" not in times:
            if self._is_recovery_overdue(now):
                self._fail(self._describe_absence())
        elif self._has_next_host:
            self._ask_for_next_host(now)

    def _ask_for_next_host(self, now: float) -> None:
        """Ask whether the next host may stop, unless it is too early for a true answer or too late for that host."""
        # Until then, the manager may still show the placement groups as they were before the last restart.
        if self._turns and self._newest_state < self._turns[-1].times["up"] + self._lag_s:
            if self._is_recovery_overdue(now - self._lag_s):
                self._give_up("the cluster's state was not known")
            return
        if not self._turns and now >= (self._began or now) + FIRST_CONSENT_S:
            self._fail(f"no host was restarted: {self._objection}")
        elif self._is_out_of_time(now):
            self._give_up(f"`max_time` of {format_time(self._failure.max_time_s)} had passed")
        elif self._objection and self._is_recovery_overdue(now):
            waited = format_time(self._failure.max_recovery_s)
            self._give_up(f"after `max_recovery` of {waited}, {self._objection.rstrip('.')}")
        elif now >= self._ask_at:
            survey = self._context.survey
            question = cephra_cluster.objection_to_restart(survey.fsid, self._waiting[0].names)
            self._start_job(survey.admin, question, then=self._take_answer)

    def _is_out_of_time(self, now: float) -> bool:
        return bool(self._turns) and now >= self._turns[0].times["stop"] + self._failure.max_time_s

    def _take_answer(self, objection: str | None) -> None:
        now = self._context.clock.time()
        objection = objection or self._find_own_objection(now)
        if objection:
            self._objection = objection
            self._ask_at = now + ASK_AGAIN_S
            self._context.progress.doing(f"{self._waiting[0].minion} waits: {objection}")
        elif not self._is_out_of_time(now):
            self._objection = ""
            self._stop_next_host(now)

    def _find_own_objection(self, now: float) -> str | None:
        """Say why no host may stop though Ceph has agreed: the load is ending, or the stop would go unseen."""
        harm = self._guard.reason_to_stop(now)
        if harm:
            return harm
        if now - self.seconds[-1].at > FRESH_S:
            return "the load's figures did not arrive"
        if not self._states or now - self._states[-1]["time"] > FRESH_S:
            return "the cluster's state was not known"
        state = self._states[-1]
        if state["down"]:
            return f"{some_of(state['down'])} must be up first"
        if state["unclean"] and not self._turns:
            return "the cluster was not clean"
        return None

    def _stop_next_host(self, now: float) -> None:
        victims = self._waiting.pop(0)
        # The last host's entry has stayed until now, since it tells the guard that its OSDs went down on purpose.
        if self._turns:
            self._context.store.journal.remove(self._turns[-1].entry)
        turn = _Turn(victims, self._write_journal(victims), {"stop": now})
        self._turns.append(turn)
        self._clean_since = None
        place = f"{len(self._turns)} of {len(self._turns) + len(self._waiting)}"
        self._say(f"restarting {some_of(victims.names)} on {victims.minion} ({place})")
        self._context.progress.doing(self._point.name)
        call = self._fault.inject(self._context.survey.fsid, victims.names, self._failure.down_s + ANSWER_S + TIMER_S)
        self._start_job(victims.minion, call, then=lambda _: turn.times.update(stopped=self._context.clock.time()))

    def _start_when_due(self, now: float) -> None:
        """Start the host's OSDs once Ceph has seen them down, and `down` has passed."""
        turn = self._turns[-1]
        minion, names = turn.victims
        if "down" not in turn.times:
            if now >= turn.times["stopped"] + UNSEEN_S:
                self._fail(f"Ceph never saw {some_of(names)} down")
        elif now >= turn.times["stop"] + self._failure.down_s:
            turn.times["start"] = now
            self._start_job(minion, self._fault.repair(self._context.survey.fsid, names))

    def _give_up(self, reason: str) -> None:
        """Restart no further host."""
        self._unfinished = reason
        self._say(f"leaving out {some_of([victims.minion for victims in self._waiting])}: {reason}")
        if self._states:
            self._follow_recovery(self._states[-1])

    def _take_state(self, state: ClusterState) -> None:
        """Note when the host's OSDs go down and come up, and the cluster is clean. No other OSD may go down."""
        at = state["time"]
        times = self._turns[-1].times if self._turns else {}
        is_under_way = bool(times) and "up" not in times
        expected = set(self._turns[-1].victims.names) if is_under_way else set()
        down = set(state["down"])
        if down - expected:
            self._failed_osds = sorted(down - expected)
            self._fail(f"{some_of(self._failed_osds)} did not stay up")
        elif is_under_way and "down" not in times:
            if down == expected:
                times["down"] = at
        elif is_under_way and not down:
            if "start" not in times:
                self._fail("something else started the OSDs before their time")
            times["up"] = at
        if "up" in times and "start" in times and self._clean_at is None:
            self._follow_recovery(state)

    def _follow_recovery(self, state: ClusterState) -> None:
        clean_since = self._find_lasting_clean(state)
        if clean_since and not self._has_next_host:
            self._clean_at = clean_since
            self._say(f"clean {clean_since - self._turns[-1].times['start']:.0f} s after the last start")

    def _describe_absence(self) -> str:
        minion, names = self._turns[-1].victims
        return f"not all of {some_of(names)} on {minion} came up again while the load ran"

    def _find_problem(self) -> str | None:
        if not self._turns:
            return "the load ended before any host was restarted"
        if "up" not in self._turns[-1].times:
            return self._describe_absence()
        if self._has_next_host:
            return f"the load ended before the restart of {self._waiting[0].minion}"
        return self._find_unwatched_time(self._turns[0].times["stop"])

    def _describe_success(self) -> str:
        hosts = counted(len(self._turns), "host")
        return f"the OSDs of {hosts} went down and came back in turn, and every other OSD stayed up"
