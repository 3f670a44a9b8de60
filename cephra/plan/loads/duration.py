"""How long a plan takes in all, and which settings would shorten it most. Each saving is planned in full."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TypedDict

from cephra.errors import CephraError
from cephra.plan.build import Plan, build
from cephra.ra import reading
from cephra.ra.resolve import Layer, Resolved

BOOTSTRAP_S, OSDS_S = 60, 90
"""Rough times for what no plan can foretell."""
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
    """The test data. The time for that depends on the cluster, and is not in `seconds`."""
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


def _parts(plan: Plan) -> dict[str, float]:
    if plan.experiment:
        return {"for the experiment": plan.experiment["seconds"]}
    parts = {
        "for baselines": plan.drive_baseline_s + plan.network_baseline_s,
        "to build": 0 if plan.settings.is_existing else BOOTSTRAP_S + OSDS_S,
        "for benchmarks": plan.benchmark_s,
    }
    return {part: seconds for part, seconds in parts.items() if seconds}


def _ways(plan: Plan, least_s: float) -> Iterator[tuple[str, str]]:
    benchmark = plan.settings.benchmark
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
