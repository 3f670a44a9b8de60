"""What all charts share: colours, style, the scale of an axis, and the form in which they go into a page."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, MaxNLocator, NullLocator

COLOURS = ("#1f5fa8", "#d9730d", "#2b8a5e", "#8e4fb0", "#b03a48", "#0e8fa3")
PAPER, SLOW = "#7a7f87", "#b03a48"
LOGARITHMIC_FROM = 30
"""An axis whose largest value is so many times its smallest."""
STYLE: Any = {
    **{"svg.fonttype": "none", "text.parse_math": False, "font.size": 9, "axes.formatter.use_mathtext": False},
    **{"axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": "#9aa0a8", "legend.frameon": False},
    **{
        "axes.grid": True,
        "grid.color": "#e6e8eb",
        "axes.axisbelow": True,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
    },
}


def svg(canvas: Canvas, name: str) -> Markup:
    """`name` seeds the ids of its clip paths and markers, so give each chart on a page its own."""
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": name}):
        canvas.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def _number(value: float, _: object = None) -> str:
    return str(EngFormatter(sep="")(value)) if value >= 1000 else f"{value:g}"


def scale(axes: Axes, side: str, values: Sequence[float]) -> None:
    """Fit the side `x` or `y` to the values: from zero, or logarithmic if they are far apart."""
    axis, positive = getattr(axes, f"{side}axis"), [value for value in values if value > 0]
    if positive and max(positive) > LOGARITHMIC_FROM * min(positive):
        axes.set(**{f"{side}scale": "log", f"{side}lim": (min(positive) / 1.5, max(positive) * 1.5)})
        axis.set_major_locator(LogLocator(subs=(1, 3) if max(positive) < 1000 * min(positive) else (1,)))
        axis.set_minor_locator(NullLocator())
    else:
        axes.set(**{f"{side}lim": (0, 1.15 * max(positive, default=1))})
        axis.set_major_locator(MaxNLocator(5))
    axis.set_major_formatter(FuncFormatter(_number))
