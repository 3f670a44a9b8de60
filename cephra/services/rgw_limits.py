"""How many requests cephra's gateways may have in flight, by RGW's own limit and by their hosts' memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.model.paper import Deviation
from cephra.model.point import Point
from cephra.services.site import Capacity
from cephra.units import size_text

DEFAULT_LIMIT = 1024
"""Ceph's default. A gateway that has so many requests in flight answers 503 to the next."""
REQUEST_WINDOW = 16 * 2**20
"""How much of one object a gateway holds in memory while it reads or writes it."""
MEMORY_SHARE = 0.25
"""The share of a host's memory that its gateways' requests may take. OSDs may have the rest."""
MODES_WITH_DATA = ("put", "get", "mix")


@dataclass(frozen=True)
class RequestLimit:
    """RGW's limit on the requests that one gateway has in flight."""

    OPTION = "rgw_max_concurrent_requests"

    gateways_per_host: int
    configured: str | None
    """The option's value, if the RA or the site sets it."""

    def find_needed(self, loads: Sequence[Point], hosts: int) -> int:
        """Return the least multiple of Ceph's default that is enough, so that a small change restarts no gateway."""
        most = max((self._count_connections(load, hosts) for load in loads), default=1)
        return math.ceil(most / DEFAULT_LIMIT) * DEFAULT_LIMIT

    def list_raised(self, loads: Sequence[Point], hosts: int) -> list[Deviation]:
        """List the limit if cephra raises it for these loads."""
        needed = self.find_needed(loads, hosts)
        if self.configured is not None or needed == DEFAULT_LIMIT:
            return []
        reason = "raised so that the gateways take all of the clients' connections"
        return [Deviation(f"ceph.config.client.rgw.{self.OPTION}", str(DEFAULT_LIMIT), str(needed), reason)]

    def find_overload(self, load: Point, capacity: Capacity) -> str | None:
        """Say why the gateways cannot take a load: it exceeds the site's own limit, or their hosts' memory."""
        connections = self._count_connections(load, capacity.hosts)
        too_many = f"each gateway would have {connections:,} requests in flight"
        mend = "Use fewer clients, a lower queue_depth or more gateway hosts"
        if self.configured is not None:
            if self.configured.isdecimal() and 0 < int(self.configured) < connections:
                return (
                    f"{too_many}, and answers 503 above the {self.configured} of {self.OPTION}. {mend}, or raise that"
                )
            return None
        if self.find_deepest_queue(load, capacity) >= load.queue_depth:
            return None
        needed = connections * self._estimate_memory_per_connection(load)
        taken = f"which may take {size_text(needed)} of a host's {size_text(capacity.least_memory)}"
        return f"{too_many}, {taken}. {mend}, or set {self.OPTION} in ceph.config to allow it"

    def find_deepest_queue(self, load: Point, capacity: Capacity) -> int:
        """Return the greatest queue depth, up to the load's own, whose requests fit into the hosts' memory.

        Ceph's default limit on requests is always allowed, and so is one that the site has set.
        """
        per_connection = self._estimate_memory_per_connection(load)
        if not per_connection or self.configured:
            return load.queue_depth
        connections = max(int(MEMORY_SHARE * capacity.least_memory / per_connection), DEFAULT_LIMIT)
        gateways = capacity.hosts * self.gateways_per_host
        return min(connections * gateways // load.clients, load.queue_depth)

    def _count_connections(self, load: Point, hosts: int) -> int:
        """Count one gateway's connections. They take turns at the gateways, and each has one request in flight."""
        return math.ceil(load.clients * load.queue_depth / (hosts * self.gateways_per_host))

    def _estimate_memory_per_connection(self, load: Point) -> int:
        """Return what a host needs when each of its gateways has one more request in flight."""
        request_size = load.block_size if load.mode in MODES_WITH_DATA else 0
        return self.gateways_per_host * min(request_size, REQUEST_WINDOW)
