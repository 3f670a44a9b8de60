"""The hook that injects a fault under load: ask Ceph, break the OSDs, repair them or mark them out, see it clean."""

from __future__ import annotations

import math

from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import Stopped
from cephra.node.ceph.counters import ClusterState
from cephra.node.functions import cephra_cluster
from cephra.run.measure import phases
from cephra.run.measure.disruption import ANSWER_S, TIMER_S, Course, Disruption
from cephra.run.measure.faults import Victims
from cephra.run.measure.observation import Observation
from cephra.run.measure.order import Second


class Outage(Disruption):
    """Takes OSDs down once the point has run for its `runtime`, and ends the load when the cluster has recovered."""

    def __init__(
        self, observation: Observation, point: Point, failure: Failure, victims: Victims, lag_s: float
    ) -> None:
        super().__init__(observation, point, failure, lag_s)
        self.times: dict[str, float] = {}
        """When the OSDs were told to `stop` and to `start`, and seen `down` and `up`; and the cluster `clean`.

        In a rebuild they are marked `out`, in place of `start` and `up`.
        """
        self._victims = victims
        self._names = ", ".join(victims.names)
        # The keys of `times` for when the repair is ordered, and for when it has taken effect.
        self._repair_ordered = "out" if failure.rebuild else "start"
        self._repaired = "out" if failure.rebuild else "up"
        self._has_asked_ceph = False
        self._repair_due: float | None = None

    @staticmethod
    def compute_longest_s(failure: Failure) -> int:
        """Work out the longest time from the end of the point's `runtime` until the end of its load."""
        return failure.down_s + failure.max_recovery_s + failure.after_s + ANSWER_S

    def is_enough(self, second: Second) -> bool:
        self._keep(second)
        if second.measured_s >= self._point.runtime_s and not self._has_asked_ceph:
            self._has_asked_ceph = True
            survey = self._context.survey
            question = cephra_cluster.require_safe_to_stop(survey.fsid, self._victims.names)
            self._start_job(survey.admin, question, then=lambda _: self._inject())
        if "clean" in self.times:
            return second.at >= self.times["clean"] + self._failure.after_s
        if self._repair_ordered in self.times:
            return second.at >= self.times[self._repair_ordered] + self._failure.max_recovery_s + self._lag_s
        return False

    def sum_up(self, load_began: float) -> Course:
        times = self.times
        stopped_at = times.get("stop", load_began)
        clean_s = None
        redundant_s = None
        if "clean" in times:
            clean_s = times["clean"] - times.get(self._repair_ordered, stopped_at)
            redundant_s = times["clean"] - stopped_at
        edges = [-math.inf, *(times.get(event, math.inf) for event in ("stop", self._repaired, "clean")), math.inf]
        return Course(
            stopped=Stopped(self._victims.minion, self._victims.names, times.get("stop")),
            events_s={event: at - stopped_at for event, at in times.items()},
            spans=phases.make_spans(phases.PHASES, edges),
            clean_s=clean_s,
            redundant_s=redundant_s,
        )

    def _act(self) -> None:
        if self._repair_due is not None and self._context.clock.time() >= self._repair_due:
            self._repair_due = None
            self._repair()

    def _describe_success(self) -> str:
        fate = "stayed down" if self._failure.rebuild else "came back"
        return f"{self._names} went down and {fate}, and every other OSD stayed up"

    def _find_problem(self) -> str | None:
        if "down" not in self.times:
            return f"Ceph never saw {self._names} down"
        if self._repaired not in self.times:
            return f"{self._names} did not come up again while the load ran"
        return self._find_unwatched_time(self.times["stop"])

    def _inject(self) -> None:
        if not self._states or self._states[-1]["down"] or self._states[-1]["unclean"]:
            self._fail("the cluster was not clean when the OSDs were to be stopped")
            return
        failure = self._failure
        minion, names = self._victims
        self._note("stop", self._context.clock.time(), f"{self._fault.verb} {self._names} on {minion}")
        self._write_journal(self._victims)
        away_s = failure.down_s
        if failure.rebuild:
            away_s += failure.max_recovery_s + failure.after_s
        call = self._fault.inject(self._context.survey.fsid, names, away_s + TIMER_S)
        self._start_job(minion, call, then=lambda _: self._schedule_repair())

    def _schedule_repair(self) -> None:
        self._repair_due = self.times["stop"] + self._failure.down_s

    def _repair(self) -> None:
        """Bring the OSDs back. In a rebuild, mark them out instead."""
        survey = self._context.survey
        minion, names = self._victims
        now = self._context.clock.time()
        if self._failure.rebuild:
            self._note("out", now, f"marking {self._names} out")
            self._start_job(survey.admin, cephra_cluster.mark_osds(survey.fsid, names, out=True))
        else:
            self._note("start", now, f"starting {self._names}")
            self._start_job(minion, self._fault.repair(survey.fsid, names))

    def _take_state(self, state: ClusterState) -> None:
        self._follow_osds(state)
        self._follow_recovery(state)

    def _follow_osds(self, state: ClusterState) -> None:
        """Note when the victims go down and come up. No other OSD may go down."""
        is_under_way = "stop" in self.times and "up" not in self.times
        expected = set(self._victims.names) if is_under_way else set()
        down = set(state["down"])
        if others := sorted(down - expected):
            self._fail(f"{', '.join(others)} did not stay up")
        elif not is_under_way:
            return
        elif "down" not in self.times:
            if down == expected:
                self.times["down"] = state["time"]
        elif not down:
            if "start" not in self.times:
                self._fail("something else started the OSDs before their time")
            self._note("up", state["time"], "up again")

    def _follow_recovery(self, state: ClusterState) -> None:
        """Note when the cluster is clean again."""
        at = state["time"]
        is_repaired = "down" in self.times and self._repaired in self.times and at >= self.times[self._repaired]
        if not is_repaired or "clean" in self.times:
            return
        if clean_since := self._find_lasting_clean(state):
            taken_s = clean_since - self.times.get(self._repair_ordered, at)
            self._note("clean", clean_since, f"clean {taken_s:.0f} s later")

    def _note(self, event: str, at: float, text: str) -> None:
        self.times[event] = at
        self._say(text)
