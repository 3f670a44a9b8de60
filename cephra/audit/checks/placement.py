"""How many placement groups the pools have, and on what kind of drives they lie."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from cephra.audit.check import (
    CRUSH_DOCS,
    HARDWARE_DOCS,
    PG_DOCS,
    InFindings,
    Outcome,
    Seen,
    check,
    group_pools,
    name_pools,
)
from cephra.audit.cluster import Cluster, is_disk, list_names
from cephra.diagnosis.rules.settings import TOO_FEW_PGS, are_too_few_pgs
from cephra.english import counted, some_of
from cephra.model.cluster_maps import MappedPool
from cephra.node.ceph.releases import Version

NOTABLE_SHARE = 0.1
"""A pool with less of the data on its OSDs may have few placement groups: it is the others that fill them."""
NEARLY_EMPTY = 0.001
"""Below this share of their capacity, the data on some OSDs does not tell which pool will matter."""
MOST_PGS = 500
"""By default, an OSD takes no new placement group from 750 on. After a loss, it must take its neighbours'."""
FIRST_TO_MIND_OVERLAPS = Version(16, 2, 7)


@check(
    "few_pgs",
    "Pools have too few placement groups to use their OSDs",
    "Raise `pg_num` toward 100 copies for each OSD. With the autoscaler, set `bulk` or `target_size_ratio`.",
    PG_DOCS,
)
def look_for_few_pgs(cluster: Cluster) -> Iterator[Outcome]:
    """Judge the pools that hold much of their OSDs' data, each by the `pg_num` that it is heading for."""
    told = " ".join(part["evidence"] for found in cluster.list_findings(TOO_FEW_PGS.cause) for part in found["parts"])
    for pool in _select_main_pools(cluster):
        osd_count = len(cluster.osds_by_rule[pool["rule"]])
        copies = _count_copies(cluster, pool)
        if not are_too_few_pgs(copies, osd_count, imbalance=1):
            continue
        if f"pool {pool['name']} has " in told:
            yield InFindings()
        else:
            evidence = f"pool {pool['name']} has {pool['pg_num']:,}, which is {copies:.2g} copies for each"
            yield Seen("warning", f"{evidence} of its {counted(osd_count, 'OSD')}", [pool["name"]])


def _count_copies(cluster: Cluster, pool: MappedPool) -> float:
    return pool["pg_num"] * pool["size"] / len(cluster.osds_by_rule[pool["rule"]])


def _select_main_pools(cluster: Cluster) -> Iterator[MappedPool]:
    """Select the pools with a notable share of the data on their OSDs; on empty OSDs, the one with most PGs."""
    placed = [pool for pool in cluster.client_pools if cluster.osds_by_rule.get(pool["rule"])]
    osds = {pool["rule"]: set(list_names(cluster.osds_by_rule[pool["rule"]])) for pool in placed}
    for rule, own_osds in osds.items():
        overlaps = {other: len(own_osds & theirs) / len(theirs) for other, theirs in osds.items()}
        neighbours = [pool for pool in placed if overlaps[pool["rule"]]]
        stored = sum(pool["raw_bytes"] * overlaps[pool["rule"]] for pool in neighbours)
        capacity = sum(osd["size_bytes"] for osd in cluster.osds_by_rule[rule])
        if stored > NEARLY_EMPTY * capacity:
            main = [pool for pool in neighbours if pool["raw_bytes"] >= NOTABLE_SHARE * stored]
        else:
            main = [max(neighbours, key=lambda pool: _count_copies(cluster, pool))]
        yield from (pool for pool in main if pool["rule"] == rule)


@check(
    "many_pgs",
    "OSDs have so many placement groups that peering is slow, and may be refused after a loss",
    "Lower the `pg_num` of pools that hold little, or add OSDs.",
    PG_DOCS,
)
def look_for_many_pgs(cluster: Cluster) -> Iterator[Outcome]:
    crowded = [osd for osd in cluster.osds_in.values() if osd["pgs"] > MOST_PGS]
    if crowded:
        names = list_names(crowded)
        yield Seen("warning", f"up to {max(osd['pgs'] for osd in crowded):,} on {some_of(names)}", names)


@check(
    "uneven_pgs",
    "Some placement groups of a pool are twice as large as the others",
    "Let a split or merge finish. Else set `pg_num` to a power of two, and mind that this moves data.",
    PG_DOCS,
)
def look_at_powers_of_two(cluster: Cluster) -> Iterator[Outcome]:
    faults = {}
    for pool in cluster.client_pools:
        if pool["pg_num_now"] != pool["pg_num"]:
            faults[pool["name"]] = f"pg_num is {pool['pg_num_now']:,}, on its way to {pool['pg_num']:,}"
        elif pool["pg_num"].bit_count() != 1:
            faults[pool["name"]] = f"pg_num is {pool['pg_num']:,}"
    yield from group_pools("advice", faults)


@check(
    "overlapping_roots",
    "The autoscaler skips pools whose CRUSH rules overlap",
    "Give every pool a rule with a device class, also the manager's pool. Mind that this can move data.",
    PG_DOCS,
)
def look_for_overlapping_roots(cluster: Cluster) -> Iterator[Outcome]:
    """Find rules that reach the same OSDs from different buckets, such as `default` and `default~ssd`."""
    rules = [rule for rule in cluster.require(cluster.maps)["rules"] if rule["roots"]]
    if cluster.known_versions and cluster.known_versions[-1] < FIRST_TO_MIND_OVERLAPS:
        return
    osds_by_root = {rule["roots"][0]: set(rule["osds"]) for rule in rules if rule["id"] not in cluster.rules_in_parts}
    overlapping = set()
    for one, other in itertools.combinations(osds_by_root, 2):
        if not osds_by_root[one].isdisjoint(osds_by_root[other]):
            overlapping |= {one, other}
    skipped_rules = {rule["id"] for rule in rules if rule["roots"][0] in overlapping}
    skipped = [pool["name"] for pool in cluster.client_pools if pool["is_autoscaled"] and pool["rule"] in skipped_rules]
    if skipped:
        yield Seen("advice", f"it neither changes nor judges the pg_num of {name_pools(skipped)}", skipped)


@check(
    "mixed_drives",
    "Pools lie on both spinning disks and flash, and so run at the disks' pace",
    "Give them a CRUSH rule with a device class. Mind that this moves data.",
    f"{CRUSH_DOCS}#device-classes",
)
def look_for_mixed_drives(cluster: Cluster) -> Iterator[Outcome]:
    """Find the rules that mix both by chance. One in parts does it on purpose."""
    faults = {}
    for pool in cluster.client_pools:
        osds = cluster.osds_by_rule.get(pool["rule"], [])
        disks = sum(map(is_disk, osds))
        if 0 < disks < len(osds) and pool["rule"] not in cluster.rules_in_parts:
            faults[pool["name"]] = f"{counted(disks, 'OSD')} on disks, and {len(osds) - disks:,} on flash"
    yield from group_pools("warning", faults)


@check(
    "metadata_on_disks",
    "A file system's metadata or a bucket index lies on spinning disks",
    "Give these pools a CRUSH rule for flash. Every lookup and listing waits for them.",
    HARDWARE_DOCS,
)
def look_for_metadata_on_disks(cluster: Cluster) -> Iterator[Outcome]:
    """Such a pool is mostly omap, which lies in the DB. So a disk whose DB is on flash does not count."""
    faults = {}
    for pool in cluster.client_pools:
        osds = cluster.osds_by_rule.get(pool["rule"], [])
        slow = sum(is_disk(osd) and not osd["has_db_on_flash"] for osd in osds)
        if pool["holds_metadata"] and slow:
            faults[pool["name"]] = f"{slow:,} of {counted(len(osds), 'OSD')} have both data and DB on a disk"
    yield from group_pools("advice", faults)
