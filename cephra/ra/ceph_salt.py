"""ceph-salt's settings as a site. Its pillar and `ceph-salt export` have the same tree."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import Iterator, Mapping
from typing import TypeVar

from cephra.errors import CephraError
from cephra.ra import references
from cephra.ra.keys import folded
from cephra.ra.tree import Map, Tree

KEY = "ceph-salt"
MONITORS = 3
NETWORKS = {"public_network": "public", "cluster_network": "cluster"}
KINDS: dict[type, str] = {dict: "a map of keys", list: "a list", str: "text"}
NOT_TAKEN = {
    "dashboard": "cephra sets up no Ceph dashboard",
    "minions:latency": "tuned profiles do not carry over; the RA tunes the system",
    "minions:throughput": "tuned profiles do not carry over; the RA tunes the system",
}
Part = TypeVar("Part", Map, list[Tree], str)
KNOWN = (
    *("minions", "bootstrap_minion", "bootstrap_mon_ip", "bootstrap_arguments", "bootstrap_ceph_conf"),
    *("container", "dashboard", "ssh", "time_server", "execution"),
)


def site(tree: Map) -> tuple[Map, dict[str, str]]:
    """The settings, with references for secrets; and by its key in ceph-salt, why anything was left out."""
    left_out = {key: reason for key, reason in NOT_TAKEN.items() if references.at(tree, key.split(":"))}
    left_out |= {str(key): "cephra does not know this setting of ceph-salt" for key in tree if key not in KNOWN}
    config: dict[str, Map] = {
        str(who): {folded(str(name)): value for name, value in _part(tree, f"bootstrap_ceph_conf:{who}", dict).items()}
        for who in _part(tree, "bootstrap_ceph_conf", dict)
    }
    arguments = {str(name).lstrip("-"): value for name, value in _part(tree, "bootstrap_arguments", dict).items()}
    networks = {NETWORKS[name]: each.pop(name) for each in config.values() for name in NETWORKS if name in each}
    if "cluster-network" in arguments:
        networks["cluster"] = arguments.pop("cluster-network")
    for name in [name for name, network in networks.items() if "," in str(network)]:
        left_out[f"{name}_network"] = f"lists several networks ({networks.pop(name)}); give one in networks.{name}"
    if "public" not in networks and (subnet := _subnet(tree)):
        networks["public"] = subnet
    elif tree.get("bootstrap_mon_ip") and "public" not in networks:
        left_out["bootstrap_mon_ip"] = "an address does not tell its network; give that in networks.public"
    settings: Map = {
        "roles": {role: [*hosts] for role, hosts in _roles(tree).items()},
        "networks": networks,
        "cephadm": {"adopt": True, **_cephadm(tree), "bootstrap_arguments": list(_words(arguments, left_out))},
        "time": {"servers": [*_time_servers(tree)]},
        "ceph": {"config": dict(config)},
    }
    return _without_empty(settings), left_out


def _part(tree: Map, key: str, kind: type[Part]) -> Part:
    value = references.at(tree, key.split(":"))
    if value is not None and not isinstance(value, kind):
        raise CephraError(f"{KEY}:{key}: should be {KINDS[kind]}")
    return value if isinstance(value, kind) else kind()


def _roles(tree: Map) -> dict[str, list[str]]:
    """ceph-salt has no roles for monitors, OSDs or load, so these are guesses that a site can replace."""
    everyone, admins, hosts = (
        [*map(str, _part(tree, f"minions:{role}", list))] for role in ("all", "admin", "cephadm")
    )
    if not hosts:
        raise CephraError(f"{KEY}:minions:cephadm: names no host; give minions that role with `ceph-salt config`")
    first = _part(tree, "bootstrap_minion", str) or next((name for name in admins if name in hosts), hosts[0])
    monitors = list(dict.fromkeys([first, *(name for name in admins if name in hosts), *hosts]))
    monitors = monitors[: MONITORS if len(monitors) >= MONITORS else 1]
    return {
        "admin": [first],
        "mon": monitors,
        "mgr": monitors[:2],
        "osd": hosts,
        "client": [name for name in everyone if name not in hosts] or list(hosts),
    }


def _subnet(tree: Map) -> str | None:
    """The time server's, if the first monitor is in it."""
    subnet = _part(tree, "time_server:subnet", str)
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(_part(tree, "bootstrap_mon_ip", str)) in ipaddress.ip_network(subnet):
            return subnet
    return None


def _cephadm(tree: Map) -> Map:
    found: Map = {"image": _part(tree, "container:images:ceph", str)}
    if login := _part(tree, "container:auth", dict):
        password = references.to(f"{KEY}:container:auth:password")
        found["registry"] = {"url": login.get("registry"), "username": login.get("username"), "password": password}
    if _part(tree, "container", dict).get("registries_enabled", True):
        found["registries"] = _part(tree, "container:registries", list)
    if public_key := _part(tree, "ssh:public_key", str).strip():
        found["ssh"] = {"public_key": public_key, "private_key": references.to(f"{KEY}:ssh:private_key")}
    return found


def _words(arguments: Mapping[str, Tree], left_out: dict[str, str]) -> Iterator[str]:
    for name, value in arguments.items():
        if any(word in name for word in ("password", "dashboard", "ssh-", "registry", "fsid", "mon-ip")):
            left_out[f"bootstrap_arguments:{name}"] = "cephra sets this itself, or does without it"
        else:
            yield f"--{name}" if value in (None, "") else f"--{name}={value}"


def _time_servers(tree: Map) -> list[str]:
    if not _part(tree, "time_server", dict).get("enabled", True):
        return []
    servers = (_part(tree, f"time_server:{key}", list) for key in ("server_hosts", "external_time_servers"))
    return list(dict.fromkeys(str(name) for names in servers for name in names))


def _without_empty(data: Mapping[str, Tree]) -> Map:
    values = {key: _without_empty(value) if isinstance(value, dict) else value for key, value in data.items()}
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}
