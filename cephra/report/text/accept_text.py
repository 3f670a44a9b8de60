"""The one page with which orch.accept ends."""

from __future__ import annotations

from cephra.diagnosis.analysis import Analysis
from cephra.english import counted
from cephra.report.sections import why
from cephra.report.text import diagnosis_text, layout
from cephra.results import figures
from cephra.units import time_text
from cephra.verdicts import hardware_verdict

PAGE = "accept.txt"
IN_FULL = 3


def lines(analysis: Analysis) -> list[str]:
    run, verdict = analysis.run, analysis.run["accepted"]
    faults = [each for each in analysis.diagnosis["findings"] if each["kind"] == "fault"]
    size = f"{counted(run['osds'], 'OSD')} in {counted(len(analysis.rig.osd_hosts), 'host')}"
    seconds = (run["ended"] or run["started"]) - run["started"]
    took = f"{time_text(seconds)} of a budget of {time_text(verdict['budget_s'])}"
    text = [why.verdict(verdict), f"Run {run['id']}: {size}, Ceph {run['ceph_version']}, {took}"]
    text += layout.listed("Look at", verdict["parts"]) + layout.listed("Not finished", verdict["unfinished"])
    if failing := list(filter(hardware_verdict.fails, faults)):
        text += ["", *diagnosis_text.listed(failing, IN_FULL)[:-1]]
    others = [f"{why.heading(each)} ({each['sureness']})" for each in faults if not hardware_verdict.fails(each)]
    text += layout.listed("Also found, which fails nothing", others) + layout.listed("Tested", verdict["tested"])
    limits = {each["point"]: each["limited_by"] for each in analysis.diagnosis["workloads"]}
    rows = [
        [workload.name, point.load, limits.get(point.test["name"], ""), point.rate(), figures.latency(point.lat_mean_s)]
        for workload in analysis.workloads
        for point in workload.spots
    ]
    return text + (
        ["", *layout.table(("workload", "load", "limited by", "rate", "mean"), rows, left=3)] if rows else []
    )
