"""What `cephra compare` shows: which run is slower, what has changed, and each figure beside the first run's."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from cephra.blocks import (
    Block,
    Heading,
    Paragraph,
    Table,
    Title,
    make_titled_list,
    strong,
    tabulate,
    under_heading,
)
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.workloads import Workload
from cephra.english import counted, some_of
from cephra.model.figures import Compared
from cephra.report.curve_chart import MOST_CHARTS, chart_curves
from cephra.report.documents import what_changed
from cephra.report.documents.changes import VERDICT_WORDS
from cephra.report.documents.comparison_answer import assign_letters, find_answer, has_shared_points, select_changes
from cephra.report.documents.differences import tabulate_differences
from cephra.report.render import html, text
from cephra.report.sections.title import describe_run
from cephra.results.labels import format_labels
from cephra.stats import figures, iterations
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.rate import RateUnit
from cephra.verdicts.changes import Judged, describe_assumptions, describe_interval
from cephra.verdicts.compare import Comparison
from cephra.verdicts.what_changed import WhatChanged

ABOUT_INTERVALS = (
    "A change's interval leaves out zero only if the change exceeds the noise, with all figures of this comparison "
    "counted. In a chart, error bars are each point's 95% confidence interval."
)
MOST_GAPS = 6
"""So many of the points and figures that are left out are named, unless all is asked for."""


def as_json(comparison: Comparison) -> dict[str, object]:
    """Return the comparison with its verdict first."""
    answer = find_answer(comparison)
    verdict = {"outlook": answer.outlook, "text": answer.text, "reasons": answer.reasons, "next_step": answer.next_step}
    return {"verdict": verdict, **comparison}


def as_text(comparison: Comparison, in_full: bool = False) -> list[str]:
    """Return the lines for a terminal. With `in_full`, every difference is listed, also those of no note."""
    letters = assign_letters(comparison)
    names = []
    for run, letter in letters.items():
        labels = format_labels(comparison["labels"][run])
        names.append(Paragraph(f"{letter}: {run}" + (f", {labels}" if labels else "")))
    groups: list[Sequence[Block]] = [[find_answer(comparison)], [*names, *_describe_pooling(comparison)]]
    for what in comparison["what_changed"]:
        letter = letters[what["later"]]
        groups.append(_show_what_changed(comparison, what, level=2))
        if in_full:
            groups.append(_show_differences(what, letter, in_full))
        groups.append([_tabulate_changes(comparison, letter, select_changes(comparison, what["later"]))])
    return text.render(*groups, _describe_noise(comparison), _list_gaps(comparison, in_full))


def as_html(comparison: Comparison, analyses: Sequence[Analysis], in_full: bool = False) -> str:
    """Return a page with the verdict, what has changed, and each workload's curves of all runs in one chart."""
    letters = assign_letters(comparison)
    blocks: list[Block] = [Title(f"{len(comparison['runs'])} runs compared"), find_answer(comparison)]
    titles = {letters[analysis.run.id]: describe_run(analysis.run) for analysis in analyses}
    blocks += [Paragraph((strong(letter), f" {title}")) for letter, title in titles.items()]
    blocks += _describe_pooling(comparison)
    for what in comparison["what_changed"]:
        blocks += _show_what_changed(comparison, what, level=1)
    workloads = list(_show_workloads(comparison, analyses))
    if workloads:
        blocks += [Heading("Workloads"), *workloads, Paragraph(ABOUT_INTERVALS, "soft"), *_describe_noise(comparison)]
    blocks += _list_gaps(comparison, in_full)
    for what in comparison["what_changed"]:
        if in_full or has_shared_points(comparison, what["later"]):
            blocks += _show_differences(what, letters[what["later"]], in_full)
    return html.render(blocks, title=" and ".join(comparison["runs"]))


def _describe_pooling(comparison: Comparison) -> list[Block]:
    """Say which runs stand behind A, if a label has named several."""
    older = comparison["baseline"][1:]
    notes = list(comparison["notes"])
    if older:
        notes.insert(0, f"A is pooled with {counted(len(older), 'older run')} of its label: {some_of(older)}.")
    return [Paragraph(note, "soft") for note in notes]


def _show_what_changed(comparison: Comparison, what: WhatChanged, level: Literal[1, 2]) -> list[Block]:
    letter = assign_letters(comparison)[what["later"]]
    if what["later"] == what["earlier"]:
        return []
    lines = what_changed.list_lines(what, "A", letter)
    return make_titled_list(f"{what_changed.HEADING} from A to {letter}", lines, level)


def _show_differences(what: WhatChanged, letter: str, in_full: bool) -> list[Block]:
    differences = what["differences"] if in_full else what_changed.list_noted(what)
    left_out = len(what["differences"]) - len(differences)
    remark = f"This leaves out {counted(left_out, 'difference')} of no note, which `--all` adds." if left_out else ""
    table = tabulate_differences(differences, "A", letter, in_full)
    heading = Heading(f"Differences between A and {letter}")
    return under_heading(heading, table, Paragraph(remark, "soft")) if table else []


def _describe_noise(comparison: Comparison) -> list[Block]:
    return [Paragraph(sentence, "soft") for sentence in describe_assumptions(comparison["changes"])]


def _list_gaps(comparison: Comparison, in_full: bool) -> list[Block]:
    """List the figures and the points that the comparison leaves out."""
    letters = assign_letters(comparison)
    incomparable = [
        f"A and {letters[gap['run']]}: {gap['point']}, {_name_figure(comparison, gap['point'], gap['figure'])}: "
        f"{gap['reason']}"
        for gap in comparison["incomparable"]
    ]
    if len(incomparable) > MOST_GAPS and not in_full:
        incomparable[MOST_GAPS:] = [f"`--all` lists {len(incomparable) - MOST_GAPS} more."]
    unmatched = []
    if in_full or comparison["changes"] or comparison["incomparable"]:
        for run, points in comparison["unmatched"].items():
            unmatched.append(f"{letters[run]}: {some_of(points, len(points) if in_full else MOST_GAPS)}")
    return make_titled_list("Cannot be compared", incomparable) + make_titled_list("Not valid in every run", unmatched)


def _find_unit(comparison: Comparison, point: str) -> RateUnit:
    about = comparison["points"][point]
    return RateUnit(about["unit"], about["per_operation"])


def _name_figure(comparison: Comparison, point: str, figure: Compared) -> str:
    return _find_unit(comparison, point).name if figure == "iops" else FIGURE_NAMES[figure]


def _tabulate_changes(comparison: Comparison, letter: str, changes: Sequence[Judged]) -> Table:
    """Set the figures of the run with this letter beside those of run A."""
    rows = []
    for point, changes_of_point in iterations.group_by(changes, lambda change: change["point"]).items():
        for number, change in enumerate(changes_of_point):
            is_rate = change["figure"] == "iops"
            format_figure = _find_unit(comparison, point).format_number if is_rate else figures.format_latency
            rows.append(
                [
                    point if number == 0 else "",
                    _name_figure(comparison, point, change["figure"]),
                    f"{change['change']:+,.1%}",
                    VERDICT_WORDS[change["verdict"]],
                    format_figure(change["before"]),
                    format_figure(change["after"]),
                    describe_interval(change).strip("()"),
                ]
            )
    return tabulate(("point", "figure", "change", "", "A", letter, "interval"), rows, text_columns=2)


def _show_workloads(comparison: Comparison, analyses: Sequence[Analysis]) -> Iterator[Block]:
    """Show each workload that has a figure in the first run and in another."""
    letters = assign_letters(comparison)
    points = comparison["points"]
    by_workload = iterations.group_by(comparison["changes"], lambda change: points[change["point"]]["workload"])
    overlaid = _overlay_workloads(analyses, letters)
    for number, (name, changes) in enumerate(by_workload.items()):
        yield Heading(name, 2)
        # Single points make no curve, and the table has their figures.
        has_curve = name in overlaid and any(len(curve.points) > 1 for curve in overlaid[name].curves)
        if has_curve and number < MOST_CHARTS:
            yield chart_curves(overlaid[name], f"{name} in each run.")
        for run, changes_of_run in iterations.group_by(changes, lambda change: change["run"]).items():
            yield _tabulate_changes(comparison, letters[run], changes_of_run)


def _overlay_workloads(analyses: Sequence[Analysis], letters: dict[str, str]) -> dict[str, Workload]:
    """Return each workload with the curves of all runs, which are labelled by their run's letter."""
    overlaid: dict[str, Workload] = {}
    for analysis in analyses:
        for workload in analysis.workloads:
            merged = overlaid.setdefault(workload.name, Workload(workload.name, [], []))
            for curve in workload.curves:
                label = f"{letters[analysis.run.id]} {curve.label}".strip()
                merged.curves.append(replace(curve, label=label))
    return overlaid
