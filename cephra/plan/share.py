"""What one minion gets as its pillar under `cephra:minion`. The states loop over it and decide nothing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cephra.plan import layout, roles, specs, tuning
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings

CLIENT = "client.cephra"
IMAGE_POOL_PGS = 8
CEPH_ROLES = ("mon", "mgr", "osd")


@dataclass(frozen=True)
class Identity:
    """Made on the master before the cluster is, so that no secret has to travel back from a node."""

    fsid: str
    ssh_private_key: str
    ssh_public_key: str
    client_key: str


def for_node(settings: Settings, held: list[str], survey: Survey | None, minion: str) -> dict[str, Any]:
    """The part that can do without an inventory. Without one, tuning that needs an interface's name waits."""
    known = survey if survey and minion in survey.inventory else None
    links = [link for _, network in settings.networks for link in known.links(minion, network)] if known else []
    found = known.inventory[minion]["tuning"] if known else {}
    tuned = tuning.for_node(settings, "osd" in held, found, list(dict.fromkeys(link["interface"] for link in links)))
    peers = [
        known.address(host, network)
        for key, network in settings.networks
        for host in (known.hosts("osd") if known and tuned["mtu"] else ())
        if known and host != minion and (key == "public" or "osd" in held) and known.links(host, network)
    ]
    return {
        "roles": held,
        "package_sets": [
            "all",
            *(["cluster"] if set(held) & set(roles.IN_CLUSTER) else []),
            *(role for role in ("admin", "osd", "client") if role in held),
            *(["irqbalance"] if tuned["knobs"].get("service:irqbalance") == "on" else []),
        ],
        "time_servers": settings.time.servers,
        "tuning": tuned,
        "paths": dict.fromkeys(peers, settings.os.mtu),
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
                "division": layout.division(plan.layout, drive, survey.fsid),
                "osds": plan.layout.osds_per_drive,
                "db_percent": plan.layout.db_percent or 0,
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
    osd_hosts = [specs.for_host(plan, survey, host) for host in survey.hosts("osd")]
    bindings = {osd: options for host in osd_hosts for osd, options in (host.pop("bindings") or {}).items()}
    networks = {f"{key}_network": str(network) for key, network in settings.networks if network}
    pools = {name: pool.model_dump() for name, pool in plan.pools.items()}
    for name, pool in plan.pools.items():
        pools.setdefault(plan.images_in(name), {"size": pool.size, "erasure": None, "pg_num": IMAGE_POOL_PGS})
    grants = ", ".join(f"profile rbd pool={pool}" for pool in pools)
    registry = settings.cephadm.registry
    return {
        "address": survey.address(survey.admin, settings.networks.public),
        "cephadm": settings.cephadm.model_dump(exclude={"registry"}),
        "registry": registry and {**registry.model_dump(), "password": registry.password.get_secret_value()},
        "ssh_private_key": identity.ssh_private_key,
        "hosts": hosts,
        "services": {role: [host["name"] for host in hosts if role in host["labels"]] for role in ("mon", "mgr")},
        "config": {
            **plan.config,
            "global": {**plan.config.get("global", {}), **networks},
            **{osd: {**options, **plan.config.get(osd, {})} for osd, options in bindings.items()},
        },
        "osd_hosts": osd_hosts,
        "osds": plan.osds,
        "pools": pools,
        "own_options": plan.own_options,
        "client": {
            "name": CLIENT,
            "key": identity.client_key,
            "caps": {"mon": "profile rbd", "mgr": grants, "osd": grants},
        },
    }
