"""Draws one figure of a trend: as a panel of a chart, and as a row of bars for a terminal."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from cephra import blocks
from cephra.blocks import Axis, Band, Guide, Panel, Style
from cephra.english import some_of
from cephra.report.documents.changes import format_change
from cephra.report.documents.trend_answer import format_figure
from cephra.verdicts.trend_types import Mark, Series

BARS = "▁▂▃▄▅▆▇█"
MOST_BARS = 60
LEAST_SPAN = 0.2
"""The bars span at least this share of the greatest figure. Less would draw noise as large as a real change."""
MS_PER_S = 1000
LATENCY_TITLES = {"lat_mean_s": "Mean latency, ms", "lat_p99_s": "99th percentile, ms"}
MOST_LABELLED_SHIFTS = 4
TICK_CHARACTERS = 44
"""So many characters of ticks, with the gaps between them, fit under a panel."""
TICK_GAP = 3
STAMP = re.compile(r"(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)")
"""The time in UTC with which a run's id begins."""


def draw_bars(series: Series) -> str:
    """Draw a bar for each run. A `|` stands before the first run that has left a level."""
    marks = series["marks"][-MOST_BARS:]
    top = max(mark["mean"] for mark in marks)
    if top == 0:
        return BARS[0] * len(marks)
    bottom = min(mark["mean"] for mark in marks)
    span = max(top - bottom, LEAST_SPAN * top)
    shifted_runs = {shift["run"] for shift in series["shifts"]}
    bars = ""
    for mark in marks:
        if mark["run"] in shifted_runs:
            bars += "|"
        height = 1 - (top - mark["mean"]) / span
        bars += BARS[round(height * (len(BARS) - 1))]
    return bars


def draw_panel(series: Series, runs: Sequence[str]) -> Panel:
    """Draw a series over all runs of the trend, with its level and its shifts."""
    if series["figure"] in LATENCY_TITLES:
        title = LATENCY_TITLES[series["figure"]]
        factor: float = MS_PER_S
    else:
        title = series["unit"]
        factor = series["per_operation"]
    places = [runs.index(mark["run"]) for mark in series["marks"]]
    levels = [factor * mark["level"] for mark in series["marks"]]
    means = [factor * mark["mean"] for mark in series["marks"]]
    errors = [factor * (mark["ci95"] or 0) for mark in series["marks"]]
    names = [_name_mark(series, mark) for mark in series["marks"]]
    marks: list[blocks.Series | Guide | Band] = [
        blocks.Series(places, levels, Style("grey", marker="none", stroke="steps")),
        blocks.Series(places, means, y_errors=errors, names=names),
        *_mark_shifts(series, runs),
    ]
    return Panel(title, marks, x=make_run_axis(runs), height=1.9)


def _name_mark(series: Series, mark: Mark) -> str:
    labels = some_of([f"{key}={value}" for key, value in mark["labels"].items()])
    name = f"{mark['run']}: {format_figure(series, mark['mean'])}"
    return f"{name} ({labels})" if labels else name


def _mark_shifts(series: Series, runs: Sequence[str]) -> list[Guide | Band]:
    """Mark a sudden change with a line, and shade a slow one. A change that has passed gets no label."""
    marks: list[Guide | Band] = []
    has_room = len(series["shifts"]) <= MOST_LABELLED_SHIFTS
    for shift in series["shifts"]:
        between_runs = runs.index(shift["run"]) - 0.5
        colour: blocks.Colour = "bad" if shift["verdict"] == "worse" else "good"
        label = format_change(shift["change"]) if shift["lasts"] and has_room else ""
        marks.append(Guide("x", between_runs, colour, "dashed" if shift["lasts"] else "dotted", label))
        if shift["until"]:
            marks.append(Band(between_runs, runs.index(shift["until"]), colour))
    return marks


def make_run_axis(runs: Sequence[str]) -> Axis:
    """Make an axis with a place for each run. Its ticks count back from the newest, and no two runs share a name."""
    title, names = _name_runs(runs)
    fitting = max(TICK_CHARACTERS // (max(map(len, names)) + TICK_GAP), 1)
    places = range(len(runs) - 1, -1, -math.ceil(len(runs) / fitting))
    # The margin on the right leaves room for the newest run's tick, and for the label of a shift there.
    limits = (-0.5 - 0.02 * len(runs), len(runs) - 0.5 + 0.13 * len(runs))
    return Axis(title, limits=limits, ticks=[(place, names[place]) for place in reversed(places)])


def _name_runs(runs: Sequence[str]) -> tuple[str, list[str]]:
    """Give the axis's title, and the shortest form of the runs' times that tells them all apart."""
    stamps = [stamp.groups() for stamp in map(STAMP.match, runs) if stamp]
    if len(stamps) == len(runs):
        days = {stamp[:3] for stamp in stamps}
        if len(days) == 1:
            title = "runs of {}-{}-{}, by time in UTC".format(*stamps[0])
            forms = [(title, "{3}:{4}"), (title, "{3}:{4}:{5}")]
        else:
            forms = [
                ("runs, by month and day", "{1}-{2}"),
                ("runs, by day", "{0}-{1}-{2}"),
                ("runs, by month, day and time in UTC", "{1}-{2} {3}:{4}"),
                ("runs, by month, day and time in UTC", "{1}-{2} {3}:{4}:{5}"),
            ]
        for title, form in forms:
            names = [form.format(*stamp) for stamp in stamps]
            if len(set(names)) == len(names):
                return title, names
    return "runs", list(runs)
