"""The buckets of the S3 workloads, and the gateways that serve them. The ``cephra`` runner calls these."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cephra.errors import CephraError
from cephra.node.answers import as_salt_error
from cephra.node.ceph.build import gateways
from cephra.node.ceph.cli import Ceph
from cephra.node.clients import access, buckets, gateway_counters

if TYPE_CHECKING:
    from cephra.node.dunders import __opts__


def make_buckets(pool: str, count: int) -> bool:
    """Wait until every endpoint answers, and make those of so many buckets that are missing.

    CLI Example::

        salt node1 cephra_s3.make_buckets cephra 4
    """
    with as_salt_error():
        if not (s3 := access.clients().get("s3")):
            raise CephraError("this host has no S3 keys. Run orch.cluster")
        buckets.make(s3, pool, count)
    return True


def empty_buckets(hosts: list[str]) -> bool:
    """Delete the objects that cephra wrote to its buckets. ``hosts`` are the minions that share the work.

    CLI Example::

        salt node1 cephra_s3.empty_buckets '[node1]'
    """
    with as_salt_error():
        if s3 := access.clients().get("s3"):
            buckets.empty(s3, hosts.index(__opts__["id"]), len(hosts))
    return True


def remove_buckets() -> list[str]:
    """Remove cephra's buckets with its objects. Names what someone else put there, which stays with its bucket.

    CLI Example::

        salt node1 cephra_s3.remove_buckets
    """
    with as_salt_error():
        return buckets.remove(s3) if (s3 := access.clients().get("s3")) else []


def collect_garbage(fsid: str) -> bool:
    """On the admin host: free the space of the objects that were deleted through cephra's gateways.

    CLI Example::

        salt node1 cephra_s3.collect_garbage 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        gateways.collect_garbage(Ceph(fsid))
    return True


def counters(fsid: str) -> dict[str, dict[str, float]]:
    """Return how many requests each of cephra's gateways on this host has had.

    CLI Example::

        salt node1 cephra_s3.counters 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11
    """
    with as_salt_error():
        return gateway_counters.read(fsid)
