"""Turns sweeps into the points that are measured."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cephra.errors import CephraError
from cephra.ra.method import Benchmark, Workload
from cephra.ra.schema import Settings

MAX_POINTS = 10_000
SHORT = {"block_size": "bs", "jobs": "jobs", "queue_depth": "qd"}
VERDICT_S = 9
"""Ceph's counters lag by so much, unless set otherwise, and a search waits for them after each point."""
LONGEST_AFTER_S = 60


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


def expand(settings: Settings) -> list[Point]:
    """Workloads in their written order; within one, block size varies slowest and queue depth fastest."""
    plan = settings.benchmark
    sweeps = {
        name: (w.block_size, _capped(w.clients, plan.limits.clients), _depths(w, plan.limits.queue_depth))
        for name, w in plan.workloads.items()
    }
    count = sum(math.prod(map(len, lists)) for lists in sweeps.values())
    if count > MAX_POINTS:
        raise CephraError(f"cephra.benchmark.workloads: {count:,} points; the limit is {MAX_POINTS:,}")
    points = []
    for name, workload in plan.workloads.items():
        ramp = plan.ramp if workload.ramp is None else workload.ramp
        runtime = int(workload.runtime or plan.runtime)
        limit = Limit(asked.limits, asked.probes) if (asked := workload.latency_limit) else None
        outage = _outage(workload, runtime)
        for block_size, clients, depth in list(itertools.product(*sweeps[name]))[-(plan.limits.points or count) :]:
            size = f" bs={block_size}" if len(workload.block_size) > 1 else ""
            points.append(
                Point(
                    name=f"{name}{size} clients={clients} {limit or f'qd={depth}'}"
                    + (f" stop={outage}" if outage else ""),
                    workload=name,
                    tool=workload.tool,
                    mode=workload.mode,
                    read_percent=None if workload.read_percent is None else int(workload.read_percent),
                    block_size=block_size,
                    clients=clients,
                    queue_depth=depth,
                    pool=workload.pool or next(iter(settings.pools)),
                    ramp_s=int(ramp) if workload.tool == "rbd" else 0,
                    runtime_s=runtime,
                    read_ahead=workload.read_ahead,
                    rate_iops=workload.rate_iops,
                    until_steady=_shortening(plan, workload),
                    latency_limit=limit,
                    failure=outage,
                )
            )
    return points


def _depths(workload: Workload, limit: int | None) -> list[int]:
    return _capped([max(workload.queue_depth)] if workload.latency_limit else workload.queue_depth, limit)


def _shortening(plan: Benchmark, workload: Workload) -> Shortening | None:
    if not (rule := workload.until_steady or plan.until_steady) or workload.latency_limit or workload.failure:
        return None
    writes = "read" not in workload.mode
    pilot = rule.pilot == "all" or (rule.pilot == "writes" and writes)
    written = rule.min_written if writes else None
    return Shortening(int(rule.min_runtime), rule.precision / 100, rule.min_iterations, written, pilot)


def _outage(workload: Workload, runtime: int) -> Outage | None:
    if not (failure := workload.failure):
        return None
    down, after = int(failure.down or max(runtime, 10)), min(runtime, LONGEST_AFTER_S)
    return Outage(failure.stop, failure.osd, failure.host, down, int(failure.max_recovery), after)


def drive_tests(settings: Settings) -> dict[str, dict[str, Any]]:
    """By a name that tells the values of a sweep apart."""
    baseline = settings.baseline.drives
    tests: dict[str, dict[str, Any]] = {}
    for name, test in baseline.tests.items():
        sweeps = {key: value for key, value in test.model_dump().items() if isinstance(value, list)}
        if (count := len(tests) + math.prod(map(len, sweeps.values()))) > MAX_POINTS:
            raise CephraError(f"cephra.baseline.drives.tests: {count:,} tests or more; the limit is {MAX_POINTS:,}")
        timed = {
            "workload": name,
            **test.model_dump(),
            "ramp_s": int(baseline.ramp),
            "runtime_s": int(baseline.runtime),
        }
        for values in itertools.product(*sweeps.values()):
            chosen = dict(zip(sweeps, values, strict=True))
            tests[" ".join([name, *(f"{SHORT[key]}={value}" for key, value in chosen.items())])] = timed | chosen
    return tests


def _capped(values: list[int], limit: int | None) -> list[int]:
    return list(dict.fromkeys(min(value, limit or value) for value in values))


def spread(clients: int, hosts: Sequence[str]) -> dict[str, list[int]]:
    """Which clients each host runs. A client has the same host at every count, where its objects are."""
    return {host: list(range(index, clients, len(hosts))) for index, host in enumerate(hosts[:clients])}
