"""`cephra check` and `cephra trend`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import chosen, completion, output
from cephra.cli.plans import AsJson
from cephra.cli.reports import AsHtml, MinEffect
from cephra.cli.results import Labels, RunName
from cephra.results import record
from cephra.workspace import Workspace


def check(
    run: RunName = "latest",
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge by its `acceptance`, in place of the run's own.")
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Also fail on a regression from this run.", autocompletion=completion.runs),
    ] = None,
    min_effect: MinEffect = 3,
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
    from cephra.diagnosis.analysis import Analysis
    from cephra.ra.sections.acceptance import Threshold
    from cephra.report.text import gate_text
    from cephra.verdicts import gate

    runs = Workspace.find().runs
    analysis = Analysis(record.find(runs, run))
    earlier = Analysis(record.find(runs, against, analysis.folder)) if against is not None else None
    if site:
        thresholds = chosen.for_run(analysis.run["ra"], site).settings.acceptance
    else:
        thresholds = [] if "accepted" in analysis.run else analysis.setting("acceptance", list[Threshold], [])
    found = gate.check(analysis, thresholds, runs, earlier, min_effect / 100)
    if junit:
        output.deliver(gate_text.as_junit(found), junit, "junit.xml")
    if markdown:
        output.deliver(gate_text.as_markdown(found), markdown, "check.md")
    if output.STANDARD not in (junit, markdown):
        typer.echo(json.dumps(found, indent=1) if as_json else "\n".join(gate_text.lines(found)))
    raise typer.Exit(gate.EXIT_CODES[found["verdict"]])


def trend(
    ra: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the newest run's.", autocompletion=completion.ras)
    ] = None,
    labels: Labels = None,
    last: Annotated[int, typer.Option(metavar="N", min=2, max=500, help="How many runs to go back.")] = 60,
    min_effect: MinEffect = 3,
    html: AsHtml = None,
    as_json: AsJson = False,
) -> None:
    """Chart each workload over the complete runs of one RA, and mark where it changed.

    Examples:
      cephra trend
      cephra trend --label job=nightly --last 30 --html trend.html
    """
    from cephra.report.text import trend_text
    from cephra.verdicts import changes, nights
    from cephra.verdicts import trend as trends

    changes.require_effect(min_effect / 100)
    found = trends.of(nights.read(Workspace.find().runs, ra, labels or [], last), min_effect / 100)
    if html:
        from cephra.report.html import several

        output.publish(several.trend(found), html, "trend.html")
    else:
        typer.echo(json.dumps(found, indent=1) if as_json else "\n".join(trend_text.lines(found)))
