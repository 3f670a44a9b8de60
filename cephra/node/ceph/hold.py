"""Turns scrubbing, the balancer and the autoscaler off for a test, and back on.

What was turned off is noted in the cluster first, so that whoever comes next can put it back.
"""

from __future__ import annotations

from typing import Any

from cephra.node.ceph import borrowed
from cephra.node.ceph.cli import Ceph

NOTE = "cephra/held"
FLAGS = ("noscrub", "nodeep-scrub")
POLL_S = 2
"""From the manager's figures to the observer's next sample, with a second to spare."""


def hold(ceph: Ceph) -> dict[str, Any]:
    """Returns what is held, and `lag_s`: how old the pools' counters can be."""
    osdmap, held = ceph.get("osd", "dump"), ceph.kept(NOTE)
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
    borrowed.borrow(ceph, {"mgr mgr/balancer/active": "false"} if balancer else {})
    _turn(ceph, flags, pools, balancer, "off")
    return {**held, "lag_s": lag_s(ceph)}


def lag_s(ceph: Ceph) -> float:
    periods = (float(ceph.do("config", "get", "mgr", name)) for name in ("mgr_stats_period", "mgr_tick_period"))
    return sum(periods) + POLL_S


def release(ceph: Ceph) -> dict[str, Any]:
    """Returns what was turned back on. Borrowed options go back too."""
    if held := ceph.kept(NOTE) if ceph.exists else {}:
        pools = set(held["pools"]) & set(ceph.get("osd", "pool", "ls")) if held["pools"] else set()
        _turn(ceph, held["flags"], sorted(pools), held["balancer"], "on")
        ceph.do("config-key", "rm", NOTE)
    if ceph.exists:
        borrowed.give_back(ceph)
    return held


def _turn(ceph: Ceph, flags: list[str], pools: list[str], balancer: bool, state: str) -> None:
    for flag in flags:
        ceph.do("osd", "set" if state == "off" else "unset", flag)
    for pool in pools:
        ceph.do("osd", "pool", "set", pool, "pg_autoscale_mode", state)
    if balancer:
        ceph.do("balancer", state)
