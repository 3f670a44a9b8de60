"""Tells the hosts when to read their heavier counters: at the two ends of a load."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Collection, Sequence

from cephra.errors import CephraError
from cephra.master.fleet import Fleet
from cephra.node.evidence.counting import known
from cephra.node.evidence.types import ClientRate
from cephra.run.sampling.telemetry import Telemetry
from cephra.run.sampling.window import Window
from cephra.tools.results import Client

STARTING_S = 0.6
"""Clients take a moment to connect."""
EARLY_S = 0.1
"""The tools' processes must still be there at the last end."""


class Gathering:
    def __init__(
        self, fleet: Fleet, telemetry: Telemetry, window: Window, label: str, seconds: float, may_batch: bool = False
    ) -> None:
        """Of the first `seconds` after the ramp."""
        self.batch_s = window.batch_s = telemetry.batch_s if may_batch else 1
        self._fleet, self._telemetry = fleet, telemetry
        self.ends = window.name, max(window.first, window.begun + STARTING_S), window.first + seconds - EARLY_S
        window.label = label

    def announce(self, but_to: Collection[str] = ()) -> None:
        """The hosts that make the load learn of its ends with their order, which spares them a job."""
        if hosts := [host for host in self._telemetry.hosts if host not in but_to]:
            shifts = self._telemetry.clocks.corrections()
            with contextlib.suppress(CephraError):
                self._fleet.publish(
                    hosts, "cephra_load.announce", ends=self.ends, clock_offsets=shifts, batch_s=self.batch_s
                )
        self._telemetry.count_as_renewal()

    def end_now(self) -> None:
        name, first, last = self.ends
        if time.time() < last:
            self.ends = name, first, time.time()
            self.announce()


def client_rates(clients: Sequence[Client]) -> list[ClientRate]:
    found = []
    for client in (each for each in clients if each.flows):
        ios, waited_s = sum(flow.ios for flow in client.flows), sum(f.ios * (f.lat_mean_s or 0) for f in client.flows)
        rates = {"iops": ios / client.seconds, "bytes_per_s": sum(flow.size for flow in client.flows) / client.seconds}
        found.append(known(host=client.host, name=client.name, **rates, lat_mean_s=waited_s / ios if ios else 0.0))
    return found
