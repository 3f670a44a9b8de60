"""How a run with `benchmark.against` did against its baseline."""

from __future__ import annotations

from cephra.blocks import Block, Bullets, Heading, Paragraph, tabulate, under_heading
from cephra.english import counted, in_words
from cephra.report.section import Report, View, section
from cephra.results.head import Against
from cephra.verdicts.against import list_unmet

HEADING = "Against the baseline"
MOST_LINES = 10
"""The terminal lists so many figures that are not met."""


@section(View.DOCUMENTS)
def show_outcomes(report: Report) -> list[Block]:
    """Name the baseline, and give the figures that are not met as a table."""
    against = report.run.head.against
    if not against or not against.verdict:
        return []
    rows = [(outcome["verdict"].upper(), outcome["text"]) for outcome in list_unmet(against)]
    table = tabulate(("outcome", "figure"), rows, text_columns=2)
    return under_heading(Heading(HEADING, 2), Paragraph(_describe(report, against)), table, *_list_notes(against))


@section(View.TERMINAL)
def list_outcomes(report: Report) -> list[Block]:
    """Give the verdict near the end, where a terminal's reader looks first."""
    against = report.run.head.against
    if not against or not against.verdict:
        return []
    lines = [f"{outcome['verdict'].upper()}  {outcome['text']}" for outcome in list_unmet(against)]
    if len(lines) > MOST_LINES:
        lines = [*lines[:MOST_LINES], f"and {len(lines) - MOST_LINES} more"]
    opening = Paragraph(_describe(report, against))
    return under_heading(Heading(HEADING, 2), opening, Bullets(lines), *_list_notes(against))


def _list_notes(against: Against) -> list[Block]:
    return [Paragraph(note, "soft") for note in against.notes]


def _describe(report: Report, against: Against) -> str:
    """Give the verdict and the baseline. A run that has lost results since it was judged no longer bears it out."""
    summary = against.summary
    if report.run.status == "damaged":
        summary = f"The run has lost results, so its verdict no longer holds. It was: {summary}"
    runs = f"{counted(len(against.runs), 'run')}: {in_words(against.runs)}"
    return f"{summary} The baseline `{against.name}` was {runs}. `cephra check {report.run.id}` lists every figure."
