"""The first page, in sentences: what was tested, how it did, what limits it, and what to do next."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from cephra import studies
from cephra.blocks import Block, Bullets, Contents, Heading, Link, Paragraph, Tile, Tiles, strong, under_heading
from cephra.diagnosis import bottleneck
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.diagnosis.workloads import Headline
from cephra.english import counted, in_words
from cephra.report.section import Report, View, section
from cephra.report.sections import causes
from cephra.report.sections.answer import shape_answer
from cephra.report.sections.cluster import has_seen_cluster
from cephra.report.wording import format_percent, format_range, join_distinct, join_known
from cephra.stats import figures, iterations, rate
from cephra.stats.block_size import is_large
from cephra.units import size_text

MOST_TILES = 9
MOST_DOUBTS = 2
"""The chapter Findings has the other doubts."""
MOST_LIMITS = 4
MOST_DRIVE_MODELS = 2
MOST_TOOLS = 6
LIMITS_IN_A_SENTENCE = {
    bottleneck.NETWORK: "the network",
    bottleneck.DRIVES: "the drives",
    "rate limit": "the rate that was set",
}


@section(View.DOCUMENTS)
def show_what_was_tested(report: Report) -> Iterator[Block]:
    """Describe the cluster and its load in one paragraph."""
    yield Heading("What was tested", 2)
    yield Paragraph(" ".join(describe_test(report.analysis)))


@section(View.DOCUMENTS)
def show_what_it_reached(report: Report) -> Iterator[Block]:
    """Give a study's answer if it has one, or else each workload's best and what limits it."""
    analysis = report.analysis
    answer = studies.gather_headlines(report.run)
    if answer:
        doubts = [Paragraph(f"{doubt}.", "doubt") for doubt in analysis.doubts_on_headlines]
        yield from under_heading(Heading("What it showed", 2), *answer, *doubts)
        return
    headlines = analysis.headlines
    if not headlines:
        return
    yield Heading("What it reached", 2)
    yield Tiles([_make_tile(analysis, headline) for headline in headlines[:MOST_TILES]])
    yield Paragraph(_compare_with_paper(analysis))
    if len(headlines) > MOST_TILES:
        yield Paragraph((Link("The findings", "verdict"), f" have all {len(headlines)} workloads."))
    for doubt in analysis.doubts_on_headlines[:MOST_DOUBTS]:
        yield Paragraph(f"{doubt}.", "doubt")
    if not report.is_live:
        yield Heading("What limits it", 2)
        yield Paragraph(" ".join(describe_limits(analysis)))


@section(View.DOCUMENTS)
def show_next_steps(report: Report) -> list[Block]:
    """Give the advice of the costliest findings, unless the answer has. A rate that the plan set is nothing to mend."""
    if report.is_live or studies.has_variants(report.run):
        return []
    given = shape_answer(report).next_step
    findings = [finding for finding in report.analysis.diagnosis["findings"] if finding["cause"] != "rate_limit"]
    steps = []
    for finding in findings[: causes.MAIN_FINDINGS]:
        advice = report.spell_causes(finding["advice"])
        if advice not in given:
            steps.append((strong(f"{causes.name_finding(report, finding)}."), f" {advice}"))
    return under_heading(Heading("What else to do", 2), Bullets(steps, is_numbered=True))


@section(View.DOCUMENTS)
def show_notes(report: Report) -> list[Block]:
    """Give the site's own notes. An empty line in them ends a paragraph."""
    notes = report.publication.settings.notes or ""
    paragraphs = [Paragraph(text) for text in re.split(r"\n\s*\n", notes.strip())]
    return under_heading(Heading("Notes", 2), *paragraphs)


@section(View.HTML)
def show_contents(report: Report) -> Iterator[Block]:
    """End the first page with the list of chapters."""
    yield Contents()


def describe_test(analysis: Analysis) -> Iterator[str]:
    """Give sentences on the cluster's size, its Ceph, its pools and its load, as far as the run has seen them."""
    run = analysis.run
    size = _describe_size(analysis)
    if not has_seen_cluster(analysis):
        yield f"The plan has {size}. This run has measured nothing of Ceph."
        return
    yield f"The cluster has {size}."
    scope = studies.describe_scope(run)
    if scope:
        yield scope
        return  # its pools and its Ceph may differ by variant
    if run.head.ceph_version:
        yield f"It runs Ceph {run.head.ceph_version}."
    if not analysis.workloads:
        return

    protections = join_distinct((pool.protection_text() for pool in run.plan.pools.values()), " and as ")
    yield f"cephra's pools keep their data as {protections}."
    tools = list(dict.fromkeys(map(analysis.get_tool_title, analysis.workloads)))
    load = f"{counted(len(analysis.workloads), 'workload')} ran at {counted(len(run.summary), 'point')}"
    has_and_in_a_title = any(" and " in tool for tool in tools)
    listed = "; ".join(tools) if has_and_in_a_title else in_words(tools, MOST_TOOLS)
    yield f"From {_describe_load_hosts(analysis)}, {load}, with {listed}."


def _describe_size(analysis: Analysis) -> str:
    hardware = analysis.hardware
    models = [join_known((drive["model"], size_text(drive["capacity"])), " ") for drive in analysis.survey.all_drives()]
    drives = counted(hardware.drives, "drive")
    if models:
        drives += f" ({in_words(list(dict.fromkeys(models)), MOST_DRIVE_MODELS)})"
    return f"{counted(analysis.run.plan.osds, 'OSD')} on {drives} in {counted(len(hardware.osd_hosts), 'host')}"


def _describe_load_hosts(analysis: Analysis) -> str:
    """Describe the hosts that ran a load tool. With few clients, some hosts of the role stay idle."""
    used: set[str] = set()
    for result in iterations.select_valid(analysis.run.points):
        used.update(command.host for command in result.commands)
    load_hosts = used or set(analysis.hardware.client_hosts)
    osd_hosts = set(analysis.hardware.osd_hosts)
    with_osds = load_hosts & osd_hosts
    if load_hosts == osd_hosts:
        return "the same hosts"
    if load_hosts == with_osds:
        return f"{len(load_hosts)} of these hosts"
    if with_osds:
        return f"{counted(len(load_hosts), 'load host')}, {len(with_osds)} of them with OSDs"
    return counted(len(load_hosts), "load host")


def _make_tile(analysis: Analysis, headline: Headline) -> Tile:
    best = headline.ours
    footnote = best.load
    if headline.paper:
        footnote = f"{format_percent(headline.share)} of the paper's {headline.paper.format_rate()}"
    detail = _describe_latency(analysis, best)
    operations = rate.find_operation_unit(best.test)
    if is_large(best.test) and operations.name != rate.IOPS:  # objects are counted at any size
        detail = f"{operations.format(best.iops.mean)}, {detail}"
    return Tile(headline.label, best.format_rate(), detail, footnote, is_in_doubt=bool(analysis.list_doubts(best)))


def _describe_latency(analysis: Analysis, point: CurvePoint) -> str:
    """Give the mean, and the 99th percentile of the slower direction if the tool has one and there were I/Os enough."""
    mean = f"mean {figures.format_latency(point.lat_mean_s)}"
    tails = [figure.mean for (_, key), figure in point.latency.items() if key == "lat_p99_s"]
    if not tails or "lat_p99_s" in analysis.get_summary(point).too_short_for:
        return mean
    return f"{mean}, p99 {figures.format_latency(max(tails))}"


def _compare_with_paper(analysis: Analysis) -> str:
    scaled = [analysis.scale_shares(headline) for headline in analysis.headlines if headline.paper]
    if not scaled:
        return ""
    of_cluster, _, per_drive = zip(*scaled, strict=True)
    sentence = f"That is {_format_shares(of_cluster)} of what the paper reached"
    papers_drives = analysis.paper_hardware.drives
    if papers_drives != analysis.hardware.drives:
        sentence += f" on {counted(papers_drives, 'drive')}, which is {_format_shares(per_drive)} for each drive"
    return f"{sentence}. This run differs from the paper in {counted(len(analysis.run.deviations), 'way')}."


def _format_shares(shares: Sequence[float]) -> str:
    return format_range(format_percent(min(shares)), format_percent(max(shares)))


def describe_limits(analysis: Analysis) -> Iterator[str]:
    """Give a sentence for each thing that limits some workloads."""
    diagnosis = analysis.diagnosis
    by_limit = iterations.group_by(diagnosis["workloads"], lambda best: (best["cause"], causes.name_limit(best)))
    faults = {finding["cause"] for finding in diagnosis["findings"] if finding["kind"] == "fault"}
    for (cause, part), limited in list(by_limit.items())[:MOST_LIMITS]:
        names = [best["workload"] for best in limited]
        is_every = len(names) > 1 and len(names) == len(analysis.headlines)
        workloads = "every workload" if is_every else in_words(names)
        if cause == "unclear":
            yield f"No one limit stands out for {workloads}."
        elif cause in faults:
            yield f"For {workloads}, the limit is a fault: {part}."
        else:
            yield f"For {workloads}, the limit is {LIMITS_IN_A_SENTENCE.get(part, part)}."
