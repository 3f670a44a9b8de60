"""`cephra init`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cephra import files
from cephra.errors import CephraError
from cephra.lab.services import LAB_MARK
from cephra.ra.catalog import PILLAR
from cephra.run import master
from cephra.workspace import Workspace


def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Make a working folder for your own servers: a Saltfile, a master's configuration and a site."""
    workspace = Workspace(folder.resolve())
    if (master.configured(workspace) or {}).get(LAB_MARK):
        raise CephraError(f"{workspace.root} is set up for the lab. Choose another folder.")
    master.configure(workspace, {})
    if not workspace.site_file.exists():
        files.write_text(workspace.site_file, (PILLAR / "site-example.sls").read_text(), 0o600)
    typer.echo(f"Edit {folder / 'site/site.sls'}. Then, in {folder}:")
    typer.echo("  salt-master --daemon")
    typer.echo("  salt-key --accept-all     once your minions have called in")
    typer.echo("  salt-run state.orchestrate orch.deploy test=True")
