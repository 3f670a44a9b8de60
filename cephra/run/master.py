"""The configuration of a Salt master that serves cephra."""

from __future__ import annotations

import hashlib
import os
import pwd
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from cephra import files
from cephra.workspace import TREE, Workspace

LONGEST_SOCKET_DIR = 70


def cephra_options(site: Path, runs: Path, state: Path) -> dict[str, Any]:
    """What any master needs in order to run cephra."""
    return {
        # Only salt/ is served: from the root of the tree, minions could fetch the site's secrets.
        "file_roots": {"base": [str(TREE / "salt")]},
        "file_ignore_glob": ["*/__pycache__/*"],
        "pillar_roots": {"base": [str(site)]},
        "module_dirs": [str(TREE)],
        "pillar_dirs": [str(TREE / "_pillar")],
        "ext_pillar": [{"cephra": {}}],
        "reactor": [{"cephra/run/*": [str(TREE / "reactor" / "influxdb.sls")]}],
        # Salt silently drops larger events, and a job's return is one.
        "max_event_size": 64 * 2**20,
        "log_granular_levels": {
            # The summary gives each failure once; Salt would log it a second time.
            "salt.state": "critical",
            # So it does for a site that does not render, where Salt would log a traceback and lines of the site.
            **dict.fromkeys(("salt.pillar", "salt.utils.templates"), "quiet"),
            # salt-run 3008 warns about its own unclosed objects each time it exits.
            **dict.fromkeys(("salt.runner", "salt.minion", "salt.utils.asynchronous"), "error"),
        },
        "cephra.runs": str(runs),
        "cephra.state": str(state),
    }


def configure(workspace: Workspace, extra: Mapping[str, Any]) -> None:
    """Write the Saltfile, a pillar top file, and a master that keeps to the workspace."""
    make_root(workspace)
    root = workspace.master_root
    options = {
        # Each folder by name: with `root_dir`, Salt would put the sockets below it, however long the path.
        "user": pwd.getpwuid(os.geteuid()).pw_name,
        "pki_dir": str(root / "pki"),
        "cachedir": str(root / "cache"),
        **{f"{name}_dir": str(root / "cache" / name) for name in ("token", "syndic", "sqlite_queue")},
        "sock_dir": str(_socket_dir(root)),
        "log_file": str(root / "master.log"),
        "key_logfile": str(root / "key.log"),
        "pidfile": str(root / "master.pid"),
        **cephra_options(workspace.site, workspace.runs, root / "cephra"),
        **extra,
    }
    header = "# Written by cephra. Put your own options in master.d/*.conf beside this file.\n"
    files.write_text(workspace.master_config, header + yaml.safe_dump(options, sort_keys=False))
    for path, text in (
        (workspace.root / "Saltfile", (TREE / "Saltfile").read_text()),
        (workspace.site / "top.sls", "base:\n  '*':\n    - site\n"),
    ):
        if not path.exists():
            files.write_text(path, text)


def make_root(workspace: Workspace) -> None:
    """Without this folder, which a master makes as it starts, `salt-run` ends in a traceback."""
    workspace.master_root.mkdir(parents=True, exist_ok=True, mode=0o700)
    (workspace.master_root / "cache" / "proc").mkdir(parents=True, exist_ok=True)


def configured(workspace: Workspace) -> dict[str, Any] | None:
    """The options that `configure` last wrote here."""
    if not workspace.master_config.exists():
        return None
    return dict(yaml.safe_load(workspace.master_config.read_text()) or {})


def _socket_dir(root: Path) -> Path:
    """Inside the workspace, unless that would pass the kernel's limit on the path of a socket."""
    if len(os.fsencode(root / "sock")) <= LONGEST_SOCKET_DIR:
        return root / "sock"
    base = Path("/run" if os.geteuid() == 0 else os.environ.get("XDG_RUNTIME_DIR", tempfile.gettempdir()))
    return base / f"cephra-{hashlib.sha256(os.fsencode(root)).hexdigest()[:12]}"
