"""Puts the plan together."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

from cephra import drivers
from cephra.drivers.data import DataBudget
from cephra.errors import Problems
from cephra.masking import masked_json
from cephra.model.point import loads_of
from cephra.node.ceph.releases import Version
from cephra.plan import advice, differences, effect, existing, paths, points, published, shape
from cephra.plan.cluster import gateway_options, layout, mkfs, options, sizing, software, tuning
from cephra.plan.deviation import Deviation
from cephra.plan.loads import budget, depths, images
from cephra.plan.points import Point
from cephra.plan.shape import Shape
from cephra.plan.survey import Survey
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Layout, Pool, Settings
from cephra.results import folder
from cephra.results.types import PaperRow
from cephra.results.validation import checked

OVERHEAD_S = 1.5
"""Starting the tools and collecting their output, for each measurement."""


@dataclass(frozen=True)
class Plan:
    ra: str
    settings: Settings
    shape: Shape
    layout: Layout
    osds: int
    pools: dict[str, Pool]
    config: options.Config
    data: sizing.Data
    points: list[Point]
    network_rounds: list[list[paths.NetworkPath]]
    published: list[PaperRow]
    deviations: list[Deviation]
    advice: list[str]
    own_options: list[str]
    """The Ceph options that the site set, not the RA. If Ceph does not know one, that is an error."""
    paper: dict[str, object] = field(default_factory=dict)
    """Its `hardware` and `pools`, whatever the site says."""
    experiment: folder.Design | None = None
    """Its variants and their order, if this is the plan of one."""
    ceph_hosts: tuple[str, ...] = ()
    left_out: tuple[Point, ...] = ()
    """By `benchmark.only`."""

    @property
    def drive_baseline_s(self) -> float:
        drives = self.settings.baseline.drives
        alone = max(self.shape.drives) if drives.alone and max(self.shape.drives) > 1 else 0
        return sum(
            (1 if test.get("sync") else 1 + alone) * (test["ramp_s"] + test["runtime_s"] + OVERHEAD_S)
            for test in points.drive_tests(self.settings).values()
        )

    @property
    def network_baseline_s(self) -> float:
        rounds = len(self.network_rounds) + len(self.network_rings)
        return rounds * (self.settings.baseline.network.runtime + OVERHEAD_S)

    @property
    def network_rings(self) -> list[list[paths.NetworkPath]]:
        """The rounds in which all hosts send and receive at once."""
        return paths.rings(self.network_rounds, self.ceph_hosts) if self.settings.baseline.network.together else []

    @property
    def benchmark_s(self) -> float:
        return min(self.unbudgeted_s, self.settings.benchmark.budget or math.inf)

    @property
    def unbudgeted_s(self) -> float:
        return sum(point.estimate_s(self.settings.benchmark.iterations, OVERHEAD_S) for point in self.points)

    def images_in(self, pool: str) -> str:
        """An erasure-coded pool holds only the data of RBD images; the images themselves need a replicated one."""
        return f"{pool}-images" if self.pools[pool].erasure else pool

    @property
    def service_pools(self) -> dict[str, Pool]:
        return sizing.for_services(self.settings, self.pools, self.osds)

    def pools_under(self, points: Sequence[Point]) -> list[str]:
        """All that their I/O may reach."""
        own = {name for load in loads_of(points) for name in (load.pool, self.images_in(load.pool))}
        if own and self.settings.uses("cephfs"):  # every file leaves a trace in the first data pool
            own.add(self.images_in(sizing.data_pools(self.settings, "cephfs")[0]))
        return sorted({*own, *self.service_pools} if own else ())

    @property
    def endpoint_loads(self) -> list[Point]:
        """Those whose data goes to the site's `s3_endpoint`."""
        room = self.room
        return [load for load in loads_of(self.points) if drivers.named(load.tool).uses_endpoint(room.site)]

    @property
    def room(self) -> DataBudget:
        """Where the cluster's size is not known, a point may write as much as the object reads would hold."""
        data, raw = self.data, self.data.write_limit
        writable = {
            name: self.settings.benchmark.objects.size if raw is None else raw / pool.overhead
            for name, pool in self.pools.items()
        }
        image_pools = {name: self.images_in(name) for name in self.pools}
        benchmark = self.settings.benchmark
        return DataBudget(
            data.images,
            data.image_size,
            image_pools,
            min(data.objects_size, benchmark.objects.size),
            writable,
            image_options=images.creation_options(benchmark.images, [*self.points, *self.left_out]),
            site=self.settings.site,
            loads=loads_of(self.points),
        )

    def as_json(self) -> dict[str, object]:
        described: dict[str, object] = {
            "ra": self.ra,
            "existing": self.settings.is_existing,
            "about": self.settings.about.model_dump(),
            "hosts": {
                "osd": self.shape.osd_hosts,
                "mon": self.shape.mon_hosts,
                "client": self.shape.client_hosts,
            },
            "drives": sum(self.shape.drives),
            "osds": self.osds,
            "layout": self.layout.model_dump(),
            "pools": {name: pool.model_dump() for name, pool in self.pools.items()},
            "service_pools": {name: pool.model_dump() for name, pool in self.service_pools.items()},
            "os": self.settings.os.model_dump(),
            "config": self.config,
            "data": asdict(self.data),
            "iterations": self.settings.benchmark.iterations,
            "points": [point.as_json() for point in self.points],
            "left_out": [point.as_json() for point in self.left_out],
            "seconds": self.drive_baseline_s + self.network_baseline_s + self.benchmark_s,
            "benchmark_seconds": self.benchmark_s,
            "deviations": [asdict(deviation) for deviation in self.deviations],
            "published": self.published,
            "advice": self.advice,
            "paper": self.paper,
            **({"experiment": self.experiment} if self.experiment else {}),
        }
        return masked_json(described)


def build(resolved: Resolved, survey: Survey | None = None) -> Plan:
    """Without a survey, what the site leaves out is taken from the paper. A survey must be of fit hosts."""
    deviations: list[Deviation] = []
    design = (_on_existing if resolved.settings.is_existing else _to_build)(resolved, survey, deviations)
    settings, size, laid_out, osds, pools, expanded, data, config, noted = design
    expanded = budget.fitted(expanded, settings.benchmark, OVERHEAD_S, deviations)
    rows = _published(resolved)
    wanted = options.applied(resolved, None, [])
    listed = {each.key for each in deviations if each.reason != differences.BY_SITE}
    deviations += [each for each in effect.lost(wanted, expanded) if each.key not in listed]
    ceph = software.version(settings, survey) if survey else settings.cephadm.version
    noted = [*noted, *effect.throttled(config, expanded), *effect.harmful(config, ceph)]
    rounds = _network_rounds(settings, size, survey, deviations)
    images.creation_options(settings.benchmark.images, expanded)
    gateway_options.check_request_limit(settings, expanded, survey, size.osd_hosts, deviations)
    if faults := [*_idle_thresholds(settings, expanded, rows), *_too_new(pools, ceph)]:
        raise Problems(faults)
    return Plan(
        ra=resolved.name,
        settings=settings,
        shape=size,
        layout=laid_out,
        osds=osds,
        pools=pools,
        config=config,
        data=data,
        points=[point for point in expanded if settings.benchmark.runs(point.workload)],
        left_out=tuple(point for point in expanded if not settings.benchmark.runs(point.workload)),
        network_rounds=rounds,
        ceph_hosts=tuple(survey.hosts("cluster") if survey else shape.assumed_hosts(settings, size)[0]),
        published=rows,
        paper=resolved.publisher.model_dump(mode="json", include={"hardware", "pools"}),
        deviations=deviations,
        advice=[*advice.of_shape(resolved.publisher, size), *advice.of_data(size, data), *noted],
        own_options=options.of_the_site(resolved),
    )


class _Design(NamedTuple):
    settings: Settings
    shape: Shape
    layout: Layout
    osds: int
    pools: dict[str, Pool]
    points: list[Point]
    data: sizing.Data
    config: options.Config
    advice: list[str]


def _to_build(resolved: Resolved, survey: Survey | None, deviations: list[Deviation]) -> _Design:
    settings = resolved.settings
    size = shape.surveyed(settings, survey) if survey else shape.assumed(settings)
    if settings.ra is not None:
        deviations += differences.of_shape(resolved.publisher, size)
        deviations += differences.of_hardware(resolved, survey) if survey else ()
        deviations += differences.of_settings(resolved)
    tuning.wanted(settings, deviations)
    deviations += tuning.out_of_reach(settings, survey) if survey else ()

    ceph = software.version(settings, survey) if survey else settings.cephadm.version
    laid_out = layout.fitted(settings.layout, size, survey, deviations, ceph)
    if conflicts := list(layout.conflicts(laid_out, survey)) if survey else []:
        raise Problems(conflicts)
    osds = sum(size.drives) * laid_out.osds_per_drive
    pools = sizing.pools(resolved, size, osds, deviations)
    limit = _fill_limit(size, pools)
    settings = depths.within_room(resolved, settings, pools, sizing.raw_room(settings, size, limit), deviations)
    settings = depths.within_gateway_memory(resolved, settings, survey, deviations)
    expanded = points.expand(settings)
    data = sizing.data(resolved, size, pools, expanded, limit, deviations)
    memory = size.memory_per_drive and size.memory_per_drive // laid_out.osds_per_drive
    config = options.applied(resolved, memory, deviations)
    options.allow_pools(config, pools | sizing.for_services(settings, pools, osds), osds, ceph, deviations)
    options.allow_few_hosts(config, size.osd_hosts)
    if settings.baseline.drives.precondition:
        mkfs.keep_preconditioning(config, ceph)
    noted = list(advice.of_hosts(settings, survey)) if survey else []
    return _Design(settings, size, laid_out, osds, pools, expanded, data, config, noted)


def _on_existing(resolved: Resolved, survey: Survey | None, deviations: list[Deviation]) -> _Design:
    """Until the cluster has been seen, it is taken to be the paper's."""
    wanted, cluster = resolved.settings, survey.cluster if survey else None
    if refused := list(existing.forbidden(wanted)):
        raise Problems(refused)
    settings = existing.restrained(wanted, survey)
    size = existing.shape(cluster, len(survey.hosts("client"))) if survey and cluster else shape.assumed(wanted)
    if wanted.ra is not None:
        deviations += differences.of_shape(resolved.publisher, size)
        deviations += existing.hardware(resolved.publisher, cluster) if cluster else ()
        deviations += differences.of_settings(resolved)
    tuning.wanted(wanted, deviations)
    deviations += tuning.out_of_reach(settings, survey) if survey else ()
    deviations += existing.withheld(wanted, survey)

    laid_out = existing.layout(wanted.layout, cluster, deviations) if cluster else wanted.layout
    osds = len(cluster["osds"]) if cluster else sum(size.drives) * laid_out.osds_per_drive
    pools = sizing.pools(resolved, size, osds, deviations)
    if cluster:
        for_images = sum(sizing.IMAGE_POOL_PGS * pool.size for pool in pools.values() if pool.erasure)
        for_services = sum((pool.pg_num or 0) * pool.size for pool in sizing.for_services(wanted, pools, osds).values())
        pools = existing.pools(pools, cluster, for_images + for_services, deviations)
    limit = existing.fill_limit(cluster, pools) if cluster else _fill_limit(size, pools)
    if cluster:
        size = replace(size, room=existing.room(cluster, limit))
    settings = depths.within_room(resolved, settings, pools, sizing.raw_room(settings, size, limit), deviations)
    settings = depths.within_gateway_memory(resolved, settings, survey, deviations)
    expanded = points.expand(settings)
    why = existing.why_capped(cluster, limit) if cluster else None
    data = sizing.data(resolved, size, pools, expanded, limit, deviations, why)
    config = existing.options(options.applied(resolved, None, deviations), wanted, cluster, deviations)
    noted = list(existing.advice(cluster)) if cluster else []
    return _Design(settings, size, laid_out, osds, pools, expanded, data, config, noted)


def _fill_limit(size: Shape, pools: dict[str, Pool]) -> float:
    """Where each host is a failure domain, and every drive counts as the smallest."""
    return sizing.fill_limit([[1] * drives for drives in size.drives], pools)


def _too_new(pools: dict[str, Pool], ceph: Version | None) -> Iterator[str]:
    for name in (name for name, pool in pools.items() if pool.ec_optimizations and ceph and ceph.release < 20):
        yield f"cephra.pools.{name}.ec_optimizations: needs Ceph 20, and this is {ceph}"


def _idle_thresholds(settings: Settings, planned: list[Point], rows: list[PaperRow]) -> Iterator[str]:
    """Better told now than after the run."""
    for number, threshold in enumerate(settings.acceptance, 1):
        if not (selected := [point for point in map(asdict, planned) if threshold.selects(point)]):
            yield f"cephra.acceptance: threshold {number} fits no point of the plan; `cephra plan` lists them"
        elif threshold.min_percent_of_paper and not any(published.iops(point, rows) for point in selected):
            yield f"cephra.acceptance: threshold {number}: the paper has no figure for its points"
        elif any(key.startswith("max_lat_p") for key in threshold.limits):
            for tool in dict.fromkeys(drivers.named(point["tool"]) for point in selected):
                if not tool.has_percentiles:
                    yield f"cephra.acceptance: threshold {number}: {tool.title} gives no percentiles; name a workload"


def _network_rounds(
    settings: Settings, size: Shape, survey: Survey | None, deviations: list[Deviation]
) -> list[list[paths.NetworkPath]]:
    if not settings.baseline.network.enabled:
        return []
    if survey:
        daemons, osds, clients = (survey.hosts(role) for role in ("cluster", "osd", "client"))
    else:
        daemons, osds, clients = shape.assumed_hosts(settings, size)
    partners = settings.baseline.network.partners
    if (hosts := len({*daemons, *clients})) * min(partners or hosts, hosts) > paths.MOST_HOSTS**2:
        count = paths.count(len(daemons), len(osds), hosts, settings.networks.cluster is not None)
        reason = f"there are {hosts:,} hosts, and the limit for a network baseline is {paths.MOST_HOSTS}"
        deviations.append(Deviation("baseline.network", f"{count:,} paths", "not measured", reason))
        return []
    ports = {
        (host, name): len(survey.links(host, network))
        for name, network in settings.networks
        for host in (survey.inventory if survey else ())
        if survey
    }
    return paths.rounds(daemons, osds, clients, settings.networks.cluster is not None, ports, partners)


def _published(resolved: Resolved) -> list[PaperRow]:
    """The paper's rows, each with the whole test that it measured, so that no other test is set beside it."""
    rows = []
    for name, table in resolved.settings.published.items():
        test: dict[str, object] = {}
        if workload := resolved.publisher.benchmark.workloads.get(name):
            test = workload.model_dump(include={"tool", "mode", "read_percent"}, exclude_none=True)
            sweeps = {"block_size": workload.block_sizes, **workload.model_dump(include={"clients", "queue_depth"})}
            test |= {key: values[0] for key, values in sweeps.items() if len(values) == 1}
        rows += [{"workload": name, **test, **row.model_dump(exclude_none=True)} for row in table]
    return checked(rows, list[PaperRow], "cephra.published")
