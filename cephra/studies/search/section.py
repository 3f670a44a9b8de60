"""The report's chapter on latency searches."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.blocks import Axis, Block, Chart, Guide, Heading, Panel, Paragraph, Series, Style, Table, tabulate
from cephra.model.figures import name_figure
from cephra.model.results import CephResult
from cephra.stats import figures
from cephra.stats.rate import find_rate_unit
from cephra.studies.bench import RunResults
from cephra.studies.search import bracket
from cephra.studies.search.result import SEARCHES, Search
from cephra.studies.search.steps import as_trial, select_steps
from cephra.studies.study import MOST_CHARTS

MS_PER_S = 1000
ANSWER_STYLE = Style("good", "ring")
LEGEND = (
    ("within the limit", Style(0)),
    ("over it", Style("bad")),
    ("run to confirm", Style("black", "diamond")),
    ("answer", ANSWER_STYLE),
    ("limit", Style("grey", "none", "dashed")),
)


def show_searches(run: RunResults) -> list[Block]:
    """Show each search's answer and its steps."""
    searches = SEARCHES.read(run)
    if not searches:
        return []
    blocks: list[Block] = [Heading("Load at a latency limit")]
    for index, search in enumerate(searches):
        steps = select_steps(run, search.name)
        blocks += [Heading(search.name, 2), Paragraph(search.text)]
        if not steps:
            continue
        if index < MOST_CHARTS:
            panels = [_draw_latency(search, steps, key) for key in search.limit]
            blocks.append(Chart(search.name, search.name, panels, LEGEND))
        blocks.append(_tabulate_steps(search, steps))
    return blocks


def _get_step_number(step: CephResult) -> str:
    return step.name.rpartition(" ")[2]


def _tabulate_steps(search: Search, steps: Sequence[CephResult]) -> Table:
    unit = find_rate_unit(steps[0].point)
    rows = []
    for step in steps:
        trial = as_trial(step)
        latencies = step.latencies or {}
        rows.append(
            [
                _get_step_number(step),
                trial.role,
                "met" if trial.meets_limit else "over",
                str(step.point.queue_depth),
                unit.format_number(step.asked_iops) if step.asked_iops else "",
                unit.format_number(trial.iops),
                *(figures.format_latency(latencies.get(key)) for key in search.limit),
            ]
        )
    header = ("step", "", "limit", "depth", "held to", unit.name, *map(name_figure, search.limit))
    return tabulate(header, rows, text_columns=3)


def _draw_latency(search: Search, steps: Sequence[CephResult], key: str) -> Panel:
    """Draw one limited latency against the rate, with the steps by their numbers."""
    unit = find_rate_unit(steps[0].point)
    marks: list[Series | Guide] = [Guide("y", MS_PER_S * search.limit[key])]
    for step in steps:
        if not step.latencies or key not in step.latencies:
            continue
        trial = as_trial(step)
        latency_ms = MS_PER_S * step.latencies[key]
        style = Style(
            colour=0 if trial.meets_limit else "bad",
            marker="circle" if trial.role == bracket.PROBE else "diamond",
        )
        marks.append(Series([unit.convert(trial.iops)], [latency_ms], style, labels=[_get_step_number(step)]))
        if step.name == search.answer:
            marks.append(Series([unit.convert(trial.iops)], [latency_ms], ANSWER_STYLE))
    return Panel(f"Latency ({name_figure(key)}), ms", marks, x=Axis(unit.name))
