"""`cephra report`, `diagnose` and `compare`. Other commands are spared the second that their libraries take."""

from __future__ import annotations

import enum
import json
from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import chosen, completion
from cephra.cli.output import publish
from cephra.cli.plans import AsJson
from cephra.cli.results import RunName
from cephra.errors import CephraError
from cephra.results import record
from cephra.results.logo import Logo
from cephra.workspace import Workspace


class Format(enum.Enum):
    HTML = "html"
    CSV = "csv"
    MARKDOWN = "markdown"


NAMES = {Format.HTML: record.PAGE, Format.CSV: "results.csv", Format.MARKDOWN: "report.md"}


MinEffect = Annotated[float, typer.Option(metavar="PERCENT", min=0, help="The smallest change that matters.")]
AsHtml = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with charts, and print its path.")]


def report(
    run: RunName = "latest",
    kind: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.HTML,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default in the run's folder; - prints it.")
    ] = None,
    pdf: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a paged document.")] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Hide all text that came from the site or the cluster.")
    ] = False,
    site: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use its `report` and `own_hardware`, in place of the run's.")
    ] = None,
) -> None:
    """Write a run's report as one file, and print its path.

    Examples:
      cephra report
      cephra report latest --pdf paper.pdf --anonymous --site site/site.sls
      cephra report latest --format csv --output -
    """
    from cephra.diagnosis.analysis import Analysis
    from cephra.ra.sections.site import Report
    from cephra.report.anonymous.run import AnonymousRun
    from cephra.report.html import page
    from cephra.report.html import pdf as paged
    from cephra.report.text import export

    if pdf and (output or kind is not Format.HTML):
        raise CephraError("--pdf names its own file, and goes with neither --output nor --format.")
    found = record.find(Workspace.find().runs, run)
    hidden = AnonymousRun(found) if anonymous else None
    shown = hidden or found
    if kind is Format.HTML:
        publication = None
        if site:
            settings = chosen.for_run(found.old_head()["ra"], site).settings
            if hidden:
                publication = page.Publication(Report(), None, hidden.hide_hardware(settings.own_hardware))
            else:
                logo = Logo.of_site(settings.report, site.parent)
                publication = page.Publication(settings.report, logo, settings.own_hardware)
        text = page.Page(shown, publication).render()
    elif kind is Format.MARKDOWN:
        text = export.as_markdown(Analysis(shown))
    else:
        text = export.as_csv(shown.as_json())
    if hidden:
        text = hidden.name_addresses(text)
    prefix = "anonymous-" if anonymous else ""
    if pdf:
        publish(paged.of(text), pdf, f"{prefix}report.pdf")
    else:
        publish(text, output or found.folder, prefix + NAMES[kind])


def diagnose(run: RunName = "latest", as_json: AsJson = False) -> None:
    """Say why a run was no faster: the parts at fault, costliest first, and else what limits it.

    Examples:
      cephra diagnose
      cephra diagnose 20260114 --json
    """
    from cephra.diagnosis.analysis import Analysis
    from cephra.report.text import diagnosis_text, run_text

    analysis = Analysis(record.find(Workspace.find().runs, run))
    if as_json:
        typer.echo(json.dumps(analysis.diagnosis, indent=1))
    else:
        typer.echo("\n".join([run_text.title(analysis.run), "", *diagnosis_text.lines(analysis)]))


def compare(
    runs: Annotated[
        list[str],
        typer.Argument(help="Two or more. The others are set beside the first.", autocompletion=completion.runs),
    ],
    min_effect: MinEffect = 3,
    as_json: AsJson = False,
    html: AsHtml = None,
) -> None:
    """Set runs side by side: the settings that differ, and the changes that exceed the noise.

    Examples:
      cephra compare previous latest --html changes.html
      cephra compare 20260114 20260115 --min-effect 5 --json
    """
    from cephra.diagnosis.analysis import Analysis
    from cephra.report.text import compare_text
    from cephra.verdicts import compare as comparing

    analyses = [Analysis(record.find(Workspace.find().runs, name)) for name in runs]
    found = comparing.of_analyses(analyses, min_effect / 100)
    if html:
        from cephra.report.html import several

        publish(several.comparison(found, analyses), html, "compare.html")
    else:
        typer.echo(json.dumps(found, indent=1) if as_json else "\n".join(compare_text.lines(found)))
