"""The values that daemons run with, wherever they were set: the database, a ceph.conf, a default."""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping, Sequence

from cephra.masking import masked_value
from cephra.node.ceph.cli import Ceph
from cephra.node.inventory.types import OptionInEffect
from cephra.tools.command import CommandError


def values(
    ceph: Ceph, options: Mapping[str, Sequence[str]], osds: Sequence[str], client: str
) -> dict[str, OptionInEffect | None]:
    """By `who name`. None for an option that Ceph lacks."""
    monitors = [f"mon.{name}" for name in ceph.get("quorum_status")["quorum_names"]]

    @functools.cache
    def everything(daemon: str) -> dict[str, str]:
        return dict(ceph.get("tell", daemon, "config", "show"))

    @functools.cache
    def shown(daemon: str) -> dict[str, str]:
        try:
            return {row["name"]: str(row["value"]) for row in ceph.get("config", "show", daemon)}
        except CommandError:  # the manager has not heard from it yet
            return {}

    def of(who: str, name: str) -> OptionInEffect | None:
        kind = who.partition("/")[0].partition(".")[0]
        if kind == "global":
            kind = "client" if name.startswith(("rbd_", "objecter_")) else "mon" if name.startswith("mon_") else "osd"
        daemons = [who] if who in (*osds, *monitors) else {"osd": osds, "mon": monitors}.get(kind, [])
        try:
            about = ceph.get("config", "help", name)
        except CommandError:
            # The levels of logging have no help, and only a daemon itself lists them.
            if not name.startswith("debug_") or name not in everything(monitors[0]):
                return None
            return {"values": [everything((daemons or monitors)[0])[name]], "live": True}
        if daemons:
            default = about["daemon_default"] if about.get("daemon_default", "") != "" else about["default"]
            found = {shown(daemon).get(name, str(default)) for daemon in daemons}
        else:
            found = {ceph.do("config", "get", client if kind == "client" else kind, name).strip()}
        live = kind == "client" or about["can_update_at_runtime"]
        return {"values": sorted({masked_value(name, each) for each in found}), "live": live}

    return {f"{who} {name}": of(who, name) for who, names in options.items() for name in names}


def settled(
    ceph: Ceph, options: Mapping[str, Sequence[str]], osds: Sequence[str], client: str
) -> dict[str, OptionInEffect | None]:
    """The values just after a change. Daemons tell the manager of theirs with their next report."""
    if not options:
        return {}
    time.sleep(float(ceph.do("config", "get", "mgr", "mgr_stats_period")) + 1)
    return values(ceph, options, osds, client)
