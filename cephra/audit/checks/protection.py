"""Whether the pools survive a loss, and have room to heal it. orch.accept goes by the same judgements."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.audit.check import (
    CRUSH_DOCS,
    DOCS,
    HEALTH_DOCS,
    Outcome,
    Seen,
    Unseen,
    check,
    group_pools,
    name_pools,
)
from cephra.audit.cluster import Cluster
from cephra.model.redundancy import PoolRedundancy
from cephra.verdicts import cluster_faults

DEFAULT_FULL_RATIO = 0.95
POOL_DOCS = f"{DOCS}rados/operations/pools/"


def _list_pools(cluster: Cluster) -> list[PoolRedundancy]:
    return cluster_faults.select_pools(cluster.require(cluster.redundancy))


@check(
    "redundancy",
    "Pools do not survive the loss of one failure domain",
    "Compare `size` and `min_size` in `ceph osd pool ls detail` with the pool's CRUSH rule.",
    CRUSH_DOCS,
)
def look_for_weak_pools(cluster: Cluster) -> Iterator[Outcome]:
    yield from group_pools(
        "critical", {pool["name"]: cluster_faults.find_weakness(pool) for pool in _list_pools(cluster)}
    )


@check(
    "room_to_heal",
    "Ceph has no room to heal a loss",
    "Add drives or delete data. `ceph osd df tree` shows how full each OSD is.",
    f"{DOCS}rados/configuration/mon-config-ref/#storage-capacity",
)
def look_for_room(cluster: Cluster) -> Iterator[Outcome]:
    backfill_full = cluster.require(cluster.redundancy)["backfill_full"]
    lacks = {}
    for pool in _list_pools(cluster):
        if pool["domains"] >= pool["spread"]:  # otherwise its redundancy is at fault
            lacks[pool["name"]] = cluster_faults.find_lack_of_room(pool["fullest_after_loss"], backfill_full)
    is_estimate = cluster.maps is not None and all(osd["used"] is None for osd in cluster.maps["osds"])
    for seen in group_pools("critical", lacks):
        remark = ", even with the data spread evenly" if is_estimate else ""
        yield Seen(seen.severity, seen.evidence + remark, seen.where)
    if any(lacks.values()) or not lacks or not cluster.maps:
        return

    in_parts = [pool["name"] for pool in cluster.client_pools if pool["rule"] in cluster.rules_in_parts]
    if is_estimate:
        yield Unseen("there is room if the data is spread evenly, but how full each OSD is, is not known")
    elif in_parts:
        yield Unseen(f"there is room on the whole, but the rule of {name_pools(in_parts)} heals each part by itself")


@check(
    "min_size",
    "Pools take writes that have no redundancy",
    "A `min_size` of 2 for three copies, or k+1 for erasure coding, prevents that. With two copies, it takes a third.",
    POOL_DOCS,
)
def look_at_min_size(cluster: Cluster) -> Iterator[Outcome]:
    """Find the pools that go on writing with no copy or chunk to spare. One more loss then loses data."""
    if cluster.maps and cluster.maps["has_lost_a_site"]:
        yield Unseen("Ceph has lowered it by itself, as a site is down")
        return
    faults = {
        pool["name"]: f"min_size is {pool['min_size']} of {pool['size']}, so one more loss then loses data"
        for pool in _list_pools(cluster)
        if pool["min_size"] <= pool["data_chunks"] < pool["size"]
    }
    yield from group_pools("warning", faults)


@check(
    "spare_domain",
    "Pools stay degraded for as long as a failure domain is down",
    "One more failure domain than a pool needs lets Ceph heal by itself.",
    CRUSH_DOCS,
)
def look_for_a_spare(cluster: Cluster) -> Iterator[Outcome]:
    """Find the pools without a spare domain. One with several copies in each, as over two sites, is built for that."""
    faults = {
        pool["name"]: f"each {pool['failure_domain']} of {pool['domains']} has a part, and none is spare"
        for pool in _list_pools(cluster)
        if cluster_faults.has_no_spare(pool) and 1 < pool["spread"] == pool["size"]
    }
    yield from group_pools("advice", faults)


@check(
    "full_ratio",
    "OSDs may fill up so far that they cannot start",
    "Once there is room again, go back with `ceph osd set-full-ratio 0.95`.",
    f"{HEALTH_DOCS}#osd-full",
)
def look_at_full_ratio(cluster: Cluster) -> Iterator[Outcome]:
    ratio = cluster.require(cluster.maps)["full_ratio"]
    if ratio > DEFAULT_FULL_RATIO:
        yield Seen("advice", f"writes stop at {ratio * 100:.3g}% full, and by default at {DEFAULT_FULL_RATIO:.0%}")
