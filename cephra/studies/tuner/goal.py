"""What the tuner measures, and the one figure that it makes of a configuration's results."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cephra import drivers, studies
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.stats import no_io
from cephra.studies.search.limit import PlannedLimit, with_limit
from cephra.studies.tuner import settings
from cephra.studies.tuner.settings import Tune
from cephra.tools.results import add_both_ways

DEPTHS_FOR_LIMIT = 4
"""For the IOPS within a latency limit, a workload is measured at this many queue depths."""


@dataclass(frozen=True)
class Goal:
    """The figure that the tuner raises, and the points that give it."""

    name: str
    weights: dict[str, float]
    """Each workload's share of the mix. They add up to 1."""
    points: list[Point]
    osd_host_threads: Mapping[str, int]
    """The number of CPU threads of each OSD host."""

    def compute_figure(self, results: Sequence[CephResult]) -> float:
        """Make one figure of a result for each point. A mix's times add up, so its rate is their harmonic mean.

        It is always above zero. A point that did no I/O raises an error, which makes its trial a failed one.
        """
        for result in results:
            fault = no_io.find_fault(result)
            if fault:
                _, problem = fault
                raise CephraError(f"{result.name}: {problem}")
        time_per_unit = 0.0
        for workload, weight in self.weights.items():
            # A result's workload has its variant's name in front.
            rate = self._compute_rate([result for result in results if result.workload.partition("/")[2] == workload])
            if not 0 < rate < math.inf:
                raise CephraError(f"{workload}: its {self.name} is {rate:g}, so it cannot be compared")
            time_per_unit += weight / rate
        return 1 / time_per_unit

    def _compute_rate(self, results: Sequence[CephResult]) -> float:
        """Give the goal's figure for one workload."""
        if self.name == settings.IOPS_WITHIN_LATENCY:
            by_depth = sorted(results, key=lambda result: result.point.queue_depth)
            return interpolate_iops([(result.total_iops, result.share_of_limit or math.inf) for result in by_depth])
        (result,) = results
        if self.name == settings.IOPS_PER_CORE:
            return result.total_iops / self._count_busy_cores(result)
        if self.name == settings.THROUGHPUT:
            return add_both_ways(result.flows)["bytes_per_s"]
        return result.total_iops

    def _count_busy_cores(self, result: CephResult) -> float:
        cores = 0.0
        for host, threads in self.osd_host_threads.items():
            cores += threads * result.use.get(host, {}).get("cpu", math.nan)
        if math.isnan(cores) or cores <= 0:
            raise CephraError(f"{result.name}: not every OSD host told its CPU; raise cephra.tune.runtime")
        return cores


def make_goal(tune: Tune, last_points: Mapping[str, Point], osd_host_threads: Mapping[str, int]) -> Goal:
    """Work out the goal from the settings and the last point of each workload, which must have all that they name."""
    weights = tune.workloads or dict.fromkeys(list(last_points)[:1], 1.0)
    if not weights:
        raise CephraError("cephra.tune.workloads: the plan has no workload to tune for")
    total = sum(weights.values())
    points = []
    for workload in weights:
        _require_tunable(tune, last_points[workload])
        points += _plan_points(tune, last_points[workload])
    return Goal(tune.goal, {name: weight / total for name, weight in weights.items()}, points, osd_host_threads)


def interpolate_iops(by_depth: Sequence[tuple[float, float]]) -> float:
    """Give the IOPS at a latency limit, from pairs of IOPS and latency as a share of the limit, at rising depths.

    Where even the lightest load is over the limit, its IOPS count for less by that much. So the search has a slope.
    """
    within = [iops for iops, share in by_depth if share <= 1]
    for (iops, share), (next_iops, next_share) in itertools.pairwise(by_depth):
        if 0 < share <= 1 < next_share:
            fraction = -math.log(share) / math.log(next_share / share)
            within.append(iops * math.pow(next_iops / iops, fraction))
    if within:
        return max(within)
    lightest_iops, lightest_share = by_depth[0]
    return lightest_iops / lightest_share


def _require_tunable(tune: Tune, point: Point) -> None:
    where = f"cephra.tune.workloads: {point.workload}"
    if studies.injects_fault(point) or point.rate_iops:
        raise CephraError(f"{where} is a failure test or is held to a rate, so no setting would raise its figure")
    if tune.goal == settings.THROUGHPUT and not point.block_size:
        raise CephraError(f"{where} moves no data, so it has no throughput")
    if (
        tune.latency_limit
        and tune.latency_limit.needs_percentiles
        and not drivers.get_driver(point.tool).has_percentiles
    ):
        raise CephraError(f"{where} gives no percentiles; limit the `mean`")


def _plan_points(tune: Tune, last_point: Point) -> list[Point]:
    """Make a workload's last point a short, steady one. With a latency limit, make several at rising depths."""
    point = replace(_shorten(tune, last_point), until_steady=None, study={}, rate_varies=False)
    depths = [point.queue_depth]
    if tune.latency_limit:
        point = with_limit(point, PlannedLimit(tune.latency_limit.latencies))
        exponents = [step / (DEPTHS_FOR_LIMIT - 1) for step in range(DEPTHS_FOR_LIMIT)]
        depths = list(dict.fromkeys(round(point.queue_depth**exponent) for exponent in exponents))
    return [
        replace(point, name=f"{point.workload} clients={point.clients} qd={depth}", queue_depth=depth)
        for depth in depths
    ]


def _shorten(tune: Tune, point: Point) -> Point:
    return replace(
        point,
        ramp_s=min(point.ramp_s, tune.ramp),
        runtime_s=min(point.runtime_s, tune.runtime),
        beside=tuple(_shorten(tune, other) for other in point.beside),
    )
