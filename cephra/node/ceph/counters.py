"""The cluster's state and its pools' counters, once a second. A thread asks, so that a hung monitor delays nothing."""

from __future__ import annotations

import collections
import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph.cli import CONF
from cephra.node.ceph.connection import Connection
from cephra.node.ceph.health import is_clean

TIMEOUT_S = 10
PHASE_S = 0.7
"""Asking at this point of each second has the answer ready for the sample at the next."""


class Counters:
    def __init__(self, pools: Sequence[str], retired: Sequence[str] = ()) -> None:
        """The `retired` OSDs are known to be out."""
        self._pools, self._retired = pools, retired
        self._found: collections.deque[dict[str, Any]] = collections.deque(maxlen=1)
        self._closed = threading.Event()
        self._map: dict[str, Any] = {"epoch": None}
        threading.Thread(target=self._follow, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def take(self) -> dict[str, Any] | None:
        """What was found since the last call: a state, or an `error`."""
        return self._found.pop() if self._found else None

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                with contextlib.closing(Connection(CONF, TIMEOUT_S)) as ceph:
                    while not self._closed.is_set():
                        self._found.append(self._state(ceph))
                        self._closed.wait((PHASE_S - time.time()) % 1)
            except (CephraError, OSError, ValueError, KeyError) as error:
                self._found.append({"error": str(error)})
                self._closed.wait(1)

    def _state(self, ceph: Connection) -> dict[str, Any]:
        if ceph.get("mon", "osd stat")["epoch"] != self._map["epoch"]:
            self._map = ceph.get("mon", "osd dump")
        names = {pool["pool"]: pool["pool_name"] for pool in self._map["pools"] if pool["pool_name"] in self._pools}
        summary, totals = ceph.get("mgr", "pg stat"), ceph.get("mgr", "pg dump", dumpcontents=["pools"])
        if not summary["pg_ready"]:
            raise CephraError("the manager does not know the placement groups yet")
        states = [state["name"] for state in summary["pg_summary"]["num_pg_by_state"]]
        unclean = {} if all(map(is_clean, states)) else {name: _unclean(ceph, n) for n, name in names.items()}
        for pool in (pool for pool in self._map["pools"] if pool["pool"] in names):
            if left := still_to_change(pool):
                unclean.setdefault(pool["pool_name"], {})["still to be split or merged"] = left
        absent = (f"osd.{osd['osd']}" for osd in self._map["osds"] if not (osd["up"] and osd["in"]))
        return {
            "time": time.time(),
            "down": [name for name in absent if name not in self._retired],
            "newest_start": max(osd["up_from"] for osd in self._map["osds"]),
            "scrubbing": any("scrubbing" in state for state in states),
            "unclean": unclean,
            "pools": {
                names[pool["poolid"]]: _totals(pool["stat_sum"])
                for pool in totals["pool_stats"]
                if pool["poolid"] in names
            },
        }


def still_to_change(pool: dict[str, Any]) -> int:
    """Ceph goes to a new number of placement groups in steps, and between two of them all are clean."""
    return int(max(abs(pool[key] - pool[f"{key}_target"]) for key in ("pg_num", "pg_placement_num")))


def _unclean(ceph: Connection, pool: int) -> dict[str, int]:
    states = (group["state"] for group in ceph.get("mgr", "pg ls", pool=pool).get("pg_stats", []))
    return dict(collections.Counter(state for state in states if not is_clean(state)))


def _totals(sums: dict[str, int]) -> dict[str, int]:
    return {
        "reads": sums["num_read"],
        "writes": sums["num_write"],
        "read_bytes": sums["num_read_kb"] * 1024,
        "write_bytes": sums["num_write_kb"] * 1024,
    }
