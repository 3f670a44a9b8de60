"""The figures of a load's clients, as the keys of a result."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.model.point import Point
from cephra.results.types import Beside, Result, as_test
from cephra.results.validation import checked
from cephra.run.measure import checks, demands
from cephra.tools.results import Client, by_direction, combine, combine_parts, from_due


def of(point: Point, clients: Sequence[Client], over_s: float | None = None) -> Result:
    """At a fixed rate, latency counts from when an I/O was due. What it took once it was issued is then a part."""
    flows, parts = combine(clients, over_s), combine_parts(clients, over_s)
    found = demands.of_rate(point, flows)
    found["latency_from"] = "issue"
    if due := from_due(clients):
        parts |= {f"{way}_once_issued": rates for way, rates in by_direction(flows).items()}
        flows = combine(due, over_s)
        found["latency_from"] = "due"
        found["lateness_sampled"] = any(client.is_lateness_sampled for client in clients)
    found["read"], found["write"] = flows["read"], flows["write"]
    if parts:
        found["parts"] = parts
    if any(client.requests for client in clients):
        found["errors"] = checks.errors_of(clients)
    return found


def beside(point: Point, clients: Sequence[Client]) -> Beside:
    return checked({**as_test(point), **of(point, clients)}, Beside, point.name)
