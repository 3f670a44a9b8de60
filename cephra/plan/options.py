"""Decides which of an RA's Ceph options are applied to today's Ceph."""

from __future__ import annotations

import contextlib

from cephra.plan.deviation import Deviation
from cephra.ra.resolve import Resolved
from cephra.ra.units import parse_size, size_text

Config = dict[str, dict[str, str]]

GONE = {
    *("auth_supported", "ms_nocrc", "mutex_perf_counter", "crushtool", "osd_op_threads"),
    *("mon_pg_warn_max_per_osd", "mon_osd_max_split_count", "osd_recovery_max_start"),
    *("debug_hadoop", "debug_log", "debug_zs"),
}
OWNED = {"fsid", "osd_data", "mon_host", "public_network", "cluster_network", "container_image"}
# A client needs these before it can read the monitors' database. Each is harmless at the value given here.
LOCK_OUT = {
    "auth_client_required": "cephx",
    "auth_cluster_required": "cephx",
    "auth_service_required": "cephx",
    "ms_crc_data": "true",
    "ms_crc_header": "true",
}
SHORT_LOG = "a short PG log turns recovery into backfill and can repeat writes"
SHORT_LOG_OPTIONS = ("osd_max_pg_log_entries", "osd_min_pg_log_entries", "osd_pg_log_dups_tracked")
SHORTEST_SAFE_LOG = 250
RISKY = {
    ("bluestore_csum_type", "none"): "corrupt data would go unnoticed",
    ("cephx_sign_messages", "false"): "messages could be forged",
    ("osd_crush_chooseleaf_type", "0"): "all copies could sit on one host",
}
SMALLEST_MEMORY_TARGET = 896 * 2**20
MEMORY_SHARE = 0.75


def _risk(name: str, value: str) -> str | None:
    if name in SHORT_LOG_OPTIONS and value.isdigit() and int(value) < SHORTEST_SAFE_LOG:
        return SHORT_LOG
    spelt_out = {"0": "false", "no": "false", "off": "false"}.get(value, value)
    return RISKY.get((name, value)) or RISKY.get((name, spelt_out))


def _objection(name: str, value: str, allowed: list[str]) -> str | None:
    if name in GONE:
        return "today's Ceph has no such option"
    if name in OWNED:
        return "set by cephra from the site's networks, roles and image"
    if LOCK_OUT.get(name, value) != value:
        return "in the monitors' database it would lock new clients out"
    if (risk := _risk(name, value)) and name not in allowed:
        return f"{risk}; name it in allow_risky to apply it"
    return None


def applied(resolved: Resolved, memory_per_osd: int | None, deviations: list[Deviation]) -> Config:
    settings = resolved.settings
    config: Config = {}
    for who, options in settings.ceph.config.items():
        for name, value in options.items():
            if objection := _objection(name, value.lower(), settings.allow_risky):
                deviations.append(Deviation(f"ceph.config.{who}.{name}", value, "not set", objection))
            else:
                config.setdefault(who, {})[name] = value
    for who, options in list(config.items()):
        if "osd_memory_target" in options:
            from_paper = resolved.paper.ceph.config.get(who, {}).get("osd_memory_target")
            limit = memory_per_osd if from_paper == options["osd_memory_target"] else None
            _fit_memory(who, options, limit, deviations)
            # cephadm would otherwise replace the target with its own, host by host.
            config.setdefault("osd", {}).setdefault("osd_memory_target_autotune", "false")
    return config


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
