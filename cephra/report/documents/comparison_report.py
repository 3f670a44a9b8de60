"""What `cephra compare` shows: the settings that differ between runs, and how each figure has changed."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cephra.blocks import Block, Heading, Paragraph, Table, Title, make_titled_list, strong, tabulate
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.workloads import Workload
from cephra.report.curve_chart import MOST_CHARTS, chart_curves
from cephra.report.documents.changes import VERDICT_WORDS, tabulate_settings
from cephra.report.render import html, text
from cephra.report.sections.title import describe_run
from cephra.stats import figures, iterations
from cephra.stats.compared import FIGURE_NAMES
from cephra.verdicts.changes import Judged, describe_interval
from cephra.verdicts.compare import Comparison

SETTINGS = "Settings that differ"
ABOUT_INTERVALS = (
    "Error bars are each point's 95% confidence interval. A change's interval leaves out zero only if the change "
    "exceeds the noise, with all figures of this comparison counted."
)


def as_text(comparison: Comparison) -> list[str]:
    """Return the lines for a terminal, with one table for each run beside the first."""
    letters = _assign_letters(comparison)
    names = [Paragraph(f"{letter}: {run}") for run, letter in letters.items()]
    differing = _tabulate_settings(comparison)
    settings: list[Block] = [Heading(SETTINGS), differing] if differing else [Paragraph("The settings are the same.")]
    tables = []
    for run in dict.fromkeys(comparison["runs"][1:]):
        table = _tabulate_changes(letters[run], [change for change in comparison["changes"] if change["run"] == run])
        tables.append([table or Paragraph(f"A and {letters[run]} have no figure in common.")])
    summary = [Paragraph(sentence) for sentence in _summarise(comparison)]
    return text.render(names, settings, *tables, summary, _list_gaps(comparison))


def as_html(comparison: Comparison, analyses: Sequence[Analysis]) -> str:
    """Return a page with each workload's curves of all runs in one chart, and its tables below."""
    letters = _assign_letters(comparison)
    blocks: list[Block] = [Title(f"{len(comparison['runs'])} runs compared")]
    titles = {letters[analysis.run.id]: describe_run(analysis.run) for analysis in analyses}
    blocks += [Paragraph((strong(letter), f" {title}")) for letter, title in titles.items()]
    is_worse = any(change["verdict"] == "worse" for change in comparison["changes"])
    blocks += [
        Paragraph(" ".join(_summarise(comparison)), "alert" if is_worse else "doubt"),
        Heading(SETTINGS),
        _tabulate_settings(comparison) or Paragraph("None."),
        *_list_gaps(comparison),
        Heading("Workloads"),
        Paragraph(ABOUT_INTERVALS, "soft"),
        *_show_workloads(comparison, analyses),
    ]
    return html.render(blocks, title=" and ".join(comparison["runs"]))


def _assign_letters(comparison: Comparison) -> dict[str, str]:
    """Call the runs A, B, C and so on."""
    alphabet = string.ascii_uppercase
    return {run: alphabet[number % len(alphabet)] for number, run in enumerate(comparison["runs"])}


def _summarise(comparison: Comparison) -> Iterator[str]:
    counts = Counter(change["verdict"] for change in comparison["changes"])
    yield (
        f"Of {len(comparison['changes'])} figures, {counts['better']} are better and {counts['worse']} worse by more "
        f"than the noise and at least {comparison['smallest_effect']:.0%}."
    )
    if counts["unknown"]:
        yield f"For {counts['unknown']} (?) the noise is unknown: that takes benchmark.iterations of 2 or more."
    if comparison["incomparable"]:
        yield f"Another {len(comparison['incomparable'])} cannot be compared."


def _list_gaps(comparison: Comparison) -> list[Block]:
    """List the figures and the points that the comparison leaves out."""
    letters = _assign_letters(comparison)
    incomparable = [
        f"A and {letters[gap['run']]}: {gap['point']}, {FIGURE_NAMES[gap['figure']]}: {gap['reason']}"
        for gap in comparison["incomparable"]
    ]
    unmatched = [f"{letters[run]}: {', '.join(points)}" for run, points in comparison["unmatched"].items()]
    return make_titled_list("Cannot be compared", incomparable) + make_titled_list("Not valid in every run", unmatched)


def _tabulate_settings(comparison: Comparison) -> Table:
    letters = _assign_letters(comparison)
    return tabulate_settings(comparison["settings"], [letters[run] for run in comparison["runs"]])


def _tabulate_changes(letter: str, changes: Sequence[Judged]) -> Table:
    """Set the figures of the run with this letter beside those of run A."""
    rows = []
    for point, changes_of_point in iterations.group_by(changes, lambda change: change["point"]).items():
        for number, change in enumerate(changes_of_point):
            figure = change["figure"]
            rows.append(
                [
                    point if number == 0 else "",
                    FIGURE_NAMES[figure],
                    figures.format_value(figure, change["before"]),
                    figures.format_value(figure, change["after"]),
                    f"{change['change']:+.1%}",
                    describe_interval(change).strip("()"),
                    VERDICT_WORDS[change["verdict"]],
                ]
            )
    return tabulate(("point", "figure", "A", letter, "change", "interval", ""), rows, text_columns=2)


def _show_workloads(comparison: Comparison, analyses: Sequence[Analysis]) -> Iterator[Block]:
    letters = _assign_letters(comparison)
    workload_of_point = {
        result.search or result.name: result.workload for result in (*analyses[0].run.points, *analyses[0].run.steps)
    }
    by_workload = iterations.group_by(comparison["changes"], lambda change: workload_of_point[change["point"]])
    for number, workload in enumerate(_overlay_workloads(analyses, letters)):
        yield Heading(workload.name, 2)
        if number < MOST_CHARTS:
            yield chart_curves(workload, f"{workload.name} in each run.")
        by_run = iterations.group_by(by_workload.get(workload.name, []), lambda change: change["run"])
        for run, changes in by_run.items():
            yield _tabulate_changes(letters[run], changes)


def _overlay_workloads(analyses: Sequence[Analysis], letters: dict[str, str]) -> list[Workload]:
    """Return each workload with the curves of all runs, which are labelled by their run's letter."""
    overlaid: dict[str, Workload] = {}
    for analysis in analyses:
        for workload in analysis.workloads:
            merged = overlaid.setdefault(workload.name, Workload(workload.name, [], []))
            for curve in workload.curves:
                label = f"{letters[analysis.run.id]} {curve.label}".strip()
                merged.curves.append(replace(curve, label=label))
    return list(overlaid.values())
