"""Puts the cluster in the state in which a point is measured: held still, clean, quiet, and with cold caches."""

from __future__ import annotations

import time
from dataclasses import asdict
from functools import cached_property

from cephra.model.point import Point
from cephra.node.ceph.counters import unclean_pgs
from cephra.plan.deviation import Deviation
from cephra.results.types import Result
from cephra.run.cluster import consent, guest
from cephra.run.measure import checks, space
from cephra.run.measure.checks import Check
from cephra.run.measure.dataset import DataSet
from cephra.run.measure.drift_check import Sameness
from cephra.run.measure.guard import Guard
from cephra.run.measure.load import Requests
from cephra.run.measure.measuring import Hopeless
from cephra.run.measure.neighbours import Neighbours
from cephra.run.sampling.telemetry import Telemetry
from cephra.run.session import Session
from cephra.tools.results import Flows, both_ways
from cephra.units import size_text

QUIET_BYTES_PER_S = 4 * 2**20
FRESH_S = 5
UNKNOWN = -1


class Unhealthy(Hopeless):
    """The cluster did not recover in time."""


class Conditions:
    def __init__(self, session: Session, telemetry: Telemetry) -> None:
        self._session, self._telemetry = session, telemetry
        self._read_ahead: int | None = None
        self._undroppable: list[str] = []
        self._lag_s: float | None = None
        self._neighbours = Neighbours(session, telemetry.cluster)
        self.sameness = Sameness(session)

    @cached_property
    def data(self) -> DataSet:
        data = DataSet(self._session, space.make_room(self._session), self._neighbours)
        data.data_changed = True  # by whoever was here before
        return data

    @property
    def lag_s(self) -> float:
        """How old Ceph's counters and PG states can be."""
        assert self._lag_s is not None
        return self._lag_s

    def guard(self, point: Point) -> Guard:
        """For the load of this point."""
        if point.failure:
            self._neighbours.expect_outage()
        watch = space.SpaceWatch(self._telemetry.cluster, point.writes, keeps_room_to_heal=not point.failure)
        return Guard(self._neighbours, watch)

    def recheck(self) -> None:
        """After a fault, in which a host may have rebooted."""
        if "data" in vars(self):
            self.data.recheck()
        self._read_ahead = None if self._read_ahead is None else UNKNOWN

    def establish(self, point: Point) -> tuple[Requests, Result]:
        """What the load hosts are to run, and the keys of the result that say what came before it."""
        session, began, notes = self._session, time.monotonic(), list[str]()
        if self._lag_s is None:
            self._lag_s = guest.arrive(session) if session.survey.cluster else session.on_admin("hold_still")["lag_s"]
        self.await_health()
        self._neighbours.begin()
        self._neighbours.raise_if_stopped()
        self.sameness.require(point.ramp_s > 0)
        if point.read_ahead != self._read_ahead:
            self._set_read_ahead(point.read_ahead)
        requests = self.data.requests(point)
        if self.data.data_changed:
            self.data.data_changed = False
            notes += self._await_quiet()
            self.await_health()
        settled = time.monotonic()
        drops_caches, dropped_on = session.plan.settings.benchmark.drop_caches, list[str]()
        if drops_caches:
            dropped_on = self._drop_caches()
            if self._undroppable:
                notes.append(f"the page cache of {', '.join(self._undroppable)} could not be dropped")
        before: Result = {
            "settle_s": settled - began,
            "drop_caches_s": time.monotonic() - settled,
            "held_still": not session.survey.cluster or "flags" in session.plan.settings.existing.allow,
            "osd_caches_dropped": drops_caches,
            "page_caches_dropped": dropped_on,
            "notes": notes + self.sameness.require(point.ramp_s > 0),
        }
        self._neighbours.raise_if_stopped()
        return requests, before

    def foreign_load(self, started: float, ended: float, own: Flows) -> tuple[Result, list[Check]]:
        """The key of the result, and the check."""
        settings, cluster = self._session.plan.settings, self._session.survey.cluster
        apart = [pool["name"] for pool in cluster["pools"] if not pool["pgs"]] if cluster else []
        # Counters lag, so what they show a moment after the start was done before it.
        delay = min(self.lag_s, (ended - started) / 2)
        found = checks.foreign_load(self._telemetry.cluster, started + delay, ended + self.lag_s, both_ways(own), apart)
        policy = settings.run.foreign_load or ("note" if consent.is_shared(settings) else "retry")
        return {"foreign_load": found}, checks.alone(found, tolerated=policy == "note")

    def await_health(self) -> None:
        def pending() -> str | None:
            self._neighbours.raise_if_stopped()
            if complaint := self._ailment():
                self._session.progress.doing(f"waiting: {complaint}")
                if self._telemetry.silent(FRESH_S):
                    self._telemetry.revive()
            return complaint

        patience = self._session.plan.settings.run.patience
        if complaint := self._session.fleet.wait(pending, max(patience, 2 * FRESH_S), follows_progress=True):
            raise Unhealthy(
                f"{complaint} after {patience:.0f} s without progress (cephra.run.patience). See `ceph health detail`"
            )

    def _ailment(self) -> str | None:
        telemetry = self._telemetry
        if silent := telemetry.silent(FRESH_S):
            return f"no word from {', '.join(silent)}"
        if not telemetry.cluster or time.time() - (state := telemetry.cluster[-1])["time"] > FRESH_S:
            return telemetry.cluster_error or "no word from the cluster"
        if state["down"]:
            return f"{', '.join(state['down'])} down or out"
        unclean = unclean_pgs(state)
        return f"{unclean} placement groups not active+clean" if unclean else None

    def _await_quiet(self) -> list[str]:
        """Deleted objects keep the OSDs compacting, and written ones flushing."""
        session, since = self._session, time.time()

        def busy() -> str | None:
            for host in session.survey.hosts("osd"):
                samples = self._telemetry.latest[host]
                rates = [d["read_bytes_per_s"] + d["write_bytes_per_s"] for s in samples for d in s["drives"].values()]
                if time.time() < since + 1 or max(rates, default=0) > QUIET_BYTES_PER_S:
                    return host
            return None

        session.progress.doing("waiting for quiet")
        seconds = session.plan.settings.run.settle
        deleting = session.fleet.wait(lambda: self._deleting(since), seconds, follows_progress=True)
        host = session.fleet.wait(busy, seconds)
        notes = [deleting, host and f"the drives of {host} were not quiet after {seconds:.0f} s"]
        return [note for note in notes if note and seconds]

    def _deleting(self, since: float) -> str | None:
        """Where no minion watches the OSDs' drives, it shows only in the space that they use."""
        states = self._telemetry.cluster
        if count := states[-1]["deleting_pgs"]:
            return f"OSDs were still deleting {count} placement groups"
        if not self._session.survey.cluster:
            return None
        now = states[-1]
        if now["time"] < since + self.lag_s:
            return "the OSDs were not seen to be quiet"
        most = max(state["used_bytes"] for state in states if state["time"] >= now["time"] - self.lag_s)
        if most - now["used_bytes"] > QUIET_BYTES_PER_S * self._session.plan.osds * self.lag_s:
            return f"OSDs were still freeing space, with {size_text(now['used_bytes'])} in use"
        return None

    def _drop_caches(self) -> list[str]:
        """Empty the OSDs' caches and the hosts' page caches. Returns the hosts on which the latter was done."""
        session = self._session
        hosts = {*session.survey.hosts("osd"), *session.survey.hosts("client")} - set(self._undroppable)
        done = session.fleet.call(sorted(hosts), "cephra_node.drop_caches", 600)
        session.on_admin("drop_caches")
        self._undroppable += self._refused("benchmark.drop_caches", "true", "false", done)
        return sorted(host for host, is_dropped in done.items() if is_dropped)

    def _set_read_ahead(self, size: int | None) -> None:
        drive_ids = self._session.survey.drive_ids()
        done = self._session.fleet.call(list(drive_ids), "cephra_node.read_ahead", drive_ids=drive_ids, size=size)
        self._read_ahead = size
        if size is not None:
            self._refused("benchmark.read_ahead", size_text(size), "as found", done)

    def _refused(self, key: str, paper: str, actual: str, done: dict[str, bool]) -> list[str]:
        assert self._session.recorder
        if refused := sorted(host for host, ok in done.items() if not ok):
            self._session.recorder.deviate(
                asdict(Deviation(key, paper, actual, f"cannot be set on {', '.join(refused)}"))
            )
        return refused
