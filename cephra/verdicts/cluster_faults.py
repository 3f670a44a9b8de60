"""What fails orch.accept in the cluster as a whole: its health, its flags, and pools that cannot heal."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from cephra.english import counted, in_words, some_of
from cephra.model.redundancy import PoolRedundancy, Redundancy
from cephra.node.ceph.sharing import HARMLESS_CHECKS, MANAGERS_POOLS
from cephra.results.head import Health, HealthCheck, Snapshot

HARM_OF_FLAGS = {
    "noout": "a dead OSD's data is never rebuilt",
    "nodown": "a dead OSD holds up its I/O",
    "noup": "an OSD that restarts stays down",
    "noin": "an OSD that comes back gets no data",
    "norecover": "lost copies are not made anew",
    "nobackfill": "no data moves to another OSD",
    "norebalance": "misplaced data stays where it is",
    "noscrub": "damage to objects goes unseen",
    "nodeep-scrub": "damage to their data goes unseen",
    "nosnaptrim": "deleted snapshots keep their space",
    "pauserd": "clients cannot read",
    "pausewr": "clients cannot write",
}
FLAGS_CHECK = "OSDMAP_FLAGS"
OF_THE_LABS_MACHINE = "MON_DISK_LOW"
"""The lab's monitors share the disk of the machine that it runs on."""
ERROR = "HEALTH_ERR"


def list_faults(snapshot: Snapshot, is_lab: bool, is_existing: bool) -> list[str]:
    """Say in one line each what is wrong with the cluster at the end of a run, when cephra's own flags are gone."""
    redundancy = snapshot.get("redundancy")
    excused = set(HARMLESS_CHECKS)
    if redundancy:
        excused.add(FLAGS_CHECK)  # the flags are judged one by one
    if is_lab:
        excused.add(OF_THE_LABS_MACHINE)

    faults = list(_judge_health(snapshot["health"], excused))
    if redundancy:
        faults += judge_flags(redundancy)
        faults += _judge_osds(redundancy, is_existing)
        faults += _judge_pools(redundancy)
    return faults


def list_untested(snapshot: Snapshot, is_existing: bool) -> Iterator[str]:
    """Say what the look at the cluster has left out, or has let pass on the operator's word."""
    checks = snapshot["health"]["checks"]
    muted = [code for code, check in checks.items() if check.get("muted") and check.get("severity") != ERROR]
    if muted:
        yield f"Health checks that are muted: {in_words(muted)}"
    redundancy = snapshot.get("redundancy")
    if not redundancy:
        yield "Whether the pools survive and heal a loss: the run has no record of them"
        return
    if is_existing and redundancy["out"]:
        yield f"OSDs that are out: {some_of(redundancy['out'])}"
    without_spare = [pool for pool in select_pools(redundancy) if has_no_spare(pool)]
    if without_spare:
        kind = without_spare[0]["failure_domain"]
        names = some_of([pool["name"] for pool in without_spare])
        yield f"Healing without a spare {kind}: every {kind} has a part of {names}, which stays degraded if one is down"


def list_health_checks(health: Health, is_lab: bool) -> list[str]:
    """Name the health checks that tell of a fault, by their codes."""
    excused = {*HARMLESS_CHECKS, OF_THE_LABS_MACHINE} if is_lab else set(HARMLESS_CHECKS)
    return [code for code, check in health["checks"].items() if is_fault(code, check, excused)]


def _judge_health(health: Health, excused: set[str]) -> Iterator[str]:
    """Name each health check that tells of a fault. A muted warning is one that the operator has accepted."""
    if health["status"] != "HEALTH_OK" and not health["checks"]:
        yield f"the cluster is at {health['status']}"
    for code, check in health["checks"].items():
        if is_fault(code, check, excused):
            yield f"{check.get('severity', health['status'])}, {code}: {check['summary']['message']}"


def is_fault(code: str, check: HealthCheck, excused: Collection[str]) -> bool:
    """Tell whether a health check tells of a fault. An error always does."""
    is_excused = code in excused or check.get("muted", False)
    return check.get("severity") == ERROR or not is_excused


def judge_flags(redundancy: Redundancy) -> list[str]:
    """Say of each harmful flag that is set what it does."""
    return [f"the flag {flag} is set, so {harm}" for flag, harm in HARM_OF_FLAGS.items() if flag in redundancy["flags"]]


def has_no_spare(pool: PoolRedundancy) -> bool:
    """Tell whether a pool has a part in every failure domain, so that a lost one's data has nowhere to go."""
    return pool["domains"] == pool["spread"]


def _judge_osds(redundancy: Redundancy, is_existing: bool) -> Iterator[str]:
    """Name the OSDs that do not serve. An existing cluster may have retired some."""
    if redundancy["down"]:
        yield f"down: {some_of(redundancy['down'])}"
    if redundancy["out"] and not is_existing:
        yield f"out: {some_of(redundancy['out'])}"


def select_pools(redundancy: Redundancy) -> list[PoolRedundancy]:
    """Leave out the manager's pool, which holds no client's data."""
    return [pool for pool in redundancy["pools"] if pool["name"] not in MANAGERS_POOLS]


def _judge_pools(redundancy: Redundancy) -> Iterator[str]:
    """Give a line for each weakness, with the pools that have it."""
    pools_by_weakness: dict[str, list[str]] = {}
    for pool in select_pools(redundancy):
        weakness = find_weakness(pool)
        if not weakness:
            weakness = find_lack_of_room(pool["fullest_after_loss"], redundancy["backfill_full"])
        if weakness:
            pools_by_weakness.setdefault(weakness, []).append(pool["name"])
    for weakness, names in pools_by_weakness.items():
        yield f"{'pool' if len(names) == 1 else 'pools'} {some_of(names)}: {weakness}"


def find_weakness(pool: PoolRedundancy) -> str | None:
    """Say why a pool would not survive the loss of one failure domain, if it would not."""
    kind = pool["failure_domain"]
    left = pool["size"] - math.ceil(pool["size"] / pool["spread"])
    if pool["domains"] < pool["spread"]:
        return f"the CRUSH rule needs {counted(pool['spread'], kind)}, and finds {pool['domains']}"
    if left < pool["data_chunks"]:
        return f"the loss of one {kind} loses data"
    if kind == "osd":
        return "the failure domain is the OSD, so the loss of one host can lose data"
    if left < pool["min_size"]:
        return f"the loss of one {kind} stops I/O, as min_size is {pool['min_size']} of {pool['size']}"
    return None


def find_lack_of_room(fullest_after_loss: float, backfill_full: float) -> str | None:
    """Say that Ceph could not heal a loss, if a drive would then be too full."""
    if fullest_after_loss < backfill_full:
        return None
    return (
        f"no room to heal: after a loss a drive would be {fullest_after_loss:.0%} full, "
        f"and Ceph stops at {backfill_full:.0%}"
    )
