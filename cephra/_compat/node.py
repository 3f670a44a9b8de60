"""Released signatures on minions."""

from __future__ import annotations

from collections.abc import Callable

from cephra.node.bench import observer
from cephra.node.bench.control import Control
from cephra.node.bench.samplers import ClusterSampler
from cephra.node.bench.usage import Meter, Usage
from cephra.node.ceph.counters import Counters


def observe(
    control: Control, lease_s: float, meter: Meter, counters: Counters | None, send: Callable[[list[Usage]], object]
) -> str:
    return observer.observe(control, lease_s, [meter, ClusterSampler(counters)] if counters else [meter], send)
