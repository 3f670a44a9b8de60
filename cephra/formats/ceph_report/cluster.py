"""Makes the audit's cluster from a report, through the same functions that describe a running cluster."""

from __future__ import annotations

import collections
import datetime
from collections.abc import Mapping
from typing import Any, TypedDict, cast

from cephra.audit.audit import make_line
from cephra.audit.cluster import Cluster
from cephra.formats.ceph_report.shape import Pool, Report
from cephra.node.ceph import cluster_maps, osd_state, redundancy
from cephra.node.ceph.crush import Crush
from cephra.node.ceph.healing import Space
from cephra.node.ceph.replies import CrushDump
from cephra.results.head import Health

ERASURE_CODED = 3
TIB = 2**40


class About(TypedDict):
    """Which cluster a report is of."""

    fsid: str
    timestamp: str
    version: str
    osds: int
    hosts: int
    pools: int


def describe_report(report: Report) -> About:
    osds = {osd["osd"] for osd in report["osdmap"]["osds"]}
    hosts = {osd["hostname"] for osd in report["osd_metadata"] if osd["id"] in osds and "hostname" in osd}
    return {
        "fsid": make_line(report["osdmap"]["fsid"]),
        "timestamp": make_line(report["timestamp"]),
        "version": make_line(report["version"]),
        "osds": len(osds),
        "hosts": len(hosts),
        "pools": len(report["osdmap"]["pools"]),
    }


def describe_cluster(report: Report, today: datetime.date) -> Cluster:
    """Gather what a report knows of its cluster."""
    osdmap = _complete_osdmap(report)
    raw_bytes = _count_raw_bytes(report)
    dumps = cluster_maps.Dumps(
        osdmap=osdmap,
        crush=cast("CrushDump", report["crushmap"]),
        metadata=report["osd_metadata"],
        spaces=_estimate_spaces(report, raw_bytes),
        are_spaces_measured=False,
        pgs_by_osd={osd["osd"]: max(osd["num_acting_pg"], 0) for osd in report["num_pg_by_osd"]},
        pgs_by_state={state["state"]: state["num"] for state in report["num_pg_by_state"]},
        raw_bytes_by_pool=raw_bytes,
        monitors=len(report["monmap"]["mons"]),
    )
    existing = {osd["osd"] for osd in report["osdmap"]["osds"]}
    checks = report["health"]["checks"]
    return Cluster(
        today=today,
        why_unknown="`ceph report` does not hold it",
        health=cast("Health", report["health"]),
        health_details={code: [line["message"] for line in about.get("detail", ())] for code, about in checks.items()},
        redundancy=redundancy.describe_redundancy(osdmap, dumps.topology, dumps.spaces),
        maps=cluster_maps.describe_maps(dumps),
        osd_state={
            "groups": osd_state.group_osds(osd for osd in report["osd_metadata"] if osd["id"] in existing),
            "require_osd_release": report["osdmap"].get("require_osd_release", ""),
            "used": None,
            "fullest": None,
        },
        kept_maps=_count_kept_maps(report),
        versions=_count_versions(report),
    )


def _complete_osdmap(report: Report) -> dict[str, Any]:
    """Give the OSD map as today's `osd dump` has it."""
    osdmap = report["osdmap"]
    pools = [
        pool if pool["type"] == ERASURE_CODED else {**pool, "erasure_code_profile": ""} for pool in osdmap["pools"]
    ]
    return {**osdmap, "flags_set": osdmap["flags"].split(","), "pools": pools}


def _count_kept_maps(report: Report) -> int | None:
    if "osdmap_first_committed" not in report or "osdmap_last_committed" not in report:
        return None
    return report["osdmap_last_committed"] - report["osdmap_first_committed"]


def _count_versions(report: Report) -> dict[str, Mapping[str, int]]:
    """Count the versions of the monitor that wrote the report, and of the running OSDs."""
    running = {osd["osd"] for osd in report["osdmap"]["osds"] if osd["up"]}
    of_osds = [osd["ceph_version"] for osd in report["osd_metadata"] if osd["id"] in running and "ceph_version" in osd]
    return {"mon": {report["version"]: 1}, "osd": collections.Counter(of_osds)}


def _count_raw_bytes(report: Report) -> dict[str, int]:
    """Give what each pool takes on the drives. Before Ceph 14, that has to be worked out from what it stores."""
    stats_by_pool = {stats["poolid"]: stats for stats in report["pool_stats"]}
    raw_bytes = {}
    for pool in report["osdmap"]["pools"]:
        stats = stats_by_pool.get(pool["pool"])
        if stats:
            allocated = stats["store_stats"]["allocated"] if "store_stats" in stats else 0
            protected = stats["stat_sum"]["num_bytes"] * pool["size"] // _count_data_chunks(report, pool)
            raw_bytes[pool["pool_name"]] = max(allocated or protected, 0)
    return raw_bytes


def _count_data_chunks(report: Report, pool: Pool) -> int:
    profile = pool["erasure_code_profile"] if pool["type"] == ERASURE_CODED else ""
    return redundancy.count_data_chunks(report["osdmap"], profile)


def _estimate_spaces(report: Report, raw_bytes: Mapping[str, int]) -> dict[int, Space]:
    """Estimate how full each OSD is if the data is spread evenly. A report only has the sum of each device class.

    Each pool's data is spread over the OSDs of its rule. What a class holds beyond that is spread over all its OSDs.
    """
    sizes = _collect_sizes(report)
    crush = Crush(cast("CrushDump", report["crushmap"]))
    bytes_by_rule: collections.Counter[int] = collections.Counter()
    for pool in report["osdmap"]["pools"]:
        bytes_by_rule[pool["crush_rule"]] += raw_bytes.get(pool["pool_name"], 0)
    shares = dict.fromkeys(sizes, 0.0)
    for rule, size in bytes_by_rule.items():
        holders = crush.osds(rule) & sizes.keys()
        capacity = sum(sizes[number] for number in holders)
        for number in holders:
            shares[number] += size / capacity

    sums = report.get("osd_sum_by_class", {})
    classes = {device["id"]: device.get("class", "") for device in report["crushmap"]["devices"]}
    members: dict[str, list[int]] = {}
    for number in sizes:
        members.setdefault(classes.get(number, "") if sums else "", []).append(number)
    for name, numbers in members.items():
        total = sums.get(name) if sums else report["osd_sum"]
        if total and total["kb"]:
            in_pools = sum(shares[number] * sizes[number] for number in numbers) / sum(map(sizes.__getitem__, numbers))
            for number in numbers:
                shares[number] += total["kb_used"] / total["kb"] - in_pools
    return {number: Space(size, size * min(max(shares[number], 0), 1)) for number, size in sizes.items()}


def _collect_sizes(report: Report) -> dict[int, float]:
    """Give the size of each OSD that is in. For one that does not tell, as on FileStore, its CRUSH weight stands."""
    told = {osd["id"]: cluster_maps.read_size(osd) for osd in report["osd_metadata"]}
    weights = cluster_maps.collect_crush_weights(cast("CrushDump", report["crushmap"]))
    sizes = {}
    for osd in report["osdmap"]["osds"]:
        size = told.get(osd["osd"]) or weights.get(osd["osd"], 0) * TIB
        if osd["in"] and size:
            sizes[osd["osd"]] = size
    return sizes
