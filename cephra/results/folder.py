"""The files that describe a whole run, and what `cephra show --json` makes of them."""

from __future__ import annotations

from typing import Annotated, TypedDict

from msgspec import Meta

from cephra.node.inventory.types import ExistingCluster
from cephra.results.types import Compared, PaperRow, Result, Summary, Test, Timestamp

Count = Annotated[int, Meta(ge=1, le=2**20)]
"""As far as any release has let a setting go. A greater one would take all memory to list."""


class Deviation(TypedDict):
    key: str
    paper: str
    actual: str
    reason: str


class Finding(TypedDict):
    """A drive or a network path that is slow."""

    kind: str
    name: str
    against: str
    share: float
    text: str


class _Verdict(TypedDict, total=False):
    """The first release stored neither."""

    verdict: str
    """`met`, `missed` or `cannot be judged`."""
    doubts: list[str]


class Acceptance(_Verdict):
    threshold: int
    point: str | None
    met: bool
    text: str


class _Steps(TypedDict, total=False):
    steps: list[Result]
    """Only in `cephra show --json`."""
    iops_between: list[float] | None
    """Where the limit lies, nine times in ten."""


class Search(_Steps):
    name: str
    workload: str
    limit: dict[str, float]
    status: str
    answer: str | None
    iops: float | None
    text: str


class Conclusion(TypedDict):
    """What a study found: a text and a table, which the report shows under the heading `study`."""

    study: str
    name: str
    text: str
    header: list[str]
    rows: list[list[str]]


class Spared(TypedDict):
    name: str
    iteration: int


class Release(TypedDict):
    variant: str
    versions: list[str]


class HealthSummary(TypedDict):
    message: str


class HealthCheck(TypedDict, total=False):
    summary: HealthSummary


class Health(TypedDict):
    status: str
    checks: dict[str, HealthCheck]


class Option(TypedDict):
    section: str
    name: str
    value: str


class Snapshot(TypedDict, total=False):
    """The cluster at the end of the run, as Ceph describes it."""

    health: Health
    versions: dict[str, dict[str, int]]
    config: list[Option]
    scheduler: str
    mclock_capacity_iops: dict[str, float | None]


class Accepted(TypedDict):
    """The verdict of orch.accept."""

    passed: bool
    parts: list[str]
    """To look at, each with its fault."""
    unfinished: list[str]
    """Tests without a valid result. With any, it does not pass."""
    tested: list[str]
    budget_s: float


class Trial(TypedDict):
    """One configuration that the tuner tried. It is noted before it is measured."""

    choice: dict[str, str]
    """By the name of each dimension that is not as the site has it, its value."""
    figure: float | None
    fault: str | None
    need: str
    change_s: float | None
    measure_s: float | None


class Contribution(TypedDict):
    """What one of the winner's changes adds, as the model of all trials has it."""

    name: str
    value: str
    change: float
    low: float
    high: float
    source: str | None


class Confirmed(TypedDict):
    before: float
    after: float
    change: float
    low: float
    high: float


class Tuning(TypedDict):
    goal: str
    workloads: dict[str, float]
    limit: dict[str, float] | None
    verdict: str
    """`searching`, `gain` or `no gain shown`."""
    spent_s: float
    left_out: dict[str, str]
    causes: list[str] | None
    """The diagnosis of the first trial."""
    trials: list[Trial]
    winner: dict[str, str] | None
    contributions: list[Contribution]
    rounds: int
    confirmed: Confirmed | None
    override: dict[str, object] | None
    """What to put under `cephra` in the site. Null unless there is a gain."""


class Head(TypedDict, total=False):
    """`run.json`. It gains keys as the run goes on."""

    format: int
    status: str
    error: str | None
    ra: str
    fsid: str
    lab: bool
    labels: dict[str, str]
    started: Timestamp
    ended: Timestamp | None
    resumed: list[Timestamp]
    result_count: int
    """The files in `results/` when it last ended."""
    stages: list[str]
    measures: list[str]
    measured: list[str]
    filled: list[str]
    versions: dict[str, dict[str, str]]
    ceph_version: str | None
    cluster: Snapshot | None
    releases: list[Release]
    deviations: list[Deviation]
    findings: list[Finding]
    acceptance: list[Acceptance]
    accepted: Accepted
    tuning: Tuning
    searches: list[Search]
    conclusions: list[Conclusion]
    spared: list[Spared]
    doubts: list[str]
    """About all of its figures."""
    not_restored: list[str]
    """What the test had changed and could not put back when the run ended."""


class Erasure(TypedDict):
    k: Count
    m: Count


class Pool(TypedDict):
    size: Count
    erasure: Erasure | None
    pg_num: int | None


class Ports(TypedDict):
    count: int
    speed: float | None


class PaperHardware(TypedDict, total=False):
    osd_hosts: Count
    client_hosts: Count
    drives_per_host: Count
    drive: str | None
    drive_size: int | None
    colocated: bool
    link: float | None
    links: dict[str, Ports | None]
    data_sheet: dict[str, float | None]


class Paper(TypedDict):
    hardware: PaperHardware
    pools: dict[str, Pool]


class StoredSettings(Paper):
    """`settings.json`, as far as reports read it by name."""

    networks: dict[str, str | None]


class DriveFigures(TypedDict, total=False):
    size: int
    capacity: int


class HostFigures(TypedDict, total=False):
    """The figures of a host in `inventory.json` that reports calculate with."""

    cores: int
    threads: int
    numa_nodes: int
    memory: int
    drives: list[DriveFigures]


class _Hosts(TypedDict):
    roles: dict[str, list[str]]
    hosts: dict[str, dict[str, object]]
    """Each has the keys that `Inventory` had when the run was made."""


class StoredInventory(_Hosts, total=False):
    """`inventory.json`."""

    cluster: ExistingCluster | None


class _Errata(TypedDict, total=False):
    errata: dict[str, str]


class About(_Errata):
    title: str
    source: str | None
    assumptions: list[str]


class Layout(TypedDict):
    method: str
    db_percent: float | None


class Data(TypedDict):
    images: int
    image_size: int
    objects_size: int


class Variant(TypedDict):
    settings: dict[str, object]
    need: str
    osds: int
    drives: int
    pools: dict[str, Pool]
    deviations: list[Deviation]


class Visit(TypedDict):
    variant: str
    round: int
    build: int
    fresh: bool


class Design(TypedDict):
    """An experiment, as planned."""

    name: str
    title: str | None
    rank_by: Compared
    rebuild_spread: float
    rounds: int
    builds: int
    seconds: float
    between: str
    variants: dict[str, Variant]
    groups: list[list[str]]
    tests: list[str]
    visits: list[Visit]


class StoredPlan(TypedDict, total=False):
    """`plan.json`, as far as reports read it."""

    about: About
    existing: bool
    hosts: dict[str, int]
    drives: int
    osds: int
    layout: Layout
    pools: dict[str, Pool]
    os: dict[str, object]
    config: dict[str, dict[str, str]]
    data: Data
    iterations: Count
    points: list[Test]
    left_out: list[Test]
    """By `benchmark.only`."""
    deviations: list[Deviation]
    published: list[PaperRow]
    advice: list[str]
    paper: Paper
    experiment: Design


class Change(TypedDict):
    """How `variant` differs from `against`. The figures are null where too little was measured."""

    variant: str
    against: str
    before: float | None
    after: float | None
    change: float | None
    low: float | None
    high: float | None
    verdict: str


class PointChange(Change):
    test: str
    figure: Compared


class Rank(TypedDict):
    variant: str
    rank: int
    mean: float
    rounds: int


class Experiment(Design):
    """An experiment with its verdict."""

    ranking: list[Rank]
    unranked: dict[str, str]
    """For each variant that did no I/O or lacks a figure, where that was."""
    pairs: list[Change]
    comparisons: list[PointChange]
    differs: bool


class OfExperiment(TypedDict, total=False):
    experiment: Experiment


class Baselines(TypedDict, total=False):
    """`baselines.json`: of each kind that a run did not measure, the newest of the same hardware."""

    drives: list[Result]
    network: list[Result]
    osd_bench: list[Result]


class Shown(Head, OfExperiment):
    """What `cephra show --json` prints."""

    id: str
    folder: str
    osds: int
    published: list[PaperRow]
    advice: list[str]
    points: list[Result]
    drives: list[Result]
    network: list[Result]
    sync_writes: list[Result]
    all_at_once: list[Result]
    osd_bench: list[Result]
    earlier_baselines: Baselines
    failures: list[Result]
    retried: list[Result]
    trials: list[Result]
    """Of the tuner's search, after the first."""
    summary: list[Summary]
