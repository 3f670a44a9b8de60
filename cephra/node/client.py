"""A load host's access to the cluster, and the data that its clients work on."""

from __future__ import annotations

import json
from collections.abc import Sequence

from cephra.errors import CephraError
from cephra.tools import rados
from cephra.tools.command import run

USER = "cephra"
ENV = {"CEPH_CONF": "/etc/cephra/ceph.conf"}
STATE = "cephra.state"
DELETION_S = 6 * 3600


def _rbd(pool: str, *words: str, timeout: float = 300) -> str:
    return run(["rbd", f"--id={USER}", f"--pool={pool}", *words], env=ENV, timeout=timeout).stdout


def image_name(client: int) -> str:
    return f"cephra-{client}"


def make_images(pool: str, clients: Sequence[int], size: int, data_pool: str | None = None) -> list[int]:
    """Give each client an image of this size. Returns the clients whose image is not yet filled."""
    existing = json.loads(_rbd(pool, "ls", "--format=json"))
    unfilled = []
    for client in clients:
        name = image_name(client)
        if name in existing:
            marks = json.loads(_rbd(pool, "image-meta", "list", name, "--format=json").strip() or "{}")
            if STATE not in marks:
                raise CephraError(f"image {pool}/{name} exists, but cephra did not make it. Rename or remove it")
            _break_locks(pool, name)
            if marks[STATE] == f"filled {size}":
                continue
            _rbd(pool, "rm", "--no-progress", name, timeout=DELETION_S)
        _rbd(pool, "create", name, f"--size={size // 2**20}M", *([f"--data-pool={data_pool}"] if data_pool else []))
        _rbd(pool, "image-meta", "set", name, STATE, "made")
        unfilled.append(client)
    return unfilled


def _break_locks(pool: str, image: str) -> None:
    """A killed fio leaves its lock, and the next writer would stall on it for half a minute."""
    for lock in json.loads(_rbd(pool, "lock", "ls", image, "--format=json").strip() or "[]"):
        if lock["id"].startswith("auto "):
            _rbd(pool, "lock", "rm", image, lock["id"], lock["locker"])


def mark_filled(pool: str, clients: Sequence[int], size: int) -> None:
    for client in clients:
        _rbd(pool, "image-meta", "set", image_name(client), STATE, f"filled {size}")


def remove_objects(pool: str) -> None:
    run(rados.cleanup(USER, pool), env=ENV, timeout=DELETION_S)
