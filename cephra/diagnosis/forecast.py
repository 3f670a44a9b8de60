"""The ceilings of a cluster that has not run yet, from its data sheets, its links and its cores."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict

from cephra import drivers
from cephra.diagnosis import bottleneck, curves, hardware
from cephra.diagnosis.curves import CurvePoint, Figure
from cephra.diagnosis.hardware import Resources
from cephra.model.point import Point
from cephra.node.ceph import releases
from cephra.plan import published
from cephra.plan.build import Plan
from cephra.ra.sections.acceptance import Threshold
from cephra.stats.block_size import is_large
from cephra.stats.figures import format_throughput
from cephra.stats.rate import find_operation_unit

OPERATIONS_A_CORE = {"read": 11_000, "write": 5_000}
BYTES_A_CORE = {"read": 1.9e9, "write": 1.2e9}
"""What one core of an OSD host does in a second. All four are from Micron's paper on the 9300, whose cores did most."""
MARGINS = {bottleneck.DRIVES: 1.05, bottleneck.NETWORK: 1.05, bottleneck.OSD_CPU: 2}
"""How many times a ceiling a threshold must ask to get a warning. Newer cores do more than the paper's."""
TRIAL_IOPS = 1e9
"""Utilisation grows in step with the rate, so that at any one rate tells the ceiling."""


class Ceilings(TypedDict):
    """The ceilings of a workload at one block size."""

    workload: str
    block_size: int
    iops: dict[str, float]
    """By part, for those of which enough is known."""


class Forecast(TypedDict):
    """What `cephra plan --json` prints under `forecast`."""

    ceilings: list[Ceilings]
    warnings: list[str]


def forecast_plan(plan: Plan) -> Forecast:
    """Work out each workload's ceilings, and warn of the thresholds that lie above one."""
    planned = replace(
        plan.settings.planned_hardware,
        osd_hosts=plan.shape.osd_hosts,
        client_hosts=plan.shape.client_hosts,
        drives_per_host=max(plan.shape.drives),
    )
    version = plan.settings.cephadm.version or releases.NEWEST.version
    resources = hardware.from_description(planned, plan.pools, version.release)
    cores = (planned.cores or 0) * planned.osd_hosts

    # A workload's last point has most clients, and so the links of most load hosts.
    last_points = {(point.workload, point.block_size): point for point in _select_data_points(plan)}
    ceilings: list[Ceilings] = []
    for point in last_points.values():
        iops = compute_ceilings(point, resources, cores)
        if iops:
            ceilings.append({"workload": point.workload, "block_size": point.block_size, "iops": iops})
    warnings = []
    for number, threshold in enumerate(plan.settings.acceptance, 1):
        objection = next(_find_objections(plan, threshold, resources, cores), None)
        if objection:
            warnings.append(f"Threshold {number} {objection}")
    return {"ceilings": ceilings, "warnings": warnings}


def _select_data_points(plan: Plan) -> list[Point]:
    """Select the points whose every I/O moves `block_size` bytes. No ceiling can be told for the others."""
    return [point for point in plan.points if drivers.get_driver(point.tool).moves_whole_blocks(point)]


def compute_ceilings(test: Point, resources: Resources, cores: int) -> dict[str, float]:
    """Compute the IOPS at which a test would saturate each kind of part. `cores` are those of all OSD hosts."""
    trial = CurvePoint(test, Figure(TRIAL_IOPS), curves.compute_read_share(test), {})
    ceilings = {
        utilisation.part: TRIAL_IOPS / utilisation.share
        for utilisation in bottleneck.compute_utilisations(trial, resources)
        if utilisation.share
    }
    if cores:
        costs = bottleneck.cost_ios(test, resources)
        core_s = 0.0
        for direction, share in trial.shares.items():
            cost = costs[direction]
            operations_s = cost.osd_operations / OPERATIONS_A_CORE[direction]
            bytes_s = cost.drive_read_bytes / BYTES_A_CORE["read"] + cost.drive_write_bytes / BYTES_A_CORE["write"]
            core_s += share * (operations_s + bytes_s)
        ceilings[bottleneck.OSD_CPU] = cores / core_s
    return ceilings


def _find_objections(plan: Plan, threshold: Threshold, resources: Resources, cores: int) -> Iterator[str]:
    """Give the rest of a sentence for each ceiling that a threshold exceeds. A point's lowest ceiling comes first."""
    tests = [point for point in _select_data_points(plan) if threshold.selects(point)]
    if threshold.best:
        tests = list({test.workload: test for test in tests}.values())
    for test in tests:
        asked = _compute_asked_iops(plan, threshold, test, resources)
        ceilings = compute_ceilings(test, resources, cores)
        for part in sorted(ceilings, key=lambda part: ceilings[part]):
            if asked > MARGINS[part] * ceilings[part]:
                yield (
                    f"asks {_format_rate(test, asked)} of {test.name}, "
                    f"and the ceiling of the {part} is {_format_rate(test, ceilings[part])}."
                )


def _compute_asked_iops(plan: Plan, threshold: Threshold, test: Point, resources: Resources) -> float:
    """Compute the fewest IOPS that meet a threshold's limits for IOPS, throughput and the share of the paper."""
    paper = plan.settings.hardware
    scales = {
        "cluster": 1,
        "osd_host": len(resources.osd_hosts) / paper.osd_hosts,
        "drive": resources.drives / paper.osd_hosts / paper.drives_per_host,
    }
    paper_iops = published.find_iops(test, plan.published) * scales[threshold.per]
    return max(
        threshold.min_iops or 0,
        (threshold.min_bytes_per_s or 0) / test.block_size,
        paper_iops * (threshold.min_percent_of_paper or 0) / 100,
    )


def _format_rate(test: Point, iops: float) -> str:
    if is_large(test):
        return format_throughput(iops * test.block_size)
    return find_operation_unit(test).format(iops)
