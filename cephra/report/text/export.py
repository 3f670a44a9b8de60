"""A run's results as CSV and as Markdown."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterator, Mapping

from cephra.diagnosis.analysis import Analysis
from cephra.report.sections import experiment, found, method, studies, tables, why
from cephra.report.text import run_text
from cephra.report.text.layout import Table, tabulate
from cephra.results.folder import Shown
from cephra.tools.results import DIRECTIONS, by_direction
from cephra.tools.results import FIGURES as FLOW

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


def as_csv(run: Shown) -> str:
    """A row for each measurement that stands, in bytes and seconds. An invalid one has its reason and no figures."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(
        ["run", *PLAIN, *(f"{way}_{key}" for way in DIRECTIONS for key in FLOW), "problems", "notes", *LATER]
    )
    steps = [step for search in run.get("searches", ()) for step in search["steps"] if step["name"] != search["answer"]]
    for result in (*run["drives"], *run["network"], *run["points"], *steps, *run.get("failures", ())):
        shown: Mapping[str, object] = result if result["valid"] else {**result, **dict.fromkeys(FIGURES)}
        own = by_direction(result) if result["valid"] else {}
        flows = [own[way].get(key) if way in own else None for way in DIRECTIONS for key in FLOW]
        words = ["; ".join(result["problems"]), "; ".join(result.get("notes", ()))]
        writer.writerow(map(_cell, [run["id"], *map(shown.get, PLAIN), *flows, *words, *map(shown.get, LATER)]))
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would take some text for a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def as_markdown(analysis: Analysis) -> str:
    return "\n\n".join(_blocks(analysis)) + "\n"


def _blocks(analysis: Analysis) -> Iterator[str]:
    run = analysis.run
    yield f"# {escaped(analysis.plan['about']['title'])}"
    yield escaped(run_text.title(run) + (f". {run['error']}" if run.get("error") else ""))
    yield from map(escaped, [*studies.alerts(run), *(() if "experiment" in run else analysis.doubts_on_headlines)])
    findings = [[why.heading(f), why.weight(f), f["evidence"], f["advice"]] for f in analysis.diagnosis["findings"]]
    verdicts = [
        ("Verdict", tables.verdict(analysis)),
        ("Why it is no faster", tabulate(("finding", "weight", "evidence", "next"), findings, left=4)),
        ("Ceilings", why.ceilings(analysis)),
        ("Where the time goes", why.time_spent(analysis)),
    ]
    if judged := run.get("experiment"):
        yield escaped(f"{experiment.title(judged)} {experiment.verdict(judged)} {experiment.method(judged)}")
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
        ("Each OSD by itself", tables.osds(analysis.baselines)),
        ("Slow drives and paths", tabulate(("finding",), ([each["text"]] for each in run["findings"]))),
    ):
        if table:
            yield from (f"## {heading}", as_table(table))
    if how := " ".join(method.sentences(analysis)):
        yield from ("## Method", escaped(how))
    for workload in analysis.workloads:
        yield from (f"## {escaped(workload.name)}", as_table(tables.points(analysis, workload)))
        for curve in () if judged else workload.curves:
            limit = analysis.limit_of(curve)
            label = f"{curve.label}: " if curve.label else ""
            yield escaped(
                f"{label}{curve.about_knee()} Bottleneck: {why.bottleneck_of(analysis, curve)}. {limit.reason}"
            )
        if erratum := analysis.erratum(workload):
            yield escaped(f"Of the paper's figures: {erratum}")
        yield from (escaped(f"Note: {note}") for note in analysis.notes(workload))
    for heading, parts in studies.sections(run):
        yield f"## {escaped(heading)}"
        for part in parts:
            yield from filter(None, (part.title and f"### {escaped(part.title)}", escaped(part.text)))
            yield from [as_table(part.table)] if part.rows else ()


def escaped(text: str) -> str:
    """Anyone's text as one line of Markdown that has no markup."""
    return re.sub(r"[\\`*_\[\]<>|&#~]", r"\\\g<0>", " ".join(text.split()))


def as_table(table: Table) -> str:
    rule = [":--" if column < table.left else "--:" for column in range(len(table.header))]
    rows = [list(map(escaped, table.header)), rule, *(list(map(escaped, row)) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
