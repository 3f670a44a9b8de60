"""The least that it takes to go from one plan's cluster to another's."""

from __future__ import annotations

import enum
import hashlib
import json
from collections.abc import Mapping

from cephra.node.ceph.build.config import NO_RESTART
from cephra.plan import minion_pillar
from cephra.plan.build import Plan
from cephra.plan.cluster import risky_settings, sizing, tuning
from cephra.plan.loads import duration

AT_CREATION = (
    *("bluestore_min_alloc_size*", "bluestore_use_optimal_io_size_for_min_alloc_size", "bluestore_rocksdb_cf*"),
    *("bluestore_block_*size", "bluefs_shared_alloc_size", "osd_crush_chooseleaf_type", "osd_crush_initial_weight"),
)
"""Options that count only while an OSD or the cluster is made."""
SETTING_S, RESTART_S, TEARDOWN_S, CONVERGING_S = 5, 13, 20, 15
"""The last is for the first change of an experiment, which applies every state."""


class Need(enum.IntEnum):
    NOTHING = 0
    SETTING = 1
    RESTART = 2
    POOLS = 3
    REBUILD = 4

    def __str__(self) -> str:
        return ("nothing", "a setting", "a restart of the OSDs", "new pools", "a rebuild")[self]


State = Mapping[str, str | None]
"""By the name of each need, a digest of the settings that it changes. None while they are being changed."""


def state(plan: Plan) -> State:
    # So that a state which an earlier release noted keeps its digest.
    unsaid = {"drives_per_host", *([] if plan.layout.encrypted else ["encrypted"])}
    parts: dict[Need, dict[str, object]] = {
        Need.SETTING: {"os": tuning.wanted(plan.settings)},
        Need.RESTART: {},
        Need.POOLS: {"pools": minion_pillar.pools_of(plan)},
        Need.REBUILD: {"layout": plan.layout.model_dump(exclude=unsaid), "drives": plan.shape.drives},
    }
    if plan.service_pools:
        parts[Need.SETTING]["services"] = plan.settings.model_dump(include={"s3", "cephfs"})
        parts[Need.POOLS]["services"] = [sizing.data_pools(plan.settings, tool) for tool in ("s3", "cephfs")]
    # On an existing cluster the options last only while points are measured, and the layout is a given.
    if plan.settings.is_existing:
        parts[Need.REBUILD] = {}
    else:
        parts[Need.REBUILD]["image"] = plan.settings.cephadm.image_name
        for who, options in plan.config.items():
            for name, value in options.items():
                parts[for_option(who, name)][f"{who} {name}"] = value
    return {
        need.name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:16]
        for need, part in parts.items()
    }


def for_option(who: str, name: str) -> Need:
    if risky_settings.matches(name, AT_CREATION):
        return Need.REBUILD
    return Need.RESTART if who.startswith(("osd", "global")) and not name.startswith(NO_RESTART) else Need.SETTING


def need(found: State, wanted: State) -> Need:
    return max((Need[name] for name in wanted if found.get(name) != wanted[name]), default=Need.NOTHING)


def seconds(needed: Need, plan: Plan) -> float:
    """About how long it takes to get to this plan's cluster."""
    pools_s = SETTING_S + 2 * duration.POOLS_S + duration.data_s(plan)
    rebuild_s = TEARDOWN_S + duration.BOOTSTRAP_S + duration.osds_s(plan) + pools_s
    return (0, SETTING_S, SETTING_S + RESTART_S, pools_s, rebuild_s)[needed]


def in_flux(found: State, wanted: State, least: Need) -> State:
    """What can be said of the cluster if the change is cut off."""
    return {name: part if part == wanted[name] and name != least.name else None for name, part in found.items()}
