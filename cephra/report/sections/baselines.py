"""The baselines: what the bare drives, the network and each OSD did by themselves."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from cephra import studies
from cephra.blocks import (
    Axis,
    Block,
    Bullets,
    Chart,
    Heading,
    Panel,
    Paragraph,
    Series,
    Style,
    make_titled_list,
    tabulate,
    under_heading,
)
from cephra.diagnosis import baselines, outliers
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.baselines import AllBaselines, Group
from cephra.model.results import DriveResult, NetworkResult
from cephra.plan import published
from cephra.report.columns import Column, build_table
from cephra.report.curve_chart import MOST_CHARTS
from cephra.report.section import Report, View, section
from cephra.report.wording import format_percent
from cephra.stats import figures, rate
from cephra.stats.block_size import LARGE_BLOCK
from cephra.units import format_rate

ROW_HEIGHT = 0.3
LEAST_PERCENT_RANGE = (75, 110)
"""A chart spans at least these percentages of the median, so that a healthy spread looks small."""


@dataclass(frozen=True)
class _DriveTest:
    """A row of the drives' table: one test, over all drives."""

    name: str
    drives: Group[DriveResult]
    analysis: Analysis

    @property
    def block_size(self) -> int:
        return self.drives.results[0].test.block_size

    @property
    def share_of_data_sheet(self) -> float | None:
        shares = [result.share_of_data_sheet for result in self.drives.results if result.share_of_data_sheet]
        return statistics.fmean(shares) if shares else None

    @property
    def share_of_paper(self) -> float | None:
        """The mean beside that of one of the paper's drives. The paper's rows are for a whole host."""
        rows = [row for row in self.analysis.run.plan.published if row.workload == f"drives.{self.name}"]
        of_hosts = [published.get_iops(row, self.block_size) for row in rows]
        if not any(of_hosts):
            return None
        of_one_drive = statistics.fmean(of_hosts) / self.analysis.run.paper.hardware.drives_per_host
        return self.drives.mean / of_one_drive


def _format_rate(iops: float, block_size: int) -> str:
    """Write the rate of a drive or an OSD: in MiB/s if the blocks are large, and otherwise in IOPS."""
    if block_size >= LARGE_BLOCK:
        return rate.format_mebibytes(iops * block_size)
    return f"{figures.format_count(iops)} {rate.IOPS}"


DRIVE_COLUMNS: list[Column[_DriveTest]] = [
    Column("test", lambda test: test.name, is_text=True),
    Column("slowest", lambda test: f"{test.drives.slowest.host} {test.drives.slowest.path}", is_text=True),
    Column("drives", lambda test: str(len(test.drives.results))),
    Column("IOPS", lambda test: figures.format_count(test.drives.mean)),
    Column("throughput", lambda test: rate.format_mebibytes(test.drives.mean * test.block_size)),
    Column("mean", lambda test: figures.format_latency(test.drives.average("lat_mean_s"))),
    Column("p99", lambda test: figures.format_latency(test.drives.average("lat_p99_s"))),
    Column("slowest's rate", lambda test: _format_rate(test.drives.rates[0], test.block_size), View.TERMINAL),
    Column(
        "slowest over median", lambda test: format_percent(test.drives.rates[0] / test.drives.median), View.DOCUMENTS
    ),
    Column("of data sheet", lambda test: format_percent(test.share_of_data_sheet), View.DOCUMENTS),
    Column("of paper", lambda test: format_percent(test.share_of_paper), View.DOCUMENTS),
]


@dataclass(frozen=True)
class _Network:
    """A row of the network's table: one network, over all its paths."""

    name: str
    paths: Group[NetworkResult]

    def format_longest_round_trip(self) -> str:
        return figures.format_latency(max(self.paths.round_trips)) if self.paths.round_trips else ""


NETWORK_COLUMNS: list[Column[_Network]] = [
    Column("network", lambda network: network.name, is_text=True),
    Column(
        "slowest path",
        lambda network: f"{network.paths.slowest.source} to {network.paths.slowest.target}",
        is_text=True,
    ),
    Column("paths", lambda network: str(len(network.paths.results))),
    Column("mean", lambda network: format_rate(network.paths.mean), View.TERMINAL),
    Column("fastest", lambda network: format_rate(network.paths.rates[-1]), View.DOCUMENTS),
    Column("median", lambda network: format_rate(network.paths.median), View.DOCUMENTS),
    Column("slowest", lambda network: format_rate(network.paths.rates[0])),
    Column("of its link", lambda network: format_percent(network.paths.slowest.share_of_link)),
    Column("longest round trip", _Network.format_longest_round_trip),
]


@section(View.DOCUMENTS)
def open_chapter(report: Report) -> Iterator[Block]:
    """Say which baselines come from earlier runs. A study that replaces the results needs no empty chapter."""
    analysis = report.analysis
    has_baselines = analysis.drive_baselines or analysis.network_baselines or analysis.osd_baselines
    if not has_baselines and studies.replaces_results(report.run):
        return
    yield Heading("Baselines", anchor="baselines")
    if not has_baselines:
        yield Paragraph("This run measured none.")
    if analysis.baseline_sources:
        sources = ", ".join(analysis.baseline_sources)
        yield Paragraph(
            f"What this run did not measure itself, such as drives that were OSDs by now, is from {sources}.", "soft"
        )


@section(View.TERMINAL | View.DOCUMENTS)
def show_drives(report: Report) -> list[Block]:
    """Give each test of the bare drives, with its slowest drive."""
    shown = _collect_baselines(report)
    groups = baselines.group_drives(shown.drives)
    heading = "Bare drives, mean per drive"
    sources = baselines.find_sources(shown.results)
    if sources and report.view in View.TERMINAL:  # a document says so at the start of the chapter
        heading += f" (recorded in {', '.join(sources)})"

    tests = [_DriveTest(name, drives, report.analysis) for name, drives in groups.items()]
    notes = []
    for drives in groups.values():
        for result in drives.results:
            notes += [f"{result.name}: {note}" for note in result.notes]
    return under_heading(
        Heading(heading, 2),
        build_table(DRIVE_COLUMNS, tests, report.view),
        Bullets(notes, "soft"),
        *_chart_spread(report, groups, "drives", "Each drive beside the median of its test."),
    )


@section(View.TERMINAL | View.DOCUMENTS)
def show_network(report: Report) -> list[Block]:
    """Give each network, with its slowest path."""
    groups = baselines.group_paths(_collect_baselines(report).paths)
    networks = [_Network(name, paths) for name, paths in groups.items()]
    return under_heading(
        Heading("Network", 2),
        build_table(NETWORK_COLUMNS, networks, report.view),
        *_chart_spread(report, groups, "network", "Each network path beside the median."),
    )


@section(View.TERMINAL | View.DOCUMENTS)
def show_osds(report: Report) -> list[Block]:
    """Give each test of the OSDs, with its slowest OSD."""
    groups = baselines.group_osds(_collect_baselines(report).osds)
    rows = []
    for name, osds in groups.items():
        block_size = osds.slowest.block_size
        rates = [_format_rate(iops, block_size) for iops in (osds.rates[-1], osds.median, osds.rates[0])]
        rows.append([name, f"{osds.slowest.osd} on {osds.slowest.host}", str(len(osds.results)), *rates])
    table = tabulate(("test", "slowest OSD", "OSDs", "fastest", "median", "slowest"), rows, text_columns=2)
    return under_heading(Heading("Each OSD by itself", 2), table)


@section(View.TERMINAL | View.DOCUMENTS)
def show_outliers(report: Report) -> list[Block]:
    """List the drives and paths that were found to be slow."""
    return make_titled_list("Slow drives and paths", outliers.describe_slow_parts(report.run))


def _collect_baselines(report: Report) -> AllBaselines:
    """Return what this run measured. A document also has an earlier run's baselines where this one has none."""
    return baselines.collect_own(report.run) if report.view in View.TERMINAL else report.analysis.baselines


def _chart_spread(
    report: Report, groups: Mapping[str, Group[DriveResult | NetworkResult]], name: str, caption: str
) -> list[Block]:
    """Draw a row for each group, with each result as a percentage of the group's median. Single results need none."""
    if all(len(group.results) == 1 for group in groups.values()):
        return []
    slow_names = {part.name for part in report.run.head.findings}
    row_names = list(groups)[:MOST_CHARTS]
    # Sets, as a large cluster has many points in one place, and each would add to the size of the page.
    normal: set[tuple[float, int]] = set()
    slow: set[tuple[float, int]] = set()
    for row, row_name in enumerate(row_names):
        median = groups[row_name].median
        for result in groups[row_name].results:
            place = (round(100 * baselines.get_rate(result) / median, 1), row)
            (slow if result.name in slow_names else normal).add(place)

    marks = [_plot_places(normal, Style(0, is_translucent=True)), _plot_places(slow, Style("bad", is_translucent=True))]
    percents = [percent for percent, _ in normal | slow]
    least, most = LEAST_PERCENT_RANGE
    limits = (min(least, min(percents) - 2), max(most, max(percents) + 2))
    x_axis = Axis("% of the median; red is flagged as slow", limits=limits)
    y_axis = Axis(limits=(len(row_names) - 0.5, -0.5), ticks=list(enumerate(row_names)))
    return [Chart(name, caption, [Panel("", marks, x_axis, y_axis, ROW_HEIGHT * len(row_names) + 0.1)])]


def _plot_places(places: set[tuple[float, int]], style: Style) -> Series:
    in_order = sorted(places)
    return Series([percent for percent, _ in in_order], [row for _, row in in_order], style)
