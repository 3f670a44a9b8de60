"""The settings of orch.accept: standard tests in place of the RA's, with times and sizes that fit its budget."""

from __future__ import annotations

import math
from dataclasses import replace

from cephra.plan import existing
from cephra.plan.build import Plan
from cephra.plan.cluster import sizing
from cephra.ra import catalog
from cephra.ra.layers import Layer, read_layer
from cephra.ra.merge import merge
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, get_map
from cephra.studies import OVERHEAD_S

ORIGIN = "orch.accept"
MIB = 2**20

# Shares of the budget.
DRIVES_SHARE = 0.07
NETWORK_SHARE = 0.05
SETTLE_SHARE = 0.02
FILL_SHARE = 0.12
"""The images are sized to be filled in this share of the time left. Twice as much is kept for it."""

DRIVE_TESTS = 5
SHORTEST_DRIVE_TEST_S = 2
LONGEST_DRIVE_TEST_S = 60
SLOWEST_DRIVE = 10 * MIB
"""Even a drive that writes only this many bytes a second is filled within its share of the budget."""
SMALLEST_SPAN = 64 * MIB

NETWORK_ROUNDS = 8
SHORTEST_NETWORK_TEST_S = 1
LONGEST_NETWORK_TEST_S = 15

USUAL_OSD = 200 * MIB
"""An OSD is taken to write this many bytes a second by itself, where that was not measured."""
SHARE_THROUGH_CEPH = 0.25
"""A fill counts on this share of what the OSDs write by themselves."""
CLIENTS_A_HOST = 8
SMALLEST_IMAGE = 16 * MIB
LARGEST_IMAGE = 32 * 1024 * MIB

SHORTEST_POINT_S = 3
LONGEST_POINT_S = 180
BETWEEN_POINTS_S = 5
POINTS_IN_BUDGET = 12
"""Until `with_workloads` knows how much time is left, a point is planned with this part of the budget."""
RAMP_DIVISOR = 10
"""A test's ramp is a tenth of its time."""


def with_standard_tests(resolved: Resolved) -> Resolved:
    """Put the standard tests in place of the RA's. All hosts are tested at once, so their number costs no time.

    The site's workloads stay in the settings and do not run. Pools, services, keys and options follow from them, so
    the cluster is built as orch.benchmark expects it.
    """
    settings = resolved.settings
    budget_s = settings.accept.budget
    without_own_tests: Map = {
        "baseline": {"drives": {"tests": None}},
        "benchmark": {"only": None, "until_steady": None, "budget": None, "against": None, "images": {"count": None}},
    }
    if settings.is_existing and existing.list_forbidden(settings):
        # orch.benchmark refuses these workloads too, so nothing has to be built for them.
        resolved = resolved.under([Layer(ORIGIN, {"benchmark": {"workloads": None}})])

    standard = read_layer(catalog.ACCEPT)
    workloads = _adapt_workloads(standard, resolved.settings)
    drives_s = DRIVES_SHARE * budget_s
    drive_test_s = _clamp(drives_s / DRIVE_TESTS - OVERHEAD_S, SHORTEST_DRIVE_TEST_S, LONGEST_DRIVE_TEST_S)
    networks = 2 if settings.networks.cluster else 1
    round_s = NETWORK_SHARE * budget_s / networks / NETWORK_ROUNDS
    fitted: Map = {
        "run": {"settle": min(settings.run.settle, SETTLE_SHARE * budget_s)},
        "baseline": {
            "drives": {
                "ramp": drive_test_s // RAMP_DIVISOR,
                "runtime": drive_test_s,
                "span": max(int(drives_s) * SLOWEST_DRIVE, SMALLEST_SPAN),
            },
            "network": {"runtime": _clamp(round_s - OVERHEAD_S, SHORTEST_NETWORK_TEST_S, LONGEST_NETWORK_TEST_S)},
        },
        "benchmark": {"workloads": workloads, "only": list(workloads), "images": {"size": SMALLEST_IMAGE}},
    }
    other_settings = Layer(standard.origin, merge(standard.settings, {"benchmark": {"workloads": None}}))
    accepting = resolved.under([Layer(ORIGIN, without_own_tests), other_settings, Layer(ORIGIN, fitted)])
    return replace(accepting, site_preconditions=settings.baseline.drives.precondition)


def _adapt_workloads(standard: Layer, settings: Settings) -> Map:
    """Give the standard workloads names that the site's do not have, and a pool that is made for the site's anyway."""
    own = settings.benchmark.workloads
    first_pool = next(iter(settings.pools))
    placed: Map
    image_pools = [name for name in sizing.name_pools(settings) if name in settings.pools]
    if image_pools:
        placed = {"pool": image_pools[0]}
    else:
        # Every pool belongs to the file system, and can hold no RBD image.
        on_files = next(iter(own.values()))
        placed = {"pool": on_files.pool or first_pool, "tool": on_files.tool}

    runtime_s = _clamp(settings.accept.budget / POINTS_IN_BUDGET, SHORTEST_POINT_S, LONGEST_POINT_S)
    workloads: Map = {}
    for name, workload in get_map(get_map(standard.settings["benchmark"])["workloads"]).items():
        while name in own:
            name = f"accept-{name}"
        workloads[name] = {**get_map(workload), **placed, "ramp": 0, "runtime": runtime_s}
    return workloads


def with_workloads(resolved: Resolved, plan: Plan, left_s: float, slowest_osd: float | None) -> Resolved:
    """Keep only the standard workloads, and fit their clients, data and times to the time that is left.

    `slowest_osd` is in bytes a second.
    """
    load_hosts = plan.shape.client_hosts
    # A client for each OSD keeps them busy, and each load host has at least one.
    clients = max(load_hosts, min(plan.osds, CLIENTS_A_HOST * load_hosts))
    for_points_s = (1 - 2 * FILL_SHARE) * left_s
    point_s = _clamp(for_points_s / _count_points(plan) - BETWEEN_POINTS_S, SHORTEST_POINT_S, LONGEST_POINT_S)
    ramp_s = max(point_s // RAMP_DIVISOR, 1)
    image_size = _size_images(plan, clients, left_s, slowest_osd or USUAL_OSD)
    workloads: Map = dict.fromkeys(plan.settings.benchmark.workloads)
    for point in plan.points:
        workloads[point.workload] = {"clients": clients, "ramp": None, "runtime": None}
    benchmark: Map = {
        "ramp": ramp_s,
        "runtime": max(point_s - ramp_s, SHORTEST_POINT_S),
        "limits": None,
        "images": {"size": image_size},
        "objects": {"size": clients * image_size},
        "workloads": workloads,
    }
    return resolved.under([Layer(ORIGIN, {"benchmark": benchmark})])


def _count_points(plan: Plan) -> int:
    """Count the standard points. The plan may have fewer, under the site's `benchmark.limits`."""
    benchmark = plan.settings.benchmark
    return sum(len(workload.queue_depth) for name, workload in benchmark.workloads.items() if benchmark.runs(name))


def _size_images(plan: Plan, clients: int, left_s: float, osd_bytes_per_s: float) -> int:
    """Choose a power of two, so that all images are filled in their share of the time and fit the cluster."""
    raw_bytes = osd_bytes_per_s * SHARE_THROUGH_CEPH * plan.osds * FILL_SHARE * max(left_s, 1)
    room = plan.shape.room or (plan.shape.capacity or 0) // 2
    if room:
        raw_bytes = min(raw_bytes, room / 2, plan.data.raw_size + (plan.data.write_limit or 0))
    pool = plan.pools[plan.points[0].pool]
    image_bytes = max(raw_bytes / pool.overhead / clients, 1)
    return _clamp(2 ** int(math.log2(image_bytes)), SMALLEST_IMAGE, LARGEST_IMAGE)


def _clamp(value: float, least: int, most: int) -> int:
    return min(max(int(value), least), most)
