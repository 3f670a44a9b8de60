"""The line of verdict under a report's title, and the alerts that it has no room for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from cephra import studies
from cephra.blocks import Answer, Block, Paragraph
from cephra.diagnosis import caveats
from cephra.report.section import Report, View, section

# In characters. With these, the next step is on the first screen of a telephone.
LONGEST_LINE = 240
LONGEST_REASONS = 480
"""All reasons together. If they are longer, each gets an equal share."""
LONGEST_STEP = 260
ELLIPSIS = "\N{HORIZONTAL ELLIPSIS}"


@section(View.SHOW | View.ACCEPT)
def open_acceptance(report: Report) -> Iterator[Block]:
    """Begin the terminal's view of a run of orch.accept with its verdict, where a script finds it."""
    if report.run.head.accepted:
        yield shape_answer(report)


@section(View.TERMINAL | View.DOCUMENTS)
def show_answer(report: Report) -> Iterator[Block]:
    """Give the verdict and the next step, right under the title."""
    if report.view in View.DOCUMENTS or not report.run.head.accepted:
        yield shape_answer(report)


@section(View.TERMINAL | View.DOCUMENTS)
def show_alerts(report: Report) -> Iterator[Block]:
    """Give in full what a reader must not miss, unless the answer has. The terminal has the studies' further down."""
    run = report.run
    answer = shape_answer(report)
    said = "\n".join([answer.text, *answer.reasons])
    if run.head.error and run.head.error not in said:
        yield Paragraph(f"Error: {run.head.error}", "alert")
    if report.is_live:
        return
    if any(change not in said for change in run.head.not_restored):
        yield from (Paragraph(warning, "alert") for warning in caveats.describe_unrestored(run.head))
    if report.view in View.DOCUMENTS:
        yield from (Paragraph(alert, "alert") for alert in studies.gather_alerts(run) if alert not in said)


def shape_answer(report: Report) -> Answer:
    """Return the run's answer in the words of a report. For the page, it is cut to fit the first screen."""
    answer = replace(report.answer, next_step=report.spell_causes(report.answer.next_step))
    if report.view is not View.HTML:
        return answer
    reasons = answer.reasons
    if sum(map(len, reasons)) > LONGEST_REASONS:
        reasons = [_cut_at_word(reason, LONGEST_REASONS // len(reasons)) for reason in reasons]
    return replace(
        answer,
        text=_cut_at_word(answer.text, LONGEST_LINE),
        reasons=reasons,
        next_step=_cut_at_sentence(answer.next_step, LONGEST_STEP),
    )


def _cut_at_word(text: str, longest: int) -> str:
    """Cut a text after a whole word, and never within backticks."""
    if len(text) <= longest:
        return text
    kept = text[:longest].rsplit(" ", 1)[0]
    if kept.count("`") % 2:
        kept = kept.rpartition("`")[0]
    return f"{kept.rstrip(' ,;:.')} {ELLIPSIS}"


def _cut_at_sentence(text: str, longest: int) -> str:
    """Keep as many whole sentences as fit. The first is kept in any case, since half a command does harm."""
    kept, *sentences = re.split(r"(?<=\.) (?=[A-Z])", text)
    for sentence in sentences:
        if len(kept) + len(sentence) >= longest:
            return f"{kept} {ELLIPSIS}"
        kept += f" {sentence}"
    return kept
