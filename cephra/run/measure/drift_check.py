"""Holds a run to one cluster: each point is measured on what its first was, also after the run was resumed."""

from __future__ import annotations

import fnmatch
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.errors import CephraError
from cephra.master.background_job import BackgroundJob
from cephra.master.bus import Event
from cephra.node.bench.cluster_fingerprint import Makeup
from cephra.results.validation import checked
from cephra.run import resume
from cephra.run.measure.checks import Check
from cephra.run.measure.measuring import Hopeless
from cephra.run.session import Session

FILE = "makeup.json"
"""In the run folder: a `Makeup` for each variant of an experiment, or else one under the empty name."""
FRESH_S = 3
DELAY_S, ANSWER_S = 0.8, 120
"""The look after a point waits until the next point has begun its ramp, in which nothing is measured."""
SET_BY_CEPH = ("option osd.* osd_mclock_max_capacity_iops_*", "option osd/host:* osd_memory_target")
"""An OSD measures itself when it starts, and cephadm shares out memory every ten minutes. Nobody can undo that."""


class Changed(Hopeless):
    pass


def forget(session: Session) -> None:
    """An experiment builds its cluster anew."""
    if session.recorder:
        session.recorder.freeze({FILE: {}})


def differences(before: Makeup, now: Makeup) -> dict[str, str]:
    """A sentence for each fact that differs."""
    unknown = tuple(f"{osd} runs with " for osd in (*before["unheard"], *now["unheard"]))
    old, new = before["facts"], now["facts"]
    return {
        name: f"{name} was {old.get(name, 'absent')} and is {new.get(name, 'absent')}"
        for name in {**old, **new}
        if old.get(name) != new.get(name) and not name.startswith(unknown)
    }


def _by_ceph(name: str) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in SET_BY_CEPH)


def _compared(before: Makeup, now: Makeup) -> Check:
    """An option that was set and put back has left its trace in the monitors' log."""
    newest = max(before["last_set"].values(), default=0)
    touched = {name: f"{name} was set" for name, version in now["last_set"].items() if version > newest}
    if changed := [text for name, text in (touched | differences(before, now)).items() if not _by_ceph(name)]:
        return Check("cluster", False, f"the cluster changed during the point: {resume.some(changed)}")
    return Check("cluster", True, "options, versions, CRUSH map and OSDs stayed the same")


def _unseen(cause: object) -> Check:
    return Check("cluster", False, f"the cluster could not be looked at after the point: {cause}")


@dataclass
class Pending:
    """The check of one point."""

    before: Makeup
    check: Check | None = None
    notes: Sequence[str] = ()


class Sameness:
    """While it has checks pending, it is served as a `Watcher`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._first: Makeup | None = None
        self._before: Makeup | None = None
        self._last: tuple[float, Makeup] | None = None
        self._pending: list[Pending] = []
        self._due = 0.0
        self._errand: BackgroundJob | None = None

    def require(self, has_ramp: bool = False) -> list[str]:
        """Before a point. Returns notes for it.

        If the look after the last point is still to come, a change that it finds counts against this point too.
        """
        if self._pending and not has_ramp:
            self.hurry()
            self._session.fleet.wait(lambda: "pending" if self._pending else None, math.inf)
        is_known = self._last and (self._pending or time.monotonic() - self._last[0] < FRESH_S)
        self._before = now = self._last[1] if self._last and is_known else self._look()
        self._first = self._first or self._first_of_run(now)
        found = differences(self._first, now)
        if changed := [text for name, text in found.items() if not _by_ceph(name)]:
            raise Changed(
                f"The cluster has changed since the first point of run {self._session.run_id}: "
                f"{resume.some(changed)}. {resume.AFRESH}"
            )
        return self._own_tuning(now)

    def _own_tuning(self, now: Makeup) -> list[str]:
        found = [text for name, text in differences(self._first or now, now).items() if _by_ceph(name)]
        return [f"since the run's first point, Ceph has tuned itself: {resume.some(found)}"] if found else []

    def expect_this(self) -> None:
        """The test itself has just changed the cluster, for the one point that follows."""
        self._before = self._look()

    def look_anew(self) -> None:
        """The test has undone its change."""
        self._last = None

    def check(self) -> Check:
        """After a point."""
        assert self._before
        try:
            return _compared(self._before, self._look())
        except CephraError as error:
            return _unseen(error)

    def check_soon(self) -> Pending:
        """After a point, without holding up the next."""
        assert self._before
        self._pending.append(Pending(self._before))
        self._due, self._errand = time.monotonic() + DELAY_S, None
        return self._pending[-1]

    def hurry(self) -> None:
        self._due = 0
        self.tick()

    def hear(self, event: Event) -> None:
        if self._errand:
            self._errand.hear(event)
            self.tick()

    def tick(self) -> None:
        if self._pending and not self._errand and time.monotonic() >= self._due:
            survey = self._session.survey
            arguments = {"fsid": survey.fsid, "pools": self._pools()}
            self._errand = BackgroundJob(
                self._session.fleet, survey.admin, "cephra_cluster.makeup", arguments, ANSWER_S
            )
        if (errand := self._errand) and errand.is_over:
            for each in self._pending:
                try:
                    if errand.fault:
                        raise CephraError(errand.fault)
                    now = self._seen(errand.answer)
                    each.check, each.notes = _compared(each.before, now), self._own_tuning(now)
                except CephraError as error:
                    each.check = _unseen(error)
            self._pending, self._errand = [], None

    def _pools(self) -> list[str]:
        plan = self._session.plan
        return sorted({*plan.pools, *map(plan.images_in, plan.pools), *plan.service_pools})

    def _look(self) -> Makeup:
        return self._seen(self._session.on_admin("makeup", pools=self._pools()))

    def _seen(self, answer: object) -> Makeup:
        found = checked(answer, Makeup, self._session.survey.admin)
        self._last = time.monotonic(), found
        return found

    def _first_of_run(self, now: Makeup) -> Makeup:
        session, recorder = self._session, self._session.recorder
        assert recorder
        is_recorded, variant = (recorder.folder / FILE).exists(), session.variant or ""
        kept = recorder.read(FILE, dict[str, Makeup]) if is_recorded else {}
        has_points = any(
            each["valid"] and each["kind"] in ("ceph", "failure") and each.get("variant", "") == variant
            for each in recorder.each_result()
        )
        if has_points and variant in kept:
            return kept[variant]
        if has_points and not is_recorded:
            unknown = "an earlier release began this run, so it is not known whether the cluster stayed the same"
            session.warnings.append(unknown)
            recorder.note("doubts", unknown)
        recorder.freeze({FILE: {**kept, variant: now}})
        return now
