"""What a measured cluster delivers: from a paper's tables or from a run, at a load that can be sustained."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from cephra.diagnosis import curves
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.sizing.speeds import SPEEDS, Speed, choose_speeds, name_demand
from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.pool import Pool
from cephra.model.results import CephResult
from cephra.plan import existing
from cephra.plan.build import Plan
from cephra.plan.shape import compute_usable_size
from cephra.ra import keys

SHORTEST_S = 60
"""A shorter point says little about what a cluster sustains."""


@dataclass(frozen=True, kw_only=True)
class Basis:
    """The measured cluster from which an answer is extrapolated."""

    kind: Literal["ra", "run"]
    name: str
    nodes: int
    drives: int
    raw_size: float | None
    """The size of all its drives, less their DBs."""
    pool_name: str
    pool: Pool
    speeds: Mapping[str, Speed]
    """By demand."""
    release: int | None = None
    """The release of Ceph that a run measured. None for a paper."""
    warnings: Sequence[str] = ()
    lacking: Mapping[str, str] = field(default_factory=dict)
    """For each demand, why it would have no figure."""
    target: Pool | None = None
    """The protection that is sized for, if it is not that of `pool`."""

    @property
    def sized_pool(self) -> Pool:
        """The protection that is sized for."""
        return self.target or self.pool


def from_paper(plan: Plan, pool: str | None = None, unfit: str | None = None) -> Basis:
    """Take the basis from an RA's published figures. `unfit` says why those are not of this RA's cluster."""
    settings = plan.settings
    pool_name = _choose_pool(pool, list(settings.pools))
    at_full_speed = {point.workload for point in plan.points if point.pool == pool_name and not point.rate_iops}
    by_workload = {
        workload: curves.from_paper(plan.published, workload)
        for workload in settings.benchmark.workloads
        if workload in at_full_speed
    }
    speeds = {} if unfit else choose_speeds(by_workload, settings.sizing.loads)
    for demand, speed in speeds.items():
        erratum = settings.about.errata.get(speed.workload)
        if erratum:
            speeds[demand] = replace(speed, caveats=(*speed.caveats, f"{speed.workload}: {erratum}"))

    warnings = []
    unknown = settings.sizing.loads.keys() - settings.benchmark.workloads.keys() - settings.published.keys()
    if unknown:
        warnings.append(f"sizing.loads names {', '.join(sorted(unknown))}, which the RA has no workload for.")
    lacking = {
        demand: unfit or f"{plan.ra} publishes no figure for {io_kind} in pool {pool_name}"
        for demand, io_kind in SPEEDS.items()
    }
    lacking["capacity"] = f"{plan.ra} has no hardware.drive_size"
    capacity = plan.shape.capacity
    return Basis(
        kind="ra",
        name=plan.ra,
        nodes=plan.shape.osd_hosts,
        drives=sum(plan.shape.drives),
        raw_size=_subtract_db(capacity, plan.layout.db_percent) if capacity else None,
        pool_name=pool_name,
        pool=plan.pools[pool_name],
        speeds=speeds,
        warnings=warnings,
        lacking=lacking,
    )


def from_run(analysis: Analysis, pool: str | None = None) -> Basis:
    """Take the basis from a run's points at full speed."""
    run = analysis.run
    if any(result.variant for result in run.points):
        raise CephraError(f"Run {run.id} is an experiment on several designs. Size from a run of the one you choose.")
    pool_name = _choose_pool(pool, list(run.plan.pools))
    results = [
        result
        for result in run.points
        if result.point.pool == pool_name and not result.point.rate_iops and not result.search
    ]
    osd_hosts = analysis.hardware.osd_hosts
    by_workload = {
        workload: curves.from_results(results, workload, osd_hosts)
        for workload in dict.fromkeys(result.workload for result in results)
    }

    lacking = {"capacity": f"run {run.id} does not record the size of its drives"}
    tried = {name_demand(result.point) for result in results}
    for demand, io_kind in SPEEDS.items():
        if demand in tried:
            lacking[demand] = f"every point of {io_kind} in run {run.id} is invalid; `cephra show` says why"
        else:
            lacking[demand] = f"run {run.id} has no workload of {io_kind} at full speed in pool {pool_name}"
    return Basis(
        kind="run",
        name=run.id,
        nodes=len(osd_hosts),
        drives=run.plan.drives,
        raw_size=_compute_raw_size(analysis),
        pool_name=pool_name,
        pool=run.plan.pools[pool_name],
        speeds=choose_speeds(by_workload, recommended={}),
        release=analysis.hardware.release,
        warnings=list(_list_doubts(analysis, results)),
        lacking=lacking,
    )


def _choose_pool(wanted: str | None, names: list[str]) -> str:
    if wanted is not None and wanted not in names:
        raise CephraError(f"--pool: no pool {wanted!r}; {keys.suggest(wanted, names)}")
    return wanted or names[0]


def _subtract_db(size: float, db_percent: float | None) -> float:
    return size * (1 - (db_percent or 0) / 100)


def _compute_raw_size(analysis: Analysis) -> float | None:
    """Count each of a run's drives as large as the smallest. None if the inventory lacks some of them."""
    plan = analysis.run.plan
    survey = analysis.survey
    if survey.cluster:
        smallest = existing.describe_shape(survey.cluster, 0).smallest_drive or 0
    elif len(survey.all_drives()) == plan.drives:
        smallest = min(compute_usable_size(drive, plan.layout.method) for drive in survey.all_drives())
    else:
        return None
    return _subtract_db(smallest * plan.drives, plan.layout.db_percent)


def _list_doubts(analysis: Analysis, results: Sequence[CephResult]) -> Iterator[str]:
    """Say what speaks against sizing from a run."""
    run = analysis.run
    if run.head.lab:
        yield "This run is from the lab, whose nodes share one machine. Its figures say nothing about real servers."
    if run.status != "complete":
        yield f"The run is {run.status}, so its curves may lack points."
    invalid = sum(not result.valid for result in results)
    if invalid:
        yield f"{counted(invalid, 'invalid measurement')} left out, which may have moved a knee."
    shortest_s = min((result.point.runtime_s for result in results), default=SHORTEST_S)
    if shortest_s < SHORTEST_S:
        yield f"Points were as short as {shortest_s}s, too short to show what drives sustain."
    if analysis.hardware.colocated:
        yield "The load ran on the OSD hosts, and took some of their CPU."
    if run.plan.drives % len(analysis.hardware.osd_hosts):
        yield "The hosts have unequal numbers of drives; a node here is their mean."
    cached = dict.fromkeys(result.workload for result in results if result.name in run.flattered_points)
    if cached:
        yield f"The data set is small beside the caches, which may flatter the reads of {', '.join(cached)}."
