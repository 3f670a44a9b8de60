"""`cephra runs` and `cephra show`."""

from __future__ import annotations

import json
import time
from typing import Annotated, TypedDict

import typer

from cephra.cli import completion
from cephra.cli.plans import AsJson
from cephra.errors import CephraError
from cephra.report.text import layout, run_text
from cephra.results import figures, iterations, record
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


class _Overview(TypedDict):
    id: str
    ra: str | None
    status: str
    started: float | None
    points: int
    labels: dict[str, str]


def runs(as_json: AsJson = False, labels: Labels = None) -> None:
    """List the runs, newest first.

    Examples:
      cephra runs
      cephra runs --label firmware=E2MU200 --json
    """
    folder = Workspace.find().runs
    chosen = (run for run, _ in record.labelled(folder, labels)) if labels else record.newest_first(folder)
    found = list(map(_overview, chosen))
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


def _overview(run: record.Run) -> _Overview:
    """One run that cannot be read must not hide the others; `show` says what is wrong with it."""
    try:
        head, results = run.head(), run.results()
        head |= run.damage(head, results)
    except CephraError:
        return {"id": run.id, "ra": None, "status": "unreadable", "started": None, "points": 0, "labels": {}}
    return {
        "id": run.id,
        "ra": head["ra"],
        "status": head["status"],
        "started": head["started"],
        "points": sum(result["kind"] == "ceph" for result in iterations.split(results)[0]),
        "labels": head.get("labels", {}),
    }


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
    shown = record.find(Workspace.find().runs, run).as_json()
    typer.echo(json.dumps(shown, indent=1) if as_json else "\n".join(run_text.lines(shown)))
