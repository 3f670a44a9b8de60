"""The table of points on Ceph, with a row for each direction of each point."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cephra.blocks import Table
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.diagnosis.workloads import Workload
from cephra.model.figures import LATENCIES, Direction, FigureKey, Latency, name_figure
from cephra.model.paper import PaperRow
from cephra.model.point import Point
from cephra.model.results import Summary
from cephra.plan import published
from cephra.report import paper
from cephra.report.columns import Column, build_table
from cephra.report.section import View
from cephra.report.wording import format_percent
from cephra.results.run import Run
from cephra.stats import figures, rate
from cephra.stats.block_size import is_large

NOWHERE = View(0)


@dataclass(frozen=True)
class _Row:
    """One direction of a point. What both directions share stands only in the point's first row."""

    summary: Summary
    direction: Direction
    is_first: bool
    paper_row: PaperRow | None
    has_note: bool = False
    total: CurvePoint | None = None
    """Both directions together. The terminal does without, as that takes the run's inventory."""

    def get_mean(self, key: FigureKey, direction: Direction | None = None) -> float | None:
        spread = self.summary.directions[direction or self.direction].get(key)
        return spread["overall"] if spread else None


def tabulate_all(run: Run, noted: Collection[str], view: View) -> Table:
    """Make one table of all points of the run. Those whose names are in `noted` get an asterisk."""
    rows: list[_Row] = []
    for summary in run.summary:
        rows += _list_rows(run, summary, has_note=summary.name in noted)
    return build_table(_list_columns([summary.point for summary in run.summary]), rows, view)


def tabulate_workload(analysis: Analysis, workload: Workload, view: View) -> Table:
    """Make the table of one workload, curve by curve."""
    rows: list[_Row] = []
    for point in workload.points:
        rows += _list_rows(analysis.run, analysis.get_summary(point), total=point)
    return build_table(_list_columns([point.test for point in workload.points]), rows, view)


def _list_rows(run: Run, summary: Summary, has_note: bool = False, total: CurvePoint | None = None) -> Iterator[_Row]:
    paper_row = None if summary.search else published.find_row(summary.point, run.plan.published)
    for number, direction in enumerate(summary.directions):
        yield _Row(summary, direction, number == 0, paper_row, has_note, total)


def _list_columns(points: Sequence[Point]) -> list[Column[_Row]]:
    """List the columns for these points. If their operations have different units, each cell names its own."""
    units = {rate.find_operation_unit(point).name for point in points}
    operations = min(units) if len(units) == 1 else "rate"
    # Large blocks are known by their throughput alone, but objects are counted at any size.
    counts_operations = units != {rate.IOPS} or not all(map(is_large, points))
    has_throughput = units != {rate.IOPS} or any(map(is_large, points))
    terminal = View.TERMINAL
    documents = View.DOCUMENTS
    return [
        _fill_once(Column("workload", _format_workload, terminal, is_text=True)),
        Column("", lambda row: row.direction, terminal, is_text=True),
        _fill_once(Column("block", lambda row: figures.format_block_size(row.summary.point))),
        _fill_once(Column("clients", lambda row: str(row.summary.point.clients))),
        _fill_once(Column("depth", lambda row: str(row.summary.point.queue_depth))),
        _fill_once(Column("n", lambda row: str(row.summary.iterations), documents)),
        _fill_once(Column(operations, _format_total_operations, documents if counts_operations else NOWHERE)),
        _fill_once(Column(rate.THROUGHPUT, _format_total_throughput, documents if has_throughput else NOWHERE)),
        _fill_once(Column("95% CI", _format_total_interval, documents)),
        Column(operations, partial(_format_operations, len(units) > 1), terminal),
        Column("95% CI", _format_interval, terminal),
        Column("throughput", _format_throughput, terminal),
        Column("mean", lambda row: figures.format_latency(row.get_mean("lat_mean_s")), terminal),
        Column("p99", lambda row: figures.format_latency(row.get_mean("lat_p99_s")), terminal),
        _fill_once(Column("paper", _format_paper, terminal)),
        _fill_once(Column("paper", lambda row: _format_paper(row).removesuffix(f" {operations}"), documents)),
        _fill_once(Column("share", _format_share)),
        _fill_once(Column("OSD CPU", lambda row: format_percent(row.total.osd_cpu) if row.total else "", documents)),
        Column("", lambda row: row.direction if len(row.summary.directions) > 1 else "", documents),
        *(Column(f"{name_figure(key)}, ms", partial(_format_milliseconds, key), documents) for key in LATENCIES),
    ]


def _fill_once(column: Column[_Row]) -> Column[_Row]:
    """Fill the column only in each point's first row."""
    return replace(column, write_cell=lambda row: column.write_cell(row) if row.is_first else "")


def _format_workload(row: _Row) -> str:
    return f"{row.summary.workload} *" if row.has_note else row.summary.workload


def _format_total_operations(row: _Row) -> str:
    return rate.format_count(row.total.iops.mean) if row.total else ""


def _format_total_throughput(row: _Row) -> str:
    if not row.total or not row.total.bytes_per_s:
        return ""
    return rate.format_count(row.total.bytes_per_s / rate.MIB)


def _format_operations(names_unit: bool, row: _Row) -> str:
    unit = rate.find_operation_unit(row.summary.point)
    iops = row.get_mean("iops") or 0
    return unit.format(iops) if names_unit else unit.format_number(iops)


def _format_paper(row: _Row) -> str:
    return paper.format_rate(row.paper_row, rate.find_operation_unit(row.summary.point).name)


def _format_total_interval(row: _Row) -> str:
    return figures.format_interval(row.total.iops.mean, row.total.iops.ci95) if row.total else ""


def _format_interval(row: _Row) -> str:
    iops = row.summary.directions[row.direction].get("iops")
    return figures.format_interval(iops["mean"], iops["ci95"]) if iops else ""


def _format_throughput(row: _Row) -> str:
    bytes_per_s = row.get_mean("bytes_per_s")
    return rate.format_mebibytes(bytes_per_s) if bytes_per_s else "-"


def _format_milliseconds(key: Latency, row: _Row) -> str:
    """Write a latency without its unit. A percentile that rests on too few I/Os goes in brackets."""
    seconds = row.get_mean(key)
    if seconds is None:
        return ""
    milliseconds = figures.format_latency(seconds).removesuffix(" ms")
    return f"({milliseconds})" if key in row.summary.too_short_for else milliseconds


def _format_share(row: _Row) -> str:
    """Write the point as a share of the paper's figure, with reads and writes together as the papers count them."""
    if row.paper_row is None:
        return ""
    key: FigureKey = "iops" if row.paper_row.iops else "bytes_per_s"
    papers_rate = row.paper_row.iops or row.paper_row.bytes_per_s
    if not papers_rate:
        return ""
    rate = sum(row.get_mean(key, direction) or 0 for direction in row.summary.directions)
    return format_percent(rate / papers_rate, decimals=1)
