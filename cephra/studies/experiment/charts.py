"""An experiment's two charts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra.blocks import PALETTE_SIZE, Axis, Chart, Colour, Guide, Marker, Panel, Series, Style
from cephra.model.results import CephResult
from cephra.stats import no_io
from cephra.stats.compared import FIGURE_NAMES, get_figure
from cephra.stats.rate import RateUnit
from cephra.studies.experiment.result import BETTER, WORSE, Change, Design, Verdict
from cephra.studies.experiment.words import name_figure

MOST_ROWS = 60
MOST_PANELS = 12
MOST_COLUMNS = 3
ROW_HEIGHT = 0.3
SPARE_HEIGHT = 0.1
ROUNDS_HEIGHT = 1.7
WIDEST_PERCENT = 200
"""An interval that reaches beyond three times the reference runs off the chart."""
LOWEST_PERCENT = -105
MARGIN = 0.05
"""The chart of changes has this share of its width free on each side."""
ROOM_FOR_CHANGE = 1.2
"""The chart reaches at least this many times as far as the greatest change."""
MS_PER_S = 1000
COLOURS: dict[str, Colour] = {BETTER: "good", WORSE: "bad"}
MARKERS: tuple[Marker, ...] = ("circle", "square", "up", "down", "diamond", "plus")
"""Variants get the next marker each time that the colours have been used up."""


def draw_changes(design: Design, verdict: Verdict, unit: RateUnit) -> Chart:
    """Draw each variant's change from the reference, with its interval: over all points, and then at each."""
    caption = "Each change from the reference, with its interval."
    labelled: list[tuple[str, Change]] = [
        (f"{pair.variant}: all points", pair) for pair in verdict.pairs if pair.against == design.reference
    ]
    for comparison in verdict.comparisons:
        if comparison.figure == design.rank_by:
            labelled.append((f"{comparison.variant}: {comparison.test}", comparison))
    labelled = [(label, change) for label, change in labelled if change.low is not None][:MOST_ROWS]
    if not labelled:
        return Chart("changes", caption, panels=[])

    marks: list[Series | Guide] = [Guide("x", 0, "black", "solid")]
    for row, (_, change) in enumerate(labelled):
        colour = COLOURS.get(change.verdict, "grey")
        interval = [_as_percent(change.low), _as_percent(change.high)]
        marks.append(Series(interval, [row, row], Style(colour, "none", "solid")))
        marks.append(Series([_as_percent(change.change)], [row], Style(colour)))
    title = f"% change in {name_figure(design.rank_by, unit)} against {design.reference}; grey shows no difference"
    x_axis = Axis(title, limits=_find_limits([change for _, change in labelled]))
    top_down = len(labelled) - 0.5, -0.5
    y_axis = Axis(limits=top_down, ticks=[(row, label) for row, (label, _) in enumerate(labelled)])
    return Chart("changes", caption, [Panel("", marks, x_axis, y_axis, ROW_HEIGHT * len(labelled) + SPARE_HEIGHT)])


def draw_rounds(design: Design, results: Sequence[CephResult], units: Mapping[str, RateUnit]) -> Chart:
    """Draw every measurement of the figure that ranks, round by round, so that drift and outliers can be seen."""
    styles = {variant: _choose_style(index) for index, variant in enumerate(design.variants)}
    by_name: dict[str, dict[int, float]] = {}
    for result in results:
        value = get_figure(result, design.rank_by)
        if value is not None and (result.valid or no_io.is_zero(result)):
            by_name.setdefault(result.name, {})[result.iteration] = value

    panels = []
    legend = {}
    for test in design.tests[:MOST_PANELS]:
        if design.rank_by == "iops":
            scale = units[test].per_operation
            y_axis = Axis(units[test].name)
        else:
            scale = MS_PER_S
            y_axis = Axis(f"{FIGURE_NAMES[design.rank_by]}, ms")
        lines = []
        for variant, style in styles.items():
            by_round = by_name.get(f"{variant}/{test}")
            if by_round:
                rounds = sorted(by_round)
                lines.append(Series(rounds, [scale * by_round[number] for number in rounds], style))
                legend[variant] = style
        if lines:
            panels.append(Panel(test, lines, Axis("round", scale="tight", is_integer=True), y_axis, ROUNDS_HEIGHT))
    columns = min(len(panels), MOST_COLUMNS)
    return Chart("rounds", "The variants, round by round.", panels, list(legend.items()), columns)


def _as_percent(change: float | None) -> float:
    return 100 * (change or 0)


def _find_limits(changes: Sequence[Change]) -> tuple[float, float]:
    """Find the ends of the axis in percent. It holds zero and every change, but not every wide interval."""
    lowest = min(0, *(_as_percent(change.low) for change in changes))
    highest = max(0, *(_as_percent(change.high) for change in changes))
    margin = MARGIN * (highest - lowest) or 1
    furthest = max(WIDEST_PERCENT, *(ROOM_FOR_CHANGE * _as_percent(change.change) for change in changes))
    return max(lowest - margin, LOWEST_PERCENT), min(highest + margin, furthest)


def _choose_style(index: int) -> Style:
    turn, colour = divmod(index, PALETTE_SIZE)
    return Style(colour, MARKERS[turn % len(MARKERS)], "solid")
