"""Why a run's figures are what they are: what `cephra diagnose --json` prints."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypedDict

from cephra.diagnosis import findings, limits, time_spent
from cephra.diagnosis.case import Case, Observed, figure, observed
from cephra.diagnosis.findings import Finding
from cephra.diagnosis.limits import Peak
from cephra.diagnosis.time_spent import TimeSpent
from cephra.english import some_of
from cephra.plan.roles import in_order
from cephra.results import iterations
from cephra.results.record import Run
from cephra.results.types import Result

if TYPE_CHECKING:
    from cephra.diagnosis.analysis import Analysis

MOST_POINTS = 60
"""Besides each workload's best. The evidence of one is about a megabyte on a hundred hosts."""
HOLDS_BACK = 0.15
"""A fault that costs so much is the bottleneck, whatever else is busy."""


class Ceiling(TypedDict):
    part: str
    utilisation: float
    iops: float
    bytes_per_s: float
    evidence: str


class WorkloadDiagnosis(TypedDict):
    """Of its best point."""

    workload: str
    point: str
    iops: float
    bytes_per_s: float
    lat_mean_s: float | None
    cause: str
    limited_by: str
    ceilings: list[Ceiling]
    time_s: TimeSpent | None
    written_per_byte: float | None
    """What the drives wrote for each byte that the clients did, replicas included."""


class Diagnosis(TypedDict):
    run: str
    findings: list[Finding]
    workloads: list[WorkloadDiagnosis]
    osds_seen: int
    """How many gave their counters."""
    lacking: list[str]
    """What the diagnosis had to do without."""


def diagnose(analysis: Analysis, folder: Run) -> Diagnosis:
    def with_evidence(result: Result) -> Observed:
        return observed(result, folder.evidence(result), analysis.survey)

    run = analysis.run
    results = [each for each in (*run["retried"], *run["points"]) if each["kind"] == "ceph" and "clients" in each]
    last = {each["name"]: each for each in iterations.valid(run["points"])}
    best = [last[line.ours.test["name"]] for line in analysis.headlines[:MOST_POINTS]]
    chosen = {id(each) for each in (*results[:: math.ceil(len(results) / MOST_POINTS) or 1], *best)}
    points = {id(each): with_evidence(each) for each in results if id(each) in chosen}
    bare = {each["evidence"]: each for each in run["drives"] if each.get("evidence")}
    case = Case(
        analysis.baselines, analysis.survey, analysis.rig, [*points.values()], [*map(with_evidence, bare.values())]
    )
    faults = findings.faults(case)

    workloads, sound = [], []
    for line in analysis.headlines:
        peak = Peak(line.label, line.curve, line.limit, points.get(id(last[line.ours.test["name"]])))
        workload = line.ours.test["workload"]
        fault = next((each for each in faults if workload in each["workloads"] and _holds_back(each)), None)
        sound += [] if fault else [peak]
        workloads.append(_workload(peak, fault))
    return {
        "run": run["id"],
        "findings": [*faults, *limits.findings(sound)],
        "workloads": workloads,
        "osds_seen": len({osd for point in case.points for osd in point.osds}),
        "lacking": list(_lacking(analysis, case.points)),
    }


def _holds_back(fault: Finding) -> bool:
    return fault["sureness"] != "possible" and (fault["cost"] or 0) >= HOLDS_BACK


def place(finding: Finding) -> str:
    """In words."""
    part = finding["part"] and finding["part"] + (f" (serial {finding['serial']})" if finding["serial"] else "")
    return ", ".join(filter(None, (*finding["where"], part)))


def _workload(peak: Peak, fault: Finding | None) -> WorkloadDiagnosis:
    best = peak.curve.peak
    if fault:
        cause, limited_by = fault["cause"], " on ".join(filter(None, (fault["cause"], ", ".join(fault["where"]))))
    else:
        cause, limited_by = (held := limits.of(peak)).cause, held.in_short
    return {
        "workload": peak.label,
        "point": best.test["name"],
        "iops": best.iops.mean,
        "bytes_per_s": best.bytes_per_s,
        "lat_mean_s": best.lat_mean_s,
        "cause": cause,
        "limited_by": limited_by,
        "ceilings": [
            {
                "part": each.part,
                "utilisation": each.share,
                "iops": best.iops.mean / each.share,
                "bytes_per_s": best.bytes_per_s / each.share,
                "evidence": each.evidence,
            }
            for each in peak.limit.strains
            if each.share
        ],
        "time_s": time_spent.of(peak.point) if peak.point else None,
        "written_per_byte": _written_per_byte(peak.point) if peak.point else None,
    }


def _written_per_byte(point: Observed) -> float | None:
    drives = [figure(own.get("drives", {}), "write_bytes_per_s") for own in point.hosts.values()]
    written = point.result["write"]
    whole = point.osds and all(point.drives_of(osd) for osd in point.osds)
    return (
        sum(sum(each.values()) for each in drives) / written["bytes_per_s"]
        if written and written["bytes_per_s"] and whole
        else None
    )


def _without_pressure_stalls(points: Sequence[Observed]) -> list[str]:
    hosts = {host for point in points for host, cpu in point.processors.items() if "memory_pressure" not in cpu}
    return in_order(hosts)


def _lacking(analysis: Analysis, points: Sequence[Observed]) -> Iterator[str]:
    if not points:
        yield "This run has measured no Ceph point."
    elif not any(point.hosts for point in points):
        yield "This run has no evidence of single OSDs, drives and links. Earlier releases gathered none."
    elif unwatched := [host for host in analysis.rig.osd_hosts if host not in analysis.survey.inventory]:
        yield f"No minion watched the CPU and drives of {some_of(unwatched)}. Name them in existing.hosts."
    if uncounted := _without_pressure_stalls(points):
        yield (
            f"The kernel of {some_of(uncounted)} counts no pressure stalls, so a lack of memory there goes unseen. "
            "The RHEL family counts them once it is booted with `psi=1`."
        )
    yield from list(dict.fromkeys(error for point in points for error in point.errors))[:3]
    if points and not analysis.drives:
        yield "There is no baseline of the bare drives, so their ceiling is not known."
    if points and not analysis.network:
        yield "There is no baseline of the network, so its ceiling is the speed that the links state."
