"""Decides which of an RA's Ceph options are applied to today's Ceph, and adds those that they need."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping

from cephra.node.ceph.releases import Version
from cephra.plan.cluster import risky_settings
from cephra.plan.deviation import Deviation
from cephra.ra.catalog import old_settings
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Pool
from cephra.units import parse_size, size_text

Config = dict[str, dict[str, str]]

SMALLEST_MEMORY_TARGET = 896 * 2**20
MEMORY_SHARE = 0.75
PGS_PER_OSD_LIMIT, PGS_PER_OSD_LIMIT_FROM_21, PGS_PER_POOL_LIMIT = 250, 500, 65536
"""Ceph's defaults."""
WIRE_MODES = ("ms_cluster_mode", "ms_service_mode", "ms_client_mode")


def applied(resolved: Resolved, memory_per_osd: int | None, deviations: list[Deviation]) -> Config:
    settings, table = resolved.settings, old_settings()["ceph"]
    config: Config = {}
    for who, options in settings.ceph.config.items():
        for name, value in options.items():
            key, today = f"ceph.config.{who}.{name}", table["renamed"].get(name, name)
            if objection := risky_settings.objection("ceph", name, value, settings.allow_risky):
                deviations.append(Deviation(key, value, "not set", objection))
                continue
            config.setdefault(who, {})[today] = options.get(today, value)
            if today != name:
                deviations.append(Deviation(key, value, f"{today} = {config[who][today]}", "renamed"))
    for who, options in config.items():
        if "osd_memory_target" in options:
            from_paper = resolved.paper.ceph.config.get(who, {}).get("osd_memory_target")
            limit = memory_per_osd if from_paper == options["osd_memory_target"] else None
            _fit_memory(who, options, limit, deviations)
    if settings.ceph.encryption:
        config["global"] = {**dict.fromkeys(WIRE_MODES, "secure"), **config.get("global", {})}
    names = [name for options in config.values() for name in options]
    for switch, (value, protected) in table["overridden"].items():
        if switch not in names and any(risky_settings.matches(name, protected) for name in names):
            config.setdefault("osd", {})[switch] = value
    return config


def of_the_site(resolved: Resolved) -> list[str]:
    """The options that are applied and that the RA does not have. If Ceph does not know one, that is an error."""
    from_paper = {name for names in resolved.paper.ceph.config.values() for name in names}
    own = {name for names in resolved.settings.ceph.config.values() for name in names} - from_paper
    return sorted(own & {name for names in applied(resolved, None, []).values() for name in names})


def _fit_memory(who: str, options: dict[str, str], memory: int | None, deviations: list[Deviation]) -> None:
    # What is not a size is left for Ceph to refuse by name.
    with contextlib.suppress(ValueError):
        target = fitting = parse_size(options["osd_memory_target"])
        if memory is not None and target > memory * MEMORY_SHARE:
            fitting = max(int(memory * MEMORY_SHARE) // 2**20 * 2**20, SMALLEST_MEMORY_TARGET)
        if fitting != target:
            reason = f"OSDs may take {MEMORY_SHARE:.0%} of a host's memory"
            key = f"ceph.config.{who}.osd_memory_target"
            deviations.append(Deviation(key, size_text(target), size_text(fitting), reason))
        options["osd_memory_target"] = str(fitting)


def allow_pools(
    config: Config, pools: Mapping[str, Pool], osds: int, ceph: Version | None, deviations: list[Deviation]
) -> None:
    """Raise Ceph's limits on placement groups where it would refuse the pools. An unknown release has the lower one."""
    per_osd_default = PGS_PER_OSD_LIMIT_FROM_21 if ceph and ceph.release >= 21 else PGS_PER_OSD_LIMIT
    # With room for the mgr's own pool, and for OSDs that get more than their share.
    per_osd = math.ceil(1.2 * (sum((pool.pg_num or 0) * pool.width for pool in pools.values()) + 3) / osds)
    largest = max(pool.pg_num or 0 for pool in pools.values())
    for name, needed, default in (
        ("mon_max_pg_per_osd", per_osd, per_osd_default),
        ("mon_max_pool_pg_num", largest, PGS_PER_POOL_LIMIT),
    ):
        who = "mon" if name in config.get("mon", {}) else "global"
        found = config.get(who, {}).get(name, str(default))
        if found.isdigit() and int(found) < needed:
            config.setdefault(who, {})[name] = str(needed)
            deviations.append(Deviation(f"ceph.config.{who}.{name}", found, str(needed), "raised to allow the pools"))


def allow_few_hosts(config: Config, osd_hosts: int) -> None:
    """The mgr makes a pool of its own with the default of three copies, which on fewer hosts would never be clean."""
    options = config.get("global", {})
    if osd_hosts < 3 and "osd_pool_default_size" not in options:
        config["global"] = {**options, "osd_pool_default_size": str(osd_hosts)}
