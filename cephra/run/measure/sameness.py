"""Holds a run to one cluster: each point is measured on what its first was, also after the run was resumed."""

from __future__ import annotations

import fnmatch
import time

from cephra.errors import CephraError
from cephra.node.bench.makeup import Makeup
from cephra.results.validation import checked
from cephra.run import resume
from cephra.run.measure.checks import Check
from cephra.run.measure.measuring import Hopeless
from cephra.run.session import Session

FILE = "makeup.json"
"""In the run folder: a `Makeup` for each variant of an experiment, or else one under the empty name."""
FRESH_S = 3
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


class Sameness:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._first: Makeup | None = None
        self._last: tuple[float, Makeup] | None = None

    def require(self) -> list[str]:
        """Before a point. Returns notes for it."""
        now = self._last[1] if self._last and time.monotonic() - self._last[0] < FRESH_S else self._look()
        self._first = self._first or self._first_of_run(now)
        found = differences(self._first, now)
        if changed := [text for name, text in found.items() if not _by_ceph(name)]:
            raise Changed(
                f"The cluster has changed since the first point of run {self._session.run_id}: "
                f"{resume.some(changed)}. {resume.AFRESH}"
            )
        return (
            [f"since the run's first point, Ceph has tuned itself: {resume.some([*found.values()])}"] if found else []
        )

    def check(self) -> Check:
        """After a point. An option that was set and put back has left its trace in the monitors' log."""
        assert self._last
        before = self._last[1]
        try:
            now = self._look()
        except CephraError as error:
            return Check("cluster", False, f"the cluster could not be looked at after the point: {error}")
        newest = max(before["last_set"].values(), default=0)
        touched = {name: f"{name} was set" for name, version in now["last_set"].items() if version > newest}
        if changed := [text for name, text in (touched | differences(before, now)).items() if not _by_ceph(name)]:
            return Check("cluster", False, f"the cluster changed during the point: {resume.some(changed)}")
        return Check("cluster", True, "options, versions, CRUSH map and OSDs stayed the same")

    def _look(self) -> Makeup:
        session, plan = self._session, self._session.plan
        pools = sorted({*plan.pools, *map(plan.images_in, plan.pools), *plan.service_pools})
        found = checked(session.on_admin("makeup", pools=pools), Makeup, session.survey.admin)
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
