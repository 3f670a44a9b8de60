"""What an observer reads on its host. A new sampler is a class, and a line in `SAMPLERS` or in `at_ends`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from cephra.node.bench.control import Control
from cephra.node.bench.usage import Meter, Usage
from cephra.node.ceph.counters import Counters
from cephra.node.evidence.drives import DriveReading, HealthReading, chosen
from cephra.node.evidence.ends import EndSampler, EndSamplers
from cephra.node.evidence.network import NetworkReading
from cephra.node.evidence.osds import OsdReading, Osds
from cephra.node.evidence.processes import ProcessReading
from cephra.node.evidence.processors import ProcessorReading

Watched = Mapping[str, Sequence[str]]
"""The host's `drives` and `interfaces`, and the `devices` of an existing cluster's OSDs.

On the admin host also the `pools`, their `osds`, the `retired` ones, and the `applications` whose pools are
written to as well.
"""


class Sampler(Protocol):
    def sample(self) -> Usage:
        """Its keys of this second's sample. It must not wait."""

    def close(self) -> None: ...


class ClusterSampler:
    def __init__(self, counters: Counters) -> None:
        self._counters = counters

    def sample(self) -> Usage:
        return {"ceph": self._counters.take()}

    def close(self) -> None:
        self._counters.close()


def _host(watched: Watched) -> Sampler:
    return Meter(watched["drives"], watched["interfaces"])


def _cluster(watched: Watched) -> Sampler | None:
    if not watched.get("pools"):
        return None
    return ClusterSampler(Counters(watched["pools"], watched.get("retired", ()), watched.get("applications", ())))


SAMPLERS: list[Callable[[Watched], Sampler | None]] = [_host, _cluster]
"""Each starts its sampler, or returns None on a host that has nothing for it to read."""


def at_ends(watched: Watched) -> Iterator[EndSampler]:
    """Those that cost too much to be read each second."""
    own = chosen(watched["drives"], watched.get("devices", ()))
    yield EndSampler(lambda ends: ProcessorReading())
    yield EndSampler(lambda ends: ProcessReading(ends.pids))
    yield EndSampler(lambda ends: NetworkReading(watched["interfaces"]))
    if own:
        yield EndSampler(lambda ends: DriveReading(own))
        yield EndSampler(lambda ends: HealthReading(own), disturbs=True)
    if watched.get("pools"):
        osds = Osds(watched.get("osds", ()), watched.get("retired", ()))
        yield EndSampler(lambda ends: OsdReading(osds), prepare=osds.prepare, close=osds.close)


class EvidenceSampler(EndSamplers):
    def sample(self) -> Usage:
        return {"evidence": parts} if (parts := self.take()) else {}


@contextlib.contextmanager
def started(watched: Watched, control: Control | None = None) -> Iterator[list[Sampler]]:
    """`control` is where the ends of loads are announced."""
    with contextlib.ExitStack() as stack:
        samplers = [stack.enter_context(contextlib.closing(found)) for start in SAMPLERS if (found := start(watched))]
        if control:
            samplers.append(stack.enter_context(contextlib.closing(EvidenceSampler(control, list(at_ends(watched))))))
        yield samplers
