"""What only an administrator can do to the buckets on cephra's own gateways. The ``cephra`` runner calls this."""

from __future__ import annotations

from cephra.node.answers import as_salt_error
from cephra.node.ceph.build import bucket_index
from cephra.node.ceph.cli import Ceph


def shard_buckets(fsid: str, count: int, shards: int) -> list[str]:
    """On the admin host: give the first ``count`` benchmark buckets at least so many index shards each.

    Returns the names of those that had fewer.

    CLI Example::

        salt node1 cephra_rgw.shard_buckets 0e9b55d4-7a52-4c6b-9d6e-3f1f4a3c8a11 4 101
    """
    with as_salt_error():
        return bucket_index.shard(Ceph(fsid), count, shards)
