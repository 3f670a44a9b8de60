"""Turns sweeps into the points that are measured."""

from __future__ import annotations

import itertools
import math
from typing import Any

from cephra import drivers
from cephra.drivers.point import VERDICT_S, Limit, Outage, Point, Shortening, figure_name, spread
from cephra.errors import CephraError
from cephra.ra.schema import Settings
from cephra.ra.sections.method import Benchmark, Workload

__all__ = ["VERDICT_S", "Limit", "Outage", "Point", "Shortening", "drive_tests", "expand", "figure_name", "spread"]

MAX_POINTS = 10_000
SHORT = {"block_size": "bs", "jobs": "jobs", "queue_depth": "qd"}
LONGEST_AFTER_S = 60
SYNC_WRITE: dict[str, Any] = {"workload": "4k-sync-write", "mode": "randwrite", "block_size": 4096, "sync": True}
SYNC_WRITE |= {"jobs": 1, "queue_depth": 1}
LONGEST_SYNC_S = 10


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
                    ramp_s=int(ramp) if drivers.named(workload.tool).has_ramp else 0,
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
    if tests and baseline.sync_write:
        times = {"ramp_s": min(int(baseline.ramp), 1), "runtime_s": min(int(baseline.runtime), LONGEST_SYNC_S)}
        tests.setdefault(SYNC_WRITE["workload"], {**SYNC_WRITE, **times})
    return tests


def _capped(values: list[int], limit: int | None) -> list[int]:
    return list(dict.fromkeys(min(value, limit or value) for value in values))
