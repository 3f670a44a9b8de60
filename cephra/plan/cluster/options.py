"""Decides which of an RA's Ceph options are applied to today's Ceph, and adds those that they need."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from cephra.model.paper import Deviation
from cephra.model.pool import Pool
from cephra.node.ceph.releases import Version
from cephra.plan.cluster import risky_settings
from cephra.ra.catalog import read_old_settings
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.units import parse_size, size_text

Config = dict[str, dict[str, str]]
"""Ceph's options by name, under whom they are for, such as `global` or `osd.3`."""

MIB = 2**20
SMALLEST_MEMORY_TARGET = 896 * MIB
MEMORY_SHARE = 0.75
"""The part of a host's memory that its OSDs may take."""
WIRE_MODES = ("ms_cluster_mode", "ms_service_mode", "ms_client_mode")

# Ceph's defaults.
PGS_PER_OSD_LIMIT = 250
PGS_PER_OSD_LIMIT_FROM_21 = 500
PGS_PER_POOL_LIMIT = 65536
DEFAULT_COPIES = 3

MANAGER_POOL_PGS = 3
"""The manager makes a pool of its own, with one placement group in three copies."""
UNEVEN_PGS = 1.2
"""Some OSDs get this much more than their share of the placement groups."""


def list_options(config: Config) -> Iterator[tuple[str, str, str]]:
    """Give each option as whom it is for, its name and its value."""
    for who, options in config.items():
        for name, value in options.items():
            yield who, name, value


def _collect_names(config: Config) -> set[str]:
    return {name for _, name, _ in list_options(config)}


def choose_applied(resolved: Resolved, memory_per_osd: int | None, deviations: list[Deviation]) -> Config:
    """Choose the options to set. Each of the settings' that is left out or changed is added to `deviations`."""
    settings = resolved.settings
    config = _modernise(settings, deviations)
    for who, options in config.items():
        if "osd_memory_target" in options:
            from_paper = resolved.paper.ceph.config.get(who, {}).get("osd_memory_target")
            # A target that the site set is kept, whatever the memory.
            memory = memory_per_osd if from_paper == options["osd_memory_target"] else None
            _fit_memory_target(who, options, memory, deviations)
    if settings.ceph.encryption:
        config["global"] = {**dict.fromkeys(WIRE_MODES, "secure"), **config.get("global", {})}
    _keep_from_being_overridden(config)
    return config


def _modernise(settings: Settings, deviations: list[Deviation]) -> Config:
    """Leave out the options that are gone or risky, and give the renamed ones today's names."""
    renamed = read_old_settings()["ceph"]["renamed"]
    config: Config = {}
    for who, name, value in list_options(settings.ceph.config):
        key = f"ceph.config.{who}.{name}"
        objection = risky_settings.find_objection("ceph", name, value, settings.allow_risky)
        if objection:
            deviations.append(Deviation(key, value, "not set", objection))
            continue
        new_name = renamed.get(name, name)
        # An option that is given under both names has the value of the new one.
        new_value = settings.ceph.config[who].get(new_name, value)
        config.setdefault(who, {})[new_name] = new_value
        if new_name != name:
            deviations.append(Deviation(key, value, f"{new_name} = {new_value}", "renamed"))
    return config


def _keep_from_being_overridden(config: Config) -> None:
    """Add each switch without which today's Ceph would override an option that is set."""
    names = _collect_names(config)
    for switch, (value, protected) in read_old_settings()["ceph"]["overridden"].items():
        if switch not in names and any(risky_settings.matches(name, protected) for name in names):
            config.setdefault("osd", {})[switch] = value


def name_set_by_site(resolved: Resolved) -> list[str]:
    """Name the options that are applied and that the RA does not have. If Ceph does not know one, that is an error."""
    added = _collect_names(resolved.settings.ceph.config) - _collect_names(resolved.paper.ceph.config)
    return sorted(added & _collect_names(choose_applied(resolved, None, [])))


def _fit_memory_target(who: str, options: dict[str, str], memory: int | None, deviations: list[Deviation]) -> None:
    """Write `osd_memory_target` in bytes, and lower it to the share of `memory` that an OSD may take."""
    try:
        target = parse_size(options["osd_memory_target"])
    except ValueError:
        return  # What is not a size is left for Ceph to refuse by name.
    fitting = target
    if memory is not None and target > memory * MEMORY_SHARE:
        fitting = max(int(memory * MEMORY_SHARE) // MIB * MIB, SMALLEST_MEMORY_TARGET)
    if fitting != target:
        key = f"ceph.config.{who}.osd_memory_target"
        reason = f"OSDs may take {MEMORY_SHARE:.0%} of a host's memory"
        deviations.append(Deviation(key, size_text(target), size_text(fitting), reason))
    options["osd_memory_target"] = str(fitting)


def allow_pools(
    config: Config, pools: Mapping[str, Pool], osds: int, ceph: Version | None, deviations: list[Deviation]
) -> None:
    """Raise Ceph's limits on placement groups where it would refuse the pools. An unknown release has the lower one."""
    pgs = sum((pool.pg_num or 0) * pool.width for pool in pools.values()) + MANAGER_POOL_PGS
    per_osd_default = PGS_PER_OSD_LIMIT_FROM_21 if ceph and ceph.release >= 21 else PGS_PER_OSD_LIMIT
    _raise_limit(config, "mon_max_pg_per_osd", math.ceil(UNEVEN_PGS * pgs / osds), per_osd_default, deviations)
    largest = max(pool.pg_num or 0 for pool in pools.values())
    _raise_limit(config, "mon_max_pool_pg_num", largest, PGS_PER_POOL_LIMIT, deviations)


def _raise_limit(config: Config, name: str, needed: int, default: int, deviations: list[Deviation]) -> None:
    who = "mon" if name in config.get("mon", {}) else "global"
    limit = config.get(who, {}).get(name, str(default))
    if limit.isdigit() and int(limit) < needed:
        config.setdefault(who, {})[name] = str(needed)
        deviations.append(Deviation(f"ceph.config.{who}.{name}", limit, str(needed), "raised to allow the pools"))


def allow_few_hosts(config: Config, osd_hosts: int) -> None:
    """Lower the default number of copies to the number of hosts. Otherwise the manager's pool would never be clean."""
    options = config.get("global", {})
    if osd_hosts < DEFAULT_COPIES and "osd_pool_default_size" not in options:
        config["global"] = {**options, "osd_pool_default_size": str(osd_hosts)}
