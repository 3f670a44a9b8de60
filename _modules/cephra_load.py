"""Load on drives, the network and the cluster. The ``cephra`` runner calls these."""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cephra.node.answers import as_salt_error
from cephra.node.bench import client, load, observer, samplers
from cephra.node.bench.control import LOAD, Control, Ends
from cephra.node.bench.usage import Usage
from cephra.node.clients import attached, mapped
from cephra.signing import signed

if TYPE_CHECKING:
    from cephra.node.dunders import __grains__, __opts__, __salt__


def _stop_file(token: str) -> Path:
    return Path(__opts__["cachedir"], f"cephra-stop-{Path(token).name}")


def _control() -> Control:
    return Control(Path(__opts__["cachedir"], "cephra"))


def run(
    requests: dict[str, Any],
    start_at: float,
    seconds: float,
    token: str,
    lease_s: float | None = None,
    clock_offsets: dict[str, float] | None = None,
    ends: tuple[str, float, float] | None = None,
    batch_s: int = 1,
) -> list[dict[str, object]]:
    """Run this minion's entry in ``requests`` from the epoch time ``start_at``, for at most ``seconds``.

    Figures go out each second as ``cephra/sample/<token>``. The tools' output is in the return.
    With ``lease_s`` it starts on time or not at all, and ends when ``renew`` has not been called for that long.
    ``clock_offsets`` says how far each minion's clock is ahead. ``ends`` and ``batch_s`` are as for ``announce``;
    the seconds that were held back are under ``earlier``.

    CLI Example::

        salt node1 cephra_load.run '{node1: [{kind: iperf-server, name: s, address: 192.0.2.11}]}' 0 60 t
    """

    key, earlier = _control().key(), list[Mapping[str, object]]()

    def sample(rates: Mapping[str, object]) -> None:
        if ends and (own := _control().ends()) and own.holds_back(time.time()):
            earlier.append(rates)
            return
        data = {**rates, "earlier": earlier} if earlier else rates
        __salt__["event.fire_master"](signed(key, token, data), f"cephra/sample/{token}")
        earlier.clear()

    def spawned(pids: list[int]) -> None:
        if ends:
            announce(ends, clock_offsets, pids, batch_s)

    start_at += (clock_offsets or {}).get(__opts__["id"], 0)
    own, stop_file = requests[__opts__["id"]], _stop_file(token)
    with as_salt_error(), _control().sole(LOAD, lease_s) as ended:
        reports = load.run(own, start_at, seconds, stop_file, sample, ended, bool(lease_s), spawned)
    return [signed(key, token, report) for report in reports]


def announce(
    ends: tuple[str, float, float],
    clock_offsets: dict[str, float] | None = None,
    pids: list[int] | None = None,
    batch_s: int = 1,
) -> bool:
    """Have ``observe`` read the heavier counters at a load's ``ends``: its name, and two epoch times.

    Between them, samples are sent every ``batch_s`` seconds.

    CLI Example::

        salt '*' cephra_load.announce '[a, 1798000000, 1798000060]'
    """
    name, first, last = ends
    ahead = (clock_offsets or {}).get(__opts__["id"], 0)
    _control().announce(Ends(str(name), first + ahead, last + ahead, pids or [], batch_s))
    return True


def observe(watched: dict[str, dict[str, list[str]]], token: str, lease_s: float) -> str:
    """Send this minion's use each second as ``cephra/use/<token>``, until ``halt`` or the end of the lease.

    Its entry in ``watched`` names ``drives`` and ``interfaces``, and on the admin host ``pools``.

    CLI Example::

        salt node1 cephra_load.observe '{node1: {drives: [], interfaces: [eth0]}}' t 10
    """

    # Compiled anew, as the pillar in the minion's memory may be older than the master's keys.
    unmasked = {"unmask": True} if __grains__["saltversioninfo"][0] >= 3008 else {}
    pillar = __salt__["pillar.items"](**unmasked).get("cephra", {}).get("minion", {})
    _control().keep_key(key := pillar.get("signing_key", ""))

    def send(samples: list[Usage]) -> None:
        __salt__["event.fire_master"](
            signed(key, token, {"samples": samples, "sent": time.time()}), f"cephra/use/{token}"
        )

    with as_salt_error(), samplers.started(watched[__opts__["id"]], _control()) as started:
        return observer.observe(_control(), lease_s, started, send)


def renew(resend: dict[str, list[int]] | None = None) -> bool:
    """Tell ``run`` and ``observe`` that the conductor lives, and which seconds' samples it lacks of each minion.

    CLI Example::

        salt '*' cephra_load.renew
    """
    _control().renew((resend or {}).get(__opts__["id"], ()))
    return True


def halt() -> bool:
    """End all load and observing on this minion, and wait until they have ended.

    CLI Example::

        salt '*' cephra_load.halt
    """
    with as_salt_error():
        _control().halt()
    return True


def stop(token: str) -> bool:
    """End the load that was started with this token.

    CLI Example::

        salt '*' cephra_load.stop t
    """
    _stop_file(token).touch()
    return True


def finish(token: str, after_s: float) -> bool:
    """End the load with this token ``after_s`` seconds from its start, and have the tools give their results.

    CLI Example::

        salt '*' cephra_load.finish t 30
    """
    load.finish(_stop_file(token), after_s)
    return True


def make_images(
    pool: str,
    clients: dict[str, list[int]],
    size: int,
    data_pool: str | None = None,
    options: list[str] | None = None,
    compressible: int = 0,
) -> list[int]:
    """Make an RBD image for each of this minion's clients. Returns those that are still to be filled.

    One that was made with other ``options``, or filled with data that is otherwise ``compressible``, is made anew.

    CLI Example::

        salt node1 cephra_load.make_images cephra '{node1: [0, 3]}' 1073741824
    """
    with as_salt_error():
        return client.make_images(pool, clients[__opts__["id"]], size, data_pool, options or (), compressible)


def mark_filled(
    pool: str, clients: dict[str, list[int]], size: int, options: list[str] | None = None, compressible: int = 0
) -> bool:
    """Record in each of this minion's images that it has been written completely.

    CLI Example::

        salt node1 cephra_load.mark_filled cephra '{node1: [0, 3]}' 1073741824
    """
    with as_salt_error():
        client.mark_filled(pool, clients[__opts__["id"]], size, options or (), compressible)
    return True


def derive_images(pool: str, clients: dict[str, list[int]], kind: str, options: list[str]) -> bool:
    """Give each of this minion's clients a new ``thin`` image, ``snapshot`` or ``clone``.

    CLI Example::

        salt node1 cephra_load.derive_images cephra '{node1: [0, 3]}' clone '[--size=1024M]'
    """
    with as_salt_error():
        client.derive_images(pool, clients[__opts__["id"]], kind, options)
    return True


def drop_derived(pool: str, clients: dict[str, list[int]] | None = None) -> bool:
    """Remove what ``derive_images`` made for this minion's clients, or for all.

    CLI Example::

        salt node1 cephra_load.drop_derived cephra
    """
    with as_salt_error():
        client.drop_derived(pool, clients[__opts__["id"]] if clients else None)
    return True


def map_images(pool: str, images: dict[str, list[str]], options: list[str], filesystem: str | None = None) -> bool:
    """Map this minion's images. With a ``filesystem``, make one on each and mount it.

    CLI Example::

        salt node1 cephra_load.map_images cephra '{node1: [cephra-0]}' '[]'
    """
    with as_salt_error():
        mapped.map_images(pool, images[__opts__["id"]], options, filesystem)
    return True


def unmap_images(clients: dict[str, list[int]] | None = None) -> list[str]:
    """Unmount and unmap the images of this minion's clients, or all that cephra has mapped. Returns their names.

    CLI Example::

        salt node1 cephra_load.unmap_images
    """
    with as_salt_error():
        return mapped.unmap(clients[__opts__["id"]] if clients else None)


def detach() -> bool:
    """Unmap cephra's images, unmount its file system, and remove its folder in /run.

    CLI Example::

        salt node1 cephra_load.detach
    """
    with as_salt_error():
        attached.release()
    return True


def remove_objects(pool: str) -> bool:
    """Remove the objects that cephra's rados bench left in a pool.

    CLI Example::

        salt node1 cephra_load.remove_objects cephra
    """
    with as_salt_error():
        client.remove_objects(pool)
    return True
