"""The size of a cluster: as surveyed, or else as far as the site and the paper tell."""

from __future__ import annotations

from dataclasses import dataclass

from cephra.errors import CephraError
from cephra.node.inventory.types import Drive
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.ra.sections.limits import MOST_OSDS


@dataclass(frozen=True)
class Shape:
    mon_hosts: int
    client_hosts: int
    drives: tuple[int, ...]
    """How many each OSD host has."""
    smallest_drive: int | None
    memory_per_drive: int | None
    """On the OSD host that has least."""
    cores_per_drive: float | None
    room: int | None = None
    """Raw bytes that cephra may fill, in a cluster that holds other data."""

    @property
    def capacity(self) -> int | None:
        """Raw bytes, counting every drive as the smallest: that one fills first."""
        return self.smallest_drive and self.smallest_drive * sum(self.drives)

    @property
    def osd_hosts(self) -> int:
        return len(self.drives)


def usable_size(drive: Drive, method: str) -> int:
    """Only a layout of namespaces uses more than a drive's largest one. Capacity that no namespace has stays spare."""
    return drive.get("in_namespaces", drive["capacity"]) if method == "namespaces" else drive["size"]


def surveyed(settings: Settings, survey: Survey) -> Shape:
    hosts = survey.hosts("osd")
    sizes = [usable_size(drive, settings.layout.method) for host in hosts for drive in survey.drives(host)]
    return Shape(
        mon_hosts=len(survey.hosts("mon")),
        client_hosts=len(survey.hosts("client")),
        drives=tuple(len(survey.drives(host)) for host in hosts),
        smallest_drive=min(sizes),
        cores_per_drive=min(survey.inventory[host]["cores"] / len(survey.drives(host)) for host in hosts),
        memory_per_drive=min(survey.inventory[host]["memory"] // len(survey.drives(host)) for host in hosts),
    )


def assumed(settings: Settings) -> Shape:
    """Lists of minions and of plain paths can be counted without a master; targets and wildcards cannot."""
    paper = settings.planned_hardware

    def count(target: str | list[str] | None, otherwise: int) -> int:
        return len(set(target)) if isinstance(target, list) else otherwise

    hosts = count(settings.roles.osd, paper.osd_hosts)
    paths, serials = set(settings.drives.paths), set(settings.drives.serials)
    drives = (paper.drives_per_host,) * hosts
    if serials:
        drives = tuple(len(range(host, len(serials), hosts)) for host in range(hosts))
    elif paths and not any(wildcard in path for path in paths for wildcard in "*?["):
        drives = (len(paths),) * hosts
    drives = tuple(min(each, settings.layout.drives_per_host or each) for each in drives)
    osds = sum(drives) * settings.layout.osds_per_drive
    if osds > MOST_OSDS:
        raise CephraError(
            f"cephra.hardware: osd_hosts, drives_per_host and layout.osds_per_drive make {osds:,} OSDs; "
            f"the limit is {MOST_OSDS:,}"
        )
    return Shape(
        mon_hosts=count(settings.roles.mon, paper.mon_hosts),
        client_hosts=count(settings.roles.client, paper.client_hosts),
        drives=drives,
        smallest_drive=paper.drive_size,
        cores_per_drive=paper.cores and paper.cores / max(drives),
        memory_per_drive=paper.memory and paper.memory // max(drives),
    )


def assumed_hosts(settings: Settings, shape: Shape) -> tuple[list[str], list[str], list[str]]:
    """Those with daemons, with OSDs and with clients. Roles that name the same minions or target share their hosts."""

    def named(role: str, count: int) -> list[str]:
        if isinstance(target := getattr(settings.roles, role), list):
            return list(dict.fromkeys(target))
        group = target or ("osd" if settings.planned_hardware.colocated else role)
        return [f"{group} {number}" for number in range(count)]

    osds = named("osd", shape.osd_hosts)
    managers = settings.roles.mgr if isinstance(settings.roles.mgr, list) else []
    daemons = list(dict.fromkeys([*osds, *named("mon", shape.mon_hosts), *managers]))
    return daemons, osds, named("client", shape.client_hosts)
