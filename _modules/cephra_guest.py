"""cephra's own part of a cluster, and the cluster around it. All but ``fsid`` need the admin host."""

from __future__ import annotations

from cephra.node.answers import plainly
from cephra.node.ceph import borrowed, discovery, effective, hold
from cephra.node.ceph.build import file_system, gateways, keys, pools, restart
from cephra.node.ceph.cli import Ceph
from cephra.node.inventory.types import ExistingCluster


def fsid() -> str | None:
    """Return the fsid of the cluster that this host administers.

    CLI Example::

        salt node1 cephra_guest.fsid
    """
    return discovery.fsid()


def discover(
    fsid: str, options: dict[str, list[str]] | None = None, client: str = "client.cephra", rule: str | None = None
) -> ExistingCluster:
    """Describe a cluster: hosts, OSDs, versions, pools, and the values of ``options``. This only reads.

    CLI Example::

        salt node1 cephra_guest.discover 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 '{osd: [osd_memory_target]}'
    """
    with plainly():
        return discovery.describe(Ceph(fsid), options or {}, client, rule)


def arrive(
    fsid: str, flags: bool, config: dict[str, dict[str, str]], osds: list[str], client: str = "client.cephra"
) -> dict[str, object]:
    """Set options until ``cephra_cluster.release``, and with ``flags`` hold the cluster still.

    Returns ``lag_s``, and under ``options`` the values that are in effect.

    CLI Example::

        salt node1 cephra_guest.arrive 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 False '{}' '[osd.0]'
    """
    with plainly():
        ceph = Ceph(fsid)
        if flags:
            hold.hold(ceph)
        borrowed.borrow(ceph, {f"{who} {name}": value for who, each in config.items() for name, value in each.items()})
        names = {who: list(each) for who, each in config.items()}
        return {"lag_s": hold.lag_s(ceph), "options": effective.settled(ceph, names, osds, client)}


def delete_test_data(fsid: str, client: str | None = None, test: bool = False) -> list[str]:
    """Delete the services and pools that cephra made, with their data, and the key ``client``. Returns what went.

    CLI Example::

        salt node1 cephra_guest.delete_test_data 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 client.cephra test=True
    """
    with plainly():
        ceph = Ceph(fsid)
        own = pools.own(ceph)
        # The key is made after the pools and goes before them. So one without such pools is someone else's.
        gone = [f"key {client}"] if own and client and keys.remove(ceph, client, test) else []
        gone += [*gateways.remove(ceph, test), *file_system.remove(ceph, test)]
        if not test:
            pools.remove(ceph, own)
        return gone + [f"pool {pool['pool_name']}" for pool in own]


def leave(fsid: str, client: str | None = None, test: bool = False) -> list[str]:
    """Delete cephra's pools and key. This is the earlier name of ``delete_test_data``.

    CLI Example::

        salt node1 cephra_guest.leave 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 client.cephra test=True
    """
    return delete_test_data(fsid, client, test)


def require_restart(fsid: str) -> bool:
    """Mark every OSD as due for a restart, which ``orch.cluster`` then does.

    CLI Example::

        salt node1 cephra_guest.require_restart 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with plainly():
        restart.require(Ceph(fsid), ["osd"])
    return True
