"""Which of the runs that a name stands for make up one baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cephra import studies
from cephra.english import in_words
from cephra.errors import CephraError
from cephra.results.run import Run
from cephra.verdicts import measured, pairing

CLUSTER_SETTINGS = ("ceph", "layout", "os", "pools")
"""The keys of the settings that say how the cluster is built and tuned."""


@dataclass(frozen=True)
class Baseline:
    """The runs that are pooled, newest first."""

    runs: list[Run]
    notes: list[str]
    """Which runs were left out, and why."""


def select(runs: Sequence[Run]) -> Baseline:
    """Select the newest of these runs, which is the first, and the others that measured the same cluster."""
    newest, *others = runs
    require_one_design(newest)
    newest_makeup = _describe_makeup(newest)
    pooled = [newest]
    left_out: dict[str, list[str]] = {}
    for run in others:
        reason = _find_reason_to_leave_out(run, newest_makeup)
        if reason:
            left_out.setdefault(reason, []).append(run.id)
        else:
            pooled.append(run)
    return Baseline(
        pooled, [f"Left out of the baseline, {reason}: {in_words(ids)}." for reason, ids in left_out.items()]
    )


def require_one_design(run: Run) -> None:
    """Refuse a run that tried several designs."""
    if studies.has_variants(run):
        raise CephraError(f"Run {run.id} is an experiment, and has no one figure for a point.")


def _find_reason_to_leave_out(run: Run, newest_makeup: dict[str, object]) -> str | None:
    if studies.has_variants(run):
        return "as an experiment"
    if run.status != "complete" or run.head.doubts:
        return "as incomplete or in doubt"
    differing = [name for name, value in _describe_makeup(run).items() if value != newest_makeup[name]]
    if differing:
        return f"for a difference from its newest run in {in_words(differing)}"
    return None


def _describe_makeup(run: Run) -> dict[str, object]:
    """Describe what a run measured on. The fsid is no part of that: a cluster may be built anew for each run."""
    makeup: dict[str, object] = {
        "the RA": run.head.ra,
        "the hosts": sorted(run.inventory.hosts),
        "the kernels": sorted({str(facts.get("kernel")) for facts in run.inventory.hosts.values()}),
        "the number of OSDs": run.plan.osds,
        "the version of Ceph": run.head.ceph_version,
        "the test data": run.plan.data,
    }
    return makeup | {f"the settings under `{key}`": run.settings.document.get(key) for key in CLUSTER_SETTINGS}


def list_objections(runs: Sequence[Run]) -> list[str]:
    """Say why no run at all could pass against this baseline. The list is empty if one could."""
    pooled = [measured.read_run(run) for run in select(runs).runs]
    newest = pooled[0]
    objections = [f"baseline run {newest.id} {flaw}" for flaw in newest.flaws]
    if not newest.tests:
        objections.append(f"baseline run {newest.id} has no valid point")
    for test, measured_test in newest.tests.items():
        if all(each.disturbances for each in pairing.select_alike(pooled, test)):
            objections.append(f"{measured_test.name}: the baseline was disturbed: {measured_test.disturbances[0]}")
    return objections
