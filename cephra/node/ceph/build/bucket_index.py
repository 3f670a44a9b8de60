"""Gives the buckets on cephra's own gateways their index shards, before anything is written to them."""

from __future__ import annotations

import re
from concurrent.futures import ThreadPoolExecutor

from cephra.errors import CephraError
from cephra.node.ceph.build import gateways, placed
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import run

BENCHMARK_BUCKET = re.compile(r"cephra-[0-9a-f]{12}-(\d+)")
THREADS = 8
RESHARD_S = 3600


def shard(ceph: Ceph, count: int, shards: int) -> list[str]:
    """Give each of the first `count` benchmark buckets at least so many shards. Returns those that had fewer."""
    if not placed.is_ours(ceph, gateways.SERVICE):
        raise CephraError("this cluster has no gateways of cephra's. Run orch.cluster")

    def reshard(name: str) -> None:
        run(
            gateways.admin_command("bucket", "reshard", f"--bucket={name}", f"--num-shards={shards}"), timeout=RESHARD_S
        )

    names = _with_too_few_shards(count, shards)
    with ThreadPoolExecutor(THREADS) as threads:
        list(threads.map(reshard, names))
    if names and (left := _with_too_few_shards(count, shards)):
        raise CephraError(f"bucket {left[0]} did not get its {shards} index shards. See `radosgw-admin bucket reshard`")
    return names


def _with_too_few_shards(count: int, shards: int) -> list[str]:
    names = []
    for bucket in gateways.admin("bucket", "stats", f"--uid={gateways.USER}"):
        match = BENCHMARK_BUCKET.fullmatch(bucket["bucket"])
        if match and int(match[1]) < count and bucket["num_shards"] < shards:
            names.append(bucket["bucket"])
    return names
