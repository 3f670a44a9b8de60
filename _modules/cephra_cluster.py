"""The state of the cluster, from its admin host."""

from __future__ import annotations

from typing import Any

from cephra.node.answers import plainly
from cephra.node.ceph import health
from cephra.node.ceph.cli import Ceph


def snapshot(fsid: str) -> dict[str, Any]:
    """Return the cluster's health, versions and configuration.

    CLI Example::

        salt node1 cephra_cluster.snapshot 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with plainly():
        return health.snapshot(Ceph(fsid))


def osd_lives(fsid: str) -> dict[str, int | None]:
    """Return the epoch since which each OSD has been up, or None for one that is down or out.

    CLI Example::

        salt node1 cephra_cluster.osd_lives 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with plainly():
        return health.osd_lives(Ceph(fsid))
