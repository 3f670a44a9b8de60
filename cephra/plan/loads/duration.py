"""How long a plan takes in all, and which settings would shorten it most. Each saving is planned in full."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TypedDict

from cephra.errors import CephraError
from cephra.plan.build import Plan, build
from cephra.ra import reading
from cephra.ra.resolve import Layer, Resolved

BOOTSTRAP_S, OSDS_S, EACH_OSD_S, POOLS_S = 33, 25, 13, 10
"""Rough times for what no plan can foretell. Hosts work side by side, and each makes its OSDs one after another."""
MEASURING_S = 8
"""Around a set of points: observers, holding the cluster still, the last verdict, and putting things back."""
OSD_BYTES_PER_S, DRIVE_BYTES_PER_S = 150e6, 2e9
"""At which data is taken to be written, through Ceph and bare."""
SHORT_RUNTIME_S, SHORT_RAMP_S = 120, 30
WORTHWHILE, SHOWN = 0.05, 3


class Saving(TypedDict):
    set: str
    """As `--set` takes it."""
    gives_up: str
    saves_s: float


class Duration(TypedDict):
    seconds: float
    parts: dict[str, float]
    written_bytes: int
    """The test data, without its copies."""
    savings: list[Saving]


def of(plan: Plan, resolved: Resolved) -> Duration:
    parts, savings = _parts(plan), list[Saving]()
    seconds = sum(parts.values())
    for assignment, loss in () if plan.experiment else _ways(plan, WORTHWHILE * seconds):
        with contextlib.suppress(CephraError):  # it may not suit a threshold or a workload
            shorter = build(resolved.under([Layer("--set", reading.assignment(assignment))]))
            savings.append({"set": assignment, "gives_up": loss, "saves_s": seconds - sum(_parts(shorter).values())})
    best = sorted(
        (each for each in savings if each["saves_s"] >= WORTHWHILE * seconds), key=lambda each: -each["saves_s"]
    )
    written = plan.data.images * plan.data.image_size + plan.data.objects_size
    return {"seconds": seconds, "parts": parts, "written_bytes": written, "savings": best[:SHOWN]}


def osds_s(plan: Plan) -> float:
    return OSDS_S + EACH_OSD_S * max(plan.shape.drives) * plan.layout.osds_per_drive


def data_s(plan: Plan, with_images: bool = True) -> float:
    """Images stay from one run to the next, and objects do not."""
    images = plan.data.images * plan.data.image_size if with_images else 0
    copies = max(pool.overhead for pool in plan.pools.values())
    return (images + plan.data.objects_size) * copies / plan.osds / OSD_BYTES_PER_S if plan.points else 0


def drives_s(plan: Plan) -> float:
    """The drive baseline, with the filling before it."""
    drives = plan.settings.baseline.drives
    size = min(filter(None, (drives.span, plan.shape.smallest_drive)), default=0) if drives.tests else 0
    return plan.drive_baseline_s + (2 if drives.precondition else 1) * size / DRIVE_BYTES_PER_S


def workloads_s(plan: Plan, with_images: bool = True) -> float:
    whole_s = MEASURING_S + data_s(plan, with_images) + plan.unbudgeted_s
    return min(whole_s, plan.settings.benchmark.budget or whole_s) if plan.points else 0


def _parts(plan: Plan) -> dict[str, float]:
    if plan.experiment:
        return {"for the experiment": plan.experiment["seconds"]}
    parts = {
        "for baselines": drives_s(plan) + plan.network_baseline_s,
        "to build": 0 if plan.settings.is_existing else BOOTSTRAP_S + osds_s(plan) + POOLS_S,
        "for test data": workloads_s(plan) - plan.benchmark_s,
        "for benchmarks": plan.benchmark_s,
    }
    return {part: round(seconds) for part, seconds in parts.items() if seconds >= 1}


def _ways(plan: Plan, least_s: float) -> Iterator[tuple[str, str]]:
    benchmark = plan.settings.benchmark
    if plan.benchmark_s > 8 * 3600:
        yield "benchmark.budget=4h", "the points and iterations that tell least"
    if benchmark.iterations > 2:
        yield "benchmark.iterations=2", "narrow intervals"
    if benchmark.runtime > SHORT_RUNTIME_S:
        yield f"benchmark.runtime={SHORT_RUNTIME_S}s", "what shows only under long load"
    if benchmark.ramp > SHORT_RAMP_S:
        yield f"benchmark.ramp={SHORT_RAMP_S}s", "warm caches"
    if len(plan.points) > len({point.workload for point in plan.points}):
        yield "benchmark.limits.points=1", "the curves and their knees"
    if plan.drive_baseline_s >= least_s:
        yield "baseline.drives.alone=false", "each drive's figure by itself"
    if plan.network_baseline_s >= least_s:
        yield "baseline.network.partners=2", "a figure for every pair of hosts"
