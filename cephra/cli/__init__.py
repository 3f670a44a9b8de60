"""The `cephra` command: everything that needs files only, and the lab."""

from __future__ import annotations

import sys

import typer

from cephra.cli import lab
from cephra.errors import CephraError

app = typer.Typer(
    help="Plan Ceph reference architectures and read their results. `salt-run` deploys them.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    add_completion=False,
)
app.add_typer(lab.app, name="lab")


def main() -> None:
    try:
        app()
    except CephraError as error:
        sys.exit(f"cephra: {error}")
