"""Turns scrubbing, the balancer and the autoscaler off for a test, and back on.

What was turned off is noted in the cluster first, so that whoever comes next can put it back.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict, cast

from cephra.errors import CephraError
from cephra.node.ceph import borrowed, releases
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import wait_until

NOTE = "cephra/held"
FLAGS = ("noscrub", "nodeep-scrub")
POLL_S = 2
"""From the manager's figures to the observer's next sample, with a second to spare."""


class Held(TypedDict, total=False):
    """What cephra has turned off."""

    flags: list[str]
    pools: list[str]
    balancer: bool
    lag_s: float
    """How old the pools' counters can be."""


def _noted(ceph: Ceph) -> Held:
    return cast("Held", ceph.kept(NOTE))


def hold(ceph: Ceph) -> Held:
    osdmap, held = ceph.get("osd", "dump"), _noted(ceph)
    flags = [flag for flag in FLAGS if flag not in osdmap["flags_set"]]
    # Pool by pool: undoing `noautoscale` would turn the autoscaler on for every pool.
    pools = [pool["pool_name"] for pool in osdmap["pools"] if pool["pg_autoscale_mode"] == "on"]
    balancer = ceph.get("balancer", "status")["active"]
    held = {
        "flags": sorted({*flags, *held.get("flags", ())}),
        "pools": sorted({*pools, *held.get("pools", ())}),
        "balancer": balancer or held.get("balancer", False),
    }
    ceph.keep(NOTE, held)
    # `balancer on` alone would leave an option in the database that was not there before.
    off = ["mgr/balancer/active"] if balancer else []
    off += [releases.STATS_AUTOTUNE] if releases.STATS_AUTOTUNE in ceph.get("config", "ls") else []
    borrowed.borrow(ceph, {f"mgr {name}": "false" for name in off})
    _turn(ceph, flags, pools, balancer, "off")
    return {**held, "lag_s": lag_s(ceph)}


def lag_s(ceph: Ceph) -> float:
    periods = (float(ceph.do("config", "get", "mgr", name)) for name in ("mgr_stats_period", "mgr_tick_period"))
    return sum(periods) + POLL_S


def flush_stats(ceph: Ceph, osds: Sequence[int], seconds: float) -> None:
    """Returns once the manager has what these OSDs, or all, have counted so far. Unasked, they report every 5 s."""
    osds = osds or ceph.get("osd", "ls")
    reports = ceph.of_osds(osds, "flush_pg_stats")

    def lacking() -> str | None:
        for number in list(reports):
            if int(ceph.do("osd", "last-stat-seq", f"osd.{number}")) < reports[number]:
                return f"the manager has not taken in the report of osd.{number}"
            del reports[number]
        return None

    if complaint := wait_until(lacking, seconds, 0.1) if len(reports) == len(osds) else "not every OSD answers":
        raise CephraError(complaint)


def release(ceph: Ceph) -> Held:
    """Returns what was turned back on. Borrowed options go back too."""
    if held := _noted(ceph) if ceph.exists else Held():
        pools = set(held["pools"]) & set(ceph.get("osd", "pool", "ls")) if held["pools"] else set()
        _turn(ceph, held["flags"], sorted(pools), held["balancer"], "on")
        ceph.do("config-key", "rm", NOTE)
    if ceph.exists:
        borrowed.give_back(ceph)
    return held


def _turn(ceph: Ceph, flags: list[str], pools: list[str], balancer: bool, state: str) -> None:
    ceph.do_together(
        *(("osd", "set" if state == "off" else "unset", flag) for flag in flags),
        *(("osd", "pool", "set", pool, "pg_autoscale_mode", state) for pool in pools),
        *([("balancer", state)] if balancer else []),
    )
