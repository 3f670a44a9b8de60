"""The chart of a workload as its load rises: throughput, mean latency, tail latency and CPU, beside the paper's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cephra.blocks import Axis, Chart, Colour, Marker, Panel, Series, Style
from cephra.diagnosis.curves import Curve, CurvePoint, Figure
from cephra.diagnosis.workloads import Workload
from cephra.model.figures import Direction, Latency, name_figure
from cephra.stats import rate
from cephra.stats.block_size import is_large

MOST_CHARTS = 40
"""How many workloads or tests get a chart on one page."""
MOST_CURVES_IN_LEGEND = 12
PANEL_HEIGHT = 1.95
DIRECTION_MARKERS: dict[Direction, Marker] = {"read": "circle", "write": "square"}
IN_FLIGHT = "I/Os in flight (clients \N{MULTIPLICATION SIGN} depth)"

GetFigure = Callable[[CurvePoint], Figure | None]
"""Gives a point's place on one axis, or None if the point lacks that figure."""


@dataclass(frozen=True)
class _Line:
    """A curve, and how it is drawn in every panel."""

    curve: Curve
    label: str
    style: Style


@dataclass(frozen=True)
class _Plot:
    """What one panel sets against what."""

    title: str
    x_title: str
    get_x: GetFigure
    get_y_by_marker: dict[Marker, GetFigure]
    y_limits: tuple[float, float] | None = None


def chart_curves(workload: Workload, caption: str) -> Chart:
    """Return a panel for each figure that this run measured."""
    lines = _style_curves(workload)
    directions = [direction for direction in DIRECTION_MARKERS if direction in workload.points[0].directions]
    panels = []
    for plot in _list_plots(workload, directions):
        if _is_measured(plot, workload.points):
            marks = [series for line in lines for series in _trace(line, plot)]
            panels.append(Panel(plot.title, marks, Axis(plot.x_title), Axis(limits=plot.y_limits), PANEL_HEIGHT))

    legend = [(line.label, line.style) for line in lines[:MOST_CURVES_IN_LEGEND]]
    if len(directions) > 1:
        legend += [(direction, Style("black", DIRECTION_MARKERS[direction])) for direction in directions]
    if any(line.curve.knee for line in lines):
        legend.append(("knee", Style("black", "ring")))
    columns = 2 if len(panels) == 4 else len(panels)
    return Chart(f"workload {workload.name}", caption, panels, legend, columns)


def _style_curves(workload: Workload) -> list[_Line]:
    """Give each curve of this run a colour. The paper's are dashed, and grey unless there are several to tell apart."""
    colours: dict[str, Colour] = {curve.label: number for number, curve in enumerate(workload.curves)}
    lines = []
    for curve in workload.paper:
        colour = colours.get(curve.label, "grey") if len(colours) > 1 else "grey"
        lines.append(_Line(curve, f"paper {curve.label}".strip(), Style(colour, stroke="dashed", is_hollow=True)))
    whose = "this run" if workload.paper or len(colours) == 1 else ""
    for curve in workload.curves:
        lines.append(_Line(curve, f"{whose} {curve.label}".strip(), Style(colours[curve.label], stroke="solid")))
    return lines


def _list_plots(workload: Workload, directions: Sequence[Direction]) -> list[_Plot]:
    unit, get_rate = _choose_rate(workload.points)
    tail = _choose_tail(workload.paper)

    def plot_latency(title: str, key: Latency) -> _Plot:
        getters: dict[Marker, GetFigure] = {}
        for direction in directions:
            marker = DIRECTION_MARKERS[direction] if len(directions) > 1 else "circle"
            getters[marker] = partial(_get_latency_ms, direction, key)
        return _Plot(title, unit, get_rate, getters)

    percentile = name_figure(tail).removeprefix("p")
    return [
        _Plot(unit, IN_FLIGHT, _get_in_flight, {"circle": get_rate}),
        plot_latency("Mean latency, ms", "lat_mean_s"),
        plot_latency(f"{percentile}th percentile, ms", tail),
        _Plot("CPU of the OSD hosts, %", unit, get_rate, {"circle": _get_cpu_percent}, y_limits=(0, 105)),
    ]


def _choose_rate(points: Sequence[CurvePoint]) -> tuple[str, GetFigure]:
    """Return the unit in which the workload's rate is told, and how to get a point's rate in it."""
    if all(is_large(point.test) for point in points):
        return rate.THROUGHPUT, _get_throughput
    return rate.find_operation_unit(points[0].test).name, lambda point: point.iops


def _choose_tail(papers_curves: Sequence[Curve]) -> Latency:
    """Choose the 99.99th percentile if the paper has it, and otherwise the 99th."""
    for curve in papers_curves:
        for point in curve.points:
            if any(key == "lat_p9999_s" for _, key in point.latency):
                return "lat_p9999_s"
    return "lat_p99_s"


def _multiply(figure: Figure, factor: float) -> Figure:
    return Figure(figure.mean * factor, None if figure.ci95 is None else figure.ci95 * factor)


def _get_throughput(point: CurvePoint) -> Figure:
    bytes_per_io = point.bytes_per_s / point.iops.mean
    return _multiply(point.iops, bytes_per_io / rate.MIB)


def _get_latency_ms(direction: Direction, key: Latency, point: CurvePoint) -> Figure | None:
    seconds = point.latency.get((direction, key))
    return _multiply(seconds, 1000) if seconds else None


def _get_in_flight(point: CurvePoint) -> Figure | None:
    return Figure(point.in_flight) if point.in_flight else None


def _get_cpu_percent(point: CurvePoint) -> Figure | None:
    return Figure(100 * point.osd_cpu) if point.osd_cpu else None


def _is_measured(plot: _Plot, points: Sequence[CurvePoint]) -> bool:
    return any(any(map(get_y, points)) for get_y in plot.get_y_by_marker.values())


def _trace(line: _Line, plot: _Plot) -> Iterator[Series]:
    """Give the curve's series in one panel, and a ring around its knee."""
    knee = line.curve.knee
    for marker, get_y in plot.get_y_by_marker.items():
        xs = []
        ys = []
        for point in line.curve.points:
            x = plot.get_x(point)
            y = get_y(point)
            if x is None or y is None:
                continue
            xs.append(x)
            ys.append(y)
            if point is knee:
                yield Series([x.mean], [y.mean], Style(line.style.colour, "ring"))
        if xs:
            yield Series(
                x=[x.mean for x in xs],
                y=[y.mean for y in ys],
                style=replace(line.style, marker=marker),
                x_errors=[x.ci95 or 0 for x in xs],
                y_errors=[y.ci95 or 0 for y in ys],
            )
