"""The files that describe a run's cluster and plan, as far as they are read again."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated, TypedDict

from msgspec import Meta

from cephra.model.data import Data
from cephra.model.hardware import Hardware, Layout
from cephra.model.limits import MOST_COUNT
from cephra.model.paper import About, Deviation, PaperRow
from cephra.model.point import Point
from cephra.model.pool import Pool
from cephra.model.results import DriveResult, NetworkResult, OsdResult
from cephra.node.inventory.types import ExistingCluster, Inventory

Count = Annotated[int, Meta(ge=1, le=MOST_COUNT)]
"""As far as any release has let a setting go. A greater one would take all memory to list."""


@dataclass(frozen=True)
class Paper:
    """The paper's own cluster."""

    hardware: Hardware
    pools: dict[str, Pool]


@dataclass(frozen=True, kw_only=True)
class StoredPlan:
    """The content of `plan.json`."""

    about: About
    existing: bool = False
    hosts: dict[str, int]
    """How many hosts have the roles `osd`, `mon` and `client`."""
    drives: int
    osds: int
    layout: Layout
    pools: dict[str, Pool]
    os: dict[str, object]
    config: dict[str, dict[str, str]]
    data: Data
    iterations: Count
    points: list[Point]
    left_out: list[Point] = field(default_factory=list)
    """The points that `benchmark.only` kept from running."""
    deviations: list[Deviation]
    published: list[PaperRow]
    advice: list[str] = field(default_factory=list)
    paper: Paper | None = None
    """None in runs of the first release. `Run.paper` has it for all."""


@dataclass(frozen=True)
class StoredSettings:
    """The content of `settings.json`."""

    hardware: Hardware
    pools: dict[str, Pool]
    networks: dict[str, str | None]
    document: dict[str, object]
    """All its keys, as the release that made the run had them. `Run.setting` validates one of them."""


@dataclass(frozen=True)
class StoredInventory:
    """The content of `inventory.json`."""

    roles: dict[str, list[str]]
    hosts: dict[str, Inventory]
    """Each has the keys that `Inventory` had when the run was made. `documents.SURVEYED` are always there."""
    cluster: ExistingCluster | None = None


class DriveFigures(TypedDict, total=False):
    size: int
    capacity: int


class HostFigures(TypedDict):
    """The figures of a host in `inventory.json` that reports calculate with."""

    cores: int
    threads: int
    numa_nodes: int
    memory: int
    drives: list[DriveFigures]


@dataclass(frozen=True)
class Baselines:
    """The content of `baselines.json`: of each kind that a run did not measure, the newest of the same hardware."""

    drives: list[DriveResult] = field(default_factory=list)
    network: list[NetworkResult] = field(default_factory=list)
    osd_bench: list[OsdResult] = field(default_factory=list)
