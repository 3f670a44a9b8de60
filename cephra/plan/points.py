"""Turns sweeps into the points that are measured."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from cephra import drivers, studies
from cephra.errors import CephraError
from cephra.model.point import READING, VERDICT_S, DriveTest, Options, Point, figure_name, spread
from cephra.model.until_steady import UntilSteady
from cephra.plan.loads import together
from cephra.ra import keys
from cephra.ra.schema import Settings
from cephra.ra.sections.limits import MOST_MEASUREMENTS
from cephra.ra.sections.method import Benchmark
from cephra.ra.sections.workload import Workload

__all__ = ["VERDICT_S", "Point", "drive_tests", "expand", "figure_name", "spread"]

MAX_POINTS = 10_000
SYNC_WRITE = "4k-sync-write"
LONGEST_SYNC_S = 10


def expand(settings: Settings) -> list[Point]:
    """Workloads in their written order; within one, block size varies slowest and queue depth fastest."""
    plan = settings.benchmark
    count = sum(_count(plan, workload) for workload in plan.workloads.values())
    if count > MAX_POINTS:
        raise CephraError(f"cephra.benchmark.workloads: {count:,} points; the limit is {MAX_POINTS:,}")
    if count * plan.iterations > MOST_MEASUREMENTS:
        raise CephraError(
            f"cephra.benchmark.iterations: {count:,} points, {plan.iterations} times each, are "
            f"{count * plan.iterations:,} measurements; the limit is {MOST_MEASUREMENTS:,}"
        )
    for name in (name for name in plan.only or () if name not in plan.workloads):
        raise CephraError(f"cephra.benchmark.only: no workload {name}; {keys.suggestion(name, plan.workloads)}")
    alone = {name: list(_points(settings, name)) for name in plan.workloads}
    return [together.joined(point, plan.workloads[name].beside or (), alone) for name in alone for point in alone[name]]


def _count(plan: Benchmark, workload: Workload) -> int:
    """How many points the workload's sweeps make."""
    loads = math.prod(map(len, _sweeps(plan, workload)))
    return loads * studies.for_workload(workload).points_per_load(workload)


def _sweeps(plan: Benchmark, workload: Workload) -> tuple[list[int], list[int], list[int]]:
    clients = _capped(workload.clients, plan.limits.clients)
    depths = studies.for_workload(workload).queue_depths(workload.queue_depth)
    return workload.block_sizes, clients, _capped(depths, plan.limits.queue_depth)


def _points(settings: Settings, name: str) -> Iterator[Point]:
    plan, workload = settings.benchmark, settings.benchmark.workloads[name]
    driver, runtime = drivers.named(workload.tool), int(workload.runtime or plan.runtime)
    ramp = plan.ramp if workload.ramp is None else workload.ramp
    study = studies.for_workload(workload)
    loads = list(itertools.product(*_sweeps(plan, workload)))[-(plan.limits.points or 0) :]
    for block_size, clients, depth in loads:
        size = f" bs={block_size}" if len(workload.block_sizes) > 1 else ""
        label = f"{name}{size} clients={clients}"
        point = Point(
            name=f"{label} qd={depth}",
            workload=name,
            tool=workload.tool,
            mode=workload.mode,
            read_percent=None if workload.read_percent is None else int(workload.read_percent),
            block_size=block_size,
            clients=clients,
            queue_depth=depth,
            pool=settings.pool_of(workload),
            ramp_s=int(ramp) if driver.has_ramp and workload.mode not in driver.single_passes else 0,
            runtime_s=runtime,
            read_ahead=workload.read_ahead,
            rate_iops=workload.rate_iops,
            until_steady=_shortening(plan, workload),
            options=_options(settings, workload),
        )
        for planned in study.plan_points(workload, point, label):
            if objection := driver.validate(planned):
                raise CephraError(f"cephra.benchmark.workloads.{name}: {objection}")
            yield planned


def _options(settings: Settings, workload: Workload) -> Options:
    options, driver = workload.options, drivers.named(workload.tool)
    if (share := settings.benchmark.compressible) and "compressible" in driver.options and workload.block_sizes[0]:
        options.setdefault("compressible", share)
    if settings.ceph.encryption and "map_options" in driver.options:
        options["map_options"] = ["ms_mode=secure", *options.get("map_options", ())]
    return options


def _shortening(plan: Benchmark, workload: Workload) -> UntilSteady | None:
    if not (rule := workload.until_steady or plan.until_steady):
        return None
    return rule.for_workload(writes=workload.mode not in READING, moves_data=bool(workload.block_sizes[0]))


def expand_drive_tests(settings: Settings) -> dict[str, DriveTest]:
    """Turn the sweeps of the drive baseline into tests, by a name that tells the values of a sweep apart."""
    baseline = settings.baseline.drives
    ramp_s = int(baseline.ramp)
    runtime_s = int(baseline.runtime)
    tests: dict[str, DriveTest] = {}
    for workload, sweep in baseline.tests.items():
        written = {"bs": sweep.block_size, "jobs": sweep.jobs, "qd": sweep.queue_depth}
        choices = [values if isinstance(values, list) else [values] for values in written.values()]
        count = len(tests) + math.prod(map(len, choices))
        if count > MAX_POINTS:
            raise CephraError(f"cephra.baseline.drives.tests: {count:,} tests or more; the limit is {MAX_POINTS:,}")
        for block_size, jobs, depth in itertools.product(*choices):
            chosen = {"bs": block_size, "jobs": jobs, "qd": depth}
            swept = [f"{label}={value}" for label, value in chosen.items() if isinstance(written[label], list)]
            name = " ".join([workload, *swept])
            tests[name] = DriveTest(workload, sweep.mode, block_size, jobs, depth, ramp_s, runtime_s)
    if tests and baseline.sync_write:
        tests.setdefault(SYNC_WRITE, _plan_sync_write(ramp_s, runtime_s))
    return tests


def _plan_sync_write(ramp_s: int, runtime_s: int) -> DriveTest:
    """Plan the test that shows a drive without power-loss protection. It needs little time."""
    return DriveTest(
        workload=SYNC_WRITE,
        mode="randwrite",
        block_size=4096,
        jobs=1,
        queue_depth=1,
        ramp_s=min(ramp_s, 1),
        runtime_s=min(runtime_s, LONGEST_SYNC_S),
        sync=True,
    )


def drive_tests(settings: Settings) -> dict[str, dict[str, Any]]:  # OLD
    tests = expand_drive_tests(settings)
    return {
        name: {key: value for key, value in vars(test).items() if value is not False} for name, test in tests.items()
    }


def _capped(values: list[int], limit: int | None) -> list[int]:
    return list(dict.fromkeys(min(value, limit or value) for value in values))
