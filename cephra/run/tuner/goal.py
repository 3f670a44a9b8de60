"""What the tuner measures, and the one figure that it makes of a configuration's results."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from cephra import drivers
from cephra.errors import CephraError
from cephra.model.point import Limit, Point
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.ra import keys
from cephra.results import no_io
from cephra.results.types import Result
from cephra.tools.results import both_ways

RUNGS = 4
"""How many depths a workload is measured at, for the IOPS within a latency limit."""


class Goal:
    def __init__(self, plan: Plan, survey: Survey) -> None:
        self._tune = tune = plan.settings.tune
        last = {point.workload: point for point in (*plan.points, *plan.left_out)}
        weights = tune.workloads or dict.fromkeys(list(last)[:1], 1.0)
        if not weights:
            raise CephraError("cephra.tune.workloads: the plan has no workload to tune for")
        for name in (name for name in weights if name not in last):
            raise CephraError(f"cephra.tune.workloads: no workload {name}; {keys.suggestion(name, last)}")
        self.weights = {name: weight / sum(weights.values()) for name, weight in weights.items()}
        self.points = [point for name in weights for point in self._points(last[name])]
        self._threads = {host: survey.inventory[host]["threads"] for host in survey.hosts("osd")}
        if tune.goal == "iops_per_core" and len(self._threads) < plan.shape.osd_hosts:
            raise CephraError("cephra.tune.goal: iops_per_core needs a minion on every OSD host; see existing.hosts")

    def _points(self, point: Point) -> list[Point]:
        tune, key = self._tune, f"cephra.tune.workloads: {point.workload}"
        if point.failure or point.rate_iops:
            raise CephraError(f"{key} is a failure test or is held to a rate, so no setting would raise its figure")
        if tune.goal == "throughput" and not point.block_size:
            raise CephraError(f"{key} moves no data, so it has no throughput")

        def shorter(load: Point) -> Point:
            ramp_s, runtime_s = min(load.ramp_s, int(tune.ramp)), min(load.runtime_s, int(tune.runtime))
            return replace(load, ramp_s=ramp_s, runtime_s=runtime_s, beside=tuple(map(shorter, load.beside)))

        limit = Limit(tune.latency_limit.limits) if tune.latency_limit else None
        if limit and set(limit.latencies) != {"lat_mean_s"} and not drivers.named(point.tool).has_percentiles:
            raise CephraError(f"{key} gives no percentiles; limit the `mean`")
        rungs = (round(point.queue_depth ** (rung / (RUNGS - 1))) for rung in range(RUNGS))
        return [
            replace(
                shorter(point),
                name=f"{point.workload} clients={point.clients} qd={depth}",
                queue_depth=depth,
                until_steady=None,
                latency_limit=limit,
            )
            for depth in (dict.fromkeys(rungs) if limit else [point.queue_depth])
        ]

    def named(self, variant: str) -> list[Point]:
        return [replace(p, name=f"{variant}/{p.name}", workload=f"{variant}/{p.workload}") for p in self.points]

    def figure(self, results: Sequence[Result]) -> float:
        """Of one result for each point. The times of a mix's parts add up, so its rate is their harmonic mean.

        It is always above zero. A point that did no I/O raises an error, which makes its trial a failed one.
        """
        for result in results:
            fault = no_io.find_fault(result)
            if fault:
                raise CephraError(f"{result['name']}: {fault[1]}")
        time_per_unit = 0.0
        for name, weight in self.weights.items():
            own = [each for each in results if each["workload"].partition("/")[2] == name]
            rate = self._of_workload(own)
            if not 0 < rate < math.inf:
                raise CephraError(f"{name}: its {self._tune.goal} is {rate:g}, so it cannot be compared")
            time_per_unit += weight / rate
        return 1 / time_per_unit

    def _of_workload(self, results: Sequence[Result]) -> float:
        if self._tune.latency_limit:
            rungs = sorted(results, key=lambda each: each["queue_depth"])
            return within_limit([(both_ways(each)["iops"], each["share_of_limit"]) for each in rungs])
        (result,) = results
        if self._tune.goal == "iops_per_core":
            cores = sum(result["use"].get(host, {}).get("cpu", math.nan) * n for host, n in self._threads.items())
            if not cores > 0:
                raise CephraError(f"{result['name']}: not every OSD host told its CPU; raise cephra.tune.runtime")
            return both_ways(result)["iops"] / cores
        return both_ways(result)["bytes_per_s" if self._tune.goal == "throughput" else "iops"]


def within_limit(rungs: Sequence[tuple[float, float]]) -> float:
    """The IOPS at the limit, from those at rising depths, each with its latency as a share of the limit.

    Where even the lightest is over the limit, its IOPS count for less by that much, so that the search has a slope.
    """
    found = [iops for iops, strain in rungs if strain <= 1]
    for (iops, strain), (more, over) in itertools.pairwise(rungs):
        if 0 < strain <= 1 < over:
            found.append(iops * (more / iops) ** (-math.log(strain) / math.log(over / strain)))
    return float(max(found, default=rungs[0][0] / rungs[0][1]))
