"""What cephra shares a cluster with: other clients' pools, and the pools on the OSDs that it writes to."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from cephra.node.ceph import healing, hold
from cephra.node.ceph.build import pools
from cephra.node.ceph.cli import Ceph
from cephra.node.ceph.crush import Crush
from cephra.node.ceph.healing import Placement, Space
from cephra.node.ceph.replies import CrushDump, OsdMetadata, OsdUsage, PoolDetail

MANAGERS_POOLS = (".mgr", "device_health_metrics")
"""They hold the drives' health records. The second is the name before Ceph 17."""
BESIDE_BULK_POOLS = 0.25
"""The share of the capacity that test data may take where `bulk_pools` finds any."""
HARMLESS_CHECKS = frozenset(
    {
        # They follow from holding scrubs off, and from the balancer's work.
        "PG_NOT_SCRUBBED",
        "PG_NOT_DEEP_SCRUBBED",
        "OBJECT_MISPLACED",
        # Advice on the size of pools, which comes as test data is written.
        "MANY_OBJECTS_PER_PG",
        "POOL_TOO_FEW_PGS",
        "POOL_TOO_MANY_PGS",
        # They show while a pool is being made or split. A gateway makes its pools at the first bucket and object.
        "POOL_APP_NOT_ENABLED",
        "SMALLER_PGP_NUM",
    }
)
"""The health checks that a test itself sets off, and that tell of no fault."""


class HealthCheck(TypedDict):
    severity: str
    count: int
    """Of the things that it is about, such as OSDs."""
    message: str


class OtherPool(TypedDict):
    name: str
    stored_bytes: int
    iops: float


class Sharing(TypedDict):
    """What `cephra_cluster.sharing` returns."""

    pools: list[OtherPool]
    """Those that other clients use."""
    health: dict[str, HealthCheck]


def describe(ceph: Ceph) -> Sharing:
    """A pool that holds objects has clients, even if they are idle at this moment."""
    held = {pool["name"]: pool["stats"] for pool in ceph.get("df")["pools"]}
    rates = {pool["pool_name"]: pool.get("client_io_rate", {}) for pool in ceph.get("osd", "pool", "stats")}
    in_use: list[OtherPool] = []
    for pool in filter(is_someone_elses, ceph.get("osd", "pool", "ls", "detail")):
        name = pool["pool_name"]
        stats = held.get(name, {})
        rate = rates.get(name, {})
        iops = rate.get("read_op_per_sec", 0) + rate.get("write_op_per_sec", 0)
        if stats.get("objects") or iops:
            in_use.append({"name": name, "stored_bytes": stats.get("stored", 0), "iops": iops})
    return {"pools": in_use, "health": select_health_checks(ceph.get("health"))}


def is_someone_elses(pool: PoolDetail) -> bool:
    return not pools.is_ours(pool) and pool["pool_name"] not in MANAGERS_POOLS


def select_health_checks(health: Mapping[str, Any]) -> dict[str, HealthCheck]:
    """The checks in `ceph health`, without muted ones and without the flags that cephra itself sets."""
    checks: dict[str, HealthCheck] = {}
    for code, check in health["checks"].items():
        message = check["summary"]["message"]
        count = check["summary"].get("count", 1)
        if code == "OSDMAP_FLAGS":  # such as "noout,noscrub flag(s) set"
            count = len(set(message.split()[0].split(",")) - set(hold.FLAGS))
            if not count:
                continue
        if not check.get("muted"):
            checks[code] = {"severity": check["severity"], "count": count, "message": message}
    return checks


def read_spaces(osd_df: Iterable[OsdUsage]) -> dict[int, Space]:
    """Give the space of each OSD that is in, from the nodes of `osd df`."""
    return {
        osd["id"]: Space(osd["kb"] * 1024, osd["kb_used"] * 1024) for osd in osd_df if osd["kb"] and osd["reweight"]
    }


def list_down(osdmap: Mapping[str, Any]) -> list[str]:
    """Name the OSDs that are in, and do not run."""
    return [f"osd.{osd['osd']}" for osd in osdmap["osds"] if osd["in"] and not osd["up"]]


def read_near_full_share(osdmap: Mapping[str, Any]) -> float:
    """The share of an OSD at which Ceph warns, or stops backfilling if that comes first."""
    return float(min(osdmap["nearfull_ratio"], osdmap["backfillfull_ratio"]))


class Topology:
    """The failure domains and drives under each CRUSH rule."""

    def __init__(self, crush: CrushDump, metadata: Iterable[OsdMetadata]) -> None:
        self._crush = Crush(crush)
        self._drive_of = {osd["id"]: (osd.get("hostname", ""), name_data_device(osd)) for osd in metadata}

    def placement(self, rule: int, width: int) -> Placement:
        """Describe where a pool with this rule keeps its data, if it has `width` copies or chunks."""
        kind, most, domains = self._crush.failure_domains(rule)
        needed = math.ceil(width / self._crush.count_copies_in_domain(rule))
        return Placement(kind, min(needed, most or needed), [self._by_drive(osds) for osds in domains])

    def compute_fullest_once_healed(self, rule: int, size: int, spaces: Mapping[int, Space]) -> float:
        """Work out how full a pool's fullest drive would be, once Ceph has healed the worst loss that it can heal.

        Without a spare failure domain, the loss of a whole one moves no data. What moves data then is a loss inside a
        domain: of a drive, or of a host if the domain can spare one.
        """
        by_drive = self.placement(rule, size)
        if len(by_drive.drives(spaces)) > by_drive.width:
            return healing.compute_fullest_after_loss(by_drive, spaces)
        copies_in_domain = math.ceil(size / by_drive.width)
        domains = [self._group_by_host(drives, spaces) for drives in by_drive.domains]
        with_spare_host = [hosts for hosts in domains if len(hosts) > copies_in_domain]
        by_host = Placement(by_drive.failure_domain, by_drive.width, with_spare_host)
        return max(healing.compute_fullest_after_inner_loss(placement, spaces) for placement in (by_drive, by_host))

    def _group_by_host(self, drives: Iterable[Sequence[int]], serving: Collection[int]) -> list[list[int]]:
        """Group those OSDs of these drives that are `serving` by their host."""
        hosts: dict[str, list[int]] = {}
        for drive in drives:
            for number in drive:
                if number in serving:
                    host, _ = self._drive_of.get(number, ("", ""))
                    hosts.setdefault(host, []).append(number)
        return list(hosts.values())

    def osds_of(self, chosen: Iterable[PoolDetail]) -> set[int]:
        return {osd for rule in {pool["crush_rule"] for pool in chosen} for osd in self._crush.osds(rule)}

    def placements_on(self, osds: Collection[int], all_pools: Sequence[PoolDetail]) -> list[Placement]:
        """Give the placement of every pool that has data on these OSDs, and so would heal onto them.

        The manager's pool is too small to count.
        """
        kinds = {(pool["crush_rule"], pool["size"]) for pool in all_pools if pool["pool_name"] not in MANAGERS_POOLS}
        placements = [self.placement(rule, width) for rule, width in sorted(kinds)]
        return [placement for placement in placements if not placement.osds.isdisjoint(osds)]

    def bulk_pools(self, osds: Collection[int], all_pools: Sequence[PoolDetail]) -> list[str]:
        """Other clients' pools on these OSDs that the autoscaler sizes by the capacity which other pools leave.

        If test data took much of that, it would merge their placement groups, and so move their data.
        """
        return [
            pool["pool_name"]
            for pool in filter(is_someone_elses, all_pools)
            if pool["pg_autoscale_mode"] == "on"
            and "bulk" in pool["flags_names"].split(",")
            and not self.osds_of([pool]).isdisjoint(osds)
        ]

    def _by_drive(self, osds: Collection[int]) -> list[list[int]]:
        drives: dict[object, list[int]] = {}
        for number in sorted(osds):
            drives.setdefault(self._drive_of.get(number, number), []).append(number)
        return list(drives.values())


def name_data_device(osd: OsdMetadata) -> str:
    """The name of the drive that holds an OSD's data."""
    return osd.get("bluestore_bdev_devices") or osd.get("devices") or f"of osd.{osd['id']}"


def compute_least_heal_share(placements: Iterable[Placement], osds: Mapping[int, Space]) -> float:
    return min((placement.heal_share(osds) for placement in placements), default=1.0)
