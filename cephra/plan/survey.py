"""What `check` found: the minions of each role and the inventory of each."""

from __future__ import annotations

import ipaddress
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cephra.node.ceph.identify import Identified
from cephra.node.inventory.host import short_name
from cephra.node.inventory.types import Drive, ExistingCluster, Inventory, Link
from cephra.plan import roles

if TYPE_CHECKING:
    from cephra.services.service import AnyService

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
Drives = list[Drive]


@dataclass(frozen=True)
class Survey:
    fsid: str
    """Of the cluster that this master builds or measures."""
    members: dict[str, list[str]]
    inventory: dict[str, Inventory]
    ra_file: str | None = None
    cluster: ExistingCluster | None = None
    """What an existing cluster told of itself. Its hosts need not be minions."""
    ceph: Identified | None = None
    """Which Ceph it is, once the cluster or its image can be asked."""

    def hosts(self, role: str) -> list[str]:
        return [name for name in roles.holders(self.members, role) if name in self.inventory or role == "monitoring"]

    @property
    def admin(self) -> str:
        return self.members["admin"][0]

    def service_hosts(self, service: AnyService) -> list[str]:
        """List the hosts of a service: those of the first of its roles that the site has given to any."""
        for role in service.host_roles:
            hosts = self.hosts(role)
            if hosts:
                return hosts
        return []

    @property
    def gateway_hosts(self) -> list[str]:
        return self.hosts("rgw") or self.hosts("osd")

    @property
    def mds_hosts(self) -> list[str]:
        return self.hosts("mds") or self.hosts("mon") or [self.admin]

    @property
    def retired_osds(self) -> list[str]:
        """Those that an existing cluster had out before any test."""
        return list(self.cluster["retired"]) if self.cluster else []

    @property
    def measured_osds(self) -> list[int]:
        """Those under an existing cluster's CRUSH rule. Empty where all are measured."""
        return [osd["id"] for osd in self.cluster["osds"]] if self.cluster else []

    def is_built(self, host: str) -> bool:
        """Whether it has daemons of this cluster."""
        return host in self.inventory and self.fsid in self.inventory[host].get("clusters", ())

    def hostname(self, host: str) -> str:
        """Without its domain, as Ceph has it."""
        return short_name(self.inventory[host]["hostname"])

    def minions(self) -> dict[str, str]:
        """By the name that Ceph has for each one's host."""
        return {self.hostname(host): host for host in self.inventory}

    def osd_hosts(self) -> list[str]:
        """By their minion's id where that is known, else by their own name."""
        if not self.cluster:
            return self.hosts("osd")
        minions = self.minions()
        return roles.in_order(minions.get(osd["host"], osd["host"]) for osd in self.cluster["osds"])

    def links(self, host: str, network: Network | None) -> list[Link]:
        addresses = self.inventory[host]["addresses"]
        return [link for link in addresses if network and ipaddress.ip_address(link["address"]) in network]

    def address(self, host: str, network: Network | None) -> str:
        return self.links(host, network)[0]["address"]

    def drives(self, host: str) -> list[Drive]:
        """The drives that the site selects."""
        return list(self.inventory[host]["drives"]) if host in self.members["osd"] else []

    def all_drives(self) -> list[Drive]:
        """Those of all OSD hosts."""
        return [drive for host in self.hosts("osd") for drive in self.drives(host)]

    def osd_devices(self, host: str) -> list[str]:
        """The block devices that an existing cluster's OSDs use there, by their names under /dev."""
        own = (osd for osd in (self.cluster["osds"] if self.cluster else ()) if osd["host"] == self.hostname(host))
        return sorted({name for osd in own for name in osd["device"].split(",")})

    def drive_ids(self) -> dict[str, list[str]]:
        return {host: [drive["id"] for drive in self.drives(host)] for host in self.hosts("osd")}

    def new_drives(self, host: str) -> list[Drive]:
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
        inventory: dict[str, Inventory] = {
            host: {**facts, "drives": change(facts["drives"])} for host, facts in self.inventory.items()
        }
        return replace(self, inventory=inventory)
