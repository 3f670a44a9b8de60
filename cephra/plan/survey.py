"""What `check` found: the minions of each role and the inventory of each."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from cephra.plan import roles

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Drives = list[dict[str, Any]]


@dataclass(frozen=True)
class Survey:
    fsid: str
    """Of the cluster that this master builds or measures."""
    members: dict[str, list[str]]
    inventory: dict[str, dict[str, Any]]
    ra_file: str | None = None
    cluster: dict[str, Any] | None = None
    """What an existing cluster told of itself. Its hosts need not be minions."""

    def hosts(self, role: str) -> list[str]:
        return [name for name in roles.holders(self.members, role) if name in self.inventory or role == "monitoring"]

    @property
    def admin(self) -> str:
        return self.members["admin"][0]

    @property
    def retired_osds(self) -> list[str]:
        """Those that an existing cluster had out before any test."""
        return list(self.cluster["retired"]) if self.cluster else []

    def hostname(self, host: str) -> str:
        """Without its domain, as Ceph has it."""
        return str(self.inventory[host]["hostname"]).partition(".")[0]

    def osd_hosts(self) -> list[str]:
        """By their minion's id where that is known, else by their own name."""
        if not self.cluster:
            return self.hosts("osd")
        minions = {self.hostname(host): host for host in self.inventory}
        return roles.in_order(minions.get(osd["host"], osd["host"]) for osd in self.cluster["osds"])

    def links(self, host: str, network: Network | None) -> list[dict[str, Any]]:
        addresses = self.inventory[host]["addresses"]
        return [link for link in addresses if network and ipaddress.ip_address(link["address"]) in network]

    def address(self, host: str, network: Network | None) -> str:
        return str(self.links(host, network)[0]["address"])

    def drives(self, host: str) -> list[dict[str, Any]]:
        """The drives that the site selects."""
        return list(self.inventory[host]["drives"]) if host in self.members["osd"] else []

    def drive_ids(self) -> dict[str, list[str]]:
        return {host: [drive["id"] for drive in self.drives(host)] for host in self.hosts("osd")}

    def new_drives(self, host: str) -> list[dict[str, Any]]:
        """Those of them that are not yet this cluster's."""
        return [drive for drive in self.drives(host) if drive["osd_of"] != self.fsid]

    def limited(self, drives_per_host: int | None) -> Survey:
        """With only so many drives on each host, those with OSDs first."""

        def first(drives: Drives) -> Drives:
            kept = sorted(drives, key=lambda drive: drive["osd_of"] != self.fsid)[:drives_per_host]
            return [drive for drive in drives if drive in kept]

        return self._with_drives(first)

    def without_osds(self) -> Survey:
        """As after a teardown, to plan another layout with."""
        return self._with_drives(lambda drives: [{**drive, "osd_of": None} for drive in drives])

    def _with_drives(self, change: Callable[[Drives], Drives]) -> Survey:
        inventory = {host: {**facts, "drives": change(facts["drives"])} for host, facts in self.inventory.items()}
        return replace(self, inventory=inventory)
