"""Waits for the cluster, and says in cephadm's own words why it is not getting there."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import last_lines, wait_until

FATAL = ("CEPHADM_APPLY_SPEC_FAIL", "CEPHADM_DAEMON_PLACE_FAIL", "CEPHADM_FAILED_DAEMON")
PATIENCE_S = 120
"""How long one of those may stand before the wait is given up. cephadm tries again about once a minute."""
POLL_S = 1
SECRET = re.compile(r"password|passwd|secret|token|(^|[_/])key$", re.IGNORECASE)

Say = Callable[[str], object]


def shortfall(status: Mapping[str, Any], osds: int, services: Mapping[str, Sequence[str]]) -> str | None:
    """What `ceph status` still lacks."""
    quorum, wanted = len(status["quorum_names"]), len(services["mon"])
    if quorum != wanted:
        return f"{quorum} of {wanted} monitors in quorum"
    managers = status["mgrmap"]["num_standbys"] + 1 if status["mgrmap"]["available"] else 0
    if managers < len(services["mgr"]):
        return f"{managers} of {len(services['mgr'])} managers running"
    osdmap = status["osdmap"]
    if not osdmap["num_osds"] == osdmap["num_up_osds"] == osdmap["num_in_osds"] == osds:
        return f"{osdmap['num_up_osds']} of {osds} OSDs up, {osdmap['num_in_osds']} in, {osdmap['num_osds']} known"
    states = status["pgmap"].get("pgs_by_state", [])
    clean = sum(state["count"] for state in states if is_clean(state["state_name"]))
    if clean < status["pgmap"]["num_pgs"]:
        return f"{clean} of {status['pgmap']['num_pgs']} placement groups active and clean"
    return None


def is_clean(state: str) -> bool:
    words = set(state.split("+"))
    return {"active", "clean"} <= words and not words & {"stale", "laggy", "inconsistent"}


def status(ceph: Ceph) -> dict[str, Any]:
    """`ceph status`, with the placement groups that the pools are meant to have: its own count lags."""
    found: dict[str, Any] = ceph.get("status")
    pools = ceph.get("osd", "pool", "ls", "detail")
    found["pgmap"]["num_pgs"] = max(found["pgmap"]["num_pgs"], sum(pool["pg_num_target"] for pool in pools))
    return found


def reasons(ceph: Ceph) -> dict[str, str]:
    checks = ceph.get("health", "detail")["checks"]
    return {
        code: "\n".join([check["summary"]["message"], *(last_lines(d["message"]) for d in check["detail"][:3])])
        for code, check in checks.items()
    }


def wait(ceph: Ceph, pending: Callable[[], str | None], deadline: float, say: Say) -> None:
    failing_since: float | None = None
    looked = time.monotonic()

    def watched() -> str | None:
        nonlocal failing_since, looked
        if not (complaint := pending()):
            return None
        say(complaint)
        if time.monotonic() - looked > 15:
            looked = time.monotonic()
            failing_since = (failing_since or looked) if reasons(ceph).keys() & FATAL else None
            if failing_since and looked - failing_since > PATIENCE_S:
                raise _gave_up(ceph, f"{complaint}, and cephadm keeps failing")
        return complaint

    if complaint := wait_until(watched, deadline, POLL_S):
        raise _gave_up(ceph, f"{complaint} after {deadline:.0f} s (cephra.cephadm.deadline)")


def _gave_up(ceph: Ceph, what: str) -> CephraError:
    said = "".join(f"\n{code}: {text}" for code, text in reasons(ceph).items())
    return CephraError(f"{what}. Ceph says:{said or ' HEALTH_OK. See `ceph log last cephadm`'}")


def snapshot(ceph: Ceph) -> dict[str, Any]:
    """What a run records of the cluster."""
    config = ceph.get("config", "dump")
    # mClock measures each OSD at its first start, and keeps a default if it does not believe the result.
    measured = {row["section"]: float(row["value"]) for row in config if "osd_mclock_max_capacity_iops" in row["name"]}
    return {
        "health": ceph.get("health"),
        "versions": ceph.get("versions"),
        "config": [{**row, "value": "(hidden)"} if SECRET.search(row["name"]) else row for row in config],
        "scheduler": ceph.do("config", "get", "osd", "osd_op_queue").strip(),
        "mclock_capacity_iops": {name: measured.get(name) for name in osd_lives(ceph)},
    }


def osd_lives(ceph: Ceph) -> dict[str, int | None]:
    """The epoch since which each OSD has been up; None if it is down or out. Any change is a disturbance."""
    osds = ceph.get("osd", "dump")["osds"]
    return {f"osd.{osd['osd']}": osd["up_from"] if osd["up"] and osd["in"] else None for osd in osds}
