"""What a cluster is made of, as far as that bears on its figures: options, versions, the CRUSH map, OSDs and pools."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from typing import TypedDict

from cephra.masking import mask_json
from cephra.node.ceph import borrowed
from cephra.node.ceph.cli import Ceph
from cephra.node.ceph.replies import CrushDump
from cephra.services import SERVICES
from cephra.tools.command import CommandError

LOGGED = 20
"""How many of the newest changes to the monitors' database are looked at."""
CRUSH_WEIGHT_UNIT = 0x10000
"""A CRUSH map stores a weight of 1 as this number."""


class Fingerprint(TypedDict):
    """A cluster's fingerprint: if two are the same, figures that were measured on them can be compared."""

    facts: dict[str, str]
    """Like `{"option osd debug_osd": "20/20", "CRUSH item osd.1": "weight 1.746 in node2, class ssd"}`."""
    unheard: list[str]
    """The OSDs whose own options the manager does not know at the moment."""
    last_set: dict[str, int]
    """For options that were set of late, the version of the database in which that was last done."""


def describe(ceph: Ceph, pools: Collection[str]) -> Fingerprint:
    """Take the cluster's fingerprint. Of its pools, only those named are part of it."""
    osds = ceph.get("osd", "info")
    versions = ceph.get("versions")
    facts = {f"option {key}": value for key, value in borrowed.read_options(ceph).items() if not is_bookkeeping(key)}
    for daemon in ("mon", "osd"):
        facts[f"version of the {daemon}s"] = ", ".join(sorted(versions.get(daemon, ())))
    crush = ceph.get("osd", "crush", "dump")
    facts.update(_describe_crush_map(crush))
    facts.update(_describe_pools(ceph, crush, pools))
    unheard = []
    for osd in osds:
        name = f"osd.{osd['osd']}"
        facts[name] = f"{osd['uuid']}, reweight {osd['weight']:.3g}, primary affinity {osd['primary_affinity']:.3g}"
        options = _read_local_options(ceph, name) if osd["up"] else None
        if options is None:
            unheard.append(name)
            continue
        for option, value in options.items():
            facts[f"{name} runs with {option}"] = value
    return {"facts": mask_json(facts), "unheard": unheard, "last_set": _read_last_set(ceph)}


def is_bookkeeping(key: str) -> bool:
    """Tell whether an option only holds the state of a manager module or of a service, and so bears on no I/O."""
    if " mgr/" in key or "/mgr/" in key:
        return True
    return any(service.is_bookkeeping(key) for service in SERVICES.values())


def _read_last_set(ceph: Ceph) -> dict[str, int]:
    """Return the version in which each option in the monitors' log of changes was last set."""
    last_set = {}
    for entry in reversed(ceph.get("config", "log", str(LOGGED))):
        for change in entry["changes"]:
            if not is_bookkeeping(change["name"]):
                who, _, option = change["name"].rpartition("/")
                last_set[f"option {who or 'global'} {option}"] = entry["version"]
    return last_set


def _read_local_options(ceph: Ceph, osd: str) -> dict[str, str] | None:
    """Read what `ceph tell ... config set` and an OSD's ceph.conf have set, which the monitors' database lacks.

    Returns None if the manager does not know the OSD's options.
    """
    try:
        rows = ceph.get("config", "show", osd)
    except CommandError:
        return None
    if not rows:
        return None
    local = [row for row in rows if row["source"] in ("override", "file") and row["name"] != "mon_host"]
    return {row["name"]: str(row["value"]) for row in local}


def _describe_crush_map(crush: CrushDump) -> Iterator[tuple[str, str]]:
    """Yield the facts of the CRUSH map, without the balancer's work, which goes on between two commands."""
    items = {item["id"]: item for item in (*crush["devices"], *crush["buckets"])}
    for bucket in crush["buckets"]:
        if "~" in bucket["name"]:  # Ceph's shadow of a bucket for one device class
            continue
        for member in bucket["items"]:
            item = items[member["id"]]
            place = f"in {bucket['name']}"
            if item["id"] >= 0:  # an OSD
                place += f", weight {member['weight'] / CRUSH_WEIGHT_UNIT:.4g}, class {item.get('class')}"
            yield f"CRUSH item {item['name']}", place
    yield "CRUSH tunables", str(crush["tunables"]["profile"])


def _describe_pools(ceph: Ceph, crush: CrushDump, pools: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the CRUSH rule and the settings of each of these pools."""
    steps_by_rule = {rule["rule_id"]: rule["steps"] for rule in crush["rules"]}
    for pool in ceph.get("osd", "pool", "ls", "detail"):
        if pool["pool_name"] not in pools:
            continue
        name = f"pool {pool['pool_name']}"
        steps = [_describe_step(step) for step in steps_by_rule[pool["crush_rule"]]]
        yield f"CRUSH rule of {name}", ", ".join(steps)
        for key in ("size", "min_size", "pg_num_target", "options"):
            yield f"{name} {key}", json.dumps(pool[key])


def _describe_step(step: Mapping[str, object]) -> str:
    """Put a step of a CRUSH rule in words. Its bucket is given by name, so the bucket's id is left out."""
    return " ".join(str(value) for key, value in step.items() if key != "item")
