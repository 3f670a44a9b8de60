"""A plan, laid out so that it can be checked against the paper."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from cephra.diagnosis import forecast
from cephra.diagnosis.curves import CurvePoint, Figure
from cephra.english import counted, some_of
from cephra.node.ceph import releases
from cephra.plan.build import Plan
from cephra.plan.cluster import tuning
from cephra.plan.differences import links_text
from cephra.plan.loads.duration import Duration
from cephra.plan.points import Point
from cephra.ra.schema import Hardware, Pool, Settings
from cephra.ra.sections.design import OwnHardware
from cephra.report.sections import experiment, published
from cephra.report.text import layout
from cephra.results import figures
from cephra.results.types import as_test
from cephra.units import size_text, time_text


def lines(plan: Plan) -> list[str]:
    about, shape, settings = plan.settings.about, plan.shape, plan.settings
    text = [f"{plan.ra}: {about.title}", *([about.source] if about.source else []), ""]
    if settings.is_existing:
        text += ["For an existing cluster. Until orch.check has seen it, its size is taken to be the paper's.", ""]
    pools = [
        f"{name}, {pool.protection_text()}, {pool.pg_num:,} PGs{_features(pool)}" for name, pool in plan.pools.items()
    ]
    osds = [f"{plan.osds} on {sum(shape.drives)} drives, by {plan.layout.method}"]
    osds += [f"each with {plan.layout.db_percent:g}% for its DB"] if plan.layout.db_percent else []
    osds += ["bound to NUMA node, address and ports"] if plan.layout.symmetric else []
    osds += ["encrypted"] if plan.layout.encrypted else []
    data = [f"{plan.data.images} images of {size_text(plan.data.image_size)}"] if plan.data.images else []
    data += [f"{size_text(plan.data.objects_size)} of objects"] if plan.data.objects_size else []
    system = tuning.wanted(settings)
    tuned = [counted(sum(map(len, plan.config.values())), "Ceph option")]
    tuned += [counted(sum(key.startswith("sysctl.") for key in system), "sysctl")]
    tuned += [f"{key} {value}" for key, value in system.items() if not key.startswith("sysctl.")]
    iterations = counted(settings.benchmark.iterations, "iteration")
    unshortened = " before early ends" * any(point.until_steady for point in plan.points)
    if plan.benchmark_s < plan.unbudgeted_s:
        unshortened = f", which is the budget; all of them would take {time_text(plan.unbudgeted_s)}"
    baseline = [*settings.baseline.drives.tests, f"{sum(map(len, plan.network_rounds))} network paths"]
    for label, value in (
        (
            "Hosts",
            f"{shape.osd_hosts} for OSDs, {shape.mon_hosts} for monitors, {shape.client_hosts} for clients",
        ),
        *([("Paper", _hardware(settings.hardware))] if settings.hardware.drive else []),
        *([("Own", own)] if (own := _hardware(settings.own_hardware)) else []),
        *([("Ceph", _release(version, settings))] if (version := settings.cephadm.version) else []),
        ("OSDs", ", ".join(osds)),
        ("Pools", "; ".join(pools)),
        *([("Services", own)] if (own := "; ".join(_services(settings))) else []),
        ("Data", ", ".join(data) or "none"),
        ("Tuning", ", ".join(tuned)),
        ("Baseline", f"{', '.join(baseline)}: {time_text(plan.drive_baseline_s + plan.network_baseline_s)}"),
        (
            "Points",
            f"{len(plan.points)} x {iterations}: {time_text(plan.benchmark_s)}{unshortened}",
        ),
    ):
        text.append(f"{label:10}{value}")
    if plan.points:
        text += ["", *layout.lines(workloads(plan))]
        firsts = {point.workload: point for point in plan.points}
        text += layout.listed("Method", [f"{name}: {how}" for name, point in firsts.items() if (how := _method(point))])
        text += _forecast(plan)
    text += ["", *experiment.planned(plan.experiment)] if plan.experiment else []
    text += [
        "",
        *layout.deviations([asdict(deviation) for deviation in plan.deviations]),
    ]
    return [*text, *layout.listed("Advice", plan.advice), *remarks(settings)]


def workloads(plan: Plan) -> layout.Table:
    header = ("workload", "tool", "block", "clients", "queue depth", "ramp + time", "paper, at best")
    return layout.tabulate(
        header, (_row(plan, name) for name in dict.fromkeys(point.workload for point in plan.points)), left=6
    )


def remarks(settings: Settings) -> list[str]:
    about = settings.about
    also = [f"{subject}: {figure}" for subject, figure in about.figures.items()]
    errata = [f"{name}: {erratum}" for name, erratum in about.errata.items() if name in settings.published]
    lists = {"Assumed": about.assumptions, "Errata": errata, "Also published": also}
    return [line for heading, items in lists.items() for line in layout.listed(heading, items)]


def duration(found: Duration) -> list[str]:
    parts = ", ".join(f"{time_text(seconds)} {part}" for part, seconds in found["parts"].items())
    rows = [[each["set"], each["gives_up"], time_text(each["saves_s"])] for each in found["savings"]]
    text = (
        ["", "What would shorten it most", *layout.table(("--set", "gives up", "saves"), rows, left=2)] if rows else []
    )
    return [*text, "", f"Total: about {time_text(found['seconds'])} ({parts})."]


def _forecast(plan: Plan) -> list[str]:
    found, parts = forecast.of(plan), list(forecast.MARGINS)
    if not found["ceilings"]:
        return ["", "No ceilings can be forecast. Give `cores`, `link` or `data_sheet` under own_hardware."]
    rows = []
    for each in found["ceilings"]:
        most = {part: _rate(float(f"{iops:.3g}"), each["block_size"]) for part, iops in each["iops"].items()}
        lowest = min(each["iops"], key=lambda part: each["iops"][part])
        rows.append([each["workload"], size_text(each["block_size"]), lowest, *(most.get(part, "") for part in parts)])
    heading = "Ceilings, by data sheets, links and cores. A paper typically reaches a good half of its lowest:"
    table = layout.table(("workload", "block", "lowest", *parts), rows, left=3)
    return ["", heading, *table, *layout.listed("Out of reach", found["warnings"])]


def _rate(iops: float, block_size: int) -> str:
    return CurvePoint({"block_size": block_size}, Figure(iops), 0, {}).rate()


def _features(pool: Pool) -> str:
    found = (
        pool.ec_optimizations and "optimized",
        pool.compression and f"compressed by {pool.compression}",
        pool.device_class and f"on class {pool.device_class}",
        pool.crush_rule and f"by rule {pool.crush_rule}",
    )
    return "".join(f", {each}" for each in found if each)


def _services(settings: Settings) -> Iterator[str]:
    if settings.places_gateways:
        yield f"{counted(settings.s3.gateways_per_host, 'gateway')} a host" + (", with TLS" if settings.s3.tls else "")
    elif settings.s3_endpoint and settings.uses("s3"):
        yield f"S3 at {some_of(settings.s3_endpoint.urls)}"
    if settings.uses("cephfs"):
        yield f"CephFS with {settings.cephfs.active_mds} active MDS, through the {settings.cephfs.client} client"


def _hardware(host: Hardware | OwnHardware) -> str:
    drive = " ".join(filter(None, (host.drive, size_text(host.drive_size) if host.drive_size else None)))
    drives = f"{host.drives_per_host} x {drive or 'drive'}" if host.drives_per_host else drive
    networks = {"public": " public", "cluster": " cluster", "client": " on a load host"}
    links = [links_text(*ports) + networks[name] for name, ports in host.ports().items()]
    facts = [str(fact) for fact in (host.cpu, host.memory and size_text(host.memory), drives, *links) if fact]
    return "OSD host: " + ", ".join(facts) if facts else ""


def _distinct(values: Iterable[object]) -> str:
    return ",".join(dict.fromkeys(map(str, values)))


def _method(point: Point) -> str:
    """Where it is not the fixed one."""
    found = [f"holds each client to {point.rate_iops:,} IOPS"] if point.rate_iops else []
    found += [figures.options(as_test(point))] if point.options else []
    found += [f"runs beside {other.name}" for other in point.beside]
    if limit := point.latency_limit:
        found.append(
            f"searches up to depth {point.queue_depth} for the most IOPS with {limit}, in {limit.probes} probes at most"
        )
    if rule := point.until_steady:
        found.append(f"ends once steady within {100 * rule.precision:g}%, not before {time_text(rule.min_runtime_s)}")
        found += ["its heaviest point runs first, at full length"] * rule.pilot
    if outage := point.failure:
        unnamed = "all OSDs" if outage.fault.hits_whole_host else "an OSD"
        what = f"osd.{outage.osd}" if outage.osd is not None else unnamed
        where = "" if outage.osd is not None else f" on {outage.host or 'the last OSD host'}"
        found.append(f"{'KILLS' if outage.kill else 'STOPS'} {what}{where} for {time_text(outage.down_s)}")
        found += ["then has Ceph REBUILD the data on the other OSDs"] if outage.rebuild else []
    return "; ".join(found)


def _row(plan: Plan, workload: str) -> list[str]:
    points: list[Point] = [point for point in plan.points if point.workload == workload]
    rows = [published.row_for(asdict(point), plan.published) for point in points]
    best = max(rows, key=lambda row: row.get("iops") or row.get("bytes_per_s") or 0)
    first = points[0]
    return [
        workload,
        first.tool,
        _distinct(figures.block(as_test(point)) for point in points),
        _distinct(point.clients for point in points),
        _distinct(point.queue_depth for point in points),
        (f"{time_text(first.ramp_s)} + " if first.ramp_s else "") + time_text(first.runtime_s),
        published.headline(best),
    ]


def _release(version: releases.Version, settings: Settings) -> str:
    warning = releases.warning(version, datetime.date.today())
    return f"{version}, as {settings.cephadm.image_name}" + (f". Warning: {warning}." if warning else "")
