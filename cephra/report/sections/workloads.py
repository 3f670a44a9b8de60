"""The points on Ceph. A document has a part for each workload, and the terminal one table for all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra import studies
from cephra.blocks import Block, Bullets, Heading, Paragraph, Span, strong
from cephra.diagnosis import caveats
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.workloads import Workload
from cephra.model.results import Summary
from cephra.report import point_table
from cephra.report.curve_chart import MOST_CHARTS, chart_curves
from cephra.report.section import Report, View, section
from cephra.report.sections import causes
from cephra.report.wording import format_range
from cephra.results.run import Run
from cephra.stats import figures
from cephra.units import format_time

ABOUT_FIGURES = (
    "Figures are means over ",
    Span("n", "emphasis"),
    " valid iterations, and error bars their 95% confidence intervals, which need two iterations. The knee is the load"
    " with the most throughput for its latency. A percentile in brackets rests on too few I/Os. An axis that spans"
    " more than 30 to 1 is logarithmic.",
)


@section(View.DOCUMENTS)
def show_each_workload(report: Report) -> Iterator[Block]:
    """Give each workload its chart, its points, its knee and its bottleneck.

    Where a study replaces the results, a workload's points are of several variants, and make no curve.
    """
    analysis = report.analysis
    has_curves = not studies.replaces_results(report.run)
    if report.run.failures and not analysis.workloads:
        return  # the failure tests have a chapter of their own
    yield Heading("Workloads", anchor="workloads")
    if not analysis.workloads:
        yield Paragraph("None.")
    elif has_curves:
        yield Paragraph(ABOUT_FIGURES, "soft")
    charted = [workload.name for workload in analysis.workloads if has_curves and _count_points(workload) > 1]
    for workload in analysis.workloads:
        yield Heading(workload.name, 2)
        yield Paragraph(_describe_load(analysis, workload), "soft")
        if workload.name in charted[:MOST_CHARTS]:
            beside = ", beside the paper" if workload.paper else ""
            yield chart_curves(workload, f"{workload.name} as the load rises{beside}.")
        erratum = analysis.get_erratum(workload)
        if erratum:
            yield Paragraph(f"Of the paper's figures: {erratum}", "soft")
        yield point_table.tabulate_workload(analysis, workload, report.view)
        yield Bullets(analysis.list_notes(workload), "soft")
        if has_curves:
            yield from _explain_curves(analysis, workload)


@section(View.TERMINAL)
def show_all_points(report: Report) -> Iterator[Block]:
    """Give all points in one table, unless a study replaces them; and then the doubts on them."""
    run = report.run
    if run.summary and not studies.replaces_results(run):
        shared_notes, notes_by_point = caveats.split_notes(run.summary)
        noted = {name: notes for name, notes in notes_by_point.items() if notes}
        footnotes = [f"* {name}: {'; '.join(notes)}" for name, notes in noted.items()]
        footnotes += [f"Every point: {note}" for note in shared_notes]
        footnotes += caveats.describe_thin_tails(run.summary)
        yield Heading(_name_table(run.summary))
        yield point_table.tabulate_all(run, noted, report.view)
        yield Bullets(footnotes, "soft")
    yield Bullets(_list_other_doubts(run), "doubt")


def _count_points(workload: Workload) -> int:
    """Count the points of this run and of the paper."""
    return len(workload.points) + sum(len(curve.points) for curve in workload.paper)


def _describe_load(analysis: Analysis, workload: Workload) -> str:
    """Describe what all points of the workload share."""
    point = analysis.get_first_result(workload).point
    load = f"{analysis.get_tool_title(workload)}, {point.mode}"
    if point.read_percent:
        load += f" with {point.read_percent}% reads"
    if point.options:
        load += f" ({figures.format_options(point)})"
    duration = format_time(point.runtime_s)
    if point.until_steady:
        duration = f"at most {duration}"
    if point.ramp_s:
        duration += f" after a ramp of {format_time(point.ramp_s)}"
    return f"{load}, pool {point.pool}, planned for {duration}"


def _explain_curves(analysis: Analysis, workload: Workload) -> Iterator[Block]:
    """Give the knee and the bottleneck of each curve, and then of the paper's."""
    for curve in workload.curves:
        bottleneck = analysis.find_bottleneck(curve)
        label = (strong(f"{curve.label}."), " ") if curve.label else ()
        limit = strong(f"Bottleneck: {causes.name_bottleneck(analysis, curve)}.")
        yield Paragraph((*label, f"{curve.describe_knee()} ", limit, f" {bottleneck.reason}"))
        yield Bullets([f"Utilisation of {use.part}: {use.evidence}" for use in bottleneck.utilisations], "soft")
    for curve in workload.paper:
        if curve.knee:
            table = f"The paper's table for {curve.label}" if curve.label else "The paper's table"
            part = analysis.find_bottleneck(curve).part
            yield Paragraph(f"{table}, by the same rules: {curve.describe_knee()} Bottleneck: {part}.", "soft")


def _name_table(summaries: Sequence[Summary]) -> str:
    counts = [summary.iterations for summary in summaries]
    if max(counts) == 1:
        return "Ceph"
    return f"Ceph, mean of {format_range(str(min(counts)), str(max(counts)))} iterations"


def _list_other_doubts(run: Run) -> list[str]:
    """List the doubts that are not under the table already, as notes."""
    by_workload: dict[str, list[str]] = {}
    for summary in run.summary:
        doubts = by_workload.setdefault(summary.workload, list(run.head.doubts))
        doubts += [doubt for doubt in summary.doubts if doubt not in summary.notes]
    return caveats.group_doubts(by_workload)
