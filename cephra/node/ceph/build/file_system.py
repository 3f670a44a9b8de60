"""cephra's file system, with metadata servers of its own."""

from __future__ import annotations

from functools import partial
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph import releases
from cephra.node.ceph.build import placed, pools
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change
from cephra.node.pillar import FileSystemPlan
from cephra.tools.command import CommandError, wait_until

NAME = "cephra"
SERVICE = f"mds.{NAME}"
META_POOL = "cephra-fs-meta"
COUNTED = {"create": ["create"], "delete": ["unlink"], "stat": ["lookup", "getattr"]}
"""The MDS's names for the requests that each operation makes."""
PURGE_S = 12
"""An MDS looks for what to purge every five seconds."""


def _listed(ceph: Ceph) -> Any:
    found = next((each for each in ceph.get("fs", "ls", before_bootstrap=[]) if each["name"] == NAME), None)
    if found and found["metadata_pool"] != META_POOL:
        raise CephraError(f"the cluster has a file system {NAME} that cephra did not make. Rename or remove it")
    return found


def _daemons(ceph: Ceph) -> list[Any]:
    """Those that have a rank."""
    return list(ceph.get("fs", "get", NAME)["mdsmap"]["info"].values())


def compare(ceph: Ceph, plan: FileSystemPlan, patience_s: float) -> list[Change]:
    if (found := _listed(ceph)) and found["data_pools"][0] != plan["pools"][0]:
        raise CephraError(f"file system {NAME} has another first data pool, which cannot be changed. Run orch.clean")

    def make() -> None:
        pools.open_to(ceph, "cephfs", [META_POOL, *plan["pools"]])
        # The daemons come first, so that the new file system takes no standby from another.
        ceph.apply(plan["spec"])
        if not found:
            placed.await_ready(ceph, SERVICE, partial(_too_few_standbys, ceph, plan["active"] + 1), patience_s)
            ceph.do("fs", "new", NAME, META_POOL, plan["pools"][0], "--force")
        _leave_other_standbys_alone(ceph)
        for pool in (pool for pool in plan["pools"] if pool not in _listed(ceph)["data_pools"]):
            ceph.do("fs", "add_data_pool", NAME, pool)
        ceph.do("fs", "set", NAME, "max_mds", str(plan["active"]))
        placed.await_ready(ceph, SERVICE, partial(_unready, ceph, plan["active"]), patience_s)

    changes = placed.compare(ceph, SERVICE, plan, {"active": plan["active"], **plan["spec"]["placement"]}, make)
    if changes and (served := served_by_own_daemons(ceph)):
        raise CephraError(
            f"{SERVICE} would be made anew, but one of its daemons stands in for file system {', '.join(served)}. "
            "Bring that file system's own metadata servers back first"
        )
    return changes


def _leave_other_standbys_alone(ceph: Ceph) -> None:
    """Keep cephra's file system from taking the standby of another, which would then have none."""
    if "refuse_standby_for_another_fs" in ceph.get("fs", "get", NAME)["mdsmap"].get("flags_state", {}):
        ceph.do("fs", "set", NAME, "refuse_standby_for_another_fs", "true")


def served_by_own_daemons(ceph: Ceph) -> list[str]:
    """Name the other file systems in which one of cephra's metadata servers has stepped in, as a last resort."""
    if not placed.is_ours(ceph, SERVICE):
        return []
    served = []
    for other in ceph.get("fs", "dump")["filesystems"]:
        name = other["mdsmap"]["fs_name"]
        daemons = [daemon["name"] for daemon in other["mdsmap"]["info"].values()]
        if name != NAME and any(daemon.startswith(f"{NAME}.") for daemon in daemons):
            served.append(name)
    return served


def _too_few_standbys(ceph: Ceph, wanted: int) -> str | None:
    count = sum(each["name"].startswith(f"{NAME}.") for each in ceph.get("fs", "dump")["standbys"])
    return f"{count} of {wanted} metadata servers have started" if count < wanted else None


def _unready(ceph: Ceph, active: int) -> str | None:
    states = sorted("laggy" if "laggy_since" in each else each["state"] for each in _daemons(ceph))
    if states != ["up:active"] * active:
        return f"{active} metadata servers should be active, and they are {', '.join(states) or 'not there'}"
    return _too_few_standbys(ceph, 1)


def counters(ceph: Ceph) -> dict[str, dict[str, float]]:
    """Of each MDS that has a rank: its `life`, its requests so far by operation, and the files it has yet to purge."""
    found = {}
    for daemon in _daemons(ceph):
        dump = ceph.get("tell", f"mds.{daemon['name']}", "perf", "dump")
        served, purging = dump["mds_server"], dump["purge_queue"]
        found[f"mds.{daemon['name']}"] = {
            "life": daemon["gid"],
            **{key: sum(served[f"req_{name}_latency"]["avgcount"] for name in own) for key, own in COUNTED.items()},
            "to_purge": dump["mds_cache"]["num_strays"] + purging["pq_item_in_journal"] + purging["pq_executing"],
        }
    return found


def await_purge(ceph: Ceph) -> None:
    """For as long as that makes progress. An MDS keeps a few strays until it trims its journal."""

    def left() -> str | None:
        return str(count) if (count := sum(each["to_purge"] for each in counters(ceph).values())) else None

    if placed.is_ours(ceph, SERVICE) and _listed(ceph):
        wait_until(left, PURGE_S, follows_progress=True)


def disturbed_by_removal(ceph: Ceph) -> list[str]:
    """Name the other file systems whose metadata servers Ceph would fail over if cephra's were removed.

    In some releases `fs rm` clears the affinity of every active metadata server. The monitor then replaces each by a
    standby that still has its affinity.
    """
    if not placed.is_ours(ceph, SERVICE) or not _listed(ceph):
        return []
    versions = [releases.version_in(text) for text in ceph.get("versions")["mon"]]
    if all(version and releases.keeps_mds_affinity_on_fs_rm(version) for version in versions):
        return []
    disturbed = []
    for other in ceph.get("fs", "dump")["filesystems"]:
        name = other["mdsmap"]["fs_name"]
        has_affinity = any(daemon["join_fscid"] == other["id"] for daemon in other["mdsmap"]["info"].values())
        if name != NAME and has_affinity:
            disturbed.append(name)
    return disturbed


def remove(ceph: Ceph, test: bool) -> list[str]:
    """Returns what there was. The files go with the pools."""
    if not placed.is_ours(ceph, SERVICE):
        return []
    found = _listed(ceph)
    if found and not test:
        try:
            ceph.do("fs", "fail", NAME)
        except CommandError:  # while an MDS is behind, newer releases want a confirmation that older ones refuse
            ceph.do("fs", "fail", NAME, "--yes-i-really-mean-it")
        ceph.do("fs", "rm", NAME, "--yes-i-really-mean-it")
    if not test:
        placed.remove(ceph, SERVICE)
    return [*([f"file system {NAME}"] if found else []), f"service {SERVICE}"]
