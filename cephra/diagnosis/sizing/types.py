"""What `cephra size --json` prints."""

from __future__ import annotations

from typing import TypedDict

from cephra.results.folder import Erasure


class Demand(TypedDict):
    amount: float
    node_shares: float
    nodes: int


class Speeds(TypedDict):
    """All demands for speed together."""

    rule: str
    node_shares: float
    nodes: int | None


class Rules(TypedDict):
    fill_percent: float
    heal_nodes: int
    spare_nodes: int
    streams: dict[str, int]


class MeasuredLoad(TypedDict):
    workload: str
    block_size: int
    clients: int | None
    queue_depth: int | None
    chosen: str
    rate: float
    lat_mean_s: float | None


class MeasuredPool(TypedDict):
    name: str
    size: int
    erasure: Erasure | None


class Origin(TypedDict, total=False):
    ra: str
    run: str


class Measured(Origin):
    nodes: int
    drives: int
    pool: MeasuredPool
    loads: dict[str, MeasuredLoad]
    per_node: dict[str, float]


Conversion = TypedDict(
    "Conversion", {"from": str, "to": str, "factors": dict[str, float], "work": dict[str, list[float]]}
)
"""To another protection: by demand, the factor, and the work of one I/O before and after."""


class Sized(TypedDict):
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
