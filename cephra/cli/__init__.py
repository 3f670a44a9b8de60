"""The `cephra` command: everything that needs files only, and the lab."""

from __future__ import annotations

import sys

import typer

from cephra.cli import init, lab, plans, read, replay, reports, results, watch
from cephra.errors import CephraError

app = typer.Typer(
    help="Plan Ceph reference architectures and read their results. `salt-run` deploys them.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
for command in (
    plans.plan,
    results.runs,
    results.show,
    watch.watch,
    reports.report,
    reports.compare,
    replay.replay,
    read.read,
    init.init,
):
    app.command()(command)
app.add_typer(plans.ra, name="ra")
app.add_typer(lab.app, name="lab")


def main() -> None:
    try:
        app()
    except CephraError as error:
        sys.exit(f"cephra: {error}")
    except OSError as error:
        sys.exit(f"cephra: {error.filename}: {error.strerror}" if error.filename else f"cephra: {error}")
