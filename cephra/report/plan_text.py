"""A plan, laid out so that it can be checked against the paper."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict

from cephra.plan.build import Plan
from cephra.plan.points import Point
from cephra.ra.units import size_text, time_text
from cephra.report import layout, published


def lines(plan: Plan) -> list[str]:
    about, shape, settings = plan.settings.about, plan.shape, plan.settings
    text = [f"{plan.ra}: {about.title}", *([about.source] if about.source else []), ""]
    pools = [f"{name}, {pool.size} copies, {pool.pg_num:,} PGs" for name, pool in plan.pools.items()]
    data = [f"{plan.data.images} images of {size_text(plan.data.image_size)}"] if plan.data.images else []
    data += [f"{size_text(plan.data.objects_size)} of objects"] if plan.data.objects_size else []
    tuning = [f"{len(settings.os.sysctl)} sysctls", f"{sum(map(len, plan.config.values()))} Ceph options"]
    tuning += [f"huge pages {settings.os.transparent_hugepages}"] if settings.os.transparent_hugepages else []
    baseline = [*settings.baseline.drives.tests, f"{sum(map(len, plan.network_rounds))} network paths"]
    for label, value in (
        (
            "Hosts",
            f"{shape.osd_hosts} for OSDs, {shape.mon_hosts} for monitors, {shape.client_hosts} for load",
        ),
        ("OSDs", f"{plan.osds} on {sum(shape.drives)} drives, by {plan.layout.method}"),
        ("Pools", "; ".join(pools)),
        ("Data", ", ".join(data) or "none"),
        ("Tuning", ", ".join(tuning)),
        ("Baseline", f"{', '.join(baseline)}: {time_text(plan.drive_baseline_s + plan.network_baseline_s)}"),
        (
            "Points",
            f"{len(plan.points)} x {settings.benchmark.iterations} iterations: {time_text(plan.benchmark_s)}",
        ),
    ):
        text.append(f"{label:10}{value}")
    if plan.points:
        header = ("workload", "tool", "block", "clients", "queue depth", "ramp + time", "paper, at best")
        rows = [_row(plan, name) for name in settings.benchmark.workloads]
        text += ["", *layout.table(header, rows, left=6)]
    text += ["", *layout.deviations([asdict(deviation) for deviation in plan.deviations])]
    if about.assumptions:
        text += ["", "Assumed:", *(f"  {assumption}" for assumption in about.assumptions)]
    return text


def _distinct(values: Iterable[object]) -> str:
    return ",".join(dict.fromkeys(map(str, values)))


def _row(plan: Plan, workload: str) -> list[str]:
    points: list[Point] = [point for point in plan.points if point.workload == workload]
    rows = [published.row_for(asdict(point), plan.published) for point in points]
    best = max(rows, key=lambda row: row.get("iops") or row.get("bytes_per_s") or 0)
    first = points[0]
    return [
        workload,
        first.tool,
        _distinct(size_text(point.block_size) for point in points),
        _distinct(point.clients for point in points),
        _distinct(point.queue_depth for point in points),
        (f"{time_text(first.ramp_s)} + " if first.ramp_s else "") + time_text(first.runtime_s),
        published.headline(best),
    ]
