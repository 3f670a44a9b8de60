"""The parts of `ceph report` that cephra reads, from Ceph 13 on. Whatever is not named here is dropped."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from msgspec import Meta

Count = Annotated[int, Meta(ge=0, lt=2**62)]
Share = Annotated[float, Meta(ge=0, le=1)]
Width = Annotated[int, Meta(ge=1, le=255)]
Digits = Annotated[str, Meta(pattern=r"^[0-9]{0,19}\Z")]
Name = Annotated[str, Meta(max_length=1000)]
"""Far longer than any that Ceph gives."""
Step = Annotated[int, Meta(gt=-(2**31), lt=2**31)]
DEEPEST_TREE = 50
MOST_PATHS = 1_000_000


class Message(TypedDict):
    message: str


class _HealthCheck(TypedDict):
    severity: Name
    summary: Message


class HealthCheck(_HealthCheck, total=False):
    detail: list[Message]
    muted: bool


class Health(TypedDict):
    status: Name
    checks: dict[str, HealthCheck]


class _Pool(TypedDict):
    pool: Count
    pool_name: Name
    type: int
    size: Width
    min_size: Count
    crush_rule: Count
    pg_num: Count
    flags_names: str
    erasure_code_profile: str


class Pool(_Pool, total=False):
    pg_num_target: Count
    pg_autoscale_mode: str
    cache_mode: str
    options: dict[str, Any]
    application_metadata: dict[str, dict[str, Any]]


Osd = TypedDict(
    "Osd", {"osd": Count, "up": int, "in": int, "weight": Share, "primary_affinity": Share, "up_from": Count}
)


class Profile(TypedDict, total=False):
    k: Annotated[str, Meta(pattern=r"^[1-9][0-9]{0,2}\Z")]


class _OsdMap(TypedDict):
    fsid: Name
    flags: str
    full_ratio: Annotated[float, Meta(ge=0, le=100)]
    backfillfull_ratio: Annotated[float, Meta(ge=0, le=100)]
    pools: list[Pool]
    osds: list[Osd]
    erasure_code_profiles: dict[str, Profile]


class OsdMap(_OsdMap, total=False):
    require_osd_release: Name
    stretch_mode: dict[str, Any]


class _Metadata(TypedDict):
    id: Count


class Metadata(_Metadata, total=False):
    hostname: Name
    devices: str
    rotational: str
    osd_objectstore: str
    ceph_version: Name
    kernel_version: Name
    mem_total_kb: Digits
    bluestore_bdev_devices: str
    bluestore_bdev_size: Digits
    bluestore_min_alloc_size: Digits
    bluefs_dedicated_db: str
    bluefs_single_shared_device: str
    bluefs_db_rotational: str


class Item(TypedDict):
    id: Step
    weight: Count


class Bucket(TypedDict):
    id: Annotated[int, Meta(lt=0)]
    name: Name
    type_name: Name
    items: list[Item]


class _RuleStep(TypedDict):
    op: str


class RuleStep(_RuleStep, total=False):
    item: Step
    num: Step
    type: Name


class Rule(TypedDict):
    rule_id: Count
    steps: Annotated[list[RuleStep], Meta(max_length=100)]


_DeviceClass = TypedDict("_DeviceClass", {"class": Name}, total=False)


class Device(_DeviceClass):
    id: Count


class BucketType(TypedDict):
    name: Name


class CrushMap(TypedDict):
    types: list[BucketType]
    devices: list[Device]
    buckets: list[Bucket]
    rules: list[Rule]


class MonMap(TypedDict):
    mons: list[Any]


class Usage(TypedDict):
    kb: Count
    kb_used: Count


class PoolSum(TypedDict):
    num_bytes: Annotated[int, Meta(ge=-(2**62), lt=2**62)]
    """Ceph's count can drift below zero."""


class StoreStats(TypedDict):
    allocated: Annotated[int, Meta(ge=-(2**62), lt=2**62)]


class _PoolStats(TypedDict):
    poolid: int
    stat_sum: PoolSum


class PoolStats(_PoolStats, total=False):
    store_stats: StoreStats


class PgsOfOsd(TypedDict):
    osd: int
    num_acting_pg: Annotated[int, Meta(ge=-(2**31), lt=2**32)]


class PgsInState(TypedDict):
    state: str
    num: Count


class _Report(TypedDict):
    version: Name
    timestamp: Name
    health: Health
    monmap: MonMap
    osdmap: OsdMap
    osd_metadata: list[Metadata]
    crushmap: CrushMap
    osd_sum: Usage
    pool_stats: list[PoolStats]
    num_pg_by_osd: list[PgsOfOsd]
    num_pg_by_state: list[PgsInState]


class Report(_Report, total=False):
    osd_sum_by_class: dict[str, Usage]
    osdmap_first_committed: Count
    osdmap_last_committed: Count


def find_contradiction(report: Report) -> str | None:
    """Say what in a report of the right shape cannot have come from Ceph, if anything."""
    crush = report["crushmap"]
    children = {bucket["id"]: [item["id"] for item in bucket["items"]] for bucket in crush["buckets"]}
    taken = [step.get("item") for rule in crush["rules"] for step in rule["steps"] if step["op"] == "take"]
    for item in (*taken, *(child for items in children.values() for child in items)):
        if item is None or (item < 0 and item not in children):
            return f"its CRUSH map lacks the bucket {item}"
    if not _is_tree(children):
        return "its CRUSH map has a loop"
    types = {kind["name"] for kind in crush["types"]}
    for bucket in crush["buckets"]:
        if bucket["type_name"] not in types:
            return f"its CRUSH map lacks the type of bucket {bucket['id']}"

    rules = {rule["rule_id"] for rule in crush["rules"]}
    for pool in report["osdmap"]["pools"]:
        if pool["crush_rule"] not in rules:
            return f"its CRUSH map lacks the rule {pool['crush_rule']} of pool {pool['pool']}"
    return None


def _is_tree(children: Mapping[int, list[int]]) -> bool:
    """Tell whether every way down from a bucket soon ends, and there are not absurdly many."""
    ways = dict.fromkeys(children, 1)
    for _ in range(DEEPEST_TREE):
        below: dict[int, int] = {}
        for bucket, count in ways.items():
            for child in children.get(bucket, ()):
                below[child] = below.get(child, 0) + count
        if sum(below.values()) > MOST_PATHS:
            return False
        ways = below
    return not ways
