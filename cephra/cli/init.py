"""`cephra init`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cephra.cli.output import print_lines
from cephra.errors import CephraError
from cephra.workspace import Workspace


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The working folder. It is made if need be.")],
    drop_in: Annotated[
        Path | None,
        typer.Option(
            metavar="CONFIG_DIR",
            help="Join the master that is configured there, by adding the file master.d/zz-cephra.conf.",
        ),
    ] = None,
    draft: Annotated[
        bool, typer.Option("--draft", help="Once the master runs: write site/draft.sls from the minions that answer.")
    ] = False,
    minions: Annotated[str, typer.Option(metavar="TARGET", help="With --draft, which ones to ask.")] = "*",
    drives: Annotated[str, typer.Option(metavar="PATHS", help="With --draft, which drives to read.")] = "/dev/*",
) -> None:
    """Make a working folder: a Saltfile, a site, and a master's configuration or a drop-in for your own master.

    Run it again after an upgrade, or when cephra or the folder has moved. Your site and your runs stay.

    Examples:
      cephra init ~/ceph                            a new master, or the lab
      cephra init /srv/cephra --drop-in /etc/salt   on the master that you have
      cephra init ~/ceph --draft                    a site from your minions
    """
    from cephra.cli import working_folder

    workspace = Workspace(folder.resolve())
    if workspace.root.exists() and not workspace.root.is_dir():
        raise CephraError(f"{folder} is not a folder")
    if not draft:
        print_lines(working_folder.set_up(workspace, drop_in))
    elif drop_in or not working_folder.has_master(workspace):
        raise CephraError("--draft asks a running master. First run `cephra init` without it, and start that.")
    else:
        print_lines(working_folder.write_draft(workspace, minions, drives))
