"""The course of one failure, under load: ask Ceph, stop the OSDs, start them or mark them out, and see it clean."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from cephra.errors import CephraError
from cephra.master.background_job import BackgroundJob
from cephra.master.bus import Event
from cephra.model.point import Point
from cephra.node.ceph.counters import ClusterState, unclean_pgs
from cephra.plan import roles
from cephra.run.measure import checks
from cephra.run.measure.load import Second
from cephra.run.session import Session

ANSWER_S = 300
"""For each of the three jobs. cephadm's units may take 120 s to stop and 200 s to start."""
UNSEEN_S = 30
"""Monitors are slow to answer while placement groups peer."""
TIMER_S = 120
"""The host's own timer starts the OSDs so long after they were due."""


class Victims(NamedTuple):
    minion: str
    names: list[str]


def victims(session: Session, point: Point) -> Victims:
    """The one place that says which minion has which OSD."""
    outage, survey, key = point.failure, session.survey, f"cephra.benchmark.workloads.{point.workload}.failure"
    assert outage
    hosts = session.on_admin("osd_hosts")
    names = {minion: survey.hostname(minion) for minion in roles.in_order(survey.inventory)}
    own = {minion: hosts[name] for minion, name in names.items() if hosts.get(name)}
    if outage.osd is not None:
        if not (host := next((host for host, numbers in hosts.items() if outage.osd in numbers), None)):
            raise CephraError(f"{key}.osd: the cluster has no osd.{outage.osd}")
        if not (minion := next((minion for minion in own if names[minion] == host), None)):
            raise CephraError(f"{key}.osd: osd.{outage.osd} is on {host}, which is no minion with a role in this site")
        return Victims(minion, [f"osd.{outage.osd}"])
    if not own:
        raise CephraError(f"{key}: no minion with a role in this site has an OSD, and only its own host can stop one")
    if (minion := outage.host or list(own)[-1]) not in own:
        raise CephraError(f"{key}.host: {minion} is no minion with OSDs; choose from {', '.join(own)}")
    return Victims(minion, [f"osd.{number}" for number in own[minion][0 if outage.fault.hits_whole_host else -1 :]])


class Course:
    """Is served while the conductor waits for the load, so it must itself never wait."""

    def __init__(self, session: Session, point: Point, victims: Victims, lag_s: float) -> None:
        assert session.telemetry and point.failure
        self.seconds: list[Second] = []
        self.times: dict[str, float] = {}
        """When the OSDs were told to `stop` and to `start`, and seen `down` and `up`; and the cluster `clean`.

        In a rebuild they are marked `out`, in place of `start` and `up`.
        """
        self.unclean: dict[int, int] = {}
        """How many of the pool's placement groups, at each second."""
        self.fault: str | None = None
        self._session, self._point, self._outage, self._victims = session, point, point.failure, victims
        self._states, self._lag_s = session.telemetry.cluster, lag_s
        self._job: tuple[BackgroundJob, Callable[[], None]] | None = None
        """With what follows it."""
        self._mending, self._mended = ("out", "out") if point.failure.rebuild else ("start", "up")
        self._asked, self._start_due, self._clean_since, self._seen = False, 0.0, 0.0, time.time()

    def enough(self, second: Second) -> bool:
        if second.measured_s or self.seconds:
            self.seconds.append(second)
        if second.measured_s >= self._point.runtime_s and not self._asked:
            self._asked = True
            self._tell(self._session.survey.admin, "cephra_cluster.require_safe_to_stop", self._stop)
        if "clean" in self.times:
            return second.at >= self.times["clean"] + self._outage.after_s
        return second.at >= self.times.get(self._mending, math.inf) + self._outage.max_recovery_s + self._lag_s

    def reason_to_stop(self, start: float) -> str | None:
        return self.fault

    doomed = reason_to_stop  # its released name

    def hear(self, event: Event) -> None:
        if self._job:
            self._job[0].hear(event)
            self._follow_job()

    def _follow_job(self) -> None:
        if self._job and self._job[0].is_over:
            (errand, then), self._job = self._job, None
            if errand.fault:
                self._fail(errand.fault)
            elif not self.fault:
                then()

    def tick(self) -> None:
        now, names = time.time(), ", ".join(self._victims.names)
        for state in [state for state in self._states if state["time"] > self._seen]:
            self._see(state)
        self._follow_job()
        if not self._start_due or now < self._start_due or self.fault:
            return
        self._start_due = 0
        if self._outage.rebuild:
            self._note("out", now, f"marking {names} out")
            self._tell(self._session.survey.admin, "cephra_cluster.mark_osds", lambda: None, out=True)
        else:
            self._note("start", now, f"starting {names}")
            self._tell(self._victims.minion, self._outage.fault.repair, lambda: None)

    def _stop(self) -> None:
        if not self._states or self._states[-1]["down"] or self._states[-1]["unclean"]:
            self._fail("the cluster was not clean when the OSDs were to be stopped")
            return
        (minion, names), outage = self._victims, self._outage
        self._note("stop", time.time(), f"{'killing' if outage.kill else 'stopping'} {', '.join(names)} on {minion}")
        away_s = outage.down_s + (outage.max_recovery_s + outage.after_s if outage.rebuild else 0)
        self._tell(minion, outage.fault.inject, self._stopped, at_most_s=away_s + TIMER_S)

    def _stopped(self) -> None:
        self._start_due = self.times["stop"] + self._outage.down_s

    def _see(self, state: ClusterState) -> None:
        self._seen = at = state["time"]
        self.unclean[round(at)] = sum(state["unclean"].get(self._point.pool, {}).values())
        planned = set(self._victims.names) if "stop" in self.times and "up" not in self.times else set()
        if others := sorted(set(state["down"]) - planned):
            self._fail(f"{', '.join(others)} did not stay up")
        elif planned and "down" not in self.times:
            self.times |= {"down": at} if planned <= set(state["down"]) else {}
        elif planned and not state["down"]:
            if "start" not in self.times:
                self._fail("something else started the OSDs before their time")
            self._note("up", at, "up again")
        if {"down", self._mended} <= self.times.keys() and at >= self.times[self._mended] and "clean" not in self.times:
            self._clean_since = 0 if unclean_pgs(state) else self._clean_since or at
            # What the manager says can be old, so it has to stand for a while.
            if self._clean_since and at - self._clean_since >= self._lag_s:
                after = self._clean_since - self.times.get(self._mending, at)
                self._note("clean", self._clean_since, f"clean {after:.0f} s later")

    def checks(self) -> list[checks.Check]:
        names = ", ".join(self._victims.names)
        faults = [self.fault] if self.fault else [f"Ceph never saw {names} down"] * ("down" not in self.times)
        faults = faults or [f"{names} did not come up again while the load ran"] * (self._mended not in self.times)
        if not faults and (gap_s := checks.unseen_s(self.unclean, self.times["stop"], self.seconds[-1].at)) > UNSEEN_S:
            faults = [f"the cluster was not watched for {gap_s:.0f} s"]
        fate = "stayed down" if self._outage.rebuild else "came back"
        return checks.of_faults("outage", faults, f"{names} went down and {fate}, and every other OSD stayed up")

    def _tell(self, minion: str, function: str, then: Callable[[], None], **more: object) -> None:
        arguments = {"fsid": self._session.survey.fsid, "names": self._victims.names, **more}
        self._job = BackgroundJob(self._session.fleet, minion, function, arguments, ANSWER_S), then

    def _note(self, what: str, at: float, text: str) -> None:
        self.times[what] = at
        self._session.progress.line(f"{self._point.name}: {text}")

    def _fail(self, fault: str) -> None:
        self.fault, self._job = self.fault or fault, None
