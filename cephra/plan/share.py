"""What one minion gets as its pillar under `cephra:minion`. The states loop over it and decide nothing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cephra.plan import roles
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings

CLIENT = "client.cephra"
CEPH_ROLES = ("mon", "mgr", "osd")


@dataclass(frozen=True)
class Identity:
    """Made on the master before the cluster is, so that no secret has to travel back from a node."""

    fsid: str
    ssh_private_key: str
    ssh_public_key: str
    client_key: str


def for_node(settings: Settings, held: list[str], knobs: Mapping[str, Any]) -> dict[str, Any]:
    """The part that needs no inventory. Knobs that one has shown to be out of reach are left out, as deviations."""

    def settable(key: str) -> bool:
        return bool(knobs.get(key, {}).get("writable", True))

    return {
        "roles": held,
        "package_sets": [
            "all",
            *(["cluster"] if set(held) & set(roles.IN_CLUSTER) else []),
            *(role for role in ("admin", "osd", "client") if role in held),
        ],
        "time_servers": settings.time.servers,
        "sysctl": {name: value for name, value in settings.os.sysctl.items() if settable(f"sysctl.{name}")},
        "transparent_hugepages": settings.os.transparent_hugepages if settable("transparent_hugepages") else None,
    }


def for_cluster(plan: Plan, survey: Survey, identity: Identity, minion: str) -> dict[str, Any]:
    """The part that builds and uses the cluster, with only the secrets that this minion's roles need."""
    share: dict[str, Any] = {"fsid": identity.fsid}
    if minion in survey.hosts("cluster"):
        share["ssh_public_key"] = identity.ssh_public_key
    if minion in survey.hosts("osd"):
        share["drives"] = [
            {
                "path": drive["path"],
                "id": drive["id"],
                "to_be_wiped": drive["serial"] in plan.settings.drives.wipe,
            }
            for drive in survey.drives(minion)
        ]
    if minion in survey.hosts("client"):
        monitors = [survey.address(host, plan.settings.networks.public) for host in survey.hosts("mon")]
        share["client"] = {
            "mon_host": ",".join(f"[{address}]" if ":" in address else address for address in monitors),
            "keyring": f"[{CLIENT}]\nkey = {identity.client_key}\n",
        }
    if minion == survey.admin:
        share["admin"] = _for_admin(plan, survey, identity)
    return share


def _for_admin(plan: Plan, survey: Survey, identity: Identity) -> dict[str, Any]:
    settings = plan.settings
    hosts = [
        {
            "name": survey.inventory[host]["hostname"],
            "address": survey.address(host, settings.networks.public),
            "labels": [role for role in CEPH_ROLES if host in survey.members[role]],
        }
        for host in survey.hosts("cluster")
    ]
    networks = {f"{key}_network": str(network) for key, network in settings.networks if network}
    grants = ", ".join(f"profile rbd pool={pool}" for pool in plan.pools)
    return {
        "address": survey.address(survey.admin, settings.networks.public),
        "cephadm": settings.cephadm.model_dump(),
        "ssh_private_key": identity.ssh_private_key,
        "hosts": hosts,
        "services": {role: [host["name"] for host in hosts if role in host["labels"]] for role in ("mon", "mgr")},
        "config": {**plan.config, "global": {**plan.config.get("global", {}), **networks}},
        "osd_hosts": [_osd_host(plan, survey, host) for host in survey.hosts("osd")],
        "osds": plan.osds,
        "pools": {name: pool.model_dump() for name, pool in plan.pools.items()},
        "client": {
            "name": CLIENT,
            "key": identity.client_key,
            "caps": {"mon": "profile rbd", "mgr": grants, "osd": grants},
        },
    }


def _osd_host(plan: Plan, survey: Survey, host: str) -> dict[str, Any]:
    name = survey.inventory[host]["hostname"]
    devices: dict[str, Any] = {
        "data_devices": {"paths": [drive["path"] for drive in survey.new_drives(host)]},
        "method": plan.layout.method,
    }
    if plan.layout.osds_per_drive > 1:
        devices["osds_per_device"] = plan.layout.osds_per_drive
    return {
        "name": name,
        "osds": len(survey.drives(host)) * plan.layout.osds_per_drive,
        "spec": {
            "service_type": "osd",
            "service_id": f"cephra-{name.partition('.')[0]}",
            "placement": {"hosts": [name]},
            "spec": devices,
        },
    }
