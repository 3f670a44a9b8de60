"""Hosts and drives for a plan that has seen none: the site's where it lists them, and else names to be replaced."""

from __future__ import annotations

import re

from cephra.node.disks import geometry
from cephra.node.inventory.types import Drive, Inventory, Volume
from cephra.plan import roles
from cephra.plan.build import Plan
from cephra.plan.cluster import layout
from cephra.plan.survey import Network, Survey

BLANK = "REPLACE"
"""Starts the name of whatever only the reader can know. No host or device has such a name."""
ANY_SIZE = 10**13
"""Only to tell data from DB. It is written nowhere."""


class Unseen(Survey):
    def address(self, host: str, network: Network | None) -> str:
        return f"{BLANK}-address"


def assumed(plan: Plan) -> Survey:
    def named(role: str, count: int) -> list[str]:
        listed = getattr(plan.settings.roles, role)
        if isinstance(listed, list) and all(re.fullmatch(r"\w[\w.-]{0,252}", name, re.ASCII) for name in listed):
            return roles.in_order(listed)
        return [f"{BLANK}-{role}{number + 1}" for number in range(count)]

    shape = plan.shape
    members = {"osd": named("osd", shape.osd_hosts), "mon": named("mon", shape.mon_hosts)}
    members["client"] = named("client", shape.client_hosts)
    members["mgr"] = named("mgr", 2) if plan.settings.roles.mgr else members["mon"][:2]
    members["admin"] = named("admin", 0) or members["mon"][:1]
    inventory = {host: _host(host) for host in roles.holders(members, "all")}
    for host, count in zip(members["osd"], shape.drives, strict=True):
        inventory[host]["drives"] = [_drive(plan, number) for number in range(count)]
    return Unseen("", members, inventory)


def _host(name: str) -> Inventory:
    return Inventory(
        hostname=name, os="", os_family="", salt="", kernel="", cpu="", threads=0, cores=0, numa_nodes=1, memory=0,
        iommu=False, c_states=False, mitigations=False, device_mapper=True, systemd=True,
        addresses=[], clusters=[], tuning={}, drives=[], other_drives=[],
    )  # fmt: skip


def _path(plan: Plan, number: int) -> str:
    """Only plain paths name a drive for certain: wildcards, models, serials and sizes need a look at the host."""
    selector = plan.settings.drive_selector()
    paths = list(dict.fromkeys(selector.get("paths", ())))
    certain = selector.keys() == {"paths"} and all(re.fullmatch(r"/dev/[\w./:@+-]+", path) for path in paths)
    return str(paths[number]) if certain else f"/dev/{BLANK}/drive{number + 1}"


def _drive(plan: Plan, number: int) -> Drive:
    """As it is once divided. Its volumes' names are not known before, and a guess might be another drive's."""
    path, wanted, count = _path(plan, number), plan.layout, layout.volume_count(plan.layout)
    volumes = []
    for index, size in enumerate(geometry.split(ANY_SIZE, wanted.osds_per_drive, wanted.db_percent or 0, 1)):
        name = f"{('data', 'db')[index % 2]}{index // 2 + 1}" if wanted.db_percent else f"data{index + 1}"
        own = path if count == 1 else f"/dev/{BLANK}/drive{number + 1}-{name}"
        volumes.append(Volume(path=own, size=size, role=None, osd=None, lvm=False, contents=[]))
    drive = Drive(
        path=path, id=path, serial="", model="", firmware="", size=ANY_SIZE, capacity=ANY_SIZE, devices=[],
        controller=None, pcie=None, pcie_at_best=None, numa_node=None, max_namespaces=count, wear_percent=None,
        osd_of=None, division="whole", volumes=volumes, in_use=[], contents=[],
    )  # fmt: skip
    return {**drive, "division": layout.division(wanted, drive, "")}
