"""`cephra watch`."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import completion
from cephra.cli.output import print_lines
from cephra.workspace import Workspace

POLL_S = 0.5


def watch(
    run: Annotated[
        str | None,
        typer.Argument(help="By default the one that runs, or the latest.", autocompletion=completion.list_runs),
    ] = None,
) -> None:
    """Follow a run's progress until it ends, and show its results. Ctrl-C ends only the watching.

    Examples:
      cephra watch
      cephra watch 20260114
    """
    from cephra.diagnosis.analysis import Analysis
    from cephra.report import views
    from cephra.results import record
    from cephra.results.run import Run

    runs = Workspace.find().runs
    running_run = None if run else record.find_running(runs)
    watched_run = running_run or record.find(runs, run or "latest")
    _follow_progress(watched_run.folder)
    ended_run = Run(watched_run.folder)  # read anew, with all its results
    print_lines(["", *views.as_text(Analysis(ended_run))])
    raise typer.Exit(0 if ended_run.status == "complete" else 1)


def _follow_progress(folder: Path) -> None:
    """Print the run's log as it grows, with its status below, until the run has ended."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from cephra.results import record
    from cephra.results.run import Run
    from cephra.run.progress import PLAIN_INTERVAL_S
    from cephra.tools.sysfs import read

    console = Console(highlight=False)
    position = 0
    status_printed_at = 0.0
    with Live(console=console, transient=True, redirect_stdout=False, auto_refresh=False) as live:
        while True:
            # Ask before reading the log, so that its last lines are not missed.
            is_running = Run(folder).stored_head.status == "running"
            lines, position = _read_new_lines(folder / record.PROGRESS_LOG, position)
            for line in lines:
                console.print(Text(line), soft_wrap=True)
            if not is_running:
                return
            status = read(folder / record.PROGRESS_STATUS)
            if sys.stdout.isatty():
                live.update(Text(status), refresh=True)
            elif status and time.monotonic() - status_printed_at > PLAIN_INTERVAL_S:
                status_printed_at = time.monotonic()
                typer.echo(f"  {' '.join(status.split())} ...")
            time.sleep(POLL_S)


def _read_new_lines(log: Path, position: int) -> tuple[list[str], int]:
    """Return the whole lines that the log has from this byte on, and the byte after them."""
    if not log.exists():
        return [], position
    with log.open("rb") as stream:
        stream.seek(position)
        added = stream.read()
    whole_lines = added[: added.rfind(b"\n") + 1]
    return whole_lines.decode(errors="replace").splitlines(), position + len(whole_lines)
