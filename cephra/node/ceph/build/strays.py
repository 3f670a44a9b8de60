"""Clears a false warning of stray daemons.

Ceph 20 looks for stray daemons every half hour. A look during the bootstrap takes the first two daemons for strays.
"""

from __future__ import annotations

from functools import partial

from cephra.node.ceph import borrowed, releases
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import wait_until

RECOUNT_S = 60


def recount(ceph: Ceph) -> None:
    """Have cephadm look again now if it calls a daemon stray that it manages."""
    if not _name_false_strays(ceph) or releases.STRAY_INTERVAL not in ceph.get("config", "ls"):
        return
    try:
        borrowed.borrow(ceph, {f"mgr {releases.STRAY_INTERVAL}": "1"})
        wait_until(partial(_name_false_strays, ceph), RECOUNT_S)
    finally:
        borrowed.give_back(ceph)


def _name_false_strays(ceph: Ceph) -> str:
    check = ceph.get("health", "detail")["checks"].get("CEPHADM_STRAY_DAEMON", {})
    words: set[str] = set()
    for line in check.get("detail", ()):
        words.update(line["message"].split())
    if not words:
        return ""
    managed = {daemon["daemon_name"] for daemon in ceph.get("orch", "ps")}
    return ", ".join(words & managed)
