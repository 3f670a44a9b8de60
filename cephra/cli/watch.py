"""`cephra watch`."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from cephra.cli import completion
from cephra.node.sysfs import read
from cephra.report.text import run_text
from cephra.results import record
from cephra.run.progress import PLAIN_INTERVAL_S
from cephra.workspace import Workspace

LOOK_S = 0.5


def watch(
    run: Annotated[
        str | None, typer.Argument(help="By default the one that runs, or the latest.", autocompletion=completion.runs)
    ] = None,
) -> None:
    """Follow a run's progress until it ends, and show its results. Ctrl-C ends only the watching.

    Examples:
      cephra watch
      cephra watch 20260114
    """
    runs = Workspace.find().runs
    found = (None if run else record.running(runs)) or record.find(runs, run or "latest")
    console, log, position = Console(highlight=False), found.folder / record.PROGRESS_LOG, 0
    told = 0.0
    with Live(console=console, transient=True, redirect_stdout=False, auto_refresh=False) as live:
        while True:
            running = found.old_head()["status"] == "running"
            lines, position = _since(log, position)
            for line in lines:
                console.print(Text(line), soft_wrap=True)
            if not running:
                break
            status = read(found.folder / record.PROGRESS_STATUS)
            if sys.stdout.isatty():
                live.update(Text(status), refresh=True)
            elif status and time.monotonic() - told > PLAIN_INTERVAL_S:
                told = time.monotonic()
                typer.echo(f"  {' '.join(status.split())} ...")
            time.sleep(LOOK_S)
    shown = found.as_json()
    typer.echo("\n".join(["", *run_text.lines(shown)]))
    raise typer.Exit(shown["status"] != "complete")


def _since(log: Path, position: int) -> tuple[list[str], int]:
    if not log.exists():
        return [], position
    with log.open("rb") as stream:
        stream.seek(position)
        whole = b"".join(stream.read().rpartition(b"\n")[:2])
    return whole.decode(errors="replace").splitlines(), position + len(whole)
