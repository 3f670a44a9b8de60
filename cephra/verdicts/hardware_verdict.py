"""The verdict of orch.accept: a pass needs every test done, and no part that stands out."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.diagnosis import caveats
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.diagnosis import place
from cephra.diagnosis.findings import Finding
from cephra.english import counted
from cephra.results import iterations, no_io
from cephra.results.folder import Accepted

OF_NO_PART = ("lossy_link", "congested_fabric")
"""These fail a cluster even where they name no host."""
OF_SETTINGS = ("power_saving", "iommu", "uneven_load", "debug_logging", "mclock_capacity", "mclock_limit")
OF_LOAD_HOSTS = ("slow_client", "starved_client")


def fails(finding: Finding) -> bool:
    cause = finding["cause"]
    is_of_hardware = cause in OF_NO_PART or (bool(finding["where"]) and cause not in (*OF_SETTINGS, *OF_LOAD_HOSTS))
    return finding["kind"] == "fault" and finding["sureness"] != "possible" and is_of_hardware


def judge(analysis: Analysis, budget_s: float) -> Accepted:
    found = filter(fails, analysis.diagnosis["findings"])
    parts = [f"{place(each) or 'the network'}: {each['cause']}" for each in found]
    unfinished = list(_unfinished(analysis))
    for result in no_io.among(caveats.invalid(analysis.run)):
        if result["kind"] == "ceph":
            continue  # it is among the unfinished already
        if no_io.is_zero(result):
            parts.append(f"{result['name']}: {no_io.describe(result)}")
        else:
            unfinished.append(f"{result['name']}: {no_io.describe(result)}")
    tested = list(_tested(analysis))
    return {
        "passed": not parts and not unfinished,
        "parts": parts,
        "unfinished": unfinished,
        "tested": tested,
        "budget_s": budget_s,
    }


def _unfinished(analysis: Analysis) -> Iterator[str]:
    last = {each["name"]: each for each in analysis.run["points"]}
    for name in (point["name"] for point in analysis.plan["points"]):
        if name not in last or not last[name]["valid"]:
            yield f"{name}: {'; '.join(last[name]['problems']) if name in last else 'there was no time left for it'}"
    if (seen := analysis.diagnosis["osds_seen"]) < analysis.run["osds"]:
        yield f"only {seen} of {counted(analysis.run['osds'], 'OSD')} gave their counters under load"


def _tested(analysis: Analysis) -> Iterator[str]:
    run = analysis.run
    bare = {(each["host"], each["drive"]) for each in iterations.valid(run["drives"]) if "reused_from" not in each}
    linked = {each["source"] for each in iterations.valid(run["network"])}
    benched = {each["osd"] for each in run["osd_bench"]}
    allow = "; name {} in existing.allow for a test of their own" if analysis.survey.cluster else ""
    in_osds = f"{analysis.rig.drives - len(bare)} hold OSDs, and were tested through those"
    yield f"Drives: {len(bare)} bare with fio" + (f"; {in_osds}" if len(bare) < analysis.rig.drives else "")
    if linked:
        yield f"Links: those of {counted(len(linked), 'host')} with iperf3, singly and all at once"
    else:
        yield f"Links: only under the workloads{allow.format('network_baseline')}"
    if benched:
        yield f"OSDs: {len(benched)}, each by itself and under the workloads"
    else:
        yield f"OSDs: only under the workloads{allow.format('osd_baseline')}"
