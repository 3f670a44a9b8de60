"""cephadm's specs for the OSDs that a host still lacks, and the bindings of a symmetric layout."""

from __future__ import annotations

from typing import Any

from cephra.plan import layout
from cephra.plan.build import Plan
from cephra.plan.survey import Survey

FIRST_PORT, PORTS_EACH = 7000, 100


def bracketed(address: str) -> str:
    """As an address is written where a port may follow."""
    return f"[{address}]" if ":" in address else address


def for_host(plan: Plan, survey: Survey, host: str) -> dict[str, Any]:
    name, drives = survey.inventory[host]["hostname"], survey.drives(host)
    places = [slot for drive in drives for slot in layout.slots(plan.layout, drive, survey.fsid) or ()]
    empty = [slot for slot in places if not slot.data["role"]]
    # Within one spec the LVM method would hand out the DBs in reverse order, across drives. Raw pairs them in order.
    apart = plan.layout.db_percent and plan.layout.method != "raw"
    groups = {f"-{places.index(slot)}": [slot] for slot in empty} if apart else {"": empty}
    return {
        "name": name,
        "osds": len(drives) * plan.layout.osds_per_drive,
        "specs": [_spec(plan, name, suffix, group) for suffix, group in groups.items() if group],
        "bindings": _bindings(plan, survey, host) if plan.layout.symmetric else None,
    }


def _spec(plan: Plan, hostname: str, suffix: str, group: list[layout.Slot]) -> dict[str, Any]:
    devices: dict[str, Any] = {
        "method": "raw" if plan.layout.method == "raw" else "lvm",
        "data_devices": {"paths": [slot.data["path"] for slot in group]},
    }
    if dbs := [slot.db["path"] for slot in group if slot.db]:
        devices["db_devices"] = {"paths": dbs}
    return {
        "service_type": "osd",
        "service_id": f"cephra-{hostname.partition('.')[0]}{suffix}",
        "placement": {"hosts": [hostname]},
        "spec": devices,
    }


def _bindings(plan: Plan, survey: Survey, host: str) -> dict[str, dict[str, str]]:
    """Options by OSD id, for the OSDs that exist. Drives on one NUMA node take turns at its addresses."""
    bindings: dict[str, dict[str, str]] = {}
    networks = plan.settings.networks
    for index, drive in enumerate(survey.drives(host)):
        options = {}
        if (node := drive["numa_node"]) is not None:
            options["osd_numa_node"] = str(node)
            turn = sum(other["numa_node"] == node for other in survey.drives(host)[:index])
            for key, network in (
                ("public_addr", networks.public),
                ("cluster_addr", networks.cluster or networks.public),
            ):
                if near := [link for link in survey.links(host, network) if link["numa_node"] == node]:
                    options[key] = bracketed(near[turn % len(near)]["address"])
        bindings |= {f"osd.{volume['osd']}": dict(options) for volume in drive["volumes"] if volume["osd"] is not None}
    for rank, osd in enumerate(sorted(bindings, key=lambda name: int(name[4:]))):
        first = FIRST_PORT + rank * PORTS_EACH
        bindings[osd] |= {"ms_bind_port_min": str(first), "ms_bind_port_max": str(first + PORTS_EACH - 1)}
    return bindings
