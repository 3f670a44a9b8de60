"""Decides whether an orchestration goes on with an earlier run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cephra import files
from cephra.errors import CephraError
from cephra.masking import masked_json
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.results import record
from cephra.results.folder import Head

FREE = (
    "run",
    "report",
    "influxdb",
    "grafana",
    "acceptance",
    "accept",
    "confirm",
    "time",
    "roles",
    "drives",
    "cephadm",
    "about",
    "hardware",
    "own_hardware",
    "published",
    "ceph_salt",
    "experiments",
    "experiment",
    "tune",
)
"""Settings that change no figure, or that count by their outcome: which hosts and drives there are."""
AFRESH = "Undo that to resume it, or start a new run: add pillar='{cephra: {run: {fresh: true}}}', or run orch.abort."


def unfinished(runs: Path, fsid: str, measures: Sequence[str], settings: Settings) -> record.Run | None:
    """The run that these measuring steps would complete, if the newest of its kind on this cluster is one."""
    if not measures or settings.run.fresh:
        return None
    for run, head in record.heads(runs):
        if head.get("fsid") != fsid or measures[-1] not in head.get("measures", ()):
            continue
        if "accept" in head.get("stages", ()):  # it had a budget, and tests of its own
            continue
        if head["status"] == "complete" or not set(head["measures"]) <= {*measures, *head.get("measured", ())}:
            return None
        both = masked_json(_settings_of(run)), masked_json(settings.model_dump(mode="json"))
        changed = list(_changes(_without_consent_to_load(both[0]), _without_consent_to_load(both[1])))
        changed += _changes(head.get("labels", {}), both[1]["run"]["labels"], ("run", "labels"))
        if "cephra.experiment" in measures:
            changed += _changes(_experiment(both[0]), _experiment(both[1]), ("experiment",))
        if "cephra.tune" in measures:
            old, new = ({**each["tune"], "budget": None, "trials": None} for each in both)
            changed += _changes(old, new, ("tune",))
        if changed and _is_worth_keeping(run, head):
            raise CephraError(f"Run {run.id} is unfinished, and its settings differ: {some(changed)}. {AFRESH}")
        return None if changed or (head["status"] != "interrupted" and not run.results()) else run
    return None


def _without_consent_to_load(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run that was stopped for want of `load` in `existing.allow` goes on once that is there."""
    existing = settings.get("existing", {})
    allowed = [name for name in existing.get("allow", ()) if name != "load"]
    return {**settings, "existing": {**existing, "allow": allowed}}


def _experiment(settings: Mapping[str, Any]) -> dict[str, object]:
    """With the order of its variants, which is that of the visits. Its title changes no figure."""
    chosen = settings.get("experiments", {}).get(settings.get("experiment")) or {}
    return {**chosen, "title": None, "order": list(chosen.get("variants", ()))}


def _settings_of(run: record.Run) -> Any:
    """With the defaults of the keys that have been added since it began."""
    stored = files.read_json(run.folder / "settings.json")
    try:
        return Settings.model_validate(stored).model_dump(mode="json")
    except ValidationError:
        return stored


def require_same_hardware(run: record.Run, survey: Survey) -> None:
    before = files.read_json(run.folder / "inventory.json")
    earlier = Survey(survey.fsid, before["roles"], before["hosts"])
    if changed := list(_changes(_hardware(earlier), _hardware(survey))):
        raise CephraError(f"Run {run.id} is unfinished, and its hosts or drives differ: {some(changed)}. {AFRESH}")


def give_up(runs: Path, fsid: str) -> list[str]:
    """Mark the unfinished runs that a command could resume as aborted. The caller has the cluster's lock."""
    aborted, seen = [], set[str]()
    for run, head in record.heads(runs):
        if head.get("fsid") == fsid and not seen.issuperset(measures := head.get("measures", ())):
            seen.update(measures)
            if head["status"] in ("interrupted", "failed"):
                record.Recorder(run.folder, {}, {}).close("aborted", head.get("error"))
                aborted.append(run.id)
    return aborted


def _is_worth_keeping(run: record.Run, head: Head) -> bool:
    """A run that failed before its first point is usually mended by changing its settings."""
    if head["status"] == "failed":
        return any(result["kind"] == "ceph" and result["valid"] for result in run.each_result())
    return head["status"] != "aborted" and bool(any(run.each_result()) or (run.folder / "samples").exists())


def _hardware(survey: Survey) -> dict[str, object]:
    return {
        "hosts": {role: names for role, names in survey.members.items() if role != "monitoring"},
        "drives_of": {host: sorted(ids) for host, ids in survey.drive_ids().items()},
    }


def _changes(old: object, new: object, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            if path or key not in FREE:
                yield from _changes(old.get(key), new.get(key), (*path, key))
    elif old != new:
        values = "" if isinstance(old, dict) or isinstance(new, dict) else f" was {old} and is {new}"
        yield ".".join(path) + values


def some(changes: Sequence[str]) -> str:
    return "; ".join(changes[:5]) + (f" and {len(changes) - 5} more" if len(changes) > 5 else "")
