"""Sees to it that preconditioning lasts until the OSDs are made, and records for each drive whether it did.

The drive baseline preconditions a drive's largest namespace. Making namespaces undoes that, and other namespaces never
had it. So the volumes of such a drive are filled once more, right before they become OSDs.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from cephra.english import counted
from cephra.errors import Problems
from cephra.node.disks import guard
from cephra.node.inventory.types import Drive, Preconditioning
from cephra.plan.cluster import mkfs, software
from cephra.run.measure import load, measuring
from cephra.run.session import Outcome, Session

PASSES = 2
LABEL = "preconditioning the volumes"
Drives = Sequence[tuple[str, Drive]]
"""Each with its host."""


def record_filled(session: Session, drives: Drives, every_namespace: bool = False) -> None:
    """These drives have just been filled twice."""
    states: dict[str, dict[str, Preconditioning | None]] = {}
    for host, drive in drives:
        states.setdefault(host, {})[drive["id"]] = {
            "span": session.plan.settings.baseline.drives.span,
            "namespaces_change": drive.get("namespaces_change"),
            "every_namespace": every_namespace and drive["division"] == "namespaces",
            "undone_by": None,
        }
    session.store.keep_preconditioning(states)
    session.nodes_changed = True


def before_osds(session: Session) -> Outcome:
    survey, settings = session.survey, session.plan.settings
    if session.test:
        return Outcome("no change", quiet=True)
    without_osds = [
        (host, drive)
        for host in survey.hosts("osd")
        for drive in survey.drives(host)
        if not any(volume["role"] for volume in drive["volumes"])
    ]
    will_discard = mkfs.discards(session.plan.config, software.version(settings, survey))
    _record_as_found(session, without_osds, will_discard)
    due = [(host, drive) for host, drive in without_osds if _is_due(drive, survey.fsid)]
    if not due or will_discard or not settings.baseline.drives.precondition:
        return Outcome("no change", quiet=True)
    if not session.recorder:
        warning = (
            f"The OSDs of {counted(len(due), 'drive')} get namespaces that are not preconditioned. "
            "orch.deploy would fill those first; orch.cluster does not."
        )
        return Outcome("no change", warnings=[warning], quiet=True)
    with contextlib.nullcontext() if session.telemetry else measuring.observed(session):
        for _ in range(PASSES):
            measuring.until_valid(session, LABEL, lambda: _fill(session, due))
    record_filled(session, due, every_namespace=True)
    return Outcome(f"filled the volumes of {counted(len(due), 'drive')} twice", {"filled": len(due)})


def _record_as_found(session: Session, drives: Drives, will_discard: bool) -> None:
    """Also that a drive was not preconditioned: of OSDs without any record, nothing is known."""
    states: dict[str, dict[str, Preconditioning | None]] = {}
    for host, drive in drives:
        if "preconditioning" not in drive and session.plan.settings.baseline.drives.precondition:
            continue  # an earlier release may have done it, and kept no record
        state = drive.get("preconditioning")
        if state and will_discard:
            state = {**state, "undone_by": "mkfs"}
        states.setdefault(host, {})[drive["id"]] = state
    if states:
        session.store.keep_preconditioning(states)


def _is_due(drive: Drive, fsid: str) -> bool:
    if not (state := drive.get("preconditioning")) or not guard.free_volumes(drive, fsid):
        return False
    return bool(state["undone_by"]) or (drive["division"] == "namespaces" and not state["every_namespace"])


def _fill(session: Session, drives: Drives) -> measuring.Results:
    fsid, span = session.survey.fsid, session.plan.settings.baseline.drives.span
    requests: dict[str, list[dict[str, object]]] = {}
    for host, drive in drives:
        common = {"kind": "free-volume", "path": drive["path"], "id": drive["id"], "fsid": fsid, "span": span}
        for volume in guard.free_volumes(drive, fsid):
            name = volume["path"].removeprefix("/dev/").replace("/", "-")
            requests.setdefault(host, []).append(
                {**common, "name": name, "volume": volume.get("cover") or volume["path"]}
            )
    if problems := load.run(session, LABEL, requests, load.FILL_S).problems:
        raise Problems(problems)
    return []
