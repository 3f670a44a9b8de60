"""A load host's access to the cluster, and the data that its clients work on."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.drivers.data import DELETION_S
from cephra.drivers.driver import USER
from cephra.drivers.rbd import creation_options, image_name
from cephra.errors import CephraError
from cephra.node.bench.images import Images
from cephra.node.ceph.build.pools import UNFINISHED
from cephra.tools import rados
from cephra.tools.command import run

__all__ = ["DELETION_S", "ENV", "USER", "image_name", "make_images", "mark_filled", "remove_objects"]

ENV = {"CEPH_CONF": "/etc/cephra/ceph.conf"}


def make_images(pool: str, clients: Sequence[int], size: int, data_pool: str | None = None) -> list[int]:
    """Give each client an image of this size. Returns the clients whose image is not yet filled."""
    images = Images(pool, [f"--id={USER}"], ENV)
    existing, unfilled = images.names(), []
    for client in clients:
        name = image_name(client)
        if name + UNFINISHED in existing:
            images.remove(name + UNFINISHED)
        if name in existing:
            if (state := images.state(name)) is None:
                raise CephraError(f"image {pool}/{name} exists, but cephra did not make it. Rename or remove it")
            if state == f"filled {size}":
                images.break_locks(name)
                continue
            images.remove(name)
        images.make(name, creation_options(size, data_pool))
        unfilled.append(client)
    return unfilled


def mark_filled(pool: str, clients: Sequence[int], size: int) -> None:
    for client in clients:
        Images(pool, [f"--id={USER}"], ENV).mark(image_name(client), f"filled {size}")


def remove_objects(pool: str) -> None:
    run(rados.cleanup(USER, pool), env=ENV, timeout=DELETION_S)
