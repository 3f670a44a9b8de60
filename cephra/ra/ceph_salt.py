"""ceph-salt's settings as a site. Its pillar and `ceph-salt export` have the same tree."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import Mapping
from typing import TypeVar

from cephra.errors import CephraError
from cephra.ra import references
from cephra.ra.keys import fold
from cephra.ra.tree import Map, Tree

Part = TypeVar("Part", Map, list[Tree], str)

KEY = "ceph-salt"
MONITORS = 3
MANAGERS = 2
NETWORKS = {"public_network": "public", "cluster_network": "cluster"}
"""By Ceph's option, the key under `networks`."""
KINDS: dict[type, str] = {dict: "a map of keys", list: "a list", str: "text"}
KNOWN = (
    "minions",
    "bootstrap_minion",
    "bootstrap_mon_ip",
    "bootstrap_arguments",
    "bootstrap_ceph_conf",
    "container",
    "dashboard",
    "ssh",
    "time_server",
    "execution",
)
NOT_TAKEN = {
    "dashboard": "cephra sets up no Ceph dashboard",
    "minions:latency": "tuned profiles do not carry over; the RA tunes the system",
    "minions:throughput": "tuned profiles do not carry over; the RA tunes the system",
}
OWN_ARGUMENTS = ("password", "dashboard", "ssh-", "registry", "fsid", "mon-ip")
"""An argument of `cephadm bootstrap` with one of these in its name is not taken over."""


def convert_to_site(tree: Map) -> tuple[Map, dict[str, str]]:
    """Convert ceph-salt's tree into a site's settings, with references for secrets.

    Also give, by its key in ceph-salt, why anything was left out.
    """
    left_out = {key: reason for key, reason in NOT_TAKEN.items() if references.look_up(tree, key.split(":"))}
    left_out |= {str(key): "cephra does not know this setting of ceph-salt" for key in tree if key not in KNOWN}
    config = _read_ceph_options(tree)
    arguments = {str(name).lstrip("-"): value for name, value in _read(tree, "bootstrap_arguments", dict).items()}
    networks = _take_networks(config, arguments, left_out)
    if "public" not in networks:
        if subnet := _find_monitor_subnet(tree):
            networks["public"] = subnet
        elif tree.get("bootstrap_mon_ip"):
            left_out["bootstrap_mon_ip"] = "an address does not tell its network; give that in networks.public"
    settings: Map = {
        "roles": {role: [*hosts] for role, hosts in _guess_roles(tree).items()},
        "networks": networks,
        "cephadm": {"adopt": True, **_read_cephadm(tree), "bootstrap_arguments": _write_arguments(arguments, left_out)},
        "time": {"servers": [*_read_time_servers(tree)]},
        "ceph": {"config": dict(config)},
    }
    return _drop_empty(settings), left_out


def _read(tree: Map, key: str, kind: type[Part]) -> Part:
    """Read the value under a key like `minions:all`. A missing one is empty, and one of another kind is an error."""
    value = references.look_up(tree, key.split(":"))
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise CephraError(f"{KEY}:{key}: should be {KINDS[kind]}")
    return value


def _read_names(tree: Map, key: str) -> list[str]:
    return [str(name) for name in _read(tree, key, list)]


def _read_ceph_options(tree: Map) -> dict[str, Map]:
    config = {}
    for section in _read(tree, "bootstrap_ceph_conf", dict):
        options = _read(tree, f"bootstrap_ceph_conf:{section}", dict)
        config[str(section)] = {fold(str(name)): value for name, value in options.items()}
    return config


def _take_networks(config: Mapping[str, Map], arguments: Map, left_out: dict[str, str]) -> Map:
    """Remove the networks from Ceph's options and from bootstrap's arguments, and give them as a site has them."""
    stated: Map = {}
    for options in config.values():
        for option, name in NETWORKS.items():
            if option in options:
                stated[name] = options.pop(option)
    if "cluster-network" in arguments:
        stated["cluster"] = arguments.pop("cluster-network")
    networks: Map = {}
    for name, network in stated.items():
        if "," in str(network):
            left_out[f"{name}_network"] = f"lists several networks ({network}); give one in networks.{name}"
        else:
            networks[name] = network
    return networks


def _guess_roles(tree: Map) -> dict[str, list[str]]:
    """Guess the roles, which a site can replace. ceph-salt has none for monitors, OSDs or load."""
    everyone = _read_names(tree, "minions:all")
    admins = _read_names(tree, "minions:admin")
    hosts = _read_names(tree, "minions:cephadm")
    if not hosts:
        raise CephraError(f"{KEY}:minions:cephadm: names no host; give minions that role with `ceph-salt config`")
    admins_first = [*(name for name in admins if name in hosts), *hosts]
    bootstrap_host = _read(tree, "bootstrap_minion", str) or admins_first[0]
    candidates = list(dict.fromkeys([bootstrap_host, *admins_first]))
    monitors = candidates[:MONITORS] if len(candidates) >= MONITORS else [bootstrap_host]
    return {
        "admin": [bootstrap_host],
        "mon": monitors,
        "mgr": monitors[:MANAGERS],
        "osd": hosts,
        "client": [name for name in everyone if name not in hosts] or list(hosts),
    }


def _find_monitor_subnet(tree: Map) -> str | None:
    """Give the time server's subnet, if the first monitor is in it."""
    subnet = _read(tree, "time_server:subnet", str)
    with contextlib.suppress(ValueError):
        if ipaddress.ip_address(_read(tree, "bootstrap_mon_ip", str)) in ipaddress.ip_network(subnet):
            return subnet
    return None


def _read_cephadm(tree: Map) -> Map:
    cephadm: Map = {"image": _read(tree, "container:images:ceph", str)}
    if login := _read(tree, "container:auth", dict):
        password = references.refer_to(f"{KEY}:container:auth:password")
        cephadm["registry"] = {"url": login.get("registry"), "username": login.get("username"), "password": password}
    if _read(tree, "container", dict).get("registries_enabled", True):
        cephadm["registries"] = _read(tree, "container:registries", list)
    if public_key := _read(tree, "ssh:public_key", str).strip():
        cephadm["ssh"] = {"public_key": public_key, "private_key": references.refer_to(f"{KEY}:ssh:private_key")}
    return cephadm


def _write_arguments(arguments: Mapping[str, Tree], left_out: dict[str, str]) -> list[Tree]:
    """Write bootstrap's arguments as words of its command line."""
    words: list[Tree] = []
    for name, value in arguments.items():
        if any(part in name for part in OWN_ARGUMENTS):
            left_out[f"bootstrap_arguments:{name}"] = "cephra sets this itself, or does without it"
        elif value in (None, ""):
            words.append(f"--{name}")
        else:
            words.append(f"--{name}={value}")
    return words


def _read_time_servers(tree: Map) -> list[str]:
    if not _read(tree, "time_server", dict).get("enabled", True):
        return []
    internal = _read_names(tree, "time_server:server_hosts")
    external = _read_names(tree, "time_server:external_time_servers")
    return list(dict.fromkeys(internal + external))


def _drop_empty(data: Mapping[str, Tree]) -> Map:
    kept: Map = {}
    for key, value in data.items():
        if isinstance(value, dict):
            value = _drop_empty(value)
        if value not in (None, "", [], {}):
            kept[key] = value
    return kept
