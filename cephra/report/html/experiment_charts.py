"""An experiment's charts, as SVG."""

from __future__ import annotations

from collections.abc import Sequence

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from cephra.report.html import drawing
from cephra.results import no_io, ranking
from cephra.results.folder import Experiment
from cephra.results.types import Result
from cephra.verdicts.regression import NAMES

MOST_ROWS, MOST_PANELS = 60, 12
WIDEST = 2.0
"""An interval that reaches beyond three times the reference runs off the chart."""
COLOURS = {"better": drawing.COLOURS[2], "worse": drawing.SLOW}


@matplotlib.rc_context(drawing.STYLE)
def of_changes(experiment: Experiment) -> Markup:
    """Each variant against the first, with its interval: over all points, and at each."""
    first, key = next(iter(experiment["variants"])), experiment["rank_by"]
    rows = [(f"{pair['variant']}: all points", pair) for pair in experiment["pairs"] if pair["against"] == first]
    rows += [
        (f"{each['variant']}: {each['test']}", each) for each in experiment["comparisons"] if each["figure"] == key
    ]
    if not (rows := [(label, each) for label, each in rows if each["low"] is not None][:MOST_ROWS]):
        return Markup()
    canvas = Canvas(figsize=(9, 0.3 * len(rows) + 0.8), layout="constrained")
    axes = canvas.subplots()
    for row, (_, each) in enumerate(rows):
        colour = COLOURS.get(each["verdict"], drawing.PAPER)
        axes.plot([100 * (each["low"] or 0), 100 * (each["high"] or 0)], [row, row], color=colour, linewidth=2)
        axes.plot(100 * (each["change"] or 0), row, "o", color=colour)
    axes.axvline(0, color="black", linewidth=0.8)
    left, right = axes.get_xlim()
    right = min(right, 100 * max(WIDEST, *(1.2 * (each["change"] or 0) for _, each in rows)))
    label = f"% change in {NAMES[key]} against {first}; grey shows no difference"
    axes.set(xlim=(max(left, -105), right), ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    axes.set_yticks(range(len(rows)), [label for label, _ in rows])
    return drawing.svg(canvas, "changes")


@matplotlib.rc_context(drawing.STYLE)
def of_rounds(experiment: Experiment, points: Sequence[Result]) -> Markup:
    """Every measurement, so that drift and outliers can be seen."""
    key, tests = experiment["rank_by"], experiment["tests"][:MOST_PANELS]
    values: dict[str, dict[str, list[tuple[int, float]]]] = {}
    for point in (point for point in points if point["valid"] or no_io.is_zero(point)):
        test, value = point["name"].partition("/")[2], ranking.figure(point, key)
        if test in tests and value is not None:
            at = point["iteration"], value * (1 if key == "iops" else 1000)
            values.setdefault(test, {}).setdefault(point["variant"], []).append(at)
    if not values:
        return Markup()
    columns = min(len(values), 3)
    canvas = Canvas(figsize=(9, 2.3 * (rows := -(-len(values) // columns)) + 0.4), layout="constrained")
    names, lines = list(experiment["variants"]), {}
    for number, (test, series) in enumerate(values.items(), 1):
        axes = canvas.add_subplot(rows, columns, number)
        for name, found in series.items():
            turn, index = divmod(names.index(name), len(drawing.COLOURS))
            colour, marker = drawing.COLOURS[index], "os^vDP"[turn]
            (lines[name],) = axes.plot(
                *zip(*sorted(found), strict=True), color=colour, marker=marker, markersize=4, linewidth=1
            )
        drawing.scale(axes, "y", [value for found in series.values() for _, value in found])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="round", ylabel="IOPS" if key == "iops" else f"{NAMES[key]}, ms")
        axes.set_title(test, fontsize=8)
    canvas.legend(list(lines.values()), list(lines), loc="outside upper center", ncols=8)
    return drawing.svg(canvas, "rounds")
