"""`cephra init`."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from cephra import files
from cephra.errors import CephraError
from cephra.workspace import TREE, Workspace

DEPLOY = "salt-run state.orchestrate orch.deploy"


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
    # Salt takes a while to import, and most commands do without it.
    from cephra.lab import folder as lab
    from cephra.master.config import EXAMPLE_SITE
    from cephra.master.drop_in import joined

    workspace = Workspace(folder.resolve())
    if workspace.root.exists() and not workspace.root.is_dir():
        raise CephraError(f"{folder} is not a folder")
    if draft:
        if drop_in or not (joined(workspace) or workspace.master_config.exists()):
            raise CephraError("--draft asks a running master. First run `cephra init` without it, and start that.")
        lines = _draft(workspace, joined(workspace), minions, drives)
    elif lab.holds_lab(workspace):
        if drop_in:
            raise CephraError(f"{folder} holds the lab. Choose another folder, or run `cephra lab down` first.")
        lines = _renew_lab(workspace)
    else:
        config = drop_in or joined(workspace)
        lines = _join(workspace, config.resolve()) if config else _stand_alone(workspace)
        if lab.has_lab_site(workspace):
            lines.insert(0, f"site/site.sls is still your site for the lab. One for servers is {EXAMPLE_SITE}.")
    typer.echo("\n".join(lines))


def _draft(workspace: Workspace, joined: Path | None, target: str, paths: str) -> list[str]:
    """Not the site itself: it selects drives, and that is the user's word to give."""
    from cephra.formats.importers import draft

    text = draft.of_minions(joined / "master" if joined else workspace.master_config, target, paths).text
    files.write_text(workspace.site / "draft.sls", text)
    return [
        text,
        f"That is in site/draft.sls. Read it, and then: {_cd(workspace)}",
        "  cp site/draft.sls site/site.sls",
        f"  {DEPLOY} test=True",
    ]


def _renew_lab(workspace: Workspace) -> list[str]:
    from cephra.lab import kind, services, site

    services.configure_master(workspace, site.text(kind.current()))
    return [
        f"{workspace.root} holds the lab, and still does. In it:",
        "  cephra lab up                         starts what has stopped",
        "  cephra lab down && cephra init .      removes the lab, and frees the folder for your own servers",
    ]


def _stand_alone(workspace: Workspace) -> list[str]:
    from cephra.master import config as master

    notes = _point_saltfile(workspace, master.SALTFILE.read_text())
    workspace.drop_in_record.unlink(missing_ok=True)
    in_use = master.has_minions(workspace)
    master.configure(workspace, {})
    master.offer_site(workspace, master.EXAMPLE_SITE)
    if in_use:
        return [*notes, f"{workspace.root} is up to date. Restart its salt-master."]
    return [
        *notes,
        f"Next: {_cd(workspace)}",
        "To try cephra on this machine, as root:",
        "  cephra lab up",
        f"  {DEPLOY}",
        "For your own servers, edit site/site.sls, and then:",
        "  salt-master --daemon",
        "  salt-key --accept-all     once your minions have called in",
        f"  {DEPLOY} test=True",
    ]


def _join(workspace: Workspace, config: Path) -> list[str]:
    from cephra.lab import folder as lab
    from cephra.master import account, drop_in
    from cephra.master import config as master

    host = drop_in.Host.read(config.parent if config.is_file() or config.name == "master.d" else config)
    if (before := drop_in.joined(workspace)) not in (None, host.main.parent):
        raise CephraError(f"{workspace.root} belongs to the master in {before}. Remove its {drop_in.NAME} first")
    drop_in.require_free(host, workspace)
    wanted = drop_in.options(host, workspace)
    drop_in.require_unserved(host, workspace)
    account.require_reach(host.user, workspace.root, "Choose a folder like /srv/cephra")
    account.require_reach(host.user, TREE, "Install cephra with the master's own pip")
    if not workspace.root.exists():
        mask = os.umask(0o022)
        try:
            workspace.root.mkdir(parents=True)
        finally:
            os.umask(mask)

    notes = _point_saltfile(workspace, drop_in.saltfile(host.main.parent))
    if lab.is_for_lab(workspace):
        workspace.master_config.unlink()
    master.make_folders(workspace)
    master.offer_site(workspace, master.EXAMPLE_SITE)
    drop_in.write(host, workspace, wanted)
    account.hand_over(host.user, workspace)
    saltenv = ""
    if reason := host.why_apart():
        saltenv = f" saltenv={drop_in.SALTENV}"
        notes.append(f"{reason}, so cephra's orchestrations need{saltenv}. Without it you run that formula's.")
    return [
        f"Wrote {host.file}. The master's other files are as they were.",
        *notes,
        f"Next: {_cd(workspace)}, edit site/site.sls, and then:",
        "  systemctl restart salt-master",
        f"  {DEPLOY}{saltenv} test=True",
    ]


def _point_saltfile(workspace: Workspace, text: str) -> list[str]:
    """Replace the Saltfile only if it is still as cephra wrote it."""
    from cephra.master import config as master
    from cephra.master import drop_in

    path = workspace.root / "Saltfile"
    ours = [text, master.SALTFILE.read_text()]
    if workspace.drop_in_record.exists():
        ours.append(drop_in.saltfile(Path(files.read_json(workspace.drop_in_record)["folder"])))
    found = path.read_text(errors="replace") if path.exists() else None
    if found == text:
        return []
    if found is None or (found in ours and path != master.SALTFILE):
        files.write_text(path, text)
        return []
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    if {line.strip() for line in lines} <= {line.strip() for line in found.splitlines()}:
        return []
    return [f"{path} is yours, and stays as it is. It needs these lines:", *(f"  {line}" for line in lines)]


def _cd(workspace: Workspace) -> str:
    return f"cd {shlex.quote(str(workspace.root))}"
