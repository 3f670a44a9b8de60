"""A run's results as CSV and as Markdown."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cephra.report import bottleneck, experiment, found, run_text, studies, tables
from cephra.report.analysis import Analysis
from cephra.report.tables import Table
from cephra.tools.results import DIRECTIONS, PERCENTILES

PLAIN = (
    *("kind", "name", "workload", "iteration", "attempt", "valid", "started", "ended", "tool", "mode", "read_percent"),
    *(
        "block_size",
        "clients",
        "jobs",
        "queue_depth",
        "pool",
        "runtime_s",
        "host",
        "drive",
        "alone",
        "source",
        "target",
    ),
    "bits_per_s",
)
LATER = ("measured_s", "rate_iops", "kept_up", "search", "role", "share_of_limit", "clean_s")
FIGURES = (*DIRECTIONS, "bits_per_s", "kept_up", "share_of_limit", "clean_s")
FLOW = ("iops", "bytes_per_s", "lat_mean_s", *PERCENTILES)


def as_csv(run: Mapping[str, Any]) -> str:
    """A row for each measurement that stands, in bytes and seconds. An invalid one has its reason and no figures."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["run", *PLAIN, *(f"{way}_{key}" for way in DIRECTIONS for key in FLOW), "problems", "notes", *LATER]
    )
    steps = [step for search in run.get("searches", ()) for step in search["steps"] if step["name"] != search["answer"]]
    for result in (*run["drives"], *run["network"], *run["points"], *steps, *run.get("failures", ())):
        shown = result if result["valid"] else {**result, **dict.fromkeys(FIGURES)}
        flows = [(shown.get(way) or {}).get(key) for way in DIRECTIONS for key in FLOW]
        words = ["; ".join(result.get(key, ())) for key in ("problems", "notes")]
        writer.writerow(map(_cell, [run["id"], *map(shown.get, PLAIN), *flows, *words, *map(shown.get, LATER)]))
    return text.getvalue()


def _cell(value: Any) -> Any:
    """A spreadsheet would take some text for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def as_markdown(analysis: Analysis) -> str:
    return "\n\n".join(_blocks(analysis)) + "\n"


def _blocks(analysis: Analysis) -> Iterator[str]:
    run = analysis.run
    yield f"# {_text(analysis.plan['about']['title'])}"
    yield _text(run_text.title(run) + (f". {run['error']}" if run.get("error") else ""))
    verdicts = [("Verdict", tables.verdict(analysis))]
    if judged := run.get("experiment"):
        yield _text(f"{experiment.title(judged)} {experiment.verdict(judged)} {experiment.method(judged)}")
        verdicts = [
            ("Ranking", experiment.ranks(judged)),
            ("Variants", experiment.variants(judged, run.get("releases", []))),
            ("Points", experiment.points(judged)),
        ]
    for heading, table in (
        *verdicts,
        ("Acceptance", tables.acceptance(analysis)),
        ("Invalid measurements", tables.invalid(analysis)),
        ("Deviations", tables.deviations(analysis)),
        ("Hardware", found.hardware(analysis)),
        ("Cluster", found.cluster(analysis)),
        ("Bare drives", tables.drives(analysis)),
        ("Network", tables.network(analysis)),
        ("Slow drives and paths", tables.table(("finding",), ([each["text"]] for each in run["findings"]))),
    ):
        if table:
            yield from (f"## {heading}", _table(table))
    for workload in analysis.workloads:
        yield from (f"## {_text(workload.name)}", _table(tables.points(analysis, workload)))
        for curve in () if judged else workload.curves:
            limit = bottleneck.of(curve, analysis.rig)
            yield _text(f"{curve.label and f'{curve.label}: '}{curve.about_knee()} Limit: {limit.part}. {limit.reason}")
        yield from (_text(f"Note: {note}") for note in analysis.notes(workload))
    for heading, parts in studies.sections(run):
        yield f"## {heading}"
        for part in parts:
            yield from filter(None, (part.title and f"### {_text(part.title)}", _text(part.text)))
            yield from [_table(tables.table(part.header, part.rows, part.left))] if part.rows else ()


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~]", r"\\\g<0>", " ".join(text.split()))


def _table(table: Table) -> str:
    rule = [":--" if column < table.left else "--:" for column in range(len(table.header))]
    rows = [list(map(_text, table.header)), rule, *(list(map(_text, row)) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
