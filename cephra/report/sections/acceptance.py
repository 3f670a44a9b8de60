"""The verdict on a run: that of orch.accept on its hardware, or that of the site's thresholds on its figures."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.blocks import Answer, Block, Bullets, Heading, Paragraph, make_titled_list, tabulate, under_heading
from cephra.english import counted
from cephra.report.section import Report, View, section
from cephra.report.sections import causes
from cephra.results.head import Acceptance, Accepted
from cephra.results.run import Run
from cephra.stats import figures, iterations
from cephra.units import format_time
from cephra.verdicts import hardware_verdict
from cephra.verdicts.verdict import MET, MISSED, UNJUDGED, combine_verdicts

MOST_REASONS = 4
"""How many reasons the banner lists. One more is listed too, as "and 1 more" would take the same line."""
FAULTS_IN_FULL = 3


@section(View.SHOW)
def open_with_verdict(report: Report) -> Iterator[Block]:
    """Begin what `cephra show` prints of a run of orch.accept with its verdict."""
    accepted = report.run.head.accepted
    if accepted:
        yield _make_banner(accepted)


@section(View.DOCUMENTS)
def show_banner(report: Report) -> Iterator[Block]:
    """Put the verdict at the top of the first page, if anything judged the run."""
    head = report.run.head
    if head.accepted:
        yield _make_banner(head.accepted)
    elif head.acceptance:
        yield _judge_thresholds(report.run)


@section(View.ACCEPT)
def show_hardware_verdict(report: Report) -> Iterator[Block]:
    """Say whether the cluster passed, how large it is, and how much of the budget the run took."""
    run = report.run
    accepted = run.head.accepted
    if not accepted:
        return
    size = f"{counted(run.plan.osds, 'OSD')} in {counted(len(report.analysis.hardware.osd_hosts), 'host')}"
    seconds = run.head.ended - run.head.started if run.head.ended else 0
    took = f"{format_time(seconds)} of a budget of {format_time(accepted['budget_s'])}"
    yield Answer(describe_hardware_verdict(accepted), "good" if accepted["passed"] else "bad")
    yield Paragraph(f"Run {run.id}: {size}, Ceph {run.head.ceph_version}, {took}")


@section(View.ACCEPT | View.DOCUMENTS)
def show_parts_to_look_at(report: Report) -> Iterator[Block]:
    """List why orch.accept failed: the faulty parts, the cluster's faults, and the tests that do not count."""
    accepted = report.run.head.accepted
    if accepted:
        yield from make_titled_list("Look at", accepted["parts"])
        yield from make_titled_list("In the cluster", accepted.get("cluster", []))
        yield from make_titled_list("Not finished", accepted["unfinished"])
        yield from make_titled_list("Could not be judged", accepted.get("unjudged", []))


@section(View.ACCEPT)
def show_faults(report: Report) -> Iterator[Block]:
    """Give the evidence for the first faults that fail the cluster, and name those that do not."""
    faults = [finding for finding in report.analysis.diagnosis["findings"] if finding["kind"] == "fault"]
    failing = hardware_verdict.select_decisive(report.analysis)
    yield from causes.list_findings(failing, FAULTS_IN_FULL)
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
    limits = {best["point"]: best["limited_by"] for best in analysis.diagnosis["workloads"]}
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
    rows = [_describe_outcome(outcome) for outcome in report.run.head.acceptance]
    return under_heading(Heading("Thresholds", 2), tabulate(("outcome", "threshold"), rows, text_columns=2))


@section(View.TERMINAL)
def list_thresholds(report: Report) -> list[Block]:
    """Give the outcome of each threshold near the end, where a terminal's reader looks first."""
    rows = [_describe_outcome(outcome) for outcome in report.run.head.acceptance]
    width = max([len(MISSED), *(len(verdict) for verdict, _ in rows)])
    return make_titled_list("Acceptance", [f"{verdict:{width}}  {text}" for verdict, text in rows])


def describe_hardware_verdict(accepted: Accepted) -> str:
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


def _make_banner(accepted: Accepted) -> Answer:
    reasons = [*hardware_verdict.list_faults(accepted), *hardware_verdict.list_open(accepted)]
    return Answer(
        describe_hardware_verdict(accepted), "good" if accepted["passed"] else "bad", reasons=_cut_short(reasons)
    )


def _describe_outcome(outcome: Acceptance) -> tuple[str, str]:
    """Return a threshold's verdict, in capitals unless it was met, and its text with any doubts."""
    verdict = outcome["verdict"] if outcome["met"] else outcome["verdict"].upper()
    if not outcome["doubts"]:
        return verdict, outcome["text"]
    return f"{verdict}, in doubt", f"{outcome['text']}. Doubt: {'; '.join(outcome['doubts'])}"


def _judge_thresholds(run: Run) -> Answer:
    """Sum up the thresholds. A run that has lost results since it was judged is not accepted."""
    outcomes = run.head.acceptance
    verdict = UNJUDGED if run.status == "damaged" else combine_verdicts(outcomes)
    if verdict == MISSED:
        opening = "Not accepted"
    elif verdict == UNJUDGED:
        opening = f"Not accepted: {UNJUDGED}"
    elif any(outcome["doubts"] for outcome in outcomes):
        opening = "Accepted, with doubts"
    else:
        opening = "Accepted"

    by_verdict = iterations.group_by(outcomes, lambda outcome: outcome["verdict"])
    missed = by_verdict.get(MISSED, [])
    unjudged = by_verdict.get(UNJUDGED, [])
    counts = []
    if missed:
        counts.append(f"{len(missed)} missed")
    if unjudged:
        counts.append(f"{len(unjudged)} not judged")
    counts.append(f"{len(by_verdict.get(MET, []))} met")

    text = f"{opening}. Of {counted(len(outcomes), 'limit')}, {', '.join(counts)}."
    return Answer(
        text,
        "good" if verdict == MET else "bad",
        reasons=_cut_short([outcome["text"] for outcome in (*missed, *unjudged)]),
    )


def _cut_short(reasons: list[str]) -> list[str]:
    if len(reasons) <= MOST_REASONS + 1:
        return reasons
    return [*reasons[:MOST_REASONS], f"and {len(reasons) - MOST_REASONS} more"]
