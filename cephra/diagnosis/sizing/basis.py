"""What one node is taken to deliver: from a paper's tables or from a run, at a load that can be sustained."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from cephra.diagnosis import curves
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import LARGE_BLOCK, Curve, CurvePoint
from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.point import READING, WITHOUT_DATA
from cephra.plan import advice, existing
from cephra.plan.build import Plan
from cephra.plan.cluster.sizing import Data
from cephra.plan.shape import Shape, usable_size
from cephra.plan.survey import Survey
from cephra.ra import keys
from cephra.ra.schema import Pool
from cephra.ra.sections.planning import Load
from cephra.ra.sections.workload import MIXES
from cephra.results.types import Result, Test

SPEEDS = {
    "read_iops": "small random reads",
    "write_iops": "small random writes",
    "read_bandwidth": "large reads",
    "write_bandwidth": "large writes",
}
SHORTEST_S = 60
"""Below this, a point says little about what a cluster sustains."""


@dataclass(frozen=True)
class Speed:
    """Of the whole measured cluster, in IOPS or bytes a second."""

    workload: str
    spot: CurvePoint
    rate: float
    chosen: str
    """`recommended`, `knee`, or `no knee`."""
    caveats: tuple[str, ...] = ()
    factor: float = 1
    """What becomes of it with the protection that is sized for."""


@dataclass(frozen=True)
class Basis:
    kind: str
    """`ra` or `run`."""
    name: str
    nodes: int
    drives: int
    raw_size: float | None
    """Of all its drives, less their DBs."""
    pool_name: str
    pool: Pool
    speeds: Mapping[str, Speed]
    warnings: Sequence[str] = ()
    lacking: Mapping[str, str] = field(default_factory=dict)
    """Why a demand has no figure."""
    target: Pool | None = None
    """The protection that is sized for, if it is not that of `pool`."""


def of_paper(plan: Plan, pool: str | None = None, unfit: str | None = None) -> Basis:
    """`unfit` says why the published figures are not those of this RA's cluster."""
    settings = plan.settings
    name = _pool(pool, list(settings.pools))
    own = {point.workload for point in plan.points if point.pool == name and not point.rate_iops}
    found = {each: curves.published(plan.published, each) for each in settings.benchmark.workloads if each in own}
    if unknown := sorted(
        settings.sizing.loads.keys() - settings.benchmark.workloads.keys() - settings.published.keys()
    ):
        warnings = [f"sizing.loads names {', '.join(unknown)}, which the RA has no workload for."]
    else:
        warnings = []
    speeds = {} if unfit else _speeds(found, settings.sizing.loads)
    errata = settings.about.errata
    speeds = {key: _with_erratum(speed, errata.get(speed.workload)) for key, speed in speeds.items()}
    lacking = {key: unfit or f"{plan.ra} publishes no figure for {what} in pool {name}" for key, what in SPEEDS.items()}
    raw = plan.shape.capacity and plan.shape.capacity * (1 - (plan.layout.db_percent or 0) / 100)
    lacking["capacity"] = f"{plan.ra} has no hardware.drive_size"
    shape = plan.shape
    return Basis(
        "ra", plan.ra, shape.osd_hosts, sum(shape.drives), raw, name, plan.pools[name], speeds, warnings, lacking
    )


def _with_erratum(speed: Speed, erratum: str | None) -> Speed:
    return replace(speed, caveats=(*speed.caveats, f"{speed.workload}: {erratum}")) if erratum else speed


def of_run(analysis: Analysis, pool: str | None = None) -> Basis:
    run, plan, survey = analysis.run, analysis.plan, analysis.survey
    if any(point.get("variant") for point in run["points"]):
        raise CephraError(
            f"Run {run['id']} is an experiment on several designs. Size from a run of the one you choose."
        )
    name = _pool(pool, list(plan["pools"]))
    points = [p for p in run["points"] if p["pool"] == name and not p.get("rate_iops") and not p.get("search")]
    found = {
        each: curves.of_results(points, each, analysis.rig.osd_hosts)
        for each in dict.fromkeys(point["workload"] for point in points)
    }
    lacking = {}
    for key, what in SPEEDS.items():
        tried = [point for point in points if _demand(point) == key]
        lacking[key] = (
            f"every point of {what} in run {run['id']} is invalid; `cephra show` says why"
            if tried
            else f"run {run['id']} has no workload of {what} at full speed in pool {name}"
        )
    lacking["capacity"] = f"run {run['id']} does not record the size of its drives"
    sizes = [usable_size(drive, plan["layout"]["method"]) for drive in survey.all_drives()]
    share = 1 - (plan["layout"].get("db_percent") or 0) / 100
    if survey.cluster:
        sizes = [existing.shape(survey.cluster, 0).smallest_drive or 0] * plan["drives"]
    raw = min(sizes) * plan["drives"] * share if len(sizes) == plan["drives"] else None
    nodes, pooled = len(analysis.rig.osd_hosts), Pool.model_validate(plan["pools"][name])
    doubts = list(_doubts(analysis, points))
    return Basis("run", run["id"], nodes, plan["drives"], raw, name, pooled, _speeds(found, {}), doubts, lacking)


def _doubts(analysis: Analysis, points: Sequence[Result]) -> Iterator[str]:
    run = analysis.run
    if run.get("lab", run["ra"] == "lab"):
        yield "This run is from the lab, whose nodes share one machine. Its figures say nothing about real servers."
    if run["status"] != "complete":
        yield f"The run is {run['status']}, so its curves may lack points."
    if invalid := sum(not point["valid"] for point in points):
        yield f"{counted(invalid, 'invalid measurement')} left out, which may have moved a knee."
    if (shortest := min((point["runtime_s"] for point in points), default=SHORTEST_S)) < SHORTEST_S:
        yield f"Points were as short as {shortest}s, too short to show what drives sustain."
    if analysis.rig.colocated:
        yield "The load ran on the OSD hosts, and took some of their CPU."
    if analysis.plan["drives"] % len(analysis.rig.osd_hosts):
        yield "The hosts have unequal numbers of drives; a node here is their mean."
    data = analysis.plan["data"]
    yield from advice.of_data(
        _shape(analysis.survey), Data(data["images"], data["image_size"], data["objects_size"], None, 0)
    )


def _shape(survey: Survey) -> Shape:
    """As far as it says how much memory the OSD hosts had."""
    if survey.cluster:
        return existing.shape(survey.cluster, 0)
    drives = {host: count for host in survey.hosts("osd") if (count := len(survey.drives(host)))}
    memory = min((survey.inventory[host]["memory"] // count for host, count in drives.items()), default=None)
    return Shape(0, 0, tuple(drives.values()), None, memory, None)


def _pool(wanted: str | None, names: list[str]) -> str:
    if wanted is not None and wanted not in names:
        raise CephraError(f"--pool: no pool {wanted!r}; {keys.suggestion(wanted, names)}")
    return wanted or names[0]


def _demand(test: Test) -> str | None:
    """Mixed workloads stand for none, nor do small sequential ones, which merge."""
    way = "read" if test["mode"] in READING else "write"
    if test["mode"] in (*MIXES, *WITHOUT_DATA):
        return None
    if test["block_size"] >= LARGE_BLOCK:
        return f"{way}_bandwidth"
    return f"{way}_iops" if test["mode"].startswith("rand") else None


def _speeds(found: Mapping[str, list[Curve]], loads: Mapping[str, Load]) -> dict[str, Speed]:
    """Of several workloads for one demand: a recommended one, the most telling block size, and then the slowest."""
    speeds = {}
    for demand in SPEEDS:
        offers = [
            speed
            for name, each in found.items()
            if (own := [curve for curve in each if _demand(curve.peak.test) == demand])
            for speed in [_speed(name, own, demand, loads.get(name))]
        ]
        if offers:
            speeds[demand] = min(offers, key=lambda s: (s.chosen != "recommended", _rank(s.spot, demand), s.rate))
    return speeds


def _rank(spot: CurvePoint, demand: str) -> int:
    """IOPS count at the block size nearest to 4 KiB, and bandwidth at the largest."""
    size = spot.test["block_size"]
    return abs(size - 4096) if demand.endswith("iops") else -size


def _speed(workload: str, own: list[Curve], demand: str, load: Load | None) -> Speed:
    def rate(spot: CurvePoint) -> float:
        return spot.iops.mean if demand.endswith("iops") else spot.bytes_per_s

    if load:
        wanted = load.model_dump(exclude_none=True).items()
        rows = [spot for curve in own for spot in curve.spots if all(spot.test.get(k) == v for k, v in wanted)]
        if len(rows) != 1:
            raise CephraError(f"cephra.sizing.loads.{workload}: should fit one published row, and fits {len(rows)}")
        return Speed(workload, rows[0], rate(rows[0]), "recommended")

    curve = min(own, key=lambda curve: (_rank(curve.peak, demand), not curve.knee, -rate(curve.most_efficient)))
    spot = curve.most_efficient
    is_bracketed = curve.knee and spot is not curve.spots[0] and spot is not curve.spots[-1]
    caveats = () if is_bracketed else (f"{workload}: {_how_it_errs(curve, spot)}",)
    return Speed(workload, spot, rate(spot), "knee" if curve.knee else "no knee", caveats)


def _how_it_errs(curve: Curve, spot: CurvePoint) -> str:
    """Where no point on each side of the one used shows that it is the knee."""
    said = curve.about_knee() if curve.knee else f"There are too few points for a knee, so {spot.rate()} is used."
    peak, depth = curve.peak, spot.test.get("queue_depth") or 0
    if not spot.in_flight:
        return f"{said} Its load is not known. If it is the peak, the answer errs towards too few nodes."
    if peak is not spot:
        between = round(math.sqrt(spot.in_flight * peak.in_flight) / spot.test["clients"])
        times = peak.iops.mean / spot.iops.mean
        return (
            f"{said} The cluster reached {peak.rate()} with {peak.load}, so the answer errs towards too many nodes, "
            f"by up to {times:.1f} times. Measure between the two loads, such as at depth {max(between, depth + 1)}."
        )
    if spot is not curve.spots[0] or (len(curve.spots) == 1 and depth == 1):
        return (
            f"{said} Nothing shows the cluster saturated at {spot.load}, so the answer errs towards too many nodes. "
            f"Measure at depth {2 * depth} and {4 * depth} too."
        )
    if len(curve.spots) > 1:
        return (
            f"{said} More load gave no more, so this is the peak, and the answer errs towards too few nodes: it "
            f"leaves no headroom. Measure with a quarter and a half of {spot.in_flight} I/Os in flight."
        )
    return (
        f"{said} If {spot.load} saturates the cluster, the answer errs towards too few nodes, and otherwise towards "
        f"too many. Measure at depth {max(depth // 4, 1)} and {4 * depth} too."
    )
