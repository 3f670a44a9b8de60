"""What one minion gets as its pillar under `cephra:minion`. The states loop over it and decide nothing."""

from __future__ import annotations

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

from cephra.masking import is_secret
from cephra.node.ceph import releases
from cephra.node.ceph.build import file_system, keys
from cephra.node.inventory import registry as registries
from cephra.node.inventory.types import CrushRule
from cephra.node.pillar import Admin, Cephadm, ClusterHost, ClusterPillar, Image, NodePillar, OptionArguments, PoolPlan
from cephra.plan import existing, roles
from cephra.plan.build import Plan
from cephra.plan.cluster import layout, ports, services, software, specs, tuning
from cephra.plan.cluster.sizing import IMAGE_POOL_PGS
from cephra.plan.survey import Survey
from cephra.ra.schema import Pool, Settings
from cephra.ra.sections.site import Mirror

CLIENT = "client.cephra"
CEPH_ROLES = ("mon", "mgr", "osd")


@dataclass(frozen=True)
class Identity:
    """Made on the master before the cluster is, so that no secret has to travel back from a node."""

    fsid: str
    ssh_private_key: str
    ssh_public_key: str
    client_key: str

    def with_key_of(self, key_type: int) -> Identity:
        """The aes256k key follows from the stored secrets, and tells nothing of them."""
        if key_type == releases.AES:
            return self
        secret = hmac.digest(self.ssh_private_key.encode(), f"aes256k {self.client_key}".encode(), "sha256")
        return replace(self, client_key=keys.encoded(key_type, secret))


def for_node(settings: Settings, held: list[str], survey: Survey | None, minion: str) -> NodePillar:
    """The part that can do without an inventory. Without one, tuning that needs an interface's name waits."""
    settings = existing.restrained(settings, survey)
    known = survey if survey and minion in survey.inventory else None
    links = [link for _, network in settings.networks for link in known.links(minion, network)] if known else []
    found = known.inventory[minion]["tuning"] if known else {}
    facts = known.inventory[minion] if known else None
    interfaces = list(dict.fromkeys(link["interface"] for link in links))
    below = {name: mtu for link in links for name, mtu in link.get("below", {}).items()}
    zones = sorted({zone for name, zone in facts.get("zones", {}).items() if name in interfaces}) if facts else []
    needed = ports.to_open(settings, known, minion) if known else []
    opened = [f"{zone}:{each}" for zone in zones for each in needed]
    tuned = tuning.for_node(settings, "osd" in held, found, interfaces, below, opened)
    repository = software.repository(settings, held, facts)
    peers = [
        known.address(host, network)
        for key, network in settings.networks
        for host in (known.hosts("osd") if known and tuned["mtu"] else ())
        if known and host != minion and (key == "public" or "osd" in held) and known.links(host, network)
    ]
    return {
        "roles": held,
        "existing": settings.is_existing,
        # Without `os_tuning`, the ports of cephra's gateways are all that an existing cluster's tuning holds.
        "may_tune": not settings.is_existing or "os_tuning" in settings.existing.allow or bool(opened),
        "package_sets": [
            *_package_sets(settings, held),
            *(_for_tools(settings) if "client" in held else ()),
            *(["irqbalance"] if tuned["knobs"].get("service:irqbalance") == "on" else []),
        ],
        "repository": repository,
        "versions": dict.fromkeys(software.packages(settings, held), f">={repository['version']}")
        if repository
        else {},
        "image": _image(settings, held, known, minion),
        "time_servers": [name for name in settings.time.servers if name != minion],
        "registries": "".join(map(_registry, settings.cephadm.registries))
        if set(held) & set(roles.IN_CLUSTER) - {"admin"}
        else "",
        "tuning": tuned,
        "paths": dict.fromkeys(peers, settings.os.mtu),
    }


def _package_sets(settings: Settings, held: list[str]) -> list[str]:
    if not settings.is_existing:
        in_cluster = ["cluster"] if set(held) & set(roles.IN_CLUSTER) else []
        return ["all", *in_cluster, *(role for role in ("admin", "osd", "client") if role in held)]
    needed = {
        "network": settings.baseline.network.enabled,
        "osd": "osd" in held and settings.baseline.drives.tests,
        "client": "client" in held,
    }
    return [name for name in needed if needed[name]]


def _for_tools(settings: Settings) -> list[str]:
    filesystems = {workload.filesystem for workload in settings.benchmark.workloads.values()}
    needed = {
        "libaio": settings.uses("krbd") or settings.uses("cephfs"),
        "fuse": settings.uses("cephfs") and settings.cephfs.client == "fuse",
        **{name: name in filesystems for name in ("xfs", "ext4")},
    }
    return [name for name in needed if needed[name]]


def _image(settings: Settings, held: list[str], survey: Survey | None, minion: str) -> Image:
    cephadm = settings.cephadm
    if settings.is_existing or not set(held) & set(roles.IN_CLUSTER):
        return {}
    names = [cephadm.image_name, *(f"{mirror.location}/" for mirror in cephadm.registries)]
    hosts = {registries.split(name)[0] for name in names if name and cephadm.ca_certificate}
    joins = survey and not survey.is_built(minion) and not (cephadm.adopt and survey.is_built(survey.admin))
    return {
        "name": cephadm.image_name,
        "deadline": cephadm.deadline,
        # Only the admin host has the login. cephadm hands it to the others, and has them pull.
        "pull": bool(cephadm.pull and joins and ("admin" in held or not cephadm.registry)),
        "certificate": cephadm.ca_certificate,
        "certified": sorted(hosts),
    }


def _registry(mirror: Mirror) -> str:
    """As TOML, whose strings and booleans are written as in JSON."""
    fields = mirror.model_dump(exclude_none=True).items()
    return "".join(["[[registry]]\n", *(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in fields)])


def for_cluster(plan: Plan, survey: Survey, identity: Identity, minion: str) -> ClusterPillar:
    """The part that builds and uses the cluster, with only the secrets that this minion's roles need."""
    identity = identity.with_key_of(software.key_type(plan.settings, survey))
    if survey.cluster:
        return _for_existing(plan, survey, identity, minion)
    if ssh := plan.settings.cephadm.ssh:
        private_key = ssh.private_key.get_secret_value().strip() + "\n"
        identity = replace(identity, ssh_private_key=private_key, ssh_public_key=ssh.public_key)
    own: ClusterPillar = {"fsid": survey.fsid, "adopted": survey.fsid != identity.fsid}
    if minion in survey.hosts("cluster"):
        own["ssh_public_key"] = identity.ssh_public_key
    if minion in survey.hosts("osd"):
        own["links"] = specs.links(plan, survey, minion)
        own["drives"] = [
            {
                "path": drive["path"],
                "id": drive["id"],
                "to_be_wiped": drive["serial"] in plan.settings.drives.wipe or "old_baseline" in drive,
                "division": layout.division(plan.layout, drive, survey.fsid),
                "osds": plan.layout.osds_per_drive,
                "db_percent": plan.layout.db_percent or 0,
            }
            for drive in survey.drives(minion)
        ]
    if minion in survey.hosts("client"):
        monitors = [survey.address(host, plan.settings.networks.public) for host in survey.hosts("mon")]
        own["client"] = _for_client(",".join(map(specs.bracketed, monitors)), plan, survey, identity)
    if minion == survey.admin:
        own["admin"] = _for_admin(plan, survey, identity)
    return own


def _for_existing(plan: Plan, survey: Survey, identity: Identity, minion: str) -> ClusterPillar:
    """Nothing in it lets a state touch hosts, options, drives, or daemons other than cephra's own."""
    assert survey.cluster
    own: ClusterPillar = {"fsid": survey.fsid}
    if minion in survey.hosts("client"):
        own["client"] = _for_client(survey.cluster["mon_host"], plan, survey, identity)
    if minion == survey.admin:
        own["admin"] = _storage(plan, survey, identity, survey.cluster["rule"])
    return own


def _for_client(mon_host: str, plan: Plan, survey: Survey, identity: Identity) -> dict[str, str]:
    own = {"mon_host": mon_host, "keyring": f"[{CLIENT}]\nkey = {identity.client_key}\n"}
    clients = services.for_clients(plan, survey, identity.ssh_private_key)
    return {**own, "clients": json.dumps(clients)} if clients else own


def pools_of(plan: Plan) -> dict[str, PoolPlan]:
    """With those that hold the images of erasure-coded ones, and those of the services."""
    for_images = {
        plan.images_in(name): Pool(
            **pool.model_dump(include={"size", "device_class", "crush_rule"}), pg_num=IMAGE_POOL_PGS
        )
        for name, pool in plan.pools.items()
        if plan.images_in(name) not in plan.pools
    }
    return {
        name: cast("PoolPlan", {"size": pool.size, "erasure": None, **pool.model_dump(exclude_defaults=True)})
        for name, pool in (plan.pools | for_images | plan.service_pools).items()
    }


def _storage(plan: Plan, survey: Survey, identity: Identity, rule: CrushRule | None = None) -> Admin:
    settings, pools = plan.settings, pools_of(plan)
    grants = ", ".join(f"profile rbd pool={pool}" for pool in pools if pool not in plan.service_pools)
    caps = {"mon": "profile rbd", "mgr": grants, "osd": grants}
    own: Admin = {
        "pools": {name: {**pool, "rule": rule} if rule else pool for name, pool in pools.items()},
        # It takes an option of the monitors, for a moment.
        "at_full_size": not settings.is_existing or "ceph_options" in settings.existing.allow,
        "client": {"name": CLIENT, "key": identity.client_key, "caps": caps},
        "patience": settings.cephadm.stall_s,
    }
    if settings.places_gateways:
        own["gateways"] = services.for_gateways(plan, survey, identity.ssh_private_key)
    if settings.uses("cephfs"):
        own["file_system"] = services.for_file_system(plan, survey)
        caps |= {
            "mon": f"profile rbd, allow r fsname={file_system.NAME}",
            "mds": f"allow rwp fsname={file_system.NAME}",
        }
    return own


def _list_options(config: Mapping[str, Mapping[str, str]]) -> list[OptionArguments]:
    """Give the arguments of a state for each option. The value of a secret one is left out."""
    arguments: list[OptionArguments] = []
    for who, options in config.items():
        for name, value in options.items():
            if is_secret(name, value):
                arguments.append({"who": who, "name": name})
            else:
                arguments.append({"who": who, "name": name, "value": value})
    return arguments


def _for_admin(plan: Plan, survey: Survey, identity: Identity) -> Admin:
    settings = plan.settings
    hosts: list[ClusterHost] = [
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
    if settings.networks.public and settings.networks.public.version == 6:
        networks |= {"ms_bind_ipv6": "true", "ms_bind_ipv4": "false"}
    config = {**plan.config, "global": {**plan.config.get("global", {}), **networks}}
    for osd, binding in bindings.items():
        config[osd] = {**binding, **plan.config.get(osd, {})}
    registry = settings.cephadm.registry
    cephadm = {**settings.cephadm.model_dump(exclude={"registry", "ssh"}), "image": settings.cephadm.image_name}
    return {
        "address": survey.address(survey.admin, settings.networks.public),
        "cephadm": cast("Cephadm", cephadm),
        "registry": {**registry.model_dump(), "password": registry.password.get_secret_value()} if registry else None,
        "ssh_private_key": identity.ssh_private_key,
        "hosts": hosts,
        "services": {role: [host["name"] for host in hosts if role in host["labels"]] for role in ("mon", "mgr")},
        "config": config,
        "options": _list_options(config),
        "osd_hosts": osd_hosts,
        "osd_specs": specs.side_by_side(plan, survey),
        "osds": plan.osds,
        "own_options": plan.own_options,
        "adopted": survey.fsid != identity.fsid,
        **_storage(plan, survey, identity),
    }
