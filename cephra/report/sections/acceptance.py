"""The verdict on a run: that of orch.accept on its hardware, or that of the site's thresholds on its figures."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.blocks import Block, Bullets, Heading, Paragraph, make_titled_list, tabulate, under_heading
from cephra.english import counted
from cephra.report.section import Report, View, section
from cephra.report.sections import causes
from cephra.stats import figures
from cephra.units import format_time
from cephra.verdicts import hardware_verdict
from cephra.verdicts.verdict import MISSED

FAULTS_IN_FULL = 3


@section(View.ACCEPT)
def show_run_line(report: Report) -> Iterator[Block]:
    """Say how large it is, and how much of the budget the run took."""
    run = report.run
    accepted = run.head.accepted
    if not accepted:
        return
    size = f"{counted(run.plan.osds, 'OSD')} in {counted(len(report.analysis.hardware.osd_hosts), 'host')}"
    seconds = run.head.ended - run.head.started if run.head.ended else 0
    took = f"{format_time(seconds)} of a budget of {format_time(accepted['budget_s'])}"
    yield Paragraph(f"Run {run.id}: {size}, Ceph {run.head.ceph_version}, {took}")


@section(View.SHOW | View.ACCEPT | View.DOCUMENTS)
def show_parts_to_look_at(report: Report) -> Iterator[Block]:
    """List why orch.accept failed: the faulty parts, the cluster's faults, and the tests that do not count."""
    accepted = report.run.head.accepted
    if accepted:
        yield from make_titled_list("Look at", [report.spell_causes(part) for part in accepted["parts"]])
        yield from make_titled_list("In the cluster", accepted.get("cluster", []))
        yield from make_titled_list("Not finished", accepted["unfinished"])
        unjudged = [report.spell_causes(line) for line in accepted.get("unjudged", [])]
        yield from make_titled_list("Could not be judged", unjudged)


@section(View.ACCEPT)
def show_faults(report: Report) -> Iterator[Block]:
    """Give the evidence for the first faults that fail the cluster, and name those that do not."""
    faults = [finding for finding in report.analysis.diagnosis["findings"] if finding["kind"] == "fault"]
    failing = hardware_verdict.select_decisive(report.analysis)
    yield from causes.list_findings(report, failing, FAULTS_IN_FULL)
    others = [causes.describe_briefly(fault) for fault in faults if fault not in failing]
    yield from make_titled_list("Also found, which fails nothing", others)


@section(View.ACCEPT | View.DOCUMENTS)
def show_tested(report: Report) -> Iterator[Block]:
    """List what orch.accept tested."""
    accepted = report.run.head.accepted
    if accepted:
        yield from under_heading(Heading("Tested", 2), Bullets(accepted["tested"], "soft"))


@section(View.ACCEPT | View.DOCUMENTS)
def show_untested(report: Report) -> Iterator[Block]:
    """List what the verdict of orch.accept says nothing about."""
    accepted = report.run.head.accepted
    if accepted:
        yield from under_heading(Heading("Not tested", 2), Bullets(accepted.get("untested", []), "soft"))


@section(View.ACCEPT)
def show_points(report: Report) -> Iterator[Block]:
    """Give the rate and the latency of each point, and what limits each workload's best."""
    analysis = report.analysis
    limits = {best["point"]: causes.name_limit(best) for best in analysis.diagnosis["workloads"]}
    rows = []
    for workload in analysis.workloads:
        for point in workload.points:
            limit = limits.get(point.test.name, "")
            rows.append(
                [workload.name, point.load, limit, point.format_rate(), figures.format_latency(point.lat_mean_s)]
            )
    yield tabulate(("workload", "load", "limited by", "rate", "mean"), rows, text_columns=3)


@section(View.DOCUMENTS)
def show_thresholds(report: Report) -> list[Block]:
    """Give the outcome of each threshold as a table."""
    rows = _describe_outcomes(report)
    return under_heading(Heading("Thresholds", 2), tabulate(("outcome", "threshold"), rows, text_columns=2))


@section(View.TERMINAL)
def list_thresholds(report: Report) -> list[Block]:
    """Give the outcome of each threshold near the end, where a terminal's reader looks first."""
    rows = _describe_outcomes(report)
    width = max([len(MISSED), *(len(verdict) for verdict, _ in rows)])
    return make_titled_list("Acceptance", [f"{verdict:{width}}  {text}" for verdict, text in rows])


def _describe_outcomes(report: Report) -> list[tuple[str, str]]:
    """Give each threshold's verdict, in capitals unless it was met, and its text with the doubts that are new."""
    given = {*report.run.head.doubts, *(doubt for summary in report.run.summary for doubt in summary.doubts)}
    if report.view in View.DOCUMENTS:  # which have only the doubts on each workload's best
        analysis = report.analysis
        given = {doubt for headline in analysis.headlines for doubt in analysis.list_doubts(headline.ours)}
    rows = []
    for outcome in report.run.head.acceptance:
        verdict = outcome["verdict"] if outcome["met"] else outcome["verdict"].upper()
        if outcome["doubts"]:
            verdict += ", in doubt"
        new_doubts = [doubt for doubt in outcome["doubts"] if doubt not in given]
        given.update(new_doubts)
        rows.append((verdict, f"{outcome['text']}. Doubt: {'; '.join(new_doubts)}" if new_doubts else outcome["text"]))
    return rows
