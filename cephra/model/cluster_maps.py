"""A cluster as its monitors' maps and its OSDs describe it, without any load. The audit judges it."""

from __future__ import annotations

from typing import TypedDict


class MappedOsd(TypedDict):
    """One OSD. What only a started OSD tells is empty, 0 or false for one that has never run."""

    name: str
    host: str
    device_class: str
    is_up: bool
    is_in: bool
    crush_weight: float
    reweight: float
    primary_affinity: float
    size_bytes: int
    """Of its data volume."""
    used: float | None
    """The share of it that is used. None where that is not known, as in `ceph report`."""
    pgs: int
    is_rotational: bool
    has_own_db: bool
    has_db_on_flash: bool


class MappedHost(TypedDict):
    """A host, as one of its running OSDs describes it."""

    name: str
    memory: int
    kernel: str


class MappedRule(TypedDict):
    """A CRUSH rule that a pool uses."""

    id: int
    roots: list[int]
    """The bucket of each of its `take` steps. A root has another number for each device class."""
    osds: list[str]
    """Those that it reaches, and that have a CRUSH weight."""


class MappedPool(TypedDict):
    """One pool. `PoolRedundancy` says how it is protected."""

    name: str
    rule: int
    size: int
    pg_num: int
    """The number that it is meant to have, even while placement groups are still being split or merged."""
    pg_num_now: int
    is_autoscaled: bool
    """Whether the autoscaler changes or judges its `pg_num`."""
    raw_bytes: int
    holds_metadata: bool
    """Whether it has the metadata of a file system, or the bucket indexes of a gateway."""
    is_cache_tier: bool
    has_checksums: bool
    scrub_flags: list[str]
    """Which of `noscrub` and `nodeep-scrub` it has."""


class PgCounts(TypedDict):
    total: int
    unsettled: int
    """Those that are not active and clean where CRUSH wants them."""
    laggy: int


class ClusterMaps(TypedDict):
    """What the monitors know."""

    osds: list[MappedOsd]
    hosts: list[MappedHost]
    rules: list[MappedRule]
    pools: list[MappedPool]
    pgs: PgCounts
    monitors: int
    full_ratio: float
    has_lost_a_site: bool
    """Whether it is in degraded stretch mode, in which Ceph lowers each pool's `min_size` by itself."""


class LocalOption(TypedDict):
    """An option that OSDs have from elsewhere than the monitors' database, such as a `ceph.conf`."""

    name: str
    value: str
    osds: list[str]


class OsdAnswers(TypedDict):
    """What only the OSDs themselves know. Each map is by `osd.N`, and lacks those that did not tell."""

    kept_maps: int | None
    """How many OSD maps each of them keeps at least."""
    memory_targets: dict[str, int]
    spilled_bytes: dict[str, int]
    """Of a DB that has a volume of its own, what lies on the data drive."""
    fragmentation: dict[str, float]
    """BlueStore's score for its free space, from 0 to 1."""
    local_options: list[LocalOption]
