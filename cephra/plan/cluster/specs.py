"""cephadm's specs for the OSDs that a host still lacks, and the bindings of a symmetric layout."""

from __future__ import annotations

import json
from collections.abc import Mapping

from cephra.node.inventory.host import short_name
from cephra.node.inventory.types import Volume
from cephra.node.pillar import OsdDevices, OsdHost, Spec
from cephra.plan.build import Plan
from cephra.plan.cluster import layout, ports
from cephra.plan.survey import Survey

FIRST_PORT, PORTS_EACH = ports.FIRST_SYMMETRIC, ports.EACH_SYMMETRIC
LINKS = "/dev/cephra"


def bracketed(address: str) -> str:
    """As an address is written where a port may follow."""
    return f"[{address}]" if ":" in address else address


def for_host(plan: Plan, survey: Survey, host: str) -> OsdHost:
    name = survey.inventory[host]["hostname"]
    return {
        "name": name,
        "osds": len(survey.drives(host)) * plan.layout.osds_per_drive,
        "specs": [_spec([name], suffix, devices) for suffix, devices in _devices(plan, survey, host, {}).items()],
        "bindings": _bindings(plan, survey, host) if plan.layout.symmetric else None,
    }


def side_by_side(plan: Plan, survey: Survey) -> list[Spec]:
    """cephadm applies one spec after another, but each on all its hosts at once. So hosts with like paths share one."""
    hosts: dict[tuple[str, str], list[str]] = {}
    for host in survey.hosts("osd"):
        names = {path: link for link, path in links(plan, survey, host).items()}
        for suffix, devices in _devices(plan, survey, host, names).items():
            hosts.setdefault((suffix, json.dumps(devices)), []).append(survey.inventory[host]["hostname"])
    return [_spec(names, suffix, json.loads(devices)) for (suffix, devices), names in hosts.items()]


def links(plan: Plan, survey: Survey, host: str) -> dict[str, str]:
    """A link to each device that is to get an OSD. Logical volumes have like names as they are."""
    paths = [_path(each) for slot in _empty(plan, survey, host).values() for each in (slot.data, slot.db) if each]
    return {f"{LINKS}/{number}": path for number, path in enumerate(paths) if not path.startswith("/dev/cephra_")}


def _path(volume: Volume) -> str:
    return volume.get("cover") or volume["path"]


def _empty(plan: Plan, survey: Survey, host: str) -> dict[int, layout.Slot]:
    """By their place on the host. A bare NVMe namespace is never among them, as Ceph would format it."""
    places = [
        (slot, drive.get("controller") and _path(slot.data).removeprefix("/dev/") in drive["devices"])
        for drive in survey.drives(host)
        for slot in layout.slots(plan.layout, drive, survey.fsid) or ()
    ]
    return {number: slot for number, (slot, bare) in enumerate(places) if not slot.data["role"] and not bare}


def _devices(plan: Plan, survey: Survey, host: str, names: Mapping[str, str]) -> dict[str, OsdDevices]:
    """What each of the host's specs says, by the end of its name. `names` has other names for some paths."""
    empty = _empty(plan, survey, host)
    # Within one spec the LVM method would hand out the DBs in reverse order, across drives. Raw pairs them in order.
    apart = plan.layout.db_percent and plan.layout.method != "raw"
    groups = {f"-{number}": [slot] for number, slot in empty.items()} if apart else {"": list(empty.values())}

    def of(group: list[layout.Slot]) -> OsdDevices:
        volumes = {"data_devices": [slot.data for slot in group], "db_devices": [slot.db for slot in group if slot.db]}
        paths = {
            key: {"paths": [names.get(path, path) for path in map(_path, some)]}
            for key, some in volumes.items()
            if some
        }
        encrypted = {"encrypted": True} if plan.layout.encrypted else {}
        return {"method": "raw" if plan.layout.method == "raw" else "lvm", **encrypted, **paths}

    return {suffix: of(group) for suffix, group in groups.items() if group}


def _spec(hostnames: list[str], suffix: str, devices: OsdDevices) -> Spec:
    return {
        "service_type": "osd",
        "service_id": f"cephra-{short_name(hostnames[0])}{suffix}",
        "placement": {"hosts": hostnames},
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
