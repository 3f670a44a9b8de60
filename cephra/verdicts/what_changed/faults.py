"""Finds the faults that the diagnosis sees in only one of two runs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.findings import Finding
from cephra.errors import CephraError
from cephra.verdicts.what_changed.types import LoneFault, Side


def list_faults(analysis: Analysis) -> list[Finding] | None:
    """List a run's faults. None if they are unknown: it has no counters of OSDs, or has tried several designs."""
    if analysis.has_variants:
        return None
    try:
        diagnosis = analysis.diagnosis
    except CephraError:  # Damaged evidence leaves the faults unknown, and must not cost the verdict.
        return None
    if not diagnosis["osds_seen"]:
        return None
    return [finding for finding in diagnosis["findings"] if finding["kind"] == "fault"]


def find_lone_faults(
    side: Side, faults: Sequence[Finding], of_other_run: Sequence[Finding], workloads: Collection[str]
) -> Iterator[LoneFault]:
    """Give the faults, and the parts of a fault, of which the other run shows no sign.

    A fault that is merely possible is left out, as is one that shows only in other `workloads` than the shared ones.
    """
    for fault in faults:
        is_comparable = not fault["workloads"] or any(workload in workloads for workload in fault["workloads"])
        if fault["sureness"] == "possible" or not is_comparable:
            continue
        twin = next((other for other in of_other_run if other["cause"] == fault["cause"]), None)
        where = fault["where"]
        settings = _name_settings(fault)
        if twin:
            where = _list_further_parts(fault, twin)
            settings = [name for name in settings if name not in _name_settings(twin)]
        if where or settings or not twin:
            yield {
                "only_in": side,
                "cause": fault["cause"],
                "summary": fault["summary"],
                "where": where,
                "sureness": fault["sureness"],
                "settings": settings,
            }


def _name_settings(fault: Finding) -> list[str]:
    return list(dict.fromkeys(setting["name"] for setting in fault["settings"]))


def _list_further_parts(fault: Finding, twin: Finding) -> list[str]:
    """List the hosts and OSDs that have a fault in one run only. An empty `where` stands for the whole cluster."""
    if not twin["where"]:
        return []
    names = fault["where"] or dict.fromkeys(name for part in fault["parts"] for name in part["where"])
    return [name for name in names if name not in twin["where"]]
