"""Up, down and status. Each step of `up` looks first and starts only what is missing."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from cephra import files
from cephra.errors import CephraError, Problems
from cephra.lab import drives, folder, grafana, groups, image, layout, mounts, network, nodes, preflight, services
from cephra.lab.layout import NODES
from cephra.run import master
from cephra.tools.command import run, wait_until
from cephra.workspace import Workspace

IMAGE_USED = layout.DATA / "image"


def up(workspace: Workspace, say: Callable[[str], None], drive_count: int = 1) -> None:
    if problems := preflight.problems():
        raise Problems(problems)
    folder.require_free(workspace)
    with _alone():
        _claim(workspace, say)
        if not services.program("influxd"):
            say("Unpacking InfluxDB from the distribution's package")
            services.unpack_influxd()
        if not image.is_built():
            image.build(say)
        say("Starting the Salt master, InfluxDB and the nodes")
        services.configure_master(workspace)
        if not network.is_up():
            for node in NODES:
                nodes.stop(node)
            network.create()
        stopped = [node for node in NODES if nodes.init_process(node) is None]
        for node in stopped:
            nodes.mount(node)
        for node in NODES:
            services.accept_key(workspace, node)
        services.start_missing(workspace)
        for name in services.PORTS:
            services.wait_for(name)
        for node in NODES:
            if node in stopped:
                nodes.boot(node, drive_count)
            else:
                run(nodes.entering(node, ["systemctl", "start", "salt-minion"]))
        _wait_for_minions(workspace)
        if "grafana" in services.PORTS:
            say(f"Grafana is at {grafana.URL}; the password of admin is in {layout.DATA}/grafana/password")


def down(purge: bool = False) -> None:
    """Remove the lab and its cluster. Runs and the site file stay; so does the image, unless purged."""
    require_root()
    with _alone():
        _remove()
        if purge:
            image.remove_all()


def status() -> dict[str, str | None]:
    """Each part of the lab, with a word on it if it runs and None if it does not."""
    parts: dict[str, str | None] = {
        name: f"127.0.0.1:{port}" if services.is_running(name) else None for name, port in services.PORTS.items()
    }
    relays = all(services.is_running(name) for name in services.RELAYS)
    parts["network"] = "isolated, with relays to the master" if network.is_up() and relays else None
    for node in NODES:
        parts[node.name] = parts[f"{node.name} minion"] = None
        if nodes.init_process(node):
            parts[node.name] = f"{node.address}, drives {' '.join(map(str, drives.of(node)))}"
            active = run(nodes.entering(node, ["systemctl", "is-active", "salt-minion"]), check=False)
            parts[f"{node.name} minion"] = "" if active.status == 0 else None
    return parts


def owner() -> Workspace | None:
    return Workspace(Path(layout.OWNER.read_text())) if layout.OWNER.exists() else None


def require_root() -> None:
    if os.geteuid() != 0:
        raise CephraError("The lab belongs to root. Use sudo.")


@contextlib.contextmanager
def _alone() -> Iterator[None]:
    with layout.LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CephraError("Another `cephra lab up` or `down` is at work. Wait for it to end.") from None
        yield


def _claim(workspace: Workspace, say: Callable[[str], None]) -> None:
    if (previous := owner()) is not None:
        same_image = IMAGE_USED.exists() and IMAGE_USED.read_text() == str(image.folder()) and image.is_built()
        # The master's keys and the cluster's secrets are in the workspace: without them the nodes are lost.
        if previous != workspace or not same_image or not (workspace.master_root / "pki").exists():
            if groups.processes():
                raise CephraError(
                    f"A lab from {previous.root} is running, which this command cannot take over. "
                    "Remove it with `cephra lab down`."
                )
            say("Removing what is left of an older lab")
            _remove()
    layout.DATA.mkdir(mode=0o700, exist_ok=True)
    files.write_text(IMAGE_USED, str(image.folder()))
    files.write_text(layout.OWNER, str(workspace.root))


def _remove() -> None:
    groups.stop()
    for node in NODES:
        nodes.stop(node)
    network.remove()
    drives.detach_all()
    if (workspace := owner()) is not None and folder.is_for_lab(workspace):
        _delete(Path((master.configured(workspace) or {})["sock_dir"]), workspace.master_root)
        master.make_root(workspace)
    _delete(layout.RUNTIME, layout.DATA)


def _delete(*paths: Path) -> None:
    for path in paths:
        mounts.unmount_below(path)
        if path.exists():
            shutil.rmtree(path)


def _wait_for_minions(workspace: Workspace) -> None:
    salt = [str(services.program("salt")), "-c", str(workspace.master_config.parent), "--timeout=2"]
    ping = [*salt, "--out=txt", "--list", ",".join(node.name for node in NODES), "test.ping"]

    def silent() -> str:
        for node in NODES:
            if not groups.processes(node.name):
                raise groups.failure(node.name, "did not boot")
        answers = run(ping, check=False, timeout=180).stdout.splitlines()
        return ", ".join(node.name for node in NODES if f"{node.name}: True" not in answers)

    if names := wait_until(silent, timeout=180):
        raise CephraError(
            f"No answer from the minion on {names}. See `cephra lab shell NODE -- journalctl -u salt-minion`."
        )
