"""Whether the services can take the plan's loads, and which of Ceph's limits cephra raises so that they can."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.errors import Problems
from cephra.model.paper import Deviation
from cephra.model.point import Point, list_loads
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.services.service import AnyService
from cephra.services.site import Capacity


def select_loads(settings: Settings, service: AnyService, points: Sequence[Point]) -> list[Point]:
    """Pick the loads that a service serves, from these points and from the loads beside them."""
    workloads = settings.workloads_served_by(service)
    return [load for load in list_loads(points) if load.workload in workloads]


def check(
    settings: Settings, points: Sequence[Point], survey: Survey | None, osd_hosts: int, deviations: list[Deviation]
) -> None:
    """Add a deviation for each limit that cephra raises. Raise Problems if a service cannot take a load.

    Without a survey it is not known which hosts a service has. It then counts as running on the OSD hosts, and
    nothing is refused.
    """
    problems = {}
    for service in settings.services:
        loads = select_loads(settings, service, points)
        hosts = len(survey.service_hosts(service)) if survey else osd_hosts
        deviations += service.list_raised_limits(settings.site, loads, hosts)
        if survey is None:
            continue
        capacity = _find_capacity(service, survey)
        for load in loads:
            overload = service.find_overload(settings.site, load, capacity)
            if overload and settings.benchmark.runs(load.workload):
                problems[load.workload] = f"cephra.benchmark.workloads.{load.workload}: {overload}"
    if problems:
        raise Problems(list(problems.values()))


def find_deepest_queue(settings: Settings, service: AnyService, load: Point, survey: Survey) -> int:
    """Return the greatest queue depth, up to the load's own, that a service can take."""
    if load.workload not in settings.workloads_served_by(service):
        return load.queue_depth
    return service.find_deepest_queue(settings.site, load, _find_capacity(service, survey))


def _find_capacity(service: AnyService, survey: Survey) -> Capacity:
    hosts = survey.service_hosts(service)
    return Capacity(len(hosts), least_memory=min(survey.inventory[host]["memory"] for host in hosts))
