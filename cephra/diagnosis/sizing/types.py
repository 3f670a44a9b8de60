"""What `cephra size --json` prints."""

from __future__ import annotations

from typing import TypedDict


class Demand(TypedDict):
    """One demand, how many nodes' worth it is, and the nodes that it would take by itself."""

    amount: float
    node_shares: float
    nodes: int


class Speeds(TypedDict):
    """All demands for speed together."""

    rule: str
    node_shares: float
    nodes: int | None


class Rules(TypedDict):
    """The settings under `sizing` that the answer went by."""

    min_nodes: int
    production_nodes: int
    fill_percent: float
    heal_nodes: int
    spare_nodes: int
    streams: dict[str, int]


class MeasuredLoad(TypedDict):
    """The measured point that stands for one demand."""

    workload: str
    block_size: int
    clients: int | None
    queue_depth: int | None
    chosen: str
    rate: float
    lat_mean_s: float | None


class Chunks(TypedDict):
    """How many chunks of data and of parity an erasure code has."""

    k: int
    m: int


class MeasuredPool(TypedDict):
    """The pool that was measured."""

    name: str
    size: int
    erasure: Chunks | None


class Origin(TypedDict, total=False):
    """Where the figures come from. It has one of its two keys."""

    ra: str
    run: str


class Measured(Origin):
    """The measured cluster."""

    nodes: int
    drives: int
    pool: MeasuredPool
    loads: dict[str, MeasuredLoad]
    per_node: dict[str, float]


Conversion = TypedDict(
    "Conversion", {"from": str, "to": str, "factors": dict[str, float], "work": dict[str, list[float]]}
)
"""The conversion to another protection. By demand it has the factor, and the work of one I/O before and after."""


class Sized(TypedDict):
    """The answer. docs/how-to/sizing.md describes each key."""

    nodes: int
    drives: int
    drives_per_node: float
    decided_by: str | None
    demands: dict[str, Demand]
    speed: Speeds | None
    minimum_nodes: int
    serves: dict[str, float]
    streams: dict[str, int] | None
    rules: Rules
    basis: Measured
    conversion: Conversion | None
    extrapolated: bool
    extrapolation: str | None
    warnings: list[str]
