"""Holds a run to one cluster: each point is measured on what its first was, also after the run was resumed."""

from __future__ import annotations

import fnmatch
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.calls import Call
from cephra.errors import CephraError
from cephra.master.bus import Event
from cephra.master.fleet import BackgroundJob
from cephra.model.results import Check, PointResult
from cephra.node.bench.cluster_fingerprint import Fingerprint
from cephra.node.functions import cephra_cluster
from cephra.results.source import FINGERPRINTS
from cephra.results.validation import require_type
from cephra.run import resume
from cephra.run.context import Measuring
from cephra.run.measure.errors import ClusterChanged

FRESH_S = 3
"""A fingerprint that is younger than this is not taken again."""
DELAY_S = 0.8
"""The fingerprint after a point waits until the next point has begun its ramp, in which nothing is measured."""
ANSWER_S = 120
SET_BY_CEPH = ("option osd.* osd_mclock_max_capacity_iops_*", "option osd/host:* osd_memory_target")
"""An OSD measures itself when it starts, and cephadm shares out memory every ten minutes. Nobody can undo that."""


def forget(context: Measuring) -> None:
    """Drop the run's fingerprints, as an experiment is about to build its cluster anew."""
    context.recorder.freeze({FINGERPRINTS: {}})


def describe_differences(before: Fingerprint, now: Fingerprint) -> dict[str, str]:
    """Give a sentence for each fact that differs. The options of an OSD that was not heard are left out."""
    unknown = tuple(f"{osd} runs with " for osd in (*before["unheard"], *now["unheard"]))
    old = before["facts"]
    new = now["facts"]
    return {
        name: f"{name} was {old.get(name, 'absent')} and is {new.get(name, 'absent')}"
        for name in {**old, **new}
        if old.get(name) != new.get(name) and not name.startswith(unknown)
    }


@dataclass
class PendingDriftCheck:
    """The check of one point, which `DriftCheck` fills in when the fingerprint after it has come."""

    before: Fingerprint
    check: Check | None = None
    notes: Sequence[str] = ()


class DriftCheck:
    """Compares the cluster's fingerprints. As a watcher of the fleet, it takes those after points in the background."""

    def __init__(self, context: Measuring) -> None:
        self._context = context
        self._first: Fingerprint | None = None
        self._last: Fingerprint | None = None
        self._last_taken = -math.inf
        self._pending: list[PendingDriftCheck] = []
        self._due = 0.0
        self._job: BackgroundJob[Fingerprint] | None = None

    def require_unchanged(self, has_ramp: bool) -> Fingerprint:
        """Raise unless the cluster is as at the run's first point. Returns its fingerprint, for the next point.

        If the fingerprint after the last point is still to come, a change that it shows counts against this one too.
        """
        if self._pending and not has_ramp:
            self.hurry()
            self._context.fleet.wait(lambda: "pending" if self._pending else None, math.inf)
        is_fresh = self._context.clock.monotonic() - self._last_taken < FRESH_S
        now = self._last if self._last and (self._pending or is_fresh) else self.take_fingerprint()
        if self._first is None:
            self._first = self._recall_or_record_first(now)
        changes = [text for name, text in describe_differences(self._first, now).items() if not _is_set_by_ceph(name)]
        if changes:
            raise ClusterChanged(
                f"The cluster has changed since the first point of run {self._context.recorder.id}: "
                f"{resume.abridge(changes)}. {resume.HOW_TO_GO_ON}"
            )
        return now

    def note_self_tuning(self, now: Fingerprint) -> list[str]:
        """Give a note if Ceph has changed its own options since the run's first point."""
        changes = [
            text for name, text in describe_differences(self._first or now, now).items() if _is_set_by_ceph(name)
        ]
        return [f"since the run's first point, Ceph has tuned itself: {resume.abridge(changes)}"] if changes else []

    def take_fingerprint(self) -> Fingerprint:
        """Ask the cluster for its fingerprint, and wait for it."""
        return self._keep_as_last(self._context.on_admin(self._make_call()))

    def forget_last_fingerprint(self) -> None:
        """Have the next point take a new fingerprint, as a test has undone a change of its own."""
        self._last = None

    def check_now(self, before: Fingerprint) -> Check:
        """Check that the cluster is as it was `before` the point that has just ended."""
        try:
            return _compare(before, self.take_fingerprint())
        except CephraError as error:
            return _fail_as_unseen(str(error))

    def check_soon(self, before: Fingerprint) -> PendingDriftCheck:
        """Begin the check that `check_now` makes, without holding up the next point."""
        pending = PendingDriftCheck(before)
        self._pending.append(pending)
        self._due = self._context.clock.monotonic() + DELAY_S
        self._job = None  # an answer that is on its way may be from before this point's end
        return pending

    def hurry(self) -> None:
        """Make the pending checks now."""
        self._due = 0
        self.tick()

    def hear(self, event: Event) -> None:
        if self._job:
            self.tick()

    def tick(self) -> None:
        context = self._context
        if self._pending and not self._job and context.clock.monotonic() >= self._due:
            self._job = context.fleet.start(context.survey.admin, self._make_call(), ANSWER_S)
        if self._job and self._job.is_over:
            self._conclude_pending(self._job)
            self._pending = []
            self._job = None

    def _conclude_pending(self, job: BackgroundJob[Fingerprint]) -> None:
        try:
            if job.fault:
                raise CephraError(job.fault)
            now = self._keep_as_last(job.answer)
        except CephraError as error:
            for pending in self._pending:
                pending.check = _fail_as_unseen(str(error))
            return
        for pending in self._pending:
            pending.check = _compare(pending.before, now)
            pending.notes = self.note_self_tuning(now)

    def _make_call(self) -> Call[Fingerprint]:
        plan = self._context.plan
        pools = {*plan.pools, *map(plan.images_in, plan.pools), *plan.service_pools}
        return cephra_cluster.fingerprint(self._context.survey.fsid, sorted(pools))

    def _keep_as_last(self, answer: object) -> Fingerprint:
        self._last = require_type(answer, Fingerprint, self._context.survey.admin)
        self._last_taken = self._context.clock.monotonic()
        return self._last

    def _recall_or_record_first(self, now: Fingerprint) -> Fingerprint:
        """Return the fingerprint at this variant's first point. If there was no point yet, that is `now`."""
        recorder = self._context.recorder
        variant = self._context.variant or ""
        has_file = (recorder.folder / FINGERPRINTS).exists()
        by_variant = recorder.run.read(FINGERPRINTS, dict[str, Fingerprint]) if has_file else {}
        has_points = any(
            isinstance(result, PointResult) and result.valid and (result.variant or "") == variant
            for result in recorder.run.read_results()
        )
        if has_points and variant in by_variant:
            return by_variant[variant]
        if has_points and not has_file:
            doubt = "an earlier release began this run, so it is not known whether the cluster stayed the same"
            self._context.warn(doubt)
            recorder.add_doubt(doubt)
        recorder.freeze({FINGERPRINTS: {**by_variant, variant: now}})
        return now


def _is_set_by_ceph(fact: str) -> bool:
    return any(fnmatch.fnmatchcase(fact, pattern) for pattern in SET_BY_CEPH)


def _compare(before: Fingerprint, now: Fingerprint) -> Check:
    """Check that nothing has changed. An option that was set and put back has left its trace in the monitors' log."""
    newest_before = max(before["last_set"].values(), default=0)
    touched = {name: f"{name} was set" for name, version in now["last_set"].items() if version > newest_before}
    changes = [
        text for name, text in (touched | describe_differences(before, now)).items() if not _is_set_by_ceph(name)
    ]
    if changes:
        return Check("cluster", False, f"the cluster changed during the point: {resume.abridge(changes)}")
    return Check("cluster", True, "options, versions, CRUSH map and OSDs stayed the same")


def _fail_as_unseen(cause: str) -> Check:
    return Check("cluster", False, f"the cluster could not be looked at after the point: {cause}")
