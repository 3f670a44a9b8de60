"""The report's charts, as SVG."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, TypedDict

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cephra.diagnosis.analysis import Workload
from cephra.diagnosis.curves import Curve, CurvePoint, Figure, is_large
from cephra.plan.points import figure_name
from cephra.report.html.drawing import COLOURS, PAPER, SLOW, STYLE, scale, svg
from cephra.results.folder import Search
from cephra.results.types import Result
from cephra.tools.results import DIRECTIONS, both_ways

CPU, TAIL = "CPU of the OSD hosts, %", "99th percentile, ms"
MOST_SECONDS = 900
"""Of a longer timeline, each mark stands for several seconds and shows their worst latency."""


class _Style(TypedDict, total=False):
    color: str
    linestyle: Literal["-", "--"]
    markerfacecolor: str
    label: str


Value = Callable[[CurvePoint], Figure | None]


def _times(figure: Figure | None, factor: float) -> Figure | None:
    return figure and Figure(figure.mean * factor, figure.ci95 and figure.ci95 * factor)


def _lines(workload: Workload) -> Iterator[tuple[Curve, _Style]]:
    colours = {curve.label: COLOURS[number % len(COLOURS)] for number, curve in enumerate(workload.curves)}
    whose = "this run" if workload.paper or len(colours) == 1 else ""
    for curve in workload.paper:
        colour = colours.get(curve.label, PAPER) if len(colours) > 1 else PAPER
        yield curve, {"color": colour, "linestyle": "--", "markerfacecolor": "white", "label": f"paper {curve.label}"}
    for curve in workload.curves:
        yield curve, {"color": colours[curve.label], "linestyle": "-", "label": f"{whose} {curve.label}".strip()}


def _panel(axes: Axes, workload: Workload, x: Value, ys: Mapping[str, Value]) -> bool:
    """`ys` by marker. Returns whether there was anything to draw."""
    seen: list[tuple[Figure, Figure]] = []
    for curve, style in _lines(workload):
        for marker, y in ys.items():
            if pairs := [(point, a, b) for point in curve.spots if (a := x(point)) and (b := y(point))]:
                spots, across, up = zip(*pairs, strict=True)
                xerr, yerr = ([each.ci95 or 0 for each in side] for side in (across, up))
                at = [each.mean for each in across], [each.mean for each in up]
                axes.errorbar(
                    at[0],
                    at[1],
                    xerr=xerr,
                    yerr=yerr,
                    **style,
                    marker=marker,
                    markersize=4.5,
                    linewidth=1.4,
                    elinewidth=0.8,
                )
                seen += zip(across, up, strict=True)
                knee = curve.knee
                for point, a, b in zip(spots, *at, strict=True):
                    if point is knee:
                        axes.plot(a, b, "o", markersize=11, markerfacecolor="none", color=style["color"])
    for side, values in zip("xy", zip(*seen, strict=True), strict=False):
        scale(axes, side, [each.mean for each in values])
    return bool(seen)


@matplotlib.rc_context(STYLE)
def of_workload(workload: Workload) -> Markup:
    first = workload.spots[0]
    large, gibibytes = is_large(first.test), max(s.bytes_per_s for s in workload.spots) >= 2**30
    unit = ("GiB/s" if gibibytes else "MiB/s") if large else "IOPS"
    ways = {marker: way for marker, way in zip("os", DIRECTIONS, strict=True) if way in first.directions}
    spots = [point for curve in workload.paper for point in curve.spots]
    tail = "lat_p9999_s" if any(key == "lat_p9999_s" for point in spots for _, key in point.latency) else "lat_p99_s"

    def rate(point: CurvePoint) -> Figure | None:
        return _times(point.iops, point.bytes_per_s / point.iops.mean / 2 ** (30 if gibibytes else 20) if large else 1)

    def latency(key: str) -> dict[str, Value]:
        def of(way: str) -> Value:
            return lambda point: _times(point.latency.get((way, key)), 1000)

        return {marker if len(ways) > 1 else "o": of(way) for marker, way in ways.items()}

    panels: list[tuple[str, str, Value, Mapping[str, Value]]] = [
        (
            unit,
            "I/Os in flight (clients \N{MULTIPLICATION SIGN} depth)",
            lambda s: Figure(s.in_flight) if s.in_flight else None,
            {"o": rate},
        ),
        ("Mean latency, ms", unit, rate, latency("lat_mean_s")),
        (f"{'99.99' if tail == 'lat_p9999_s' else '99'}th percentile, ms", unit, rate, latency(tail)),
        (CPU, unit, rate, {"o": lambda s: Figure(100 * s.osd_cpu) if s.osd_cpu else None}),
    ]
    panels = [panel for panel in panels if any(y(point) for y in panel[3].values() for point in workload.spots)]
    rows, columns = (2, 2) if len(panels) == 4 else (1, len(panels))
    canvas = Canvas(figsize=(9, height := 2.7 * rows + 0.4))
    margins = {"left": 0.06, "right": 0.98, "bottom": 0.5 / height, "top": 1 - 0.65 / height}
    grid = canvas.subplots(rows, columns, squeeze=False, gridspec_kw={**margins, "hspace": 0.42, "wspace": 0.2})
    for axes, (title, across, x, ys) in zip(grid.flat, panels, strict=True):
        _panel(axes, workload, x, ys)
        axes.set(title=title, xlabel=across)
        if title == CPU:
            axes.set(yscale="linear", ylim=(0, 105))
    keys = [Line2D([], [], marker="o", markersize=4.5, **style) for _, style in _lines(workload)][:12]
    keys += [Line2D([], [], color="black", marker=m, linestyle="", label=w) for m, w in ways.items() if len(ways) > 1]
    if any(curve.knee for curve, _ in _lines(workload)):
        keys += [Line2D([], [], color="black", marker="o", markersize=10, fillstyle="none", linestyle="", label="knee")]
    canvas.legend(handles=keys, loc="upper center", ncols=7, borderaxespad=0.1)
    return svg(canvas, workload.name)


@matplotlib.rc_context(STYLE)
def of_baseline(groups: Mapping[str, Sequence[tuple[float, bool]]], name: str) -> Markup:
    """Each value as a share of its group's median, and whether it is flagged as slow."""
    canvas = Canvas(figsize=(9, height := 0.3 * len(groups) + 0.7))
    axes = canvas.subplots(gridspec_kw={"left": 0.28, "right": 0.98, "bottom": 0.5 / height, "top": 1 - 0.1 / height})
    for slow, colour in ((False, COLOURS[0]), (True, SLOW)):
        own = [
            (100 * share, row) for row, values in enumerate(groups.values()) for share, flag in values if flag == slow
        ]
        if own:
            axes.plot(*zip(*dict.fromkeys((round(x, 1), y) for x, y in own), strict=True), "o", color=colour, alpha=0.6)
    low, high = axes.get_xlim()
    axes.set(
        xlim=(min(low, 75), max(high, 110)),
        ylim=(len(groups) - 0.5, -0.5),
        xlabel="% of the median; red is flagged as slow",
    )
    axes.set_yticks(range(len(groups)), list(groups))
    return svg(canvas, name)


@matplotlib.rc_context(STYLE)
def of_time(series: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]]) -> Markup:
    """A panel for each title, with a line for each name in it; times are seconds from now."""
    canvas = Canvas(figsize=(9, 2.4))
    grid = canvas.subplots(1, len(series), squeeze=False, gridspec_kw={"left": 0.06, "right": 0.98, "bottom": 0.2})
    for axes, (title, lines) in zip(grid.flat, series.items(), strict=True):
        for colour, (name, values) in zip(COLOURS, sorted(lines.items()), strict=False):
            axes.plot(*zip(*values, strict=True), ".", markersize=3, color=colour, label=name)
        scale(axes, "y", [value for values in lines.values() for _, value in values])
        axes.set(title=title, xlabel="seconds ago")
        axes.invert_xaxis()
        axes.legend(loc="best", markerscale=3, handletextpad=0, frameon=True, edgecolor="none")
    return svg(canvas, "live")


@matplotlib.rc_context(STYLE)
def of_search(search: Search) -> Markup:
    """A panel for each limited latency, with the steps by their numbers."""
    canvas, steps = Canvas(figsize=(9, 3.3)), search["steps"]
    margins = {"left": 0.06, "right": 0.98, "bottom": 0.15, "top": 0.82}
    grid = canvas.subplots(1, len(search["limit"]), squeeze=False, gridspec_kw=margins)
    rates = [both_ways(step)["iops"] for step in steps]
    for axes, (key, limit) in zip(grid.flat, search["limit"].items(), strict=True):
        waits = [1000 * step["latencies"][key] for step in steps]
        axes.axhline(1000 * limit, color=PAPER, linestyle="--", linewidth=1.2)
        for step, at in zip(steps, zip(rates, waits, strict=True), strict=True):
            colour = COLOURS[0] if step["share_of_limit"] <= 1 else SLOW
            axes.plot(*at, "o" if step["role"] == "probe" else "D", color=colour, markersize=5)
            axes.annotate(step["name"].rpartition(" ")[2], at, (-7, 3), textcoords="offset points", ha="right")
            if step["name"] == search["answer"]:
                axes.plot(*at, "o", color=COLOURS[2], markersize=13, fillstyle="none")
        scale(axes, "x", rates)
        scale(axes, "y", [*waits, 1000 * limit])
        axes.set(title=f"Latency ({figure_name(key)}), ms", xlabel="IOPS")
    marks = {"within the limit": ("o", COLOURS[0]), "over it": ("o", SLOW), "run to confirm": ("D", "black")}
    keys = [Line2D([], [], marker=m, color=c, linestyle="", markersize=5, label=name) for name, (m, c) in marks.items()]
    keys += [Line2D([], [], marker="o", color=COLOURS[2], markersize=11, fillstyle="none", ls="", label="answer")]
    keys += [Line2D([], [], color=PAPER, linestyle="--", label="limit")]
    canvas.legend(handles=keys, loc="upper center", ncols=5, borderaxespad=0.1)
    return svg(canvas, search["name"])


@matplotlib.rc_context(STYLE)
def of_failure(result: Result) -> Markup:
    line, events = result["timeline"], result["events_s"]
    step = math.ceil(len(line["at_s"]) / MOST_SECONDS)
    times = line["at_s"][::step]

    def column(values: Sequence[float | None], merge: Callable[[list[float]], float], factor: float = 1) -> list[float]:
        parts = ([v for v in values[n : n + step] if v is not None] for n in range(0, len(values), step))
        return [factor * merge(part) if part else math.nan for part in parts]

    large = is_large(result)
    panels = {
        "MiB/s" if large else "IOPS": column(
            line["iops"], statistics.fmean, result["block_size"] / 2**20 if large else 1
        ),
        TAIL: column(line["lat_p99_s"], max, 1000),
        "Placement groups not clean": column(line["unclean_pgs"], max),
    }
    canvas = Canvas(figsize=(9, 5.6))
    margins = {"left": 0.06, "right": 0.98, "bottom": 0.09, "top": 0.9, "hspace": 0.32, "height_ratios": (3, 3, 1.5)}
    grid = canvas.subplots(3, 1, sharex=True, gridspec_kw=margins)
    told, mended, label = ("out", "out", "marked out") if "out" in events else ("start", "up", "told to start")
    spans = {
        "degraded": (0, events[mended], SLOW),
        "recovery": (events[mended], events.get("clean", times[-1]), COLOURS[1]),
    }
    for axes, (title, values) in zip(grid, panels.items(), strict=True):
        for name, (first, last, colour) in spans.items():
            axes.axvspan(first, last, color=colour, alpha=0.12, linewidth=0, label=name)
        axes.axvline(events[told], color=PAPER, linestyle=":", linewidth=1.2, label=f"OSDs {label}")
        axes.plot(times, values, color=COLOURS[0], linewidth=1.3)
        known = [value for value in values if not math.isnan(value)]
        scale(axes, "y", known if title == TAIL else [max(known, default=0)])
        axes.set(title=title)
    grid[-1].yaxis.set_major_locator(MaxNLocator(2, integer=True))
    grid[-1].set(xlabel="seconds since the stop", xlim=(times[0], times[-1]))
    canvas.legend(*grid[0].get_legend_handles_labels(), loc="upper center", ncols=3, borderaxespad=0.1)
    return svg(canvas, result["id"])
