"""The outcome of `cephra check`, for a terminal and for a pull request."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from cephra.blocks import Block, Folded, Heading, Paragraph, Table, strong, tabulate, under_heading
from cephra.diagnosis import caveats
from cephra.english import counted
from cephra.report.documents import what_changed
from cephra.report.documents.changes import tabulate_settings
from cephra.report.render import markdown, text
from cephra.verdicts.gate import REGRESSION, Checked
from cephra.verdicts.verdict import MET, MISSED, UNJUDGED

MOST_ROWS = 50
"""How many rows each table has in Markdown. A comment on a pull request is limited to 65,536 characters."""
HEADLINES = {MET: "PASS", MISSED: "FAIL", UNJUDGED: "CANNOT BE JUDGED"}
SETTINGS = "Settings that differ"


def as_text(checked: Checked) -> list[str]:
    """Return the lines for a terminal. They lead up to the verdict, which comes last, where a job's log ends."""
    tables = under_heading(Heading(SETTINGS), _tabulate_settings(checked))
    for verdict in (MET, UNJUDGED, MISSED):
        tables += under_heading(Heading(verdict.capitalize()), _tabulate_outcomes(checked, verdict))
    remarks = [*_list_doubts(checked), *_list_notes(checked)]
    return text.render(
        tables, remarks, _show_change(checked), [*_state_answer(checked), Paragraph(_format_headline(checked))]
    )


def as_markdown(checked: Checked) -> str:
    """Return a summary for a pull request. The verdict comes first, and what was met is folded away."""
    blocks: list[Block] = [Heading(_format_headline(checked), 2), *_state_answer(checked), *_show_change(checked)]
    tables = {verdict.capitalize(): _tabulate_outcomes(checked, verdict) for verdict in (MISSED, UNJUDGED)}
    tables[SETTINGS] = _tabulate_settings(checked)
    for title, table in tables.items():
        if table:
            blocks += [Paragraph((strong(title),)), *_cut_short(table)]
    met = _tabulate_outcomes(checked, MET)
    if met:
        blocks.append(Folded(MET.capitalize(), _cut_short(met)))
    return markdown.render([*blocks, *_list_doubts(checked)[:MOST_ROWS], *_list_notes(checked)])


def _state_answer(checked: Checked) -> list[Block]:
    blocks: list[Block] = [Paragraph(checked["summary"])]
    next_step = checked["next_step"]
    has_loss = any(outcome["rule"] == REGRESSION and outcome["verdict"] == MISSED for outcome in checked["outcomes"])
    if has_loss and checked["what_changed"]:
        next_step = f"{what_changed.name_next_step(checked['what_changed'])} {next_step}"
    if next_step:
        blocks.append(Paragraph(f"Next: {next_step}"))
    return blocks


def _show_change(checked: Checked) -> list[Block]:
    return what_changed.show_change(checked["what_changed"]) if checked["what_changed"] else []


def _list_notes(checked: Checked) -> list[Paragraph]:
    notes = list(checked["notes"])
    if len(checked["baselines"]) > 1:
        notes.insert(0, f"The baseline is the mean of these runs: {', '.join(checked['baselines'])}.")
    return [Paragraph(note, "soft") for note in notes]


def _format_headline(checked: Checked) -> str:
    counts = Counter(outcome["verdict"] for outcome in checked["outcomes"])
    against = f" against {checked['against']}" if checked["against"] else ""
    if len(checked["baselines"]) > 1:
        against += f" and {counted(len(checked['baselines']) - 1, 'older run')}"
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in (MISSED, UNJUDGED, MET) if counts[verdict])
    return f"{HEADLINES[checked['verdict']]}: run {checked['run']}{against}: {tally}"


def _tabulate_outcomes(checked: Checked, verdict: str) -> Table:
    rows = [[outcome["rule"], outcome["text"]] for outcome in checked["outcomes"] if outcome["verdict"] == verdict]
    return tabulate(("rule", "outcome"), rows, text_columns=2)


def _tabulate_settings(checked: Checked) -> Table:
    return tabulate_settings(checked["settings"], ["before", "now"])


def _list_doubts(checked: Checked) -> list[Paragraph]:
    by_point: dict[str, list[str]] = {}
    for outcome in checked["outcomes"]:
        by_point.setdefault(outcome["point"] or "the run", []).extend(outcome["doubts"])
    return [Paragraph(doubt, "doubt") for doubt in caveats.group_doubts(by_point)]


def _cut_short(table: Table) -> list[Block]:
    left_out = len(table.rows) - MOST_ROWS
    if left_out <= 0:
        return [table]
    return [replace(table, rows=table.rows[:MOST_ROWS]), Paragraph(f"and {left_out} more")]
