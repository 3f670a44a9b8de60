"""Gives a running lab's nodes the Ceph image of another release, as a registry would, so that they can upgrade."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path

from cephra import files
from cephra.errors import CephraError
from cephra.lab import image, kind, nodes
from cephra.lab.layout import HERE, NODES, Node
from cephra.tools.command import run

STORAGE_CONF = "etc/containers/storage.conf"
COPY_S = 900


def add_image(release: int, say: Callable[[str], None]) -> str:
    """Make a release's Ceph image known to every node's podman, and return its name."""
    lab = kind.read_current()
    kind.require_known(release, "RELEASE")
    if not all(nodes.init_process(node) for node in NODES):
        raise CephraError("Not all of the lab's nodes run. Start them with `cephra lab up`.")
    if lab.bare:
        raise CephraError("Bare nodes get their image from the lab's registry. Start a lab without --bare.")
    name = image.name_ceph_image(release)
    if release == lab.release:
        return name
    if not image.is_built(release):
        image.build(say, release)
    for node in NODES:
        _add_store(node, release)
        if run(nodes.make_entering_command(node, ["podman", "image", "exists", name]), check=False).status:
            raise CephraError(f"{node.name} does not find {name}. See `cephra lab shell {node.name} -- podman images`.")
    return name


def _add_store(node: Node, release: int) -> None:
    """Put podman's store of the image where the node sees it, and name it in the node's storage.conf."""
    store = f"ceph-{release}"
    # The node has this folder as /var/lib/containers. A running node cannot be given another mount.
    copy = node.folder / "containers" / store
    if not copy.exists():
        _copy(image.folder(release) / "containers", copy)
    shared = f'"/{image.SHARED_STORE}"'
    as_built = (HERE / "rootfs" / STORAGE_CONF).read_text()
    files.write_text(node.root / STORAGE_CONF, as_built.replace(shared, f'{shared}, "/var/lib/containers/{store}"'))


def _copy(source: Path, target: Path) -> None:
    """Copy a folder as hard links, or in full if it lies on another file system. `target` appears only when whole."""
    unfinished = target.with_suffix(".unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    if run(["cp", "--archive", "--link", str(source), str(unfinished)], timeout=COPY_S, check=False).status:
        shutil.rmtree(unfinished, ignore_errors=True)
        run(["cp", "--archive", str(source), str(unfinished)], timeout=COPY_S)
    unfinished.rename(target)
