"""The Ceph options that cephra's own gateways need, so that RGW's defaults do not spoil a measurement."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from cephra.errors import Problems
from cephra.model.point import Point, loads_of
from cephra.node.ceph.build.gateways import SERVICE
from cephra.plan.deviation import Deviation
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.units import size_text

SECTIONS = (f"client.{SERVICE}", "client.rgw", "client", "global")
"""The sections of Ceph's configuration that the gateways read. An earlier one wins."""
REQUEST_LIMIT = "rgw_max_concurrent_requests"
DEFAULT_REQUEST_LIMIT = 1024
"""Ceph's own. A gateway that has so many requests in flight answers 503 to the next."""
REQUEST_WINDOW = 16 * 2**20
"""How much of one object a gateway holds in memory while it reads or writes it."""
MEMORY_SHARE = 0.25
"""Of a host's memory, what its gateways' requests may take. OSDs may have the rest."""


def for_gateways(settings: Settings, points: Sequence[Point], hosts: int) -> dict[str, str]:
    """Return the options for gateways on this many hosts. A value in `ceph.config` wins over cephra's."""
    needed = {
        # beast sends an answer's headers and body apart. With Nagle's algorithm, a small body then waits
        # 40 ms for the client's delayed ACK. cephadm writes `rgw_frontends`, and RGW adds these defaults
        # to it. The spec's `rgw_frontend_extra_args` would do too, but older releases of cephadm lack it.
        "rgw_frontend_defaults": "beast tcp_nodelay=1",
        # Resharding would block writes in mid-point. cephra gives each bucket its shards while it is empty.
        "rgw_dynamic_resharding": "false",
        REQUEST_LIMIT: str(_request_limit(settings, points, hosts)),
    }
    return {name: _configured(settings, name) or value for name, value in needed.items()}


def check_request_limit(
    settings: Settings, points: Sequence[Point], survey: Survey | None, osd_hosts: int, deviations: list[Deviation]
) -> None:
    """Record it as a deviation if cephra raises the gateways' limit on requests.

    Raises Problems if a point exceeds a limit that the site has set, or needs more memory than the gateways have.
    Without a survey, it is not known which hosts a site's `roles.rgw` names, and nothing is refused.
    """
    if not settings.places_gateways:
        return
    hosts = len(survey.gateway_hosts) if survey else osd_hosts
    configured = _configured(settings, REQUEST_LIMIT)
    limit = _request_limit(settings, points, hosts)
    if configured is None and limit > DEFAULT_REQUEST_LIMIT:
        reason = "raised so that the gateways take all of the clients' connections"
        key = f"ceph.config.client.rgw.{REQUEST_LIMIT}"
        deviations.append(Deviation(key, str(DEFAULT_REQUEST_LIMIT), str(limit), reason))
    if survey is None:
        return
    problems = {}
    for load in _s3_loads(points):
        if settings.benchmark.runs(load.workload) and (problem := _overload(settings, load, survey)):
            problems[load.workload] = f"cephra.benchmark.workloads.{load.workload}: {problem}"
    if problems:
        raise Problems(list(problems.values()))


def _overload(settings: Settings, load: Point, survey: Survey) -> str | None:
    """Say why the gateways cannot take this load, if they cannot."""
    connections = _connections_per_gateway(settings, load, len(survey.gateway_hosts))
    too_many = f"each gateway would have {connections:,} requests in flight"
    mend = "Use fewer clients, a lower queue_depth or more gateway hosts"
    configured = _configured(settings, REQUEST_LIMIT)
    if configured is not None:
        if configured.isdecimal() and 0 < int(configured) < connections:
            return f"{too_many}, and answers 503 above the {configured} of {REQUEST_LIMIT}. {mend}, or raise that"
        return None
    if deepest_within_memory(settings, load, survey) >= load.queue_depth:
        return None
    needed = connections * _memory_per_connection(settings, load)
    taken = f"which may take {size_text(needed)} of a host's {size_text(_least_memory(survey))}"
    return f"{too_many}, {taken}. {mend}, or set {REQUEST_LIMIT} in ceph.config to allow it"


def deepest_within_memory(settings: Settings, load: Point, survey: Survey) -> int:
    """Return the greatest queue depth, up to the load's own, at which cephra would let the gateways take it.

    Ceph's default limit on requests is always allowed, and so is one that the site has set.
    """
    per_connection = _memory_per_connection(settings, load)
    if not _s3_loads([replace(load, beside=())]) or not per_connection or _configured(settings, REQUEST_LIMIT):
        return load.queue_depth
    connections = max(int(MEMORY_SHARE * _least_memory(survey) / per_connection), DEFAULT_REQUEST_LIMIT)
    gateways = len(survey.gateway_hosts) * settings.s3.gateways_per_host
    return min(connections * gateways // load.clients, load.queue_depth)


def _memory_per_connection(settings: Settings, load: Point) -> int:
    """Return what a host needs when each of its gateways has one more request in flight."""
    request_size = load.block_size if load.mode in ("put", "get", "mix") else 0
    return settings.s3.gateways_per_host * min(request_size, REQUEST_WINDOW)


def _least_memory(survey: Survey) -> int:
    return min(survey.inventory[host]["memory"] for host in survey.gateway_hosts)


def _request_limit(settings: Settings, points: Sequence[Point], hosts: int) -> int:
    """Return the smallest multiple of Ceph's default that is enough, so that a small change restarts no gateway."""
    most = max((_connections_per_gateway(settings, load, hosts) for load in _s3_loads(points)), default=1)
    return math.ceil(most / DEFAULT_REQUEST_LIMIT) * DEFAULT_REQUEST_LIMIT


def _s3_loads(points: Sequence[Point]) -> list[Point]:
    return [load for load in loads_of(points) if load.tool == "s3"]


def _connections_per_gateway(settings: Settings, load: Point, hosts: int) -> int:
    """The connections take turns at the gateways, and each has one request in flight."""
    return math.ceil(load.clients * load.queue_depth / (hosts * settings.s3.gateways_per_host))


def _configured(settings: Settings, name: str) -> str | None:
    """Return the value that the RA or the site gives the gateways for this option, if any."""
    for section in SECTIONS:
        if name in settings.ceph.config.get(section, {}):
            return settings.ceph.config[section][name]
    return None
