"""Draws a chart as SVG, with matplotlib."""

from __future__ import annotations

import io
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import matplotlib
from markupsafe import Markup
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator

from cephra.blocks import Axis, Band, Chart, Colour, Guide, Panel, Series, Stroke, Style
from cephra.report.render import colours

NAMED_COLOURS = {"good": colours.GREEN, "bad": colours.BAD, "grey": colours.GREY, "black": colours.INK}
MARKERS = {
    "none": ("", 0),
    "dot": (".", 4),
    "circle": ("o", 4.5),
    "square": ("s", 4.5),
    "diamond": ("D", 4.5),
    "up": ("^", 4.5),
    "down": ("v", 4.5),
    "plus": ("P", 4.5),
    "ring": ("o", 11),
}
"""matplotlib's name for each marker, and its size in points."""
LineStyle = Literal["", "-", "--", ":"]
LINE_STYLES: dict[Stroke, LineStyle] = {"none": "", "solid": "-", "dashed": "--", "dotted": ":", "steps": "-"}
POINT_OPACITY = 0.6
BAND_OPACITY = 0.16
SETTINGS: Any = {  # matplotlib's type for these differs between its versions
    "svg.fonttype": "none",
    "text.parse_math": False,  # a name with dollar signs is no formula
    "font.size": 9,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.facecolor": colours.PAPER.light,
    "axes.facecolor": colours.PAPER.light,
    "text.color": colours.INK.light,
    "axes.labelcolor": colours.INK.light,
    "xtick.color": colours.INK.light,
    "ytick.color": colours.INK.light,
    "axes.edgecolor": colours.AXIS.light,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": colours.LINE.light,
    "legend.frameon": False,
}

LOGARITHMIC_FROM = 30
"""An axis is logarithmic if its largest value is more than so many times its smallest."""
HEADROOM = 1.15
LOGARITHMIC_HEADROOM = 1.5
LEGEND_COLUMNS = 7
CHARACTERS_ACROSS = 110
"""About how many characters of a title fit across a chart. Longer titles are set smaller."""
POINTS_PER_INCH = 72
NAMED_POINT = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="6" fill="transparent"><title>{}</title></circle>')

# Lengths, in inches
WIDTH = 9
TITLE_HEIGHT = 0.33
LEGEND_ROW_HEIGHT = 0.25
X_AXIS_HEIGHT = 0.5
LEAST_MARGIN = 0.1

Side = Literal["x", "y"]


def draw_svg(chart: Chart) -> Markup:
    """Return the chart as an SVG element."""
    # The salt seeds the ids of clip paths and markers, which must differ between the charts of a page.
    with matplotlib.rc_context(SETTINGS), matplotlib.rc_context({"svg.hashsalt": chart.name}):
        figure, grid = _lay_out(chart)
        for axes, panel in zip(grid, chart.panels, strict=True):
            _draw_panel(axes, panel, chart.columns or len(chart.panels))
        if chart.legend:
            handles = [_make_legend_handle(style) for _, style in chart.legend]
            labels = [label for label, _ in chart.legend]
            figure.legend(handles, labels, loc="upper center", ncols=LEGEND_COLUMNS, borderaxespad=0.1)
        stream = io.StringIO()
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    document = stream.getvalue()
    drawing = document[document.index("<svg") : document.rindex("</svg>")]
    names = [name for axes, panel in zip(grid, chart.panels, strict=True) for name in _name_points(axes, panel)]
    return Markup(drawing) + Markup("").join(names) + Markup("</svg>\n")


def _name_points(axes: Axes, panel: Panel) -> Iterator[Markup]:
    """Lay an unseen circle over each point that has a name, which a browser shows under the pointer."""
    to_inches = axes.transData + axes.figure.dpi_scale_trans.inverted()
    height = axes.figure.bbox.height / axes.figure.dpi
    for mark in panel.marks:
        if not isinstance(mark, Series):
            continue
        for name, x, y in zip(mark.names, mark.x, mark.y, strict=False):
            from_left, from_bottom = to_inches.transform((x, y))
            yield NAMED_POINT.format(POINTS_PER_INCH * from_left, POINTS_PER_INCH * (height - from_bottom), name)


def _lay_out(chart: Chart) -> tuple[Figure, list[Axes]]:
    """Make the figure and each panel's axes. Margins are fixed where they can be: fitting them doubles the time."""
    panels = chart.panels
    columns = chart.columns or len(panels)
    row_heights = [panel.height for panel in panels[::columns]]
    shares_x = columns == 1

    title_height = TITLE_HEIGHT if any(panel.title for panel in panels) else LEAST_MARGIN
    top = title_height + LEGEND_ROW_HEIGHT * math.ceil(len(chart.legend) / LEGEND_COLUMNS)
    below_panel = LEAST_MARGIN if shares_x else X_AXIS_HEIGHT
    gap = below_panel + title_height
    height = top + sum(row_heights) + gap * (len(row_heights) - 1) + X_AXIS_HEIGHT

    has_named_rows = any(panel.y.ticks for panel in panels)
    has_y_titles = any(panel.y.title for panel in panels)
    if has_named_rows and not chart.legend:
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        margins = {}
    else:
        figure = Figure(figsize=(WIDTH, height))
        margins = {
            "left": 0.08 if has_y_titles else 0.06,
            "right": 0.98,
            "bottom": X_AXIS_HEIGHT / height,
            "top": 1 - top / height,
            "hspace": gap * len(row_heights) / sum(row_heights),
            "wspace": 0.3 if has_y_titles else 0.2,
        }
    cells = figure.subplots(
        len(row_heights), columns, sharex=shares_x, squeeze=False, height_ratios=row_heights, gridspec_kw=margins
    )
    grid = list(cells.flat)
    for unused in grid[len(panels) :]:
        unused.remove()
    return figure, grid[: len(panels)]


def _draw_panel(axes: Axes, panel: Panel, columns: int) -> None:
    values: dict[Side, list[float]] = {"x": [], "y": []}
    for mark in panel.marks:
        match mark:
            case Series():
                _draw_series(axes, mark)
                values["x"] += mark.x
                values["y"] += mark.y
            case Guide():
                _draw_guide(axes, mark)
                values[mark.axis].append(mark.at)
            case Band():
                axes.axvspan(mark.start, mark.end, color=_get_colour(mark.colour), alpha=BAND_OPACITY, linewidth=0)
    _set_up_axis(axes, "x", panel.x, values["x"])
    _set_up_axis(axes, "y", panel.y, values["y"])
    is_crowded = len(panel.title) * columns > CHARACTERS_ACROSS
    axes.set_title(panel.title, fontsize=8 if is_crowded else 10)


def _get_colour(colour: Colour) -> str:
    if isinstance(colour, int):
        return colours.PALETTE[colour % len(colours.PALETTE)].light
    return NAMED_COLOURS[colour].light


def _make_line(style: Style, x: Sequence[float] = (), y: Sequence[float] = ()) -> Line2D:
    colour = _get_colour(style.colour)
    marker, size = MARKERS[style.marker]
    fill = colour
    if style.marker == "ring":
        fill = "none"
    elif style.is_hollow:
        fill = colours.PAPER.light
    return Line2D(
        x,
        y,
        color=colour,
        marker=marker,
        markersize=size,
        markerfacecolor=fill,
        linestyle=LINE_STYLES[style.stroke],
        linewidth=1.4,
        drawstyle="steps-mid" if style.stroke == "steps" else "default",
        alpha=POINT_OPACITY if style.is_translucent else None,
    )


def _make_legend_handle(style: Style) -> Artist:
    if style.is_translucent and style.marker in ("none", "square"):
        return Patch(color=_get_colour(style.colour), alpha=BAND_OPACITY, linewidth=0)
    return _make_line(style)


def _draw_series(axes: Axes, series: Series) -> None:
    if any(series.x_errors) or any(series.y_errors):
        axes.errorbar(
            series.x,
            series.y,
            xerr=series.x_errors or None,
            yerr=series.y_errors or None,
            fmt="none",
            ecolor=_get_colour(series.style.colour),
            elinewidth=0.8,
        )
    axes.add_line(_make_line(series.style, series.x, series.y))
    axes.autoscale_view()
    for label, x, y in zip(series.labels, series.x, series.y, strict=False):
        axes.annotate(label, (x, y), xytext=(-7, 3), textcoords="offset points", ha="right")


def _draw_guide(axes: Axes, guide: Guide) -> None:
    colour = _get_colour(guide.colour)
    draw_line = axes.axvline if guide.axis == "x" else axes.axhline
    draw_line(guide.at, color=colour, linestyle=LINE_STYLES[guide.stroke], linewidth=1.1)
    if guide.label:
        axes.annotate(
            guide.label,
            (guide.at, 0.05),
            xycoords=("data", "axes fraction"),
            xytext=(4, 0),
            textcoords="offset points",
            color=colour,
        )


def _set_up_axis(axes: Axes, side: Side, wanted: Axis, values: Sequence[float]) -> None:
    axis = axes.xaxis if side == "x" else axes.yaxis
    set_limits = axes.set_xlim if side == "x" else axes.set_ylim
    axis.set_label_text(wanted.title)
    positive = [value for value in values if value > 0]
    is_wide = bool(positive) and max(positive) > LOGARITHMIC_FROM * min(positive)

    if wanted.limits:
        set_limits(*wanted.limits)
    elif wanted.scale == "auto" and is_wide:
        axes.set(**{f"{side}scale": "log"})
        set_limits(min(positive) / LOGARITHMIC_HEADROOM, max(positive) * LOGARITHMIC_HEADROOM)
        has_few_decades = max(positive) < 1000 * min(positive)
        axis.set_major_locator(LogLocator(subs=(1, 3) if has_few_decades else (1,)))
        axis.set_minor_locator(NullLocator())
    elif wanted.scale != "tight":
        set_limits(0, HEADROOM * max(positive, default=1))
        axis.set_major_locator(MaxNLocator(5))

    if wanted.ticks:
        axis.set_ticks([place for place, _ in wanted.ticks], [name for _, name in wanted.ticks])
        return
    if wanted.is_integer:
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    axis.set_major_formatter(FuncFormatter(_format_tick))


def _format_tick(value: float, _position: object) -> str:
    """Write 20000 as 20k."""
    return str(EngFormatter(sep="")(value)) if value >= 1000 else f"{value:g}"
