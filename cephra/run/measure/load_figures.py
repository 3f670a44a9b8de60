"""Adds up the clients of one load on Ceph, and tells whether they got the fixed rate that they asked for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cephra.model.figures import Flows, select_directions
from cephra.model.point import Point
from cephra.model.results import Check, LoadFigures
from cephra.run.measure import checks
from cephra.stats.rate import find_operation_unit
from cephra.tools import fio
from cephra.tools.results import Client, add_both_ways, combine, combine_parts, count_from_due

KEPT_UP = 0.97
"""The cluster has kept up if it gave this share of the rate."""


class FixedRate(NamedTuple):
    """The rate that all jobs of a load asked for, and the share of it that they got."""

    asked_iops: int
    share: float

    @property
    def kept_up(self) -> bool:
        return self.share >= KEPT_UP


def add_up(point: Point, clients: Sequence[Client], over_s: float | None = None) -> LoadFigures:
    """Give the figures of all clients together. With `over_s`, rates are over that time and not each client's own.

    At a fixed rate, latency counts from when an I/O was due. What it took once it was issued is then a part.
    """
    flows = combine(clients, over_s, keep_histogram=True)
    parts = combine_parts(clients, over_s)
    rate = compare_with_rate(point, flows)
    due = count_from_due(clients)
    if due:
        for direction, rates in select_directions(flows).items():
            parts[f"{direction}_once_issued"] = rates
        flows = combine(due, over_s, keep_histogram=True)
    counts_requests = any(client.requests for client in clients)
    return LoadFigures(
        read=flows["read"],
        write=flows["write"],
        parts=parts,
        errors=checks.count_errors(clients) if counts_requests else None,
        asked_iops=rate.asked_iops if rate else None,
        share_of_rate=rate.share if rate else None,
        kept_up=rate.kept_up if rate else None,
        latency_from="due" if due else "issue",
        lateness_sampled=any(client.is_lateness_sampled for client in clients) if due else None,
    )


def compare_with_rate(point: Point, flows: Flows) -> FixedRate | None:
    """Compare what a load did with its fixed rate. Returns None if it has none."""
    asked_iops = point.jobs * sum(fio.list_rates(point.as_json()))
    if not asked_iops:
        return None
    return FixedRate(asked_iops, add_both_ways(flows).get("iops", 0) / asked_iops)


def describe_rate(point: Point, flows: Flows) -> str | None:
    """Say how a fixed rate kept a load's queues from being full. Returns None if it has no such rate."""
    rate = compare_with_rate(point, flows)
    if not rate:
        return None
    unit = find_operation_unit(point)
    if rate.kept_up:
        return f"each client was held to {point.rate_iops} {unit.name}"
    asked = unit.format(rate.asked_iops)
    return f"the cluster did not keep up: it gave {rate.share:.0%} of the {asked} asked, at depth {point.queue_depth}"


def check_latency_from_due(point: Point, clients: Sequence[Client]) -> list[Check]:
    """Give a note if a rate was held, and yet the latency could not be counted from when each I/O was due."""
    if not point.rate_iops or count_from_due(clients):
        return []
    detail = (
        f"the latency of {point.workload} counts from when an I/O was issued, not from when it was due, "
        "so a stall may not show: a client's log of its I/Os was missing or incomplete"
    )
    return [Check("due", None, detail)]
