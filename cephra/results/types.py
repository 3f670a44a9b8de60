"""A result as the run folder stores it, and the statistics of a point's iterations.

Most keys are optional: each kind of result has its own, and a stored one lacks those that were added after it.
"""

from __future__ import annotations

from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from cephra.model.point import Options, Point
from cephra.results.validation import checked
from cephra.tools.results import FigureKey, Flows, Rates

Timestamp = Annotated[float, Meta(ge=0, le=1e11)]
"""Seconds since 1970, up to a year that can still be printed."""
NoIo = Literal["zero", "missing"]


class Shortening(TypedDict):
    min_runtime_s: float
    precision: float
    min_iterations: int
    min_written: int | None
    pilot: bool


class LatencyLimit(TypedDict):
    latencies: dict[str, float]
    probes: int


class _Harder(TypedDict, total=False):
    kill: bool
    rebuild: bool
    mclock_profile: str | None


class Outage(_Harder):
    stop: str
    osd: int | None
    host: str | None
    down_s: float
    max_recovery_s: float
    after_s: float


class Test(TypedDict, total=False):
    """A planned point: what is asked of the cluster. Results, summaries and a paper's rows have these keys too."""

    name: str
    workload: str
    tool: str
    mode: str
    read_percent: float | None
    block_size: int
    clients: int
    queue_depth: int
    pool: str
    ramp_s: float
    runtime_s: float
    read_ahead: int | None
    rate_iops: int | None
    until_steady: Shortening | None
    latency_limit: LatencyLimit | None
    failure: Outage | None
    options: Options
    search: str | None
    """The search of which it is a step."""


def as_test(point: Point) -> Test:
    """A result has `beside` only if something ran beside it, and then with its figures."""
    test = {key: value for key, value in point.as_json().items() if key not in ("beside", "first_client")}
    return checked(test, Test, point.name)


def in_flight(test: Test) -> int:
    """Zero where a paper does not tell."""
    return test.get("clients", 0) * test.get("queue_depth", 0) * test.get("options", {}).get("jobs_per_image", 1)


class PaperRow(Test, total=False):
    """A row of a paper's table. It may have latencies too, by the keys of `ra.schema.Published`."""

    iops: float
    bytes_per_s: float
    cpu_percent: float


class Check(TypedDict):
    name: str
    passed: bool | None
    detail: str


class Command(TypedDict):
    host: str
    argv: list[str]


class Steady(TypedDict):
    """How a point with `until_steady` ended."""

    outcome: str
    ci95: float | None
    min_s: int
    settled_s: int | None


class ForeignLoad(TypedDict):
    """What other clients did in other pools during a point."""

    iops: float
    bytes_per_s: float
    pools: list[str]
    """The busiest first."""
    share: float
    """Of the point's own IOPS or throughput, whichever gives more."""
    mattered: bool


class Stopped(TypedDict):
    host: str
    osds: list[str]
    at: float | None


class Phase(Flows):
    seconds: int
    iops: float
    lowest_iops: float


class Timeline(TypedDict):
    """A failure test's seconds, in columns."""

    at_s: list[float]
    iops: list[float]
    lat_p99_s: list[float | None]
    unclean_pgs: list[int | None]


class Measurement(Test, Flows, total=False):
    """The keys that are common to all kinds of result."""

    id: str
    kind: str
    attempt: int
    valid: bool
    no_io: NoIo
    """Added on reading, if a rate is zero or missing in a result that is stored as valid."""
    problems: list[str]
    notes: list[str]
    checks: list[Check]
    started: Timestamp
    ended: Timestamp
    start_skew_s: float
    clock_offsets_s: dict[str, float | None]
    use: dict[str, dict[str, float]]
    """By host, the means of its samples."""
    samples: str | None
    evidence: str | None
    """The file with what the counters say of it."""
    commands: list[Command]
    raw: list[str]


class LoadKeys(TypedDict, total=False):
    parts: dict[str, Rates]
    """Further latencies: `flush`, `first_byte`, each operation of a mix, and `read_once_issued` with its twin."""
    errors: dict[str, int]
    """By status, the requests that failed."""
    asked_iops: float
    share_of_rate: float
    kept_up: bool
    latency_from: Literal["due", "issue"]
    """Whether latency counts from when an I/O was due at a fixed rate, or from when it was issued."""
    lateness_sampled: bool
    """With `due`: a host did too many I/Os to log each, so a sample of them tells how late they began."""


class Beside(Test, Flows, LoadKeys):
    """A load that ran beside a point."""


class PointKeys(LoadKeys, total=False):
    beside: list[Beside]
    iteration: int
    variant: str
    build: int
    trial: int
    """Of the tuner's search."""
    settle_s: float
    drop_caches_s: float
    held_still: bool
    """Scrubbing, the balancer and the autoscaler were off."""
    osd_caches_dropped: bool
    page_caches_dropped: list[str]
    """The hosts whose page cache was dropped just before it."""
    io_skew_s: float | None
    measured_s: float | None
    too_short_for: list[str]
    steady: Steady | None
    foreign_load: ForeignLoad | None
    pending: bool
    """Its load has ended, and it is invalid until Ceph's figures are in."""
    role: str
    latencies: dict[str, float]
    share_of_limit: float


class FailureKeys(TypedDict, total=False):
    stopped: Stopped
    events_s: dict[str, float]
    clean_s: float | None
    redundant_s: float | None
    """From the failure until all data has its copies again."""
    longest_pause_s: float | None
    phases: dict[str, Phase | None]
    timeline: Timeline
    text: str | None


class DriveKeys(TypedDict, total=False):
    host: str
    drive: str
    path: str
    model: str
    alone: bool
    sync: bool
    osd: str
    """Of an OSD's test of itself."""
    jobs: int
    preconditioning_iops: list[float] | None
    share_of_data_sheet: float | None
    reused_from: str


class NetworkKeys(TypedDict, total=False):
    source: str
    target: str
    streams: int
    together: bool
    """All hosts were sending and receiving."""
    rtt_s: float | None
    bits_per_s: float | None
    link_bits_per_s: float | None
    share_of_link: float | None


class Result(Measurement, PointKeys, FailureKeys, DriveKeys, NetworkKeys):
    """One attempt at one measurement: a file in `results/`. Its `kind` says which keys it has.

    A function that gives some of a result's keys has this type too.
    """


class Spread(TypedDict):
    mean: float
    min: float
    max: float
    stdev: float | None
    ci95: float | None
    """Half the width of the mean's 95% confidence interval."""


class _Doubted(TypedDict, total=False):
    doubts: list[str]
    """Its notes, and what else the run holds against its figures."""


class Summary(Test, _Doubted):
    """A point over its valid iterations."""

    iterations: int
    notes: list[str]
    too_short_for: list[str]
    read: dict[FigureKey, Spread | None] | None
    write: dict[FigureKey, Spread | None] | None


Compared = Literal["iops", "lat_mean_s", "lat_p99_s", "lat_p9999_s"]
"""The figures by which runs and variants are compared."""
