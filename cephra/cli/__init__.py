"""The `cephra` command: everything that needs files only, and the lab."""

from __future__ import annotations

import sys
from importlib import metadata
from typing import Annotated

import typer

from cephra.cli import export, gate, importing, init, lab, plans, read, replay, reports, results, size, watch
from cephra.errors import CephraError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"cephra {metadata.version('cephra')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Plan Ceph reference architectures and read their results. `salt-run` deploys them.

    Examples:
      cephra ra list
      cephra plan --ra micron-9300
      cephra show latest
      cephra --install-completion
    """


for command in (
    plans.plan,
    results.runs,
    results.show,
    watch.watch,
    reports.diagnose,
    reports.report,
    reports.compare,
    gate.check,
    gate.trend,
    size.size,
    replay.replay,
    read.read,
    init.init,
    export.export,
):
    app.command()(command)
app.command("import")(importing.import_files)
app.add_typer(plans.ra, name="ra")
app.add_typer(lab.app, name="lab")


def main() -> None:
    try:
        app()
    except CephraError as error:
        sys.exit(f"cephra: {error}")
    except OSError as error:
        sys.exit(f"cephra: {error.filename}: {error.strerror}" if error.filename else f"cephra: {error}")
