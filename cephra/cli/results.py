"""`cephra runs` and `cephra show`."""

from __future__ import annotations

import json
import time
from typing import Annotated

import typer

from cephra.cli import completion
from cephra.cli.plans import AsJson
from cephra.report.text import layout
from cephra.results import figures, overview, record
from cephra.workspace import Workspace

RunName = Annotated[
    str,
    typer.Argument(
        help="An id or its start, a folder, latest, previous or label:KEY=VALUE.", autocompletion=completion.runs
    ),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only the runs that have this label.")
]


def runs(as_json: AsJson = False, labels: Labels = None) -> None:
    """List the runs, newest first.

    Examples:
      cephra runs
      cephra runs --label firmware=E2MU200 --json
    """
    folder = Workspace.find().runs
    wanted = record.parse_labels(labels or [])
    found = []
    for each in overview.of_runs(record.newest_first(folder)):
        if wanted <= each["labels"].items():
            found.append(each)
        elif each["status"] == "unreadable" and not each["labels"]:
            typer.echo(f"cephra: skipped run {each['id']}: {each['error']}", err=True)
    if as_json:
        typer.echo(json.dumps(found, indent=1))
    elif labels and not found:
        typer.echo(f"No run in {folder} has {' and '.join(labels)}.")
    elif not found:
        typer.echo(f"There are no runs in {folder}. `salt-run state.orchestrate orch.deploy` makes one.")
    else:
        rows = [
            [each["id"], each["status"], _when(each["started"]), figures.labels(each["labels"]), str(each["points"])]
            for each in found
        ]
        typer.echo("\n".join(layout.table(("run", "status", "started", "labels", "points"), rows, left=4)))
        for each in found:
            if each["status"] in ("unreadable", "damaged"):
                typer.echo(f"{each['id']}: {each['error']}")


def _when(started: float | None) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(started)) if started else ""


def show(
    run: RunName = "latest",
    as_json: AsJson = False,
) -> None:
    """Show a run's results.

    Examples:
      cephra show
      cephra show 20260114 --json
    """
    from cephra.report.text import run_text

    shown = record.find(Workspace.find().runs, run).as_json()
    typer.echo(json.dumps(shown, indent=1) if as_json else "\n".join(run_text.lines(shown)))
