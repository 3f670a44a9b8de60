"""A load host's access to the cluster, and the data that its clients work on."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cephra.drivers.data import DELETION_S
from cephra.drivers.driver import USER
from cephra.drivers.rbd import creation_options, derivation, image_name
from cephra.errors import CephraError
from cephra.node.bench.images import Images
from cephra.node.ceph.build.pools import UNFINISHED
from cephra.tools import rados
from cephra.tools.command import run

__all__ = ["DELETION_S", "ENV", "USER", "image_name", "make_images", "mark_filled", "remove_objects"]

ENV = {"CEPH_CONF": "/etc/cephra/ceph.conf"}


def _images(pool: str) -> Images:
    return Images(pool, [f"--id={USER}"], ENV)


def _filled(size: int, options: Sequence[str], compressible: int) -> str:
    return " ".join([f"filled {size}", *options, *([f"compressible {compressible}"] if compressible else [])])


def make_images(
    pool: str,
    clients: Sequence[int],
    size: int,
    data_pool: str | None = None,
    options: Sequence[str] = (),
    compressible: int = 0,
) -> list[int]:
    """Give each client such an image. Returns the clients whose image is not yet filled."""
    images = _images(pool)
    existing, unfilled = images.names(), []
    for client in clients:
        name = image_name(client)
        if name + UNFINISHED in existing:
            images.remove(name + UNFINISHED)
        if name in existing:
            if (state := images.state(name)) is None:
                raise CephraError(f"image {pool}/{name} exists, but cephra did not make it. Rename or remove it")
            if state == _filled(size, options, compressible):
                images.break_locks(name)
                continue
            images.remove(name)
        images.make(name, creation_options(size, data_pool, options))
        unfilled.append(client)
    return unfilled


def mark_filled(
    pool: str, clients: Sequence[int], size: int, options: Sequence[str] = (), compressible: int = 0
) -> None:
    for client in clients:
        _images(pool).mark(image_name(client), _filled(size, options, compressible))


def derive_images(pool: str, clients: Sequence[int], kind: str, options: Sequence[str]) -> None:
    drop_derived(pool, clients)
    for argv in (argv for client in clients for argv in derivation(pool, client, kind, options)):
        run(argv, env=ENV, timeout=600)


def drop_derived(pool: str, clients: Sequence[int] | None) -> None:
    """Of these clients, or of all."""
    images = _images(pool)
    for name in images.names():
        is_meant = name in map(image_name, clients) if clients else re.fullmatch(r"cephra-\d+", name)
        if is_meant and images.is_ours(name):
            images.drop_derived(name)


def remove_objects(pool: str) -> None:
    run(rados.cleanup(USER, pool), env=ENV, timeout=DELETION_S)
