"""Load on drives, the network and the cluster. The ``cephra`` runner calls these."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from cephra.node import client, load
from cephra.node.answers import plainly

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__, __salt__


def _stop_file(token: str) -> Path:
    return Path(__opts__["cachedir"], f"cephra-stop-{Path(token).name}")


def run(requests: dict[str, Any], start_at: float, seconds: float, token: str) -> list[dict[str, Any]]:
    """Run this minion's entry in ``requests`` from the epoch time ``start_at``, for at most ``seconds``.

    Figures go out each second as ``cephra/sample/<token>``. The tools' output is in the return.

    CLI Example::

        salt node1 cephra_load.run '{node1: [{kind: iperf-server, name: s, address: 192.0.2.11}]}' 0 60 t
    """

    def sample(rates: dict[str, Any]) -> None:
        __salt__["event.fire_master"](rates, f"cephra/sample/{token}")

    with plainly():
        return load.run(requests[__opts__["id"]], start_at, seconds, _stop_file(token), sample)


def stop(token: str) -> bool:
    """End the load that was started with this token.

    CLI Example::

        salt '*' cephra_load.stop t
    """
    _stop_file(token).touch()
    return True


def make_images(pool: str, clients: dict[str, list[int]], size: int, data_pool: str | None = None) -> list[int]:
    """Make an RBD image for each of this minion's clients. Returns those that are still to be filled.

    CLI Example::

        salt node1 cephra_load.make_images cephra '{node1: [0, 3]}' 1073741824
    """
    with plainly():
        return client.make_images(pool, clients[__opts__["id"]], size, data_pool)


def mark_filled(pool: str, clients: dict[str, list[int]], size: int) -> bool:
    """Record in each of this minion's images that it has been written completely.

    CLI Example::

        salt node1 cephra_load.mark_filled cephra '{node1: [0, 3]}' 1073741824
    """
    with plainly():
        client.mark_filled(pool, clients[__opts__["id"]], size)
    return True


def remove_objects(pool: str) -> bool:
    """Remove the objects that cephra's rados bench left in a pool.

    CLI Example::

        salt node1 cephra_load.remove_objects cephra
    """
    with plainly():
        client.remove_objects(pool)
    return True
