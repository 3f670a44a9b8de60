"""`cephra report`, `diagnose` and `compare`. Other commands are spared the second that their libraries take."""

from __future__ import annotations

import enum
import json
from pathlib import Path
from typing import Annotated

import typer

from cephra import files
from cephra.cli import completion
from cephra.cli.plans import AsJson
from cephra.cli.results import RunName
from cephra.results import record
from cephra.workspace import Workspace


class Format(enum.Enum):
    HTML = "html"
    CSV = "csv"
    MARKDOWN = "markdown"


NAMES = {Format.HTML: record.PAGE, Format.CSV: "results.csv", Format.MARKDOWN: "report.md"}


def report(
    run: RunName = "latest",
    kind: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.HTML,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default in the run's folder; - prints it.")
    ] = None,
) -> None:
    """Write a run's report as one file, and print its path.

    Examples:
      cephra report
      cephra report latest --format csv --output -
    """
    from cephra.report.html import page
    from cephra.report.model.analysis import Analysis
    from cephra.report.text import export

    found = record.find(Workspace.find().runs, run)
    if kind is Format.HTML:
        text = page.Page(found).render()
    else:
        text = export.as_csv(found.as_json()) if kind is Format.CSV else export.as_markdown(Analysis(found))
    if output == Path("-"):
        typer.echo(text, nl=False)
        return
    path = output or found.folder
    path = path / NAMES[kind] if path.is_dir() else path
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")  # a pipe or a device must not be replaced
    else:
        files.write_text(path, text)
    typer.echo(path.absolute())


def diagnose(run: RunName = "latest", as_json: AsJson = False) -> None:
    """Say why a run was no faster: the parts at fault, costliest first, and else what limits it.

    Examples:
      cephra diagnose
      cephra diagnose 20260114 --json
    """
    from cephra.report.model.analysis import Analysis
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
    min_effect: Annotated[float, typer.Option(metavar="PERCENT", min=0, help="The smallest change that matters.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Set runs side by side: the settings that differ, and the changes that exceed the noise.

    Examples:
      cephra compare 20260114 latest
      cephra compare 20260114 20260115 --min-effect 5 --json
    """
    from cephra.report.model import compare as comparing
    from cephra.report.text import compare_text

    found = comparing.compare([record.find(Workspace.find().runs, name) for name in runs], min_effect / 100)
    typer.echo(json.dumps(found, indent=1) if as_json else "\n".join(compare_text.lines(found)))
