"""Asks the cluster whether its OSDs can be restarted host by host, and whether the next host may go now."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from cephra.english import counted, some_of
from cephra.errors import CephraError
from cephra.node.ceph import outage, sharing
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import CommandError

HINDERING_FLAGS = frozenset({"noup", "nodown", "norecover", "nobackfill", "pauserd", "pausewr"})
"""With any of these, a restarted OSD would not come back, would not catch up, or would keep clients waiting."""
NOT_SERVING = frozenset({"stale", "laggy", "wait"})
"""A placement group in such a state is called active, but may serve no I/O."""
NO_OSD = 2**31 - 1
"""Stands for a missing shard in the OSDs of an erasure-coded placement group."""
UPGRADING = "cephadm has an upgrade under way, and stops OSDs itself. See `ceph orch upgrade status`"


def list_obstacles(ceph: Ceph, osds_by_host: Mapping[str, Sequence[str]], skipped_pools: Collection[str]) -> list[str]:
    """List what forbids restarting these OSDs host by host, however long one waits."""
    osdmap = ceph.get("osd", "dump")
    obstacles = list(_describe_flags(osdmap))
    if _is_upgrading(ceph):
        obstacles.append(UPGRADING)
    down = sharing.list_down(osdmap)
    if down:  # every pool would seem to lack copies
        return [*obstacles, f"{some_of(down)} must be up first"]
    groups = ceph.get("pg", "dump", "pgs_brief").get("pg_stats", [])
    for pool in osdmap["pools"]:
        if pool["pool_name"] in skipped_pools:
            continue
        placements = [group["up"] for group in groups if group["pgid"].startswith(f"{pool['pool']}.")]
        needed = _list_needed_hosts(placements, pool["min_size"], osds_by_host)
        if needed:
            obstacles.append(
                f"pool {pool['pool_name']} (size {pool['size']}, min_size {pool['min_size']}) "
                f"would stop serving I/O during the restart of {some_of(needed)}"
            )
    return obstacles


def find_objection(ceph: Ceph, names: Sequence[str]) -> str | None:
    """Say why these OSDs may not stop at this moment. Every pool counts, and not only the test's."""
    stat = ceph.get("pg", "stat")
    if not stat["pg_ready"]:
        return "the manager does not know the placement groups yet"
    inactive = sum(state["num"] for state in stat["pg_summary"]["num_pg_by_state"] if not _is_active(state["name"]))
    if inactive:
        return f"{counted(inactive, 'placement group')} must become active first"
    try:
        outage.require_safe(ceph, names)
    except CephraError as refusal:
        return str(refusal)
    if _is_upgrading(ceph):
        return UPGRADING
    osdmap = ceph.get("osd", "dump")  # last, as it takes the monitor seconds in a large cluster
    down = sharing.list_down(osdmap)
    if down:
        return f"{some_of(down)} must be up first"
    return next(_describe_flags(osdmap), None)


def _list_needed_hosts(
    placements: Sequence[Sequence[int]], min_size: int, osds_by_host: Mapping[str, Sequence[str]]
) -> list[str]:
    """List the hosts without which a placement group would have fewer than `min_size` OSDs."""
    groups = [set(osds) - {NO_OSD} for osds in placements]
    needed = []
    for host, names in osds_by_host.items():
        stopped = {int(name.removeprefix("osd.")) for name in names}
        if any(osds & stopped and len(osds - stopped) < min_size for osds in groups):
            needed.append(host)
    return needed


def _is_active(state: str) -> bool:
    words = set(state.split("+"))
    return "active" in words and not words & NOT_SERVING


def _describe_flags(osdmap: Mapping[str, Any]) -> Iterator[str]:
    """Name each hindering flag of the cluster, of an OSD, of a CRUSH bucket or of a device class."""
    flags_by_holder = {"the cluster": osdmap["flags_set"]}
    flags_by_holder.update({f"osd.{osd['osd']}": osd["state"] for osd in osdmap["osds"] if osd["in"]})
    flags_by_holder.update(osdmap["crush_node_flags"])
    flags_by_holder.update(osdmap["device_class_flags"])
    for holder, flags in flags_by_holder.items():
        hindering = sorted(HINDERING_FLAGS.intersection(flags))
        if hindering:
            yield f"{holder} has {', '.join(hindering)} set"


def _is_upgrading(ceph: Ceph) -> bool:
    """Tell whether cephadm has an upgrade under way, or paused. Without one, Ceph 20 answers in prose."""
    try:
        status = ceph.get("orch", "upgrade", "status")
    except CommandError:  # no orchestrator is running, so none stops an OSD
        return False
    return bool(status and status["in_progress"])
