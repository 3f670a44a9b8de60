"""Turns sweeps into the points that are measured."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from cephra import drivers, studies
from cephra.errors import CephraError
from cephra.model.limits import MOST_MEASUREMENTS
from cephra.model.point import DriveTest, Point
from cephra.model.until_steady import UntilSteady
from cephra.plan.loads import together
from cephra.ra import keys
from cephra.ra.schema import Settings
from cephra.ra.sections.method import Benchmark
from cephra.ra.sections.workload import Workload
from cephra.studies.bench import Agenda

MAX_POINTS = 10_000
SYNC_WRITE = "4k-sync-write"
LONGEST_SYNC_S = 10


def expand(settings: Settings) -> list[Point]:
    """Give the points of all workloads, in their written order.

    Within a workload, block size varies slowest and queue depth fastest.
    """
    benchmark = settings.benchmark
    _require_few_enough(benchmark)
    for name in benchmark.only or ():
        if name not in benchmark.workloads:
            suggestion = keys.suggest(name, benchmark.workloads)
            raise CephraError(f"cephra.benchmark.only: no workload {name}; {suggestion}")
    alone = {name: list(_expand_workload(settings, name)) for name in benchmark.workloads}
    points = []
    for name, workload in benchmark.workloads.items():
        points += [together.join(point, workload.beside or (), alone) for point in alone[name]]
    return points


def make_agenda(settings: Settings, points: Sequence[Point]) -> Agenda:
    """Put together what the settings ask of the benchmark step, for the points that run."""
    benchmark = settings.benchmark
    judged = [point for point in points if any(threshold.selects(point) for threshold in settings.acceptance)]
    return Agenda(
        points=points,
        iterations=benchmark.iterations,
        budget_s=benchmark.budget,
        estimate_s=studies.estimate_s,
        is_measured_as_planned=studies.is_measured_as_planned,
        against=benchmark.against,
        with_threshold=frozenset(point.name for point in judged),
    )


def _require_few_enough(benchmark: Benchmark) -> None:
    """Refuse a plan that is too large, by counting its points before any is made."""
    count = 0
    for workload in benchmark.workloads.values():
        loads = math.prod(map(len, _list_swept_values(benchmark, workload)))
        count += loads * studies.find_for_workload(workload).points_per_load(workload)
    if count > MAX_POINTS:
        raise CephraError(f"cephra.benchmark.workloads: {count:,} points; the limit is {MAX_POINTS:,}")
    if count * benchmark.iterations > MOST_MEASUREMENTS:
        raise CephraError(
            f"cephra.benchmark.iterations: {count:,} points, {benchmark.iterations} times each, are "
            f"{count * benchmark.iterations:,} measurements; the limit is {MOST_MEASUREMENTS:,}"
        )


def _list_swept_values(benchmark: Benchmark, workload: Workload) -> tuple[list[int], list[int], list[int]]:
    """List a workload's block sizes, client counts and queue depths, within `benchmark.limits`."""
    depths = studies.find_for_workload(workload).queue_depths(workload.queue_depth)
    limits = benchmark.limits
    return workload.block_sizes, _cap(workload.clients, limits.clients), _cap(depths, limits.queue_depth)


def _cap(values: list[int], limit: int | None) -> list[int]:
    """Lower the values to a limit, and drop those that are then there twice."""
    if limit is None:
        return values
    return list(dict.fromkeys(min(value, limit) for value in values))


def _expand_workload(settings: Settings, name: str) -> Iterator[Point]:
    benchmark = settings.benchmark
    workload = benchmark.workloads[name]
    loads = list(itertools.product(*_list_swept_values(benchmark, workload)))
    if benchmark.limits.points:
        loads = loads[-benchmark.limits.points :]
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
            ramp_s=_choose_ramp(benchmark, workload),
            runtime_s=int(workload.runtime or benchmark.runtime),
            read_ahead=workload.read_ahead,
            rate_iops=workload.rate_iops,
            until_steady=_choose_until_steady(benchmark, workload),
            options=workload.driver.complete_options(workload.options, workload.block_sizes[0], settings.site),
        )
        for planned in studies.find_for_workload(workload).plan_points(workload, point, label):
            if fault := workload.driver.validate(planned):
                raise CephraError(f"cephra.benchmark.workloads.{name}: {fault}")
            yield planned


def _choose_ramp(benchmark: Benchmark, workload: Workload) -> int:
    if not workload.driver.has_ramp or workload.mode in workload.driver.single_passes:
        return 0
    return int(benchmark.ramp if workload.ramp is None else workload.ramp)


def _choose_until_steady(benchmark: Benchmark, workload: Workload) -> UntilSteady | None:
    rule = workload.until_steady or benchmark.until_steady
    if rule is None:
        return None
    return rule.for_workload(writes=not drivers.is_reading(workload.mode), moves_data=workload.block_sizes[0] > 0)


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
