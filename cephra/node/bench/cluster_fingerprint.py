"""What a cluster is made of, as far as that bears on its figures: options, versions, the CRUSH map, OSDs and pools."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator
from typing import TypedDict

from cephra.masking import masked_json
from cephra.node.ceph import borrowed
from cephra.node.ceph.build import gateways
from cephra.node.ceph.cli import Ceph
from cephra.tools.command import CommandError

LOGGED = 20
"""How many of the newest changes to the monitors' database are looked at."""


class Makeup(TypedDict):
    facts: dict[str, str]
    """Like `{"option osd debug_osd": "20/20", "CRUSH item osd.1": "weight 1.746 in node2, class ssd"}`."""
    unheard: list[str]
    """The OSDs whose own options the manager does not know at the moment."""
    last_set: dict[str, int]
    """For options that were set of late, the version of the database in which that was last done."""


def describe(ceph: Ceph, pools: Collection[str]) -> Makeup:
    osds, versions, unheard = ceph.get("osd", "info"), ceph.get("versions"), []
    facts = {f"option {key}": value for key, value in borrowed.stored(ceph).items() if not _is_bookkeeping(key)}
    facts |= {f"version of the {kind}s": ", ".join(sorted(versions.get(kind, ()))) for kind in ("mon", "osd")}
    facts |= _crush(ceph, pools)
    for osd in osds:
        name = f"osd.{osd['osd']}"
        facts[name] = f"{osd['uuid']}, reweight {osd['weight']:.3g}, primary affinity {osd['primary_affinity']:.3g}"
        if (own := _own_options(ceph, name) if osd["up"] else None) is None:
            unheard.append(name)
        facts |= {f"{name} runs with {option}": value for option, value in (own or {}).items()}
    last_set = {
        "option {} {}".format(*_who_and_name(change["name"])): entry["version"]
        for entry in reversed(ceph.get("config", "log", str(LOGGED)))
        for change in entry["changes"]
        if not _is_bookkeeping(change["name"])
    }
    return {"facts": masked_json(facts), "unheard": unheard, "last_set": last_set}


def _is_bookkeeping(key: str) -> bool:
    """The manager's modules keep their state in options, and none of them carries I/O.

    cephadm keeps each gateway's port under its name, which is a new one whenever cephra places them anew.
    """
    is_port = key.startswith(f"client.{gateways.SERVICE}.") and key.endswith("rgw_frontends")
    return is_port or " mgr/" in key or "/mgr/" in key


def _who_and_name(logged: str) -> tuple[str, str]:
    who, _, name = logged.rpartition("/")
    return who or "global", name


def _own_options(ceph: Ceph, osd: str) -> dict[str, str] | None:
    """Those of `ceph tell ... config set` and of its ceph.conf, which the monitors' database does not show."""
    try:
        rows = ceph.get("config", "show", osd)
    except CommandError:
        return None
    own = [row for row in rows or () if row["source"] in ("override", "file") and row["name"] != "mon_host"]
    return {row["name"]: str(row["value"]) for row in own} if rows else None


def _crush(ceph: Ceph, pools: Collection[str]) -> Iterator[tuple[str, str]]:
    """Without the balancer's work, which goes on between two commands."""
    crush = ceph.get("osd", "crush", "dump")
    items = {item["id"]: item for item in (*crush["devices"], *crush["buckets"])}
    for bucket in (bucket for bucket in crush["buckets"] if "~" not in bucket["name"]):
        for placed in bucket["items"]:
            item = items[placed["id"]]
            weight = f", weight {placed['weight'] / 0x10000:.4g}, class {item.get('class')}" if item["id"] >= 0 else ""
            yield f"CRUSH item {item['name']}", f"in {bucket['name']}{weight}"
    yield "CRUSH tunables", str(crush["tunables"]["profile"])
    rules = {rule["rule_id"]: rule["steps"] for rule in crush["rules"]}
    for pool in (pool for pool in ceph.get("osd", "pool", "ls", "detail") if pool["pool_name"] in pools):
        name = f"pool {pool['pool_name']}"
        steps = (
            " ".join(str(value) for key, value in step.items() if key != "item") for step in rules[pool["crush_rule"]]
        )
        yield f"CRUSH rule of {name}", ", ".join(steps)
        yield from (
            (f"{name} {key}", json.dumps(pool[key])) for key in ("size", "min_size", "pg_num_target", "options")
        )
