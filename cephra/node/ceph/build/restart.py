"""Keeps track of OSDs that run with options older than the cluster's, and restarts them."""

from __future__ import annotations

from collections.abc import Iterable

from cephra.node.ceph.cli import Ceph
from cephra.node.inventory.host import short_name
from cephra.tools.command import run

DUE = "cephra/restart"
"""In the cluster, so that a restart that was cut off is not forgotten: each OSD, and the epoch in which it started."""


def _starts(ceph: Ceph) -> dict[str, int]:
    """The epoch in which each OSD last came up, whether or not it still is."""
    return {f"osd.{osd['osd']}": osd["up_from"] for osd in ceph.get("osd", "dump")["osds"]}


def require(ceph: Ceph, whom: Iterable[str]) -> None:
    """Note that options changed for `whom`: `global`, `osd`, `osd/mask` or `osd.N`."""
    starts = _starts(ceph)
    if names := {name for who in whom for name in starts if name == who or not who.startswith("osd.")}:
        ceph.keep(DUE, {**ceph.kept(DUE), **{name: starts[name] for name in names}})


def hosts(ceph: Ceph) -> dict[str, list[int]]:
    """The OSDs by the short name of their host."""
    by_host = ceph.get("node", "ls", "osd", before_bootstrap={})
    return {short_name(host): sorted(numbers) for host, numbers in by_host.items()}


def stale(ceph: Ceph) -> dict[str, list[str]]:
    """By short host name, the OSDs that have not come up since their options changed."""
    if not (due := ceph.kept(DUE)):
        return {}
    waiting = {name for name, epoch in _starts(ceph).items() if due.get(name) == epoch}
    by_host = {
        host: [name for number in numbers if (name := f"osd.{number}") in waiting]
        for host, numbers in hosts(ceph).items()
    }
    return {host: names for host, names in by_host.items() if names}


def units_of(fsid: str, names: Iterable[str]) -> list[str]:
    return [f"ceph-{fsid}@{name}.service" for name in names]


def restart(fsid: str, names: Iterable[str]) -> None:
    """On the OSDs' own host: cephadm never carries out a restart in an unmanaged service."""
    units = units_of(fsid, names)
    # cephadm's units give up after five starts in half an hour.
    run(["systemctl", "reset-failed", *units], check=False)
    run(["systemctl", "restart", *units], timeout=1800)
