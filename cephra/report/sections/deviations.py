"""Every way in which a run differs from its paper or its defaults, and the plan's advice."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from cephra import studies
from cephra.blocks import Block, Bullets, Heading, Paragraph, make_titled_list, tabulate
from cephra.model.paper import Deviation
from cephra.plan import advice
from cephra.ra.resolve import NO_RA
from cephra.report.section import Report, View, section
from cephra.report.wording import shorten
from cephra.results.run import Run
from cephra.stats import iterations


@section(View.TERMINAL | View.DOCUMENTS)
def show_deviations(report: Report) -> Iterator[Block]:
    """Give each deviation with its reason. A document also says what was assumed of the paper."""
    deviations = report.run.deviations
    if report.view in View.TERMINAL:
        yield from list_by_reason(deviations)
        return
    about = report.run.plan.about
    reference, column = _name_reference(report.run)
    yield Heading(f"Deviations from {reference}", anchor="deviations")
    if about.source and studies.replaces_results(report.run):  # otherwise the chapter Findings names it
        yield Paragraph(f"The paper: {about.source}", "soft")
    rows = [[deviation.key, deviation.paper, deviation.actual, deviation.reason] for deviation in deviations]
    yield tabulate(("setting", column, "this run", "why"), rows, text_columns=4) or Paragraph("None.")
    assumed = "Assumed where the paper is silent" if _has_paper(report.run) else "Assumed"
    yield from make_titled_list(assumed, about.assumptions)


def _has_paper(run: Run) -> bool:
    return bool(run.plan.about.source or run.plan.published)


def _name_reference(run: Run) -> tuple[str, str]:
    """Name what a run deviates from, for a heading and for the head of a column."""
    if _has_paper(run):
        return "the paper", "paper"
    if run.head.ra == NO_RA:
        return "the defaults", "default"
    return "the reference architecture", "as written"


@section(View.TERMINAL | View.DOCUMENTS)
def show_advice(report: Report) -> list[Block]:
    """List what the plan advised."""
    return make_titled_list("Advice", _list_advice(report))


def _list_advice(report: Report) -> list[str]:
    """Leave out the advice on caches once points are measured. Those that a cache flattered then have a doubt."""
    lines = report.run.plan.advice
    if not report.run.summary:
        return list(lines)
    return [line for line in lines if not advice.is_on_caches(line)]


def list_by_reason(deviations: Sequence[Deviation]) -> list[Block]:
    """Count the deviations and list them under their reasons, in lines that fit a terminal."""
    lines = []
    for reason, with_reason in iterations.group_by(deviations, lambda deviation: deviation.reason).items():
        lines.append(f"{reason}:")
        for deviation in with_reason:
            lines.append(f"  {deviation.key}: {shorten(deviation.paper)} -> {shorten(deviation.actual)}")
    return [Paragraph(f"Deviations: {len(deviations) or 'none'}"), Bullets(lines)]
