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
from cephra.results import iterations, record
from cephra.workspace import Workspace

RunName = Annotated[
    str, typer.Argument(help="An id or its start, a run's folder, or latest.", autocompletion=completion.runs)
]


class _Overview(TypedDict):
    id: str
    ra: str | None
    status: str
    started: float | None
    points: int


def runs(as_json: AsJson = False) -> None:
    """List the runs, newest first.

    Examples:
      cephra runs
      cephra runs --json
    """
    folder = Workspace.find().runs
    found = [_overview(run) for run in record.newest_first(folder)]
    if as_json:
        typer.echo(json.dumps(found, indent=1))
    elif not found:
        typer.echo(f"There are no runs in {folder}. `salt-run state.orchestrate orch.deploy` makes one.")
    else:
        rows = [[each["id"], each["status"], _when(each["started"]), str(each["points"])] for each in found]
        typer.echo("\n".join(layout.table(("run", "status", "started", "points"), rows, left=3)))


def _overview(run: record.Run) -> _Overview:
    """One run that cannot be read must not hide the others; `show` says what is wrong with it."""
    try:
        head, results = run.head(), run.results()
        head |= run.damage(head, results)
    except CephraError:
        return {"id": run.id, "ra": None, "status": "unreadable", "started": None, "points": 0}
    return {
        "id": run.id,
        "ra": head["ra"],
        "status": head["status"],
        "started": head["started"],
        "points": sum(result["kind"] == "ceph" for result in iterations.split(results)[0]),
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
