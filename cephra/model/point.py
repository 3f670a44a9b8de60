"""A point: one load, which a driver runs and cephra measures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict

from cephra.model.faults import FAULTS, KILL, Fault

VERDICT_S = 3
"""The OSDs take about so long to report their counters when asked. A search waits for that after each point."""
READS = ("get", "head", "list", "stat")
"""The operations on objects and files that write nothing."""
READING = ("read", "randread", *READS)
"""The modes that write nothing."""
WITHOUT_DATA = ("trim", "randtrim", "head", "list", "delete", "mix")
"""The modes in which not every I/O moves a block, although they have a size."""


@dataclass(frozen=True)
class Shortening:
    min_runtime_s: int
    precision: float
    """A share, not percent."""
    min_iterations: int = 2
    min_written: int | None = None
    pilot: bool = False


@dataclass(frozen=True)
class Limit:
    latencies: dict[str, float] = field(hash=False)
    """By the key that each has in a result."""
    probes: int = 8

    def __str__(self) -> str:
        return " ".join(f"{figure_name(key)}<={seconds * 1000:g}ms" for key, seconds in self.latencies.items())


@dataclass(frozen=True)
class Outage:
    stop: str
    osd: int | None
    host: str | None
    down_s: int
    max_recovery_s: int
    after_s: int
    """How long the load goes on once the cluster is clean."""
    kill: bool = False
    rebuild: bool = False
    mclock_profile: str | None = None

    @property
    def fault(self) -> Fault:
        return replace(FAULTS[self.stop], inject=KILL) if self.kill else FAULTS[self.stop]

    def __str__(self) -> str:
        what = f"osd.{self.osd}" if self.osd is not None else self.stop + (f":{self.host}" if self.host else "")
        return " ".join(filter(None, (what, "kill" * self.kill, "rebuild" * self.rebuild, self.mclock_profile)))


class Options(TypedDict, total=False):
    """The keys of a workload that only some tools take, where they are set. `ra.sections.workload` describes them."""

    sizes: dict[str, int]
    skew: str
    flush_every: int
    compressible: int
    jobs_per_image: int
    image: str
    fio: dict[str, str]
    filesystem: str
    map_options: list[str]
    mix: dict[str, int]
    range: int
    part_size: int
    buckets: int
    directory: str


@dataclass(frozen=True)
class Point:
    name: str
    workload: str
    tool: str
    mode: str
    read_percent: int | None
    block_size: int
    clients: int
    queue_depth: int
    pool: str
    ramp_s: int
    runtime_s: int
    read_ahead: int | None = None
    rate_iops: int | None = None
    until_steady: Shortening | None = None
    latency_limit: Limit | None = None
    """With it the point stands for a search, and `queue_depth` is the greatest that is tried."""
    failure: Outage | None = None
    options: Options = field(default_factory=Options, hash=False)
    beside: tuple[Point, ...] = ()
    """The loads that run at the same time, and are reported apart."""
    first_client: int = 0
    """The number of its first client. Loads that run at the same time work on different images."""

    @property
    def loads(self) -> tuple[Point, ...]:
        return self, *self.beside

    @property
    def jobs(self) -> int:
        """How many queues it keeps full."""
        return self.clients * self.options.get("jobs_per_image", 1)

    def clients_on(self, hosts: Sequence[str]) -> dict[str, list[int]]:
        return placed(range(self.first_client, self.first_client + self.clients), hosts)

    @property
    def seconds(self) -> int:
        return self.ramp_s + self.runtime_s

    @property
    def writes(self) -> bool:
        return any(load.mode not in READING for load in self.loads)

    def estimate_s(self, iterations: int, overhead_s: float) -> float:
        """Without early ends, and with a recovery as long as the outage."""
        if self.latency_limit:
            return (self.latency_limit.probes + iterations) * (self.seconds + overhead_s + VERDICT_S)
        more = 0
        if outage := self.failure:
            more = outage.down_s + min(outage.down_s, outage.max_recovery_s) + outage.after_s
        return iterations * (self.seconds + more + overhead_s)


def figure_name(key: str) -> str:
    """`p99.9` for `lat_p999_s`."""
    name = key.removeprefix("lat_").removesuffix("_s")
    return f"p99.{name[3:]}" if name.startswith("p999") else name


def spread(clients: int, hosts: Sequence[str]) -> dict[str, list[int]]:
    return placed(range(clients), hosts)


def placed(clients: Iterable[int], hosts: Sequence[str]) -> dict[str, list[int]]:
    """Which clients each host runs. A client has the same host at every count, where its objects are."""
    found: dict[str, list[int]] = {}
    for client in clients if hosts else ():
        found.setdefault(hosts[client % len(hosts)], []).append(client)
    return found


def loads_of(points: Iterable[Point]) -> list[Point]:
    """With those that run beside them."""
    return [load for point in points for load in point.loads]
