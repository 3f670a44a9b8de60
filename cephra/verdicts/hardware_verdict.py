"""The verdict of orch.accept: a pass needs every test done and judged, and every part and the cluster sound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra.diagnosis import baselines, caveats, drive_class, parts, slow_paths
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.findings import FaultyPart, Finding, describe_part
from cephra.diagnosis.rule import Category
from cephra.diagnosis.rules import load_rules
from cephra.diagnosis.rules.processors import BUSY_NEIGHBOUR
from cephra.english import counted
from cephra.model.results import CephResult, DriveResult, NetworkResult, OsdResult, Result
from cephra.results.head import Accepted, SlowPart
from cephra.stats import no_io
from cephra.verdicts import acceptance_scope, cluster_faults, verified_data

GRAVE_COST = 1 / 3
"""A fault that costs this share of some workload's throughput is no pass, whatever its cause."""
OF_HARDWARE = (Category.HARDWARE, Category.NETWORK)


def judge(analysis: Analysis, budget_s: float) -> Accepted:
    """Judge a run of orch.accept, once it has recorded the cluster as it is at the end."""
    run = analysis.run
    failing = [finding for finding in select_faults(analysis) if fails(finding)]
    faulty = [line for finding in failing for line in _name_parts(finding)]
    faulty += _list_other_slow_parts(analysis, failing)
    unfinished = list(_list_unfinished(analysis))
    for result in caveats.list_invalid(run):
        if isinstance(result, CephResult) or _is_named(result, failing):
            continue
        if not result.no_io:
            unfinished.append(f"{result.name}: {'; '.join(result.problems)}")
        elif no_io.is_zero(result):
            faulty.append(f"{result.name}: {no_io.describe(result)}")
        else:
            unfinished.append(f"{result.name}: {no_io.describe(result)}")

    unjudged = list(_list_unjudged(analysis))
    untested = acceptance_scope.list_untested(analysis)
    of_cluster = []
    if run.head.cluster:
        of_cluster = cluster_faults.list_faults(run.head.cluster, run.head.lab, run.plan.existing)
        untested += cluster_faults.list_untested(run.head.cluster, run.plan.existing)
    else:
        unjudged.append("the cluster's health was not recorded")
    unfinished += [f"not put back: {change}" for change in run.head.not_restored]
    data = verified_data.judge(run.head.data_checks)
    faulty += data.failed
    unfinished += data.unfinished
    return {
        "passed": not (faulty or of_cluster or unfinished or unjudged),
        "parts": faulty,
        "cluster": of_cluster,
        "unfinished": unfinished,
        "unjudged": unjudged,
        "tested": [*acceptance_scope.list_tested(analysis), *data.tested],
        "untested": [*untested, *data.untested, acceptance_scope.NEVER_TESTED],
        "budget_s": budget_s,
    }


def describe(accepted: Accepted) -> str:
    """Return the verdict of orch.accept in one line."""
    if accepted["passed"]:
        return "PASS: all that was tested is sound"
    reasons = []
    if accepted["parts"]:
        reasons.append(f"{counted(len(accepted['parts']), 'part')} to look at")
    if accepted.get("cluster"):
        reasons.append(f"{counted(len(accepted['cluster']), 'fault')} in the cluster")
    if accepted["unfinished"]:
        reasons.append("not every test was finished")
    if accepted.get("unjudged"):
        reasons.append("not every result could be judged")
    return f"FAIL: {'; '.join(reasons)}"


def list_faults(accepted: Accepted) -> list[str]:
    """List what a verdict has found at fault."""
    return [*accepted["parts"], *accepted.get("cluster", ())]


def list_open(accepted: Accepted) -> list[str]:
    """List the tests that a verdict could not count, as they were not finished or could not be judged."""
    return [*accepted["unfinished"], *accepted.get("unjudged", ())]


def select_decisive(analysis: Analysis) -> list[Finding]:
    """Select the findings that keep a run from passing."""
    return [finding for finding in select_faults(analysis) if fails(finding) or _prevents_judgement(finding)]


def select_faults(analysis: Analysis) -> list[Finding]:
    """Select the diagnosis's faults. Other work on the machine that holds the lab is none of the lab's."""
    faults = [finding for finding in analysis.diagnosis["findings"] if finding["kind"] == "fault"]
    if not analysis.run.head.lab:
        return faults
    return [fault for fault in faults if fault["where"] or fault["cause"] != BUSY_NEIGHBOUR.cause]


def fails(finding: Finding) -> bool:
    """Tell whether a fault fails the acceptance, which goes by the category of its rule and by its cost.

    Hardware and the network fail it wherever they are at fault, and so does how some hosts are set up. A setting, or
    what all hosts have alike, fails it if it costs much.
    """
    if finding["sureness"] == "possible":
        return False
    category = _get_category(finding)
    if category in (Category.LOAD_HOST, Category.BACKGROUND):
        return False
    if category in OF_HARDWARE or (category is Category.HOST and finding["where"]):
        return True
    return _is_grave(finding)


def _prevents_judgement(finding: Finding) -> bool:
    """Tell whether a costly finding leaves the verdict open: it is not sure, or the load hosts held the test back."""
    if fails(finding):
        return False
    return _is_grave(finding) and _get_category(finding) is not Category.BACKGROUND


def _is_grave(finding: Finding) -> bool:
    return (finding["cost"] or 0) >= GRAVE_COST


def _get_category(finding: Finding) -> Category:
    return load_rules()[finding["cause"]].category


def _list_sure_parts(finding: Finding) -> list[FaultyPart]:
    return [part for part in finding["parts"] if part["sureness"] != "possible"]


def _name_parts(finding: Finding) -> list[str]:
    """Give a line for each part that surely has a finding's cause, or one for a finding about the whole cluster."""
    if finding["where"]:
        return [f"{describe_part(part)}: {finding['cause']}" for part in _list_sure_parts(finding)]
    everywhere = {Category.NETWORK: "the network", Category.TUNING: "the cluster"}
    return [f"{everywhere.get(_get_category(finding), 'every host')}: {finding['cause']}"]


def _list_slow_baselines(analysis: Analysis) -> list[SlowPart]:
    """List all that falls short in the run's own baselines, with those of drives that have since become OSDs."""
    own = baselines.collect_own(analysis.run)
    shortfalls = [
        *parts.find_slow_drives(own.drives),
        *drive_class.find_drives_below_class(own.drives, analysis.survey),
        *parts.find_slow_osds(own.osds),
        *drive_class.find_osds_below_class(own.osds, analysis.survey),
        *slow_paths.find_slow_paths(own.paths, analysis.run.head.lab),
    ]
    return [*analysis.run.head.findings, *(shortfall.as_record() for shortfall in shortfalls)]


def _list_other_slow_parts(analysis: Analysis, failing: Sequence[Finding]) -> list[str]:
    """Give a line for each part that is slow in a baseline, and that no failing finding names.

    The diagnosis may put its slowness down to a cause that fails nothing, or pass over an earlier run's figures.
    """
    results = {result.name: result for result in baselines.collect_own(analysis.run).results}
    lines: dict[object, str] = {}
    for slow in sorted(_list_slow_baselines(analysis), key=lambda slow: slow.share):
        result = results.get(slow.name)
        if result is None:
            lines.setdefault(slow.name, slow.text)
        elif not _is_named(result, failing):
            source = f", in run {result.reused_from}" if result.reused_from else ""
            lines.setdefault(_identify_part(result), slow.text + source)
    return list(lines.values())


def _identify_part(result: Result) -> object:
    if isinstance(result, DriveResult | OsdResult):
        return result.host, result.path
    return result.name


def _is_named(result: Result, failing: Sequence[Finding]) -> bool:
    """Tell whether one of these findings names the drive, the OSD or an end of the path that a result is of."""
    if isinstance(result, NetworkResult):
        places = [finding["where"] for finding in failing if _get_category(finding) is Category.NETWORK]
        return any(not where or result.source in where or result.target in where for where in places)
    named = [part for finding in failing for part in _list_sure_parts(finding)]
    if isinstance(result, OsdResult):
        return any(result.osd in part["where"] for part in named)
    if isinstance(result, DriveResult):
        return any(result.host in part["where"] and part["part"] == f"drive {result.path}" for part in named)
    return False


def _list_unjudged(analysis: Analysis) -> Iterator[str]:
    for finding in filter(_prevents_judgement, select_faults(analysis)):
        place = describe_part(finding) or "the cluster"
        if finding["sureness"] == "possible":
            yield f"{place}: {finding['cause']} is possible, and would cost {finding['cost']:.0%}"
        else:
            yield f"{place}: {finding['cause']} held the workloads back by {finding['cost']:.0%}"
    paths = slow_paths.find_unjudged_paths(analysis.run.network, analysis.run.head.lab)
    if paths:
        slowest = min(paths, key=lambda path: path.share_of_link or 0)
        yield (
            f"{counted(len(paths), 'path')} stayed below the link's speed with a saturated CPU at one end; "
            f"{slowest.name} reaches {slowest.share_of_link:.0%}"
        )


def _list_unfinished(analysis: Analysis) -> Iterator[str]:
    run = analysis.run
    last_results = {result.name: result for result in run.points}
    for point in run.plan.points:
        result = last_results.get(point.name)
        if result is None:
            yield f"{point.name}: there was no time left for it"
        elif not result.valid:
            yield f"{point.name}: {'; '.join(result.problems)}"
    osds_seen = analysis.diagnosis["osds_seen"]
    if osds_seen < run.plan.osds:
        yield f"only {osds_seen} of {counted(run.plan.osds, 'OSD')} gave their counters under load"
