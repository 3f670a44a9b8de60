"""Lowers the queue depths of a paper's workloads where a smaller cluster could not take them.

A workload that the site wrote or changed is never altered. Later checks refuse it instead.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from cephra.model.point import Point, loads_of
from cephra.plan.cluster import gateway_options
from cephra.plan.deviation import Deviation
from cephra.plan.loads import objects
from cephra.plan.points import expand
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Pool, Settings


def within_room(
    resolved: Resolved, settings: Settings, pools: Mapping[str, Pool], room: int | None, deviations: list[Deviation]
) -> Settings:
    """Lower each depth whose writes in flight alone would take over half of the raw `room`."""
    if not room:
        return settings

    def deepest(load: Point) -> int:
        raw = objects.first_writes_bytes(load) * pools[load.pool].overhead
        if raw <= room / 2:
            return load.queue_depth
        return int(load.queue_depth * room / 2 / raw)

    return _lowered(resolved, settings, deepest, "its writes in flight alone would fill the cluster", deviations)


def within_gateway_memory(
    resolved: Resolved, settings: Settings, survey: Survey | None, deviations: list[Deviation]
) -> Settings:
    """Lower each depth whose requests in flight would take too much of a gateway host's memory."""
    if survey is None or not settings.places_gateways:
        return settings

    def deepest(load: Point) -> int:
        return gateway_options.deepest_within_memory(settings, load, survey)

    return _lowered(resolved, settings, deepest, "its requests would take too much of the gateways' memory", deviations)


def _lowered(
    resolved: Resolved, settings: Settings, deepest: Callable[[Point], int], reason: str, deviations: list[Deviation]
) -> Settings:
    """Return the settings with no load of the paper's deeper than `deepest` allows, and note each as a deviation."""
    most_depth: dict[str, int] = {}
    for load in loads_of(expand(settings)):
        name = load.workload
        is_papers = resolved.settings.benchmark.workloads[name] == resolved.paper.benchmark.workloads.get(name)
        allowed = max(deepest(load), 1)
        if is_papers and allowed < load.queue_depth:
            most_depth[name] = min(allowed, most_depth.get(name, allowed))
    if not most_depth:
        return settings
    workloads = dict(settings.benchmark.workloads)
    for name, most in most_depth.items():
        before = workloads[name].queue_depth
        after = list(dict.fromkeys(min(depth, most) for depth in before))
        workloads[name] = workloads[name].model_copy(update={"queue_depth": after})
        key = f"benchmark.workloads.{name}.queue_depth"
        deviations.append(Deviation(key, ", ".join(map(str, before)), ", ".join(map(str, after)), reason))
    return settings.model_copy(update={"benchmark": settings.benchmark.model_copy(update={"workloads": workloads})})
