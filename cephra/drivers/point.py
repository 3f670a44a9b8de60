"""A point: one load, which a driver runs and cephra measures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from cephra.drivers.faults import FAULTS, Fault

VERDICT_S = 9
"""Ceph's counters lag by so much, unless set otherwise, and a search waits for them after each point."""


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

    @property
    def fault(self) -> Fault:
        return FAULTS[self.stop]

    def __str__(self) -> str:
        return f"osd.{self.osd}" if self.osd is not None else self.stop + (f":{self.host}" if self.host else "")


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

    @property
    def seconds(self) -> int:
        return self.ramp_s + self.runtime_s

    @property
    def writes(self) -> bool:
        return self.mode not in ("read", "randread")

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
    """Which clients each host runs. A client has the same host at every count, where its objects are."""
    return {host: list(range(index, clients, len(hosts))) for index, host in enumerate(hosts[:clients])}
