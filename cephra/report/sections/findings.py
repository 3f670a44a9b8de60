"""The chapter Findings: each workload's best point, beside the paper's."""

from __future__ import annotations

from collections.abc import Iterator

from cephra import studies
from cephra.blocks import Block, Heading, Link, Paragraph, Table, tabulate
from cephra.diagnosis.analysis import Analysis
from cephra.english import counted
from cephra.report.section import Report, View, section
from cephra.report.sections import causes, front
from cephra.report.wording import format_percent
from cephra.stats import figures


@section(View.DOCUMENTS)
def open_chapter(report: Report) -> Iterator[Block]:
    """Name the paper, and give the doubts that the first page has not given."""
    run = report.run
    if studies.replaces_results(run):
        return
    yield Heading("Findings", anchor="verdict")
    if run.plan.about.source:
        yield Paragraph(f"The paper: {run.plan.about.source}", "soft")
    if not studies.gather_headlines(run):
        for doubt in report.analysis.doubts_on_headlines[front.MOST_DOUBTS :]:
            yield Paragraph(f"{doubt}.", "doubt")


@section(View.DOCUMENTS)
def show_best_points(report: Report) -> Iterator[Block]:
    """Set each workload's best beside the paper's: as a whole, for each OSD host and for each drive."""
    run = report.run
    analysis = report.analysis
    if studies.replaces_results(run):
        return
    if analysis.headlines:
        yield Heading("Each workload at its best", 2)
        yield _tabulate_best(analysis)
    elif not studies.gather_chapters(run):
        yield Paragraph(
            "No Ceph point has been measured yet." if report.is_live else "No Ceph point has been measured."
        )
    if any(headline.paper for headline in analysis.headlines):
        yield _describe_papers_cluster(analysis)
        yield _tabulate_per_part(analysis)
    yield from studies.gather_findings(run)


def _tabulate_best(analysis: Analysis) -> Table:
    rows = []
    for headline in analysis.headlines:
        limit = causes.name_bottleneck(analysis, headline.curve)
        if limit == headline.bottleneck.part:
            limit = headline.bottleneck.in_short
        best = headline.ours
        papers_best = headline.paper.format_rate() if headline.paper else ""
        shares = [format_percent(share) for share in analysis.scale_shares(headline)] or ["", "", ""]
        interval = figures.format_interval(best.iops.mean, best.iops.ci95)
        rows.append([headline.label, limit, best.format_rate(), interval, papers_best, *shares])
    header = ("workload", "bottleneck", "this run, at best", "95% CI", "paper, at best")
    return tabulate((*header, "share", "per OSD host", "per drive"), rows, text_columns=2)


def _describe_papers_cluster(analysis: Analysis) -> Paragraph:
    paper = analysis.paper_hardware
    size = f"{counted(paper.drives, 'drive')} in {counted(len(paper.osd_hosts), 'OSD host')}"
    text = (
        f"The paper's cluster has {size}. The last two columns divide both results by their cluster's size. ",
        "This run differs from the paper in ",
        Link(counted(len(analysis.run.deviations), "way"), "deviations"),
        ".",
    )
    return Paragraph(text, "soft")


def _tabulate_per_part(analysis: Analysis) -> Table:
    hardware = analysis.hardware
    papers_hardware = analysis.paper_hardware
    rows = []
    for headline in analysis.headlines:
        best = headline.ours
        paper = headline.paper
        rows.append(
            [
                headline.label,
                best.load,
                paper.load if paper else "",
                best.format_rate(len(hardware.osd_hosts)),
                paper.format_rate(len(papers_hardware.osd_hosts)) if paper else "",
                best.format_rate(hardware.drives),
                paper.format_rate(papers_hardware.drives) if paper else "",
            ]
        )
    header = ("workload", "best at", "paper's at", "per OSD host", "paper", "per drive", "paper")
    return tabulate(header, rows, text_columns=3)
