"""The settings of orch.accept: standard tests in place of the RA's, with times and sizes that fit its budget."""

from __future__ import annotations

import math

from cephra.plan.build import OVERHEAD_S, Plan
from cephra.ra import catalog
from cephra.ra.resolve import Layer, Resolved, file_layer
from cephra.ra.tree import Map

ORIGIN = "orch.accept"
DRIVE_TESTS, DRIVES_SHARE, NETWORK_ROUNDS, NETWORK_SHARE, FILL_SHARE, SETTLE_SHARE = 5, 0.07, 8, 0.05, 0.12, 0.02
SLOWEST_DRIVE = 10 * 2**20
"""Bytes a second. Even one so slow is filled within its share of the budget."""
USUAL_OSD, THROUGH_CEPH = 200 * 2**20, 0.25
"""An OSD's bytes a second by itself where that was not measured, and the share of it that a fill counts on."""
LONGEST_POINT_S, SHORTEST_POINT_S, BETWEEN_POINTS_S = 180, 3, 5
CLIENTS_A_HOST = 8
SMALLEST_IMAGE, LARGEST_IMAGE = 2**24, 2**35


def standard(resolved: Resolved) -> Resolved:
    """All hosts are tested side by side, so no time depends on their number."""
    budget, networks = resolved.settings.accept.budget, 2 if resolved.settings.networks.cluster else 1
    drive_s = _within(DRIVES_SHARE * budget / DRIVE_TESTS - OVERHEAD_S, 2, 60)
    cleared: Map = {
        "baseline": {"drives": {"tests": None}},
        "benchmark": {
            **dict.fromkeys(("workloads", "only", "limits", "until_steady", "budget")),
            "images": {"count": None},
        },
    }
    fitted: Map = {
        "run": {"settle": min(resolved.settings.run.settle, SETTLE_SHARE * budget)},
        "baseline": {
            "drives": {
                "ramp": drive_s // 10,
                "runtime": drive_s,
                "span": max(int(DRIVES_SHARE * budget) * SLOWEST_DRIVE, 2**26),
            },
            "network": {"runtime": _within(NETWORK_SHARE * budget / networks / NETWORK_ROUNDS - OVERHEAD_S, 1, 15)},
        },
        "benchmark": {
            "ramp": 0,
            "runtime": _within(budget / 12, 3, LONGEST_POINT_S),
            "images": {"size": SMALLEST_IMAGE},
        },
    }
    return resolved.under([Layer(ORIGIN, cleared), file_layer(catalog.ACCEPT), Layer(ORIGIN, fitted)])


def with_workloads(resolved: Resolved, plan: Plan, left_s: float, slowest_osd: float | None) -> Resolved:
    """`slowest_osd` is in bytes a second. A client for each OSD keeps them busy, and each load host has one."""
    clients = max(plan.shape.client_hosts, min(plan.osds, CLIENTS_A_HOST * plan.shape.client_hosts))
    raw = (slowest_osd or USUAL_OSD) * THROUGH_CEPH * plan.osds * FILL_SHARE * max(left_s, 1)
    if room := plan.shape.room or (plan.shape.capacity or 0) // 2:
        raw = min(raw, room / 2, plan.data.raw_size + (plan.data.write_limit or 0))
    image = 2 ** int(math.log2(max(raw / next(iter(plan.pools.values())).overhead / clients, 1)))
    seconds = _within(
        (1 - 2 * FILL_SHARE) * left_s / len(plan.points) - BETWEEN_POINTS_S, SHORTEST_POINT_S, LONGEST_POINT_S
    )
    benchmark: Map = {
        "ramp": (ramp := max(seconds // 10, 1)),
        "runtime": max(seconds - ramp, SHORTEST_POINT_S),
        "images": {"size": _within(image, SMALLEST_IMAGE, LARGEST_IMAGE)},
        "workloads": {name: {"clients": clients} for name in plan.settings.benchmark.workloads},
    }
    return resolved.under([Layer(ORIGIN, {"benchmark": benchmark})])


def _within(value: float, least: int, most: int) -> int:
    return min(max(int(value), least), most)
