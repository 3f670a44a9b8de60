"""The `cephra` command: everything that needs files only, and the lab."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cephra.errors import CephraError

COMMANDS = {
    "plan": "plans:plan",
    "runs": "results:runs",
    "show": "results:show",
    "watch": "watch:watch",
    "diagnose": "reports:diagnose",
    "report": "reports:report",
    "compare": "reports:compare",
    "check": "gate:check",
    "trend": "gate:trend",
    "size": "size:size",
    "replay": "replay:replay",
    "read": "read:read",
    "init": "init:init",
    "export": "export:export",
    "import": "importing:import_files",
    "ra": "plans:ra",
    "lab": "lab:app",
}
"""For each command, its module in this package and its function or group there. `--help` keeps this order."""


class _LazyCommands(Mapping[str, Any]):
    """Imports a command's module only when it is needed. Importing all of them, with Salt, takes over a second."""

    def __getitem__(self, name: str) -> Any:
        return _load_command(name)

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


def _load_command(name: str) -> Any:
    module, _, attribute = COMMANDS[name].partition(":")
    target = getattr(importlib.import_module(f"cephra.cli.{module}"), attribute)
    parent = typer.Typer()
    if isinstance(target, typer.Typer):
        parent.add_typer(target, name=name)
    else:
        parent.command(name)(target)
    return typer.main.get_group(parent).commands[name]


class _LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.commands = _LazyCommands()  # type: ignore[assignment]


app = typer.Typer(cls=_LazyGroup, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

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


def main() -> None:
    try:
        app()
    except CephraError as error:
        sys.exit(f"cephra: {error}")
    except OSError as error:
        sys.exit(f"cephra: {error.filename}: {error.strerror}" if error.filename else f"cephra: {error}")
