"""Ceph 20 looks for stray daemons every half hour. A look during the bootstrap takes the first two for strays."""

from __future__ import annotations

from cephra.node.ceph import borrowed, releases
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import wait_until

LOOK_S = 60


def recount(ceph: Ceph) -> None:
    """If cephadm calls a daemon stray that it manages, have it look again now."""

    def mistaken() -> str:
        check = ceph.get("health", "detail")["checks"].get("CEPHADM_STRAY_DAEMON", {})
        named = {word for line in check.get("detail", ()) for word in line["message"].split()}
        return ", ".join(named & {daemon["daemon_name"] for daemon in ceph.get("orch", "ps")}) if named else ""

    if mistaken() and releases.STRAY_INTERVAL in ceph.get("config", "ls"):
        try:
            borrowed.borrow(ceph, {f"mgr {releases.STRAY_INTERVAL}": "1"})
            wait_until(mistaken, LOOK_S)
        finally:
            borrowed.give_back(ceph)
