"""How many buckets an S3 point gets, and how many shards each one's index, so that none is resharded under load."""

from __future__ import annotations

import math
from typing import NamedTuple

OBJECTS_PER_SHARD = 100_000
"""Ceph's default for `rgw_max_objs_per_shard`. RGW reshards a bucket that has more."""
DEFAULT_SHARDS = 11
"""What RGW gives a new bucket by default."""
MOST_SHARDS = 65_521
"""RGW's own limit."""
OBJECTS_PER_FOREIGN_BUCKET = 1_000_000
"""A little below what the default shards hold, as objects do not spread over buckets quite evenly."""
MOST_FOREIGN_BUCKETS = 500
"""Half of what RGW allows a user by default."""


class BucketLayout(NamedTuple):
    """How an S3 point's objects are spread."""

    buckets: int
    shards: int
    """How many shards each bucket's index has. On a foreign endpoint, this is assumed."""

    @property
    def capacity(self) -> int:
        """How many objects the buckets hold together before RGW would reshard them."""
        return self.buckets * self.shards * OBJECTS_PER_SHARD


def for_own_gateways(objects: int, buckets: int | None) -> BucketLayout:
    """Keep the workload's number of buckets, and give them enough shards. RGW spreads keys best over a prime."""
    buckets = buckets or 1
    shards = math.ceil(objects / (buckets * OBJECTS_PER_SHARD))
    shards = min(max(shards, DEFAULT_SHARDS), MOST_SHARDS)
    while not _is_prime(shards):
        shards += 1
    return BucketLayout(buckets, shards)


def for_foreign_endpoint(objects: int, buckets: int | None) -> BucketLayout:
    """Use enough buckets, unless the workload says how many. An S3 user cannot reshard a bucket."""
    enough = max(math.ceil(objects / OBJECTS_PER_FOREIGN_BUCKET), 1)
    return BucketLayout(buckets or min(enough, MOST_FOREIGN_BUCKETS), DEFAULT_SHARDS)


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))
