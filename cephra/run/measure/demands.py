"""Whether a point got what it asked of the cluster: a fixed rate, or latency within a limit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from cephra.model.point import Point
from cephra.results import figures
from cephra.results.types import Result
from cephra.run.measure.checks import Check
from cephra.tools import fio
from cephra.tools.results import LATENCIES, Client, Flows, both_ways, by_direction, from_due

KEPT_UP = 0.97


def of_rate(point: Point, flows: Flows) -> Result:
    if not (asked := point.jobs * sum(fio.rates_of(asdict(point)))):
        return {}
    share = both_ways(flows).get("iops", 0) / asked
    return {"asked_iops": asked, "share_of_rate": share, "kept_up": share >= KEPT_UP}


def note(point: Point, rate: Result) -> str | None:
    """Why the queues were not meant to stay full."""
    if not rate:
        return None
    if rate["kept_up"]:
        return f"each client was held to {point.rate_iops} IOPS"
    share, asked = f"{rate['share_of_rate']:.0%}", figures.count(rate["asked_iops"])
    return f"the cluster did not keep up: it gave {share} of the {asked} IOPS asked, at depth {point.queue_depth}"


def of_latency(point: Point, clients: Sequence[Client]) -> list[Check]:
    """A note, if a rate was held and yet the latency could not be counted from when each I/O was due."""
    if not point.rate_iops or from_due(clients):
        return []
    detail = (
        f"the latency of {point.workload} counts from when an I/O was issued, not from when it was due, "
        "so a stall may not show: a client's log of its I/Os was missing or incomplete"
    )
    return [Check("due", None, detail)]


def of_limit(point: Point, flows: Flows) -> Result:
    """Each limited latency is that of the slower direction."""
    if not point.latency_limit or not (own := by_direction(flows).values()):
        return {}
    limits = point.latency_limit.latencies
    known: list[dict[str, float]] = [
        {key: value for key in LATENCIES if (value := flow.get(key)) is not None} for flow in own
    ]
    found = {key: max(flow[key] for flow in known) for key in limits}
    return {"latencies": found, "share_of_limit": max(found[key] / limit for key, limit in limits.items())}
