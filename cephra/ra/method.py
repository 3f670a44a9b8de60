"""The schema of a test plan: baselines, Ceph workloads, and what a paper measured."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from cephra.ra.fields import (
    AnyCase,
    Bytes,
    Count,
    Name,
    OneOrSweep,
    Percent,
    Ramp,
    Rate,
    Runtime,
    Section,
    Size,
    Sweep,
    Time,
)

BlockMode = Literal["read", "write", "randread", "randwrite", "randrw"]
OBJECT_MODES = ("write", "read", "randread")


class DriveTest(Section):
    mode: Annotated[Literal["read", "write", "randread", "randwrite"], AnyCase]
    block_size: OneOrSweep[Annotated[Size, Field(multiple_of=512)]]
    jobs: OneOrSweep[Count] = 1
    queue_depth: OneOrSweep[Count]


class DriveBaseline(Section):
    ramp: Ramp
    runtime: Runtime
    span: Annotated[Size, Field(ge=2**26)] | None = None
    """How much of each drive is filled and then tested. By default, all of it."""
    precondition: bool = False
    """Fills each drive twice, and repeats each write test until its figure is steady before measuring it."""
    alone: bool = True
    """Also tests each drive while the others of its host rest."""
    tests: dict[Name, DriveTest] = {}


class NetworkBaseline(Section):
    enabled: bool = True
    runtime: Runtime
    streams: Annotated[Count, Field(le=128)]


class Baseline(Section):
    drives: DriveBaseline
    network: NetworkBaseline


class Workload(Section):
    """A sweep: every combination of its lists is a point."""

    tool: Annotated[Literal["rbd", "rados"], AnyCase]
    mode: Annotated[BlockMode, AnyCase]
    read_percent: Percent | None = None
    block_size: Sweep[Annotated[Size, Field(multiple_of=512, le=2**27)]]
    clients: Sweep[Count]
    queue_depth: Sweep[Count]
    pool: Name | None = None
    ramp: Ramp | None = None
    runtime: Runtime | None = None
    read_ahead: Annotated[Bytes, Field(multiple_of=1024)] | None = None
    """Of the OSDs' drives, while this workload runs."""
    rate_iops: Count | None = None
    """Holds each RBD client to this rate."""

    @model_validator(mode="after")
    def _consistent(self) -> Workload:
        if self.tool == "rados" and self.mode not in OBJECT_MODES:
            raise ValueError(f"rados bench has no mode {self.mode}; use {', '.join(OBJECT_MODES)}")
        if self.tool == "rados" and self.ramp:
            raise ValueError("rados bench has no ramp; remove `ramp`")
        if self.tool == "rados" and self.rate_iops:
            raise ValueError("rados bench cannot hold a rate; remove `rate_iops`")
        if (self.mode == "randrw") != (self.read_percent is not None):
            raise ValueError("`read_percent` goes with mode randrw, and with no other")
        if self.read_percent is not None and self.read_percent != int(self.read_percent):
            raise ValueError("`read_percent` should be a whole number")
        return self


class Images(Section):
    count: Count | None = None
    """By default, as many as the largest RBD point has clients."""
    size: Annotated[Size, Field(ge=2**22)]


class Objects(Section):
    size: Annotated[Size, Field(ge=2**22)]
    """What is written for the object reads, over all clients, before replication."""


class Limits(Section):
    """Shortens any test plan: larger values are lowered to these, and each workload keeps its last points."""

    clients: Count | None = None
    queue_depth: Count | None = None
    points: Count | None = None


class Benchmark(Section):
    limits: Limits = Limits()
    iterations: Annotated[Count, Field(le=100)]
    ramp: Ramp
    runtime: Runtime
    drop_caches: bool
    images: Images
    objects: Objects
    workloads: dict[Name, Workload] = {}


class Published(Section):
    """One row of a paper's table. Keys that it leaves out match any point of the workload."""

    clients: Count | None = None
    queue_depth: Count | None = None
    block_size: Size | None = None
    iops: float | None = None
    bytes_per_s: Size | None = None
    lat_mean_s: Time | None = None
    lat_p95_s: Time | None = None
    lat_p9999_s: Time | None = None
    read_lat_mean_s: Time | None = None
    read_lat_p9999_s: Time | None = None
    write_lat_mean_s: Time | None = None
    write_lat_p9999_s: Time | None = None
    bits_per_s: Rate | None = None
    of: str | None = None
    """What a baseline's row is of, such as one node."""
    cpu_percent: Percent | None = None
    note: str | None = None
