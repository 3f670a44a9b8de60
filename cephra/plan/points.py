"""Turns sweeps into the points that are measured."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cephra.errors import CephraError
from cephra.ra.schema import Settings

MAX_POINTS = 10_000
SHORT = {"block_size": "bs", "jobs": "jobs", "queue_depth": "qd"}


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

    @property
    def seconds(self) -> int:
        return self.ramp_s + self.runtime_s


def expand(settings: Settings) -> list[Point]:
    """Workloads in their written order; within one, block size varies slowest and queue depth fastest."""
    plan = settings.benchmark
    sweeps = {
        name: (w.block_size, _capped(w.clients, plan.limits.clients), _capped(w.queue_depth, plan.limits.queue_depth))
        for name, w in plan.workloads.items()
    }
    count = sum(math.prod(map(len, lists)) for lists in sweeps.values())
    if count > MAX_POINTS:
        raise CephraError(f"cephra.benchmark.workloads: {count:,} points; the limit is {MAX_POINTS:,}")
    points = []
    for name, workload in plan.workloads.items():
        ramp = plan.ramp if workload.ramp is None else workload.ramp
        for block_size, clients, depth in list(itertools.product(*sweeps[name]))[-(plan.limits.points or count) :]:
            size = f" bs={block_size}" if len(workload.block_size) > 1 else ""
            points.append(
                Point(
                    name=f"{name}{size} clients={clients} qd={depth}",
                    workload=name,
                    tool=workload.tool,
                    mode=workload.mode,
                    read_percent=None if workload.read_percent is None else int(workload.read_percent),
                    block_size=block_size,
                    clients=clients,
                    queue_depth=depth,
                    pool=workload.pool or next(iter(settings.pools)),
                    ramp_s=int(ramp) if workload.tool == "rbd" else 0,
                    runtime_s=int(workload.runtime or plan.runtime),
                    read_ahead=workload.read_ahead,
                    rate_iops=workload.rate_iops,
                )
            )
    return points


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
