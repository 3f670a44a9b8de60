"""What `cephra trend` shows: each workload's figures over many runs, and where they changed."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.blocks import (
    Block,
    Chart,
    Heading,
    Paragraph,
    Table,
    Title,
    make_titled_list,
    tabulate,
    under_heading,
)
from cephra.english import counted, some_of
from cephra.report.curve_chart import MOST_CHARTS
from cephra.report.documents import trend_chart
from cephra.report.documents.changes import VERDICT_WORDS, format_change, format_settings
from cephra.report.documents.trend_answer import format_figure, format_seen, make_answer, name_figure
from cephra.report.documents.what_changed import list_lines
from cephra.report.render import html, text
from cephra.stats import iterations
from cephra.stats.noise import ASSUMED_FREEDOM
from cephra.verdicts.trend import group_shifts, select_main_series
from cephra.verdicts.trend_types import Series, Shift, Trend

MOST_LABELS = 3
MOST_COLUMNS = 6
"""The table of runs has the figures of at most so many workloads."""
LABEL_PREFIX = "run.labels."
ABOUT_CHARTS = (
    "Each is followed at the point that was most often its best. Point at a dot for its run. Error bars are 95% "
    "intervals within a run, and the grey line is the level. A dashed line marks a change that lasts, a dotted one a "
    "temporary one, and a shaded stretch a slow one."
)
ABOUT_SEEN = (
    "A sudden change of the given size would show nine times in ten: in the newest run alone, or once it has lasted "
    "for half of the runs since the last change. A smaller one can hide in the noise."
)
ABOUT_FEW_RUNS = (
    "So few runs do not show how far runs drift. They are assumed to differ by as much as iterations do, and by 1% at "
    "least. If they drift more, a change can be false."
)


def as_text(trend: Trend) -> list[str]:
    """Return the lines for a terminal, with a row of bars for each figure."""
    rows = []
    for series in trend["series"]:
        newest = format_figure(series, series["marks"][-1]["mean"])
        bars = trend_chart.draw_bars(series)
        rows.append([series["point"]["name"], name_figure(series), bars, newest, _describe_seen(series)[0]])
    table = tabulate(("point", "figure", "oldest to newest", "newest", "would show"), rows, text_columns=3)
    runs: list[Block] = [Paragraph(_describe_runs(trend)), table, _state_assumption(trend)]
    return text.render([make_answer(trend)], runs, _show_changes(trend), _list_gaps(trend))


def as_html(trend: Trend) -> str:
    """Return a page with a chart for each workload."""
    title = f"Trend of {trend['ra']}"
    page: list[Block] = [
        Title(title, [Paragraph(f"{_describe_runs(trend)}.")]),
        make_answer(trend),
        *_show_changes(trend),
        Heading("Workloads"),
        Paragraph(ABOUT_CHARTS, "soft"),
    ]
    by_point = iterations.group_by(trend["series"], lambda series: series["point"]["name"])
    for name in list(by_point)[:MOST_CHARTS]:
        panels = [trend_chart.draw_panel(series, trend["runs"]) for series in by_point[name]]
        # A single panel keeps its half of the width too, so that a telephone shows the newest run without scrolling.
        page += [Heading(name, 2), Chart(name, f"{name} in each run.", panels, columns=2)]
    page += [
        Heading("What would have shown"),
        Paragraph(ABOUT_SEEN, "soft"),
        _state_assumption(trend),
        _tabulate_seen(trend["series"]),
        *_list_gaps(trend),
        *under_heading(Heading("Runs"), _tabulate_runs(trend)),
    ]
    return html.render(page, title)


def _describe_runs(trend: Trend) -> str:
    runs = trend["runs"]
    return f"{counted(len(runs), 'run')} of {trend['ra']}, from {runs[0]} to {runs[-1]}"


def _state_assumption(trend: Trend) -> Paragraph:
    """Say what is assumed of the drift, if a figure with known noise has too few runs to show it."""
    counts = [len(series["marks"]) for series in trend["series"] if series["smallest_seen"]]
    is_assumed = any(count - 2 < ASSUMED_FREEDOM for count in counts)
    return Paragraph(ABOUT_FEW_RUNS if is_assumed else "", "soft")


def _list_gaps(trend: Trend) -> list[Block]:
    """List the points and the runs that the trend leaves out."""
    gaps = [f"{gap['run']}: {gap['point']}: {gap['reason']}" for gap in trend["gaps"]]
    skipped = [f"{run['run']}: {run['reason']}" for run in trend["skipped"]]
    return make_titled_list("Points without a figure", gaps, level=1) + make_titled_list(
        "Skipped runs", skipped, level=1
    )


def _show_changes(trend: Trend) -> list[Block]:
    """Show the shifts, and then what tells the runs on their two sides apart."""
    rows = []
    explanations: list[Block] = []
    said: set[str] = set()
    for (since, until), pairs in group_shifts(trend["series"]).items():
        rows += [_make_shift_row(series, shift) for series, shift in pairs]
        _, shift = pairs[0]
        lines = _describe_labels(shift)
        if shift["what_changed"]:
            lines += list_lines(shift["what_changed"], "the earlier run", "the later run", with_figures=False)
        else:
            lines.append(f"`cephra compare {since} {until}` says what changed.")
        # What the runs have not recorded is the same at most shifts.
        lines = [line for line in lines if not line.startswith("Unknown:") or line not in said]
        said.update(lines)
        explanations += make_titled_list(f"From {since} to {until}", lines)
    table = tabulate(
        ("workload", "change", "figure", "before", "after", "from run", "slowly until"), rows, text_columns=7
    )
    return under_heading(Heading("Changes"), table, *explanations)


def _make_shift_row(series: Series, shift: Shift) -> list[str]:
    change = f"{format_change(shift['change'])} {VERDICT_WORDS[shift['verdict']]}"
    return [
        series["workload"],
        change if shift["lasts"] else f"{change}, temporary",
        name_figure(series),
        format_figure(series, shift["before"]),
        format_figure(series, shift["after"]),
        shift["run"],
        shift["until"] or "",
    ]


def _describe_labels(shift: Shift) -> list[str]:
    """Make a line of the labels that differ across a shift, if any do."""
    changed = []
    for key, values in shift["settings"].items():
        if key.startswith(LABEL_PREFIX):
            changed.append(f"{key}: " + " to ".join(format_settings(values)))
    return [f"Labels: {some_of(changed, MOST_LABELS)}."] if changed else []


def _describe_seen(series: Series) -> tuple[str, str]:
    """Write the smallest changes that would show: in the newest run, and lasting."""
    seen = series["smallest_seen"]
    if seen is None:
        return "unknown", "unknown"
    return format_seen(seen["in_newest_run"]), format_seen(seen["lasting"])


def _tabulate_seen(all_series: Sequence[Series]) -> Table:
    rows = [[series["workload"], name_figure(series), *_describe_seen(series)] for series in all_series]
    return tabulate(("workload", "figure", "in the newest run", "lasting"), rows, text_columns=2)


def _tabulate_runs(trend: Trend) -> Table:
    """Make a table of each workload's main figure in each run, newest first."""
    columns = select_main_series(trend["series"])[:MOST_COLUMNS]
    cells = [{mark["run"]: format_figure(series, mark["mean"]) for mark in series["marks"]} for series in columns]
    rows = [[run, *(by_run.get(run, "") for by_run in cells)] for run in reversed(trend["runs"])]
    return tabulate(("run", *(series["workload"] for series in columns)), rows)
