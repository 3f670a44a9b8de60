"""Adds to a survey what only the master knows of the drives: their preconditioning, and baselines of earlier releases.

Earlier releases left their baseline's data as it was, so it looks like anyone's. It counts as cephra's if a run of this
cluster wrote that drive, and no data was found outside of the part that the run wrote. The next write clears it.
"""

from __future__ import annotations

import contextlib
from dataclasses import replace
from pathlib import Path

from cephra.errors import CephraError
from cephra.master.store import Store
from cephra.node.disks import guard
from cephra.node.inventory.types import Drive, Inventory, OldBaseline, Preconditioning
from cephra.plan.survey import Survey
from cephra.results import record


def add_to(survey: Survey, store: Store, runs: Path) -> Survey:
    last, known = store.survey(), store.preconditioning()
    inventory: dict[str, Inventory] = {}
    for host, facts in survey.inventory.items():
        seen = last.inventory[host]["drives"] if last and last.fsid == survey.fsid and host in last.inventory else []
        before = {drive["id"]: drive for drive in seen}
        drives = []
        for drive in (each.copy() for each in facts["drives"]):
            if drive["id"] in known.get(host, {}):
                drive["preconditioning"] = _as_it_is_now(known[host][drive["id"]], drive)
            if drive.get("data_between") and drive["id"] in before:
                baseline = _old_baseline(before[drive["id"]], host, survey.fsid, runs)
                if baseline and guard.holds_only_a_baseline(drive, baseline["span"]):
                    drive["contents"], drive["old_baseline"] = [], baseline
            drives.append(drive)
        inventory[host] = {**facts, "drives": drives}
    return replace(survey, inventory=inventory)


def _as_it_is_now(done: Preconditioning | None, drive: Drive) -> Preconditioning | None:
    if done and done["namespaces_change"] != drive.get("namespaces_change"):
        return {**done, "undone_by": "namespaces"}
    return done


def _old_baseline(before: Drive, host: str, fsid: str, runs: Path) -> OldBaseline | None:
    """`before` is the drive as the last check that passed saw it."""
    if "old_baseline" in before:
        return before["old_baseline"]
    # Only an earlier release takes a drive for blank without sampling it.
    if "data_between" in before or before["contents"] or before["in_use"]:
        return None
    spans = []
    for run, head in record.heads(runs):
        has_begun = "cephra.drive_baseline" in head.get("measures", ()) and (run.folder / "samples").exists()
        if head.get("fsid") == fsid and has_begun:
            with contextlib.suppress(CephraError, KeyError):  # a damaged run proves nothing
                if any(each["id"] == before["id"] for each in run.stored("inventory.json")["hosts"][host]["drives"]):
                    spans.append(run.stored("settings.json")["baseline"]["drives"]["span"])
    if not spans:
        return None
    return {"span": None if None in spans else max(spans)}
