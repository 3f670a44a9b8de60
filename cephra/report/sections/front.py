"""The first page, in sentences: what was tested, how it did, what limits it, and what to do next."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cephra.diagnosis import bottleneck
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.english import counted, in_words
from cephra.ra.schema import Pool
from cephra.report.sections import found, tables, why
from cephra.results import figures, iterations
from cephra.results.folder import Shown
from cephra.units import size_text
from cephra.verdicts.thresholds import MET, MISSED, UNJUDGED, verdict_of

MOST_LINES = 4
IN_A_SENTENCE = {
    bottleneck.NETWORK: "the network",
    bottleneck.DRIVES: "the drives",
    "rate limit": "the rate that was set",
}


class Verdict(NamedTuple):
    passed: bool
    text: str
    lines: list[str]


def verdict(run: Shown) -> Verdict | None:
    """None for a run that nothing judged."""
    if accepted := run.get("accepted"):
        return Verdict(accepted["passed"], why.verdict(accepted), _some([*accepted["parts"], *accepted["unfinished"]]))
    if not run["acceptance"]:
        return None
    by_verdict = iterations.grouped(run["acceptance"], verdict_of)
    missed, unjudged = by_verdict.get(MISSED, []), by_verdict.get(UNJUDGED, [])
    counts = [f"{len(missed)} missed"] * bool(missed) + [f"{len(unjudged)} not judged"] * bool(unjudged)
    said, total = tables.accepted(run), counted(len(run["acceptance"]), "limit")
    text = f"{said.capitalize()}. Of {total}, {', '.join([*counts, f'{len(by_verdict.get(MET, []))} met'])}."
    return Verdict(tables.verdict_on(run) == MET, text, _some([each["text"] for each in (*missed, *unjudged)]))


def _some(lines: list[str]) -> list[str]:
    return [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more"] if len(lines) > MOST_LINES + 1 else lines


def tested(analysis: Analysis) -> str:
    run, rig, survey = analysis.run, analysis.rig, analysis.survey
    drives = {
        " ".join(filter(None, (drive["model"], size_text(drive["capacity"])))): None for drive in survey.all_drives()
    }
    kind = f" ({in_words([*drives], 2)})" if drives else ""
    pools = dict.fromkeys(Pool.model_validate(pool).protection_text() for pool in analysis.plan["pools"].values())
    size = (
        f"{counted(run['osds'], 'OSD')} on {counted(rig.drives, 'drive')}{kind} in "
        f"{counted(len(rig.osd_hosts), 'host')}"
    )
    if not found.has_seen_cluster(analysis):
        return f"The plan has {size}. This run has measured nothing of Ceph."
    said = f"The cluster has {size}. "
    if "experiment" in run:  # its pools and its Ceph may differ by variant
        return f"{said}The experiment compares {counted(len(run['experiment']['variants']), 'variant')} on it."
    if run["ceph_version"]:
        said += f"It runs Ceph {run['ceph_version']}. "
    if not analysis.workloads:
        return said.strip()
    said += f"cephra's pools keep their data as {' and as '.join(pools)}."
    where = _load_hosts(analysis)
    tools = in_words(list(dict.fromkeys(map(analysis.tool, analysis.workloads))), 6)
    points = counted(len(run["summary"]), "point")
    return f"{said} From {where}, {counted(len(analysis.workloads), 'workload')} ran at {points}, with {tools}."


def _load_hosts(analysis: Analysis) -> str:
    """The hosts that ran a load tool. With few clients, some hosts of the role stay idle."""
    points = iterations.valid(analysis.run["points"])
    used = {command["host"] for point in points for command in point.get("commands", ())}
    hosts = used or set(analysis.rig.client_hosts)
    with_osds = hosts & set(analysis.rig.osd_hosts)
    if hosts == set(analysis.rig.osd_hosts):
        return "the same hosts"
    if hosts == with_osds:
        return f"{len(hosts)} of these hosts"
    return counted(len(hosts), "load host") + (f", {len(with_osds)} of them with OSDs" if with_osds else "")


def latency(analysis: Analysis, point: CurvePoint) -> str:
    """With the 99th percentile of the slower direction, where the tool has one and there were I/Os enough."""
    said = f"mean {figures.latency(point.lat_mean_s)}"
    tails = [figure.mean for (_, key), figure in point.latency.items() if key == "lat_p99_s"]
    is_thin = "lat_p99_s" in analysis.summary_of(point)["too_short_for"]
    return f"{said}, p99 {figures.latency(max(tails))}" if tails and not is_thin else said


def beside_paper(analysis: Analysis) -> str:
    if not (shares := [analysis.shares(line) for line in analysis.headlines if line.paper]):
        return ""

    def span(column: int) -> str:
        ends = (tables.percent(pick(each[column] for each in shares)) for pick in (min, max))
        return " to ".join(dict.fromkeys(ends))

    theirs = analysis.paper_rig.drives
    scaled = (
        f" on {counted(theirs, 'drive')}, which is {span(2)} for each drive" if theirs != analysis.rig.drives else ""
    )
    ways = counted(len(analysis.run["deviations"]), "way")
    return f"That is {span(0)} of what the paper reached{scaled}. This run differs from the paper in {ways}."


def bottlenecks(analysis: Analysis) -> Iterator[str]:
    by_limit = iterations.grouped(analysis.diagnosis["workloads"], lambda each: (each["cause"], each["limited_by"]))
    faults = {each["cause"] for each in analysis.diagnosis["findings"] if each["kind"] == "fault"}
    for (cause, part), own in list(by_limit.items())[:MOST_LINES]:
        names = [each["workload"] for each in own]
        which = "every workload" if len(names) == len(analysis.headlines) > 1 else in_words(names)
        if cause in faults:
            # The names of hosts follow the cause, and keep their underscores.
            part = "a fault: " + part.replace(cause, cause.replace("_", " "), 1)
        else:
            part = IN_A_SENTENCE.get(part, part)
        yield f"No one limit stands out for {which}." if cause == "unclear" else f"For {which}, the limit is {part}."


def next_steps(analysis: Analysis) -> list[tuple[str, str]]:
    """The costliest findings, each with its advice. A rate that the plan set is nothing to mend."""
    findings = [each for each in analysis.diagnosis["findings"] if each["cause"] != "rate_limit"]
    return [(why.heading(each), each["advice"]) for each in findings[:3]]


def paragraphs(notes: str) -> list[str]:
    return re.split(r"\n\s*\n", notes.strip())
