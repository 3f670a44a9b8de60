"""The first monitor and manager."""

from __future__ import annotations

import re
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path

from cephra import files
from cephra.errors import CephraError
from cephra.node.ceph.cli import CONF, MARK, Ceph
from cephra.node.inventory.collect import CEPH_HOME
from cephra.node.outcome import Change
from cephra.node.pillar import Admin
from cephra.node.sysfs import read
from cephra.tools.command import Finished, last_lines, run

# Without --orphan-initial-daemons, cephadm would put monitors on the first five hosts that it is given.
ALWAYS = ("--skip-dashboard", "--skip-monitoring-stack", "--orphan-initial-daemons")
MODULE_CRASH = re.compile(r"Module '[^']+' has (?:failed|experienced an error and cannot handle commands).*")
"""How the manager refuses a command of the bootstrap once a module has crashed."""


def compare(fsid: str, public_key: str, admin: Admin) -> list[Change]:
    if Ceph(fsid).exists:
        return []
    if read(MARK) != fsid:
        if CONF.exists():
            raise CephraError(f"{CONF} belongs to another cluster. Move it away if that one is gone")
        if any((CEPH_HOME / fsid).glob("mon.*")):
            raise CephraError(f"cluster {fsid} has a monitor here but {CONF} is missing. Restore it")
    return [Change("cluster", None, fsid, lambda: _bootstrap(fsid, public_key, admin))]


def _bootstrap(fsid: str, public_key: str, admin: Admin) -> None:
    finished = _run_bootstrap(fsid, public_key, admin)
    if finished.status != 0 and _module_crash(finished):
        # cephadm removes the cluster after a failure, so the way to a new manager is a new bootstrap.
        finished = _run_bootstrap(fsid, public_key, admin)
    if finished.status != 0:
        reason = _module_crash(finished) or last_lines(finished.stderr) or last_lines(finished.stdout)
        raise CephraError(f"cephadm bootstrap failed; its log is /var/log/ceph/cephadm.log:\n{reason}")
    MARK.unlink()


def _module_crash(finished: Finished) -> str | None:
    crash = MODULE_CRASH.search(f"{finished.stderr}\n{finished.stdout}")
    return crash[0] if crash else None


def _run_bootstrap(fsid: str, public_key: str, admin: Admin) -> Finished:
    cephadm = admin["cephadm"]
    if read(MARK) == fsid:
        # Left by a bootstrap that never finished, so it has no OSD and no data.
        run(["cephadm", "rm-cluster", "--force", "--fsid", fsid], timeout=cephadm["deadline"])
    files.write_text(MARK, fsid)
    with tempfile.TemporaryDirectory() as folder:
        private, public, conf = (Path(folder, name) for name in ("key", "key.pub", "ceph.conf"))
        files.write_text(private, admin["ssh_private_key"], 0o600)
        files.write_text(public, public_key + "\n")
        files.write_text(conf, _first_config(admin["config"]))
        files.write_json(login := Path(folder, "registry.json"), admin["registry"], 0o600)
        argv = [
            *("cephadm", *(["--image", cephadm["image"]] if cephadm["image"] else []), "bootstrap", *ALWAYS),
            *("--fsid", fsid, "--mon-ip", admin["address"], "--config", str(conf)),
            *("--ssh-private-key", str(private), "--ssh-public-key", str(public)),
            *(["--registry-json", str(login)] if admin["registry"] else []),
            *([] if cephadm["pull"] else ["--skip-pull"]),
            *(["--allow-fqdn-hostname"] if "." in socket.gethostname() else []),
            *cephadm["bootstrap_arguments"],
        ]
        return run(argv, timeout=cephadm["deadline"], check=False)


def _first_config(config: Mapping[str, Mapping[str, str]]) -> str:
    """cephadm's own options, which it reads before the rest can be set."""
    options = [f"{name} = {value}\n" for name, value in config.get("mgr", {}).items() if "/cephadm/" in name]
    return "[mgr]\n" + "".join(options)
