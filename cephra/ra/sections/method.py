"""The schema of a test plan: baselines, Ceph workloads, and what a paper measured."""

from __future__ import annotations

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cephra.drivers import DRIVERS
from cephra.drivers.faults import FAULTS
from cephra.ra.sections.fields import (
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
    Text,
    Time,
    Whole,
)

BlockMode = Literal["read", "write", "randread", "randwrite", "randrw", "rw"]
MIXES = ("randrw", "rw")


class DriveTest(Section):
    mode: Annotated[Literal["read", "write", "randread", "randwrite"], AnyCase]
    """fio's mode."""
    block_size: OneOrSweep[Annotated[Size, Field(multiple_of=512)]]
    """Of each I/O. A list is swept."""
    jobs: OneOrSweep[Count] = 1
    """fio jobs on each drive. A list is swept."""
    queue_depth: OneOrSweep[Count]
    """Of each job. A list is swept."""


class DriveBaseline(Section):
    ramp: Ramp
    """Load before each test that is not measured."""
    runtime: Runtime
    """How long each test is measured."""
    span: Annotated[Size, Field(ge=2**26)] | None = None
    """How much of each drive is filled and then tested. By default, all of it."""
    precondition: bool = False
    """Fills each drive twice, and repeats each write test until its figure is steady before measuring it."""
    alone: bool = True
    """Also tests each drive while the others of its host rest."""
    sync_write: bool = True
    """Adds a synchronous 4 KiB write at depth 1 to the `tests`, which shows a drive without power-loss protection."""
    tests: dict[Name, DriveTest] = {}
    """By name. Each runs on every blank drive."""


class NetworkBaseline(Section):
    enabled: bool = True
    """Measures each path between the hosts with iperf3."""
    runtime: Runtime
    """Of each path, in each direction."""
    streams: Annotated[Count, Field(le=128)]
    """Parallel TCP connections on each path."""
    partners: Count | None = None
    """Measures each host against only so many others, which takes the same time for any number. By default, all."""
    together: bool = True
    """Also has all hosts send and receive at once. A switch's uplink or a bond fails only then."""


class Baseline(Section):
    drives: DriveBaseline
    """fio on the bare drives, before they become OSDs."""
    network: NetworkBaseline
    """iperf3 between the hosts."""
    osds: bool = True
    """Has each OSD write to its own drive for a moment, with `ceph tell osd.N bench`."""


class UntilSteady(Section):
    """Ends a point before its `runtime` once it is steady, and leaves out iterations once they agree."""

    min_runtime: Annotated[Runtime, Field(ge=10)]
    """No point is measured for less. At least 10 s."""
    precision: Annotated[Percent, Field(le=50)] = 2
    """In percent: how wide, to each side, the 95% confidence interval of a point's throughput may be."""
    min_iterations: Annotated[Count, Field(ge=2, le=100)] = 2
    """No iteration is left out before so many are done."""
    min_written: Size | None = None
    """No point that writes ends before its clients have written this much. Make it more than the drives' caches."""
    pilot: Annotated[Literal["writes", "all", "none"], AnyCase] = "writes"
    """Which workloads begin with their heaviest point at full length, to learn how long the others must run."""


Latency = Annotated[Time, Field(gt=0)]


class LatencyLimit(Section):
    """Searches for the most IOPS at which reads and writes each stay within all the latencies given."""

    mean: Latency | None = None
    """The limit on mean latency, such as `2ms`. rados bench gives no other figure."""
    p50: Latency | None = None
    """The limit on the median."""
    p95: Latency | None = None
    """The limit on the 95th percentile."""
    p99: Latency | None = None
    """The limit on the 99th percentile."""
    p999: Latency | None = None
    """The limit on the 99.9th percentile."""
    p9999: Latency | None = None
    """The limit on the 99.99th percentile."""
    probes: Annotated[Count, Field(ge=3, le=30)] = 8
    """The most points that are measured before the answer is confirmed."""

    @property
    def limits(self) -> dict[str, float]:
        """By the key that each has in a result."""
        return {f"lat_{key}_s": value for key, value in self if key != "probes" and value}

    @model_validator(mode="after")
    def _has_a_limit(self) -> LatencyLimit:
        if not self.limits:
            raise ValueError("needs a limit, such as `p99: 5ms` or `mean: 1ms`")
        return self


def _osd_number(value: object) -> object:
    return value.strip().lower().removeprefix("osd.") if isinstance(value, str) else value


def _one_of(registry: Collection[str]) -> AfterValidator:
    def known(name: str) -> str:
        if name not in registry:
            raise ValueError(f"should be {' or '.join(map(repr, registry))}")
        return name

    return AfterValidator(known)


class Failure(Section):
    """Stops OSDs in the middle of each point, starts them again, and keeps up the load until the cluster is clean."""

    stop: Annotated[str, AnyCase, _one_of(FAULTS)] = Field(json_schema_extra={"enum": list(FAULTS)})
    """One OSD, or all OSDs of one host."""
    osd: Annotated[Whole, BeforeValidator(_osd_number)] | None = None
    """The OSD to stop, as `3` or `osd.3`. By default, the highest on `host`."""
    host: Text | None = None
    """The minion on which to stop them. By default, the last OSD host."""
    down: Annotated[Runtime, Field(ge=10)] | None = None
    """How long they stay stopped, at least 10 s. By default, the workload's `runtime`."""
    max_recovery: Annotated[Runtime, Field(ge=10)] = 1800
    """The longest that the load waits for the cluster to become clean, once they are started."""

    @model_validator(mode="after")
    def _consistent(self) -> Failure:
        if self.osd is not None and (FAULTS[self.stop].hits_whole_host or self.host):
            raise ValueError("`osd` names one OSD; it goes with neither `host` nor `stop: host`")
        return self


class Workload(Section):
    """A sweep: every combination of its lists is a point."""

    tool: Annotated[str, AnyCase, _one_of(DRIVERS)] = Field(json_schema_extra={"enum": list(DRIVERS)})
    """`rbd` is fio's rbd engine, and `rados` is rados bench."""
    mode: Annotated[BlockMode, AnyCase]
    """`rw` is `randrw` in sequence. `rbd` has all six; `rados` has `write`, `read` and `randread`."""
    read_percent: Percent | None = None
    """The reads' share of the I/Os, a whole number. For `randrw` and `rw` only, which need it."""
    block_size: Sweep[Annotated[Size, Field(multiple_of=512, le=2**27)]]
    """Of each I/O or object. A list is swept."""
    clients: Sweep[Count]
    """Over all load hosts: fio jobs with an image each, or rados bench processes. A list is swept."""
    queue_depth: Sweep[Count]
    """Of each client. A list is swept."""
    jobs_per_image: Count = Field(1, exclude=True)
    """How many fio jobs the paper ran on each image. cephra runs one, and lists more as a deviation."""
    pool: Name | None = None
    """One of `pools`. By default, the first."""
    ramp: Ramp | None = None
    """By default, `benchmark.ramp`. rados bench has none."""
    runtime: Runtime | None = None
    """By default, `benchmark.runtime`."""
    read_ahead: Annotated[Bytes, Field(multiple_of=1024)] | None = None
    """Of the OSDs' drives, while this workload runs."""
    rate_iops: Count | None = None
    """Holds each RBD client to this rate. The result says whether the cluster kept up."""
    until_steady: UntilSteady | None = None
    """In place of `benchmark.until_steady`."""
    latency_limit: LatencyLimit | None = None
    """Searches for the load at this limit, up to the greatest `queue_depth`, in place of sweeping the depths."""
    failure: Failure | None = None
    """Makes each point a failure test. `runtime` is then the time before the failure. For `rbd` only."""

    @model_validator(mode="after")
    def _consistent(self) -> Workload:
        tool = DRIVERS[self.tool]
        if self.mode not in tool.modes:
            raise ValueError(f"{tool.title} has no mode {self.mode}; use {', '.join(tool.modes)}")
        if self.ramp and not tool.has_ramp:
            raise ValueError(f"{tool.title} has no ramp; remove `ramp`")
        if self.rate_iops and not tool.has_rate:
            raise ValueError(f"{tool.title} cannot hold a rate; remove `rate_iops`")
        if (self.mode in MIXES) != (self.read_percent is not None):
            raise ValueError("`read_percent` goes with mode randrw or rw, and with no other")
        if self.read_percent is not None and self.read_percent != int(self.read_percent):
            raise ValueError("`read_percent` should be a whole number")
        return self

    @model_validator(mode="after")
    def _one_method(self) -> Workload:
        if len(given := [key for key in ("until_steady", "latency_limit", "failure") if getattr(self, key)]) > 1:
            raise ValueError(f"`{given[0]}` and `{given[1]}` do not go together; make a workload for each")
        if self.latency_limit and self.rate_iops:
            raise ValueError("`latency_limit` searches for the rate; remove `rate_iops`")
        tool = DRIVERS[self.tool]
        others = " or ".join(name for name, other in DRIVERS.items() if other.has_percentiles)
        if self.latency_limit and set(self.latency_limit.limits) != {"lat_mean_s"} and not tool.has_percentiles:
            raise ValueError(f"{tool.title} gives no percentiles; limit the `mean`, or use tool {others}")
        if self.failure and not tool.has_percentiles:
            raise ValueError(f"{tool.title} gives no tail latency; use tool {others} for a `failure`")
        return self


class Images(Section):
    count: Count | None = None
    """By default, as many as the largest RBD point has clients."""
    size: Annotated[Size, Field(ge=2**22)]
    """Of each image. Each is written completely before the first point."""


class Objects(Section):
    size: Annotated[Size, Field(ge=2**22)]
    """What is written for the object reads, over all clients, before replication."""


class Limits(Section):
    """Shortens any test plan: larger values are lowered to these, and each workload keeps its last points."""

    clients: Count | None = None
    """The most clients of any point."""
    queue_depth: Count | None = None
    """The greatest queue depth of any point."""
    points: Count | None = None
    """How many points each workload keeps, from its end."""


class Benchmark(Section):
    limits: Limits = Limits()
    """Shortens any test plan."""
    iterations: Annotated[Count, Field(le=100)]
    """How often each point is measured."""
    ramp: Ramp
    """Load before each RBD point that is not measured."""
    runtime: Runtime
    """How long each point is measured."""
    until_steady: UntilSteady | None = None
    """Ends points early. `runtime` and `iterations` are then the most. Searches and failure tests are not shortened."""
    drop_caches: bool
    """Drops the hosts' page caches and the OSDs' own caches before each iteration."""
    images: Images
    """The RBD images that the `rbd` workloads use."""
    objects: Objects
    """The objects that the `rados` workloads read."""
    workloads: dict[Name, Workload] = {}
    """By name, in the order in which they run. A site's own replace the RA's whole."""


class Published(Section):
    """One row of a paper's table. Keys that it leaves out match any point of the workload."""

    clients: Count | None = None
    """Of the point that the row is for."""
    queue_depth: Count | None = None
    """Of the point that the row is for."""
    block_size: Size | None = None
    """Of the point that the row is for."""
    iops: float | None = None
    """Reads and writes together."""
    bytes_per_s: Size | None = None
    """Throughput, as a size a second."""
    lat_mean_s: Time | None = None
    """Mean latency."""
    lat_p95_s: Time | None = None
    """95th percentile of latency."""
    lat_p9999_s: Time | None = None
    """99.99th percentile of latency."""
    read_lat_mean_s: Time | None = None
    """Mean latency of a mixed workload's reads."""
    read_lat_p9999_s: Time | None = None
    """99.99th percentile of a mixed workload's reads."""
    write_lat_mean_s: Time | None = None
    """Mean latency of a mixed workload's writes."""
    write_lat_p9999_s: Time | None = None
    """99.99th percentile of a mixed workload's writes."""
    bits_per_s: Rate | None = None
    """The rate of a network path."""
    of: str | None = None
    """What a baseline's row is of, such as one node."""
    cpu_percent: Percent | None = None
    """How busy the OSD hosts' CPUs were."""
    note: str | None = None
    """What else the paper says of the row."""
