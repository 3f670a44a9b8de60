"""`cephra check` and `cephra trend`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import completion
from cephra.cli.options import DEFAULT_MIN_EFFECT_PERCENT, AsHtml, AsJson, Labels, MinEffect, RunName
from cephra.cli.output import STANDARD_OUTPUT, print_json, print_lines, publish_document, write_document
from cephra.workspace import Workspace


def check(
    run: RunName = "latest",
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge by its `acceptance`, in place of the run's own.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="RUN",
            help="Also judge by this baseline. A label pools all its runs.",
            autocompletion=completion.list_runs,
        ),
    ] = None,
    min_effect: Annotated[
        float | None,
        typer.Option(
            metavar="PERCENT",
            min=0,
            help=f"The loss that is allowed. By default the run's own, or {DEFAULT_MIN_EFFECT_PERCENT}.",
        ),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    markdown: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a summary for a pull request.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge a stored run. Exits with 0 if all is met, 3 if something is missed, and 4 if it cannot be judged.

    Examples:
      cephra check latest --site site/site.sls
      cephra check --against previous --junit results.xml
      cephra check --against label:role=baseline --min-effect 5 --markdown summary.md
    """
    from cephra.cli.site_settings import resolve_for_run
    from cephra.diagnosis.analysis import Analysis
    from cephra.report.documents import gate_report
    from cephra.report.documents.junit import as_junit
    from cephra.results import record
    from cephra.results.against import open_baselines
    from cephra.results.run import Run
    from cephra.verdicts import gate

    runs = Workspace.find().runs
    analysis = Analysis(record.find(runs, run))

    def find_baselines(name: str) -> list[Run]:
        return record.find_baselines(runs, name, analysis.run)

    baselines = open_baselines(analysis.run) if against is None else find_baselines(against)
    held_to = analysis.run.head.against
    allowed_loss = held_to.min_effect if held_to else DEFAULT_MIN_EFFECT_PERCENT / 100
    if min_effect is not None:
        allowed_loss = min_effect / 100
    if site:
        thresholds = resolve_for_run(analysis.run.head.ra, site).settings.acceptance
    else:
        thresholds = gate.get_own_thresholds(analysis)
    checked = gate.check(
        analysis, thresholds, find_baselines, baselines, allowed_loss, held_to.risk_share if held_to else 1
    )

    if junit:
        write_document(as_junit(checked), junit, "junit.xml")
    if markdown:
        write_document(gate_report.as_markdown(checked), markdown, "check.md")
    if STANDARD_OUTPUT not in (junit, markdown):
        if as_json:
            print_json(checked)
        else:
            print_lines(gate_report.as_text(checked))
    raise typer.Exit(gate.EXIT_CODES[checked["verdict"]])


def show_trend(
    ra: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="By default, the newest run's.", autocompletion=completion.list_ras),
    ] = None,
    labels: Labels = None,
    last: Annotated[int, typer.Option(metavar="N", min=2, max=500, help="How many runs to go back.")] = 60,
    min_effect: MinEffect = DEFAULT_MIN_EFFECT_PERCENT,
    html: AsHtml = None,
    as_json: AsJson = False,
) -> None:
    """Chart each workload over the complete runs of one RA, and mark where it changed.

    Examples:
      cephra trend
      cephra trend --label job=nightly --last 30 --html trend.html
    """
    from cephra.report.documents import trend_report
    from cephra.results.nights import read_nights
    from cephra.results.run import Run
    from cephra.verdicts import changes
    from cephra.verdicts.trend import find_trend, summarise_night

    changes.require_effect(min_effect / 100)
    runs = Workspace.find().runs
    nights = read_nights(runs, ra, labels or [], last, summarise_night)
    trend = find_trend(nights, min_effect / 100, lambda run_id: Run(runs / run_id))
    if html:
        publish_document(trend_report.as_html(trend), html, "trend.html")
    elif as_json:
        print_json(trend)
    else:
        print_lines(trend_report.as_text(trend))
