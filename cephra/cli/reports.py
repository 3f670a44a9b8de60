"""`cephra report` and `cephra compare`. Their libraries take a second to import, which other commands are spared."""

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
from cephra.run import record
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
    from cephra.report import export, page
    from cephra.report.analysis import Analysis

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
    from cephra.report import compare as comparing
    from cephra.report import compare_text

    found = comparing.compare([record.find(Workspace.find().runs, name) for name in runs], min_effect / 100)
    typer.echo(json.dumps(found, indent=1) if as_json else "\n".join(compare_text.lines(found)))
