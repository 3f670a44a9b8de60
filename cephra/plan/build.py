"""Puts the plan together."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import msgspec

from cephra import drivers, studies
from cephra.drivers.data import DataBudget
from cephra.errors import Problems
from cephra.masking import mask_json
from cephra.model.data import Data
from cephra.model.hardware import Layout
from cephra.model.paper import Deviation, PaperRow
from cephra.model.point import Point, list_loads
from cephra.model.pool import Pool
from cephra.node.ceph.releases import Version
from cephra.plan import advice, differences, effect, paths, points, published, shape
from cephra.plan.cluster import options, service_loads, sizing, software
from cephra.plan.design import make_design
from cephra.plan.loads import images
from cephra.plan.shape import CephAndLoadHosts, Shape
from cephra.plan.survey import Survey
from cephra.ra import declared
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Settings
from cephra.ra.sections.workload import Workload
from cephra.results.stored import Paper
from cephra.studies import OVERHEAD_S
from cephra.studies.bench import Agenda
from cephra.studies.experiment.result import Design

FIRST_WITH_EC_OPTIMIZATIONS = 20


@dataclass(frozen=True)
class Plan:
    """All that is built and measured for one RA on one site, and how that differs from the paper."""

    ra: str
    settings: Settings
    """The settings as they are used: without what an existing cluster does not allow, and with fitted queue depths."""
    shape: Shape
    layout: Layout
    osds: int
    pools: dict[str, Pool]
    """The pools that workloads use."""
    config: options.Config
    data: Data
    points: list[Point]
    network_rounds: list[list[paths.NetworkPath]]
    published: list[PaperRow]
    deviations: list[Deviation]
    advice: list[str]
    own_options: list[str]
    """The Ceph options that the site set, not the RA. If Ceph does not know one, that is an error."""
    paper: Paper
    """The paper's `hardware` and `pools`, whatever the site says."""
    experiment: Design | None = None
    """The variants and their order, if this is the plan of an experiment."""
    ceph_hosts: tuple[str, ...] = ()
    left_out: tuple[Point, ...] = ()
    """The points of the workloads that `benchmark.only` does not name."""

    @property
    def drive_baseline_s(self) -> float:
        """How long the tests of the bare drives take. All hosts work side by side."""
        most_drives = max(self.shape.drives)
        also_alone = self.settings.baseline.drives.alone and most_drives > 1
        seconds = 0.0
        for test in points.expand_drive_tests(self.settings).values():
            passes = 1 + most_drives if also_alone and not test.sync else 1
            seconds += passes * (test.ramp_s + test.runtime_s + OVERHEAD_S)
        return seconds

    @property
    def network_baseline_s(self) -> float:
        """How long the tests of the network take."""
        rounds = len(self.network_rounds) + len(self.network_rings)
        return rounds * (self.settings.baseline.network.runtime + OVERHEAD_S)

    @property
    def network_rings(self) -> list[list[paths.NetworkPath]]:
        """The rounds in which all hosts send and receive at once."""
        return (
            paths.schedule_rings(self.network_rounds, self.ceph_hosts)
            if self.settings.baseline.network.together
            else []
        )

    @property
    def benchmark_s(self) -> float:
        """How long the points take, within `benchmark.budget`."""
        return min(self.unbudgeted_s, self.settings.benchmark.budget or math.inf)

    @property
    def unbudgeted_s(self) -> float:
        """How long all iterations of all points would take, with every repeat that `benchmark.against` allows."""
        return studies.estimate_agenda(self.agenda).most_s

    @property
    def shortest_benchmark_s(self) -> float:
        """How long the points take if `benchmark.against` repeats none."""
        return min(studies.estimate_agenda(self.agenda).least_s, self.benchmark_s)

    @property
    def agenda(self) -> Agenda:
        """What the plan asks of the benchmark step."""
        return points.make_agenda(self.settings, self.points)

    def images_in(self, pool: str) -> str:
        """Name the pool that holds a pool's RBD images. An erasure-coded one can hold only their data."""
        return f"{pool}-images" if self.pools[pool].erasure else pool

    @property
    def service_pools(self) -> dict[str, Pool]:
        """The pools that the services have for themselves."""
        return sizing.size_service_pools(self.settings, self.pools, self.osds)

    def pools_under(self, points: Sequence[Point]) -> list[str]:
        """List all pools that the I/O of these points may reach."""
        if not points:
            return []
        names = set(self.service_pools)
        for load in list_loads(points):
            names |= {load.pool, self.images_in(load.pool)}
        for service in self.settings.services:
            if service.writes_to_first_pool:
                names.add(self.images_in(self.settings.data_pools(service)[0]))
        return sorted(names)

    @property
    def endpoint_loads(self) -> list[Point]:
        """The loads whose data goes to an endpoint of the site's, and not to a pool of cephra's."""
        site = self.settings.site
        return [load for load in list_loads(self.points) if drivers.get_driver(load.tool).uses_endpoint(site)]

    @property
    def room(self) -> DataBudget:
        """What the drivers may write."""
        benchmark = self.settings.benchmark
        writable: dict[str, float]
        if self.data.write_limit is None:
            # The cluster's size is not known. A point may write as much as is written for reading.
            writable = dict.fromkeys(self.pools, benchmark.objects.size)
        else:
            writable = {name: self.data.write_limit / pool.overhead for name, pool in self.pools.items()}
        return DataBudget(
            images=self.data.images,
            image_size=self.data.image_size,
            image_pools={name: self.images_in(name) for name in self.pools},
            objects_size=min(self.data.objects_size, benchmark.objects.size),
            writable=writable,
            site=self.settings.site,
            loads=list_loads(self.points),
            image_options=images.choose_creation_options(benchmark.images, [*self.points, *self.left_out]),
        )

    def as_json(self) -> dict[str, object]:
        """Give the plan as `cephra plan --json` prints it and a run stores it, with its secrets masked."""
        described: dict[str, object] = {
            "ra": self.ra,
            "existing": self.settings.is_existing,
            "about": declared.dump(self.settings.about),
            "hosts": {
                "osd": self.shape.osd_hosts,
                "mon": self.shape.mon_hosts,
                "client": self.shape.client_hosts,
            },
            "drives": sum(self.shape.drives),
            "osds": self.osds,
            "layout": declared.dump(self.layout),
            "pools": _dump_pools(self.pools),
            "service_pools": _dump_pools(self.service_pools),
            "os": self.settings.os.model_dump(),
            "config": self.config,
            "data": asdict(self.data),
            "iterations": self.settings.benchmark.iterations,
            "points": [point.as_json() for point in self.points],
            "left_out": [point.as_json() for point in self.left_out],
            "seconds": self.drive_baseline_s + self.network_baseline_s + self.benchmark_s,
            "benchmark_seconds": self.benchmark_s,
            "shortest_benchmark_seconds": self.shortest_benchmark_s,
            "deviations": [asdict(deviation) for deviation in self.deviations],
            "published": [row.as_json() for row in self.published],
            "advice": self.advice,
            "paper": {"hardware": declared.dump(self.paper.hardware), "pools": _dump_pools(self.paper.pools)},
        }
        if self.experiment:
            described["experiment"] = msgspec.to_builtins(self.experiment)
        return mask_json(described)


def _dump_pools(pools: Mapping[str, Pool]) -> dict[str, object]:
    return {name: declared.dump(pool) for name, pool in pools.items()}


def build(resolved: Resolved, survey: Survey | None = None) -> Plan:
    """Plan for the surveyed hosts, which must be fit. Without a survey, what the site leaves out is the paper's."""
    deviations: list[Deviation] = []
    design = make_design(resolved, survey, deviations)
    settings = design.loads.settings
    benchmark = settings.benchmark
    storage = design.storage

    running = [point for point in design.loads.points if benchmark.runs(point.workload)]
    agenda = points.make_agenda(settings, running)
    all_points = studies.fit_points(design.loads.points, agenda, deviations)

    explained = {deviation.key for deviation in deviations if deviation.reason != differences.BY_SITE}
    without_effect = effect.list_without_effect(options.choose_applied(resolved, None, []), all_points)
    deviations += [deviation for deviation in without_effect if deviation.key not in explained]

    hosts = shape.list_hosts(settings, storage.shape, survey)
    network_rounds = _plan_network_rounds(settings, hosts, survey, deviations)

    # Each of these two raises if a load cannot run.
    images.choose_creation_options(benchmark.images, all_points)
    service_loads.check(settings, all_points, survey, storage.shape.osd_hosts, deviations)
    rows = _list_published(resolved)
    ceph = software.find_version(settings, survey)
    problems = [*_check_thresholds(settings, all_points, rows), *_check_pools_against_release(storage.pools, ceph)]
    if problems:
        raise Problems(problems)

    return Plan(
        ra=resolved.name,
        settings=settings,
        shape=storage.shape,
        layout=storage.layout,
        osds=storage.osds,
        pools=storage.pools,
        config=design.config,
        data=design.loads.data,
        points=[point for point in all_points if benchmark.runs(point.workload)],
        left_out=tuple(point for point in all_points if not benchmark.runs(point.workload)),
        network_rounds=network_rounds,
        ceph_hosts=tuple(hosts.daemons),
        published=rows,
        paper=Paper(hardware=resolved.publisher.hardware, pools=resolved.publisher.pools),
        deviations=deviations,
        advice=[
            *advice.advise_on_shape(resolved.publisher, storage.shape),
            *advice.advise_on_caches(design, running, survey.cluster if survey else None),
            *design.advice,
            *effect.warn_of_throttling(design.config, all_points),
            *effect.warn_of_harm(design.config, ceph),
        ],
        own_options=options.name_set_by_site(resolved),
    )


def _check_pools_against_release(pools: dict[str, Pool], ceph: Version | None) -> Iterator[str]:
    if ceph is None or ceph.release >= FIRST_WITH_EC_OPTIMIZATIONS:
        return
    for name, pool in pools.items():
        if pool.ec_optimizations:
            yield f"cephra.pools.{name}.ec_optimizations: needs Ceph {FIRST_WITH_EC_OPTIMIZATIONS}, and this is {ceph}"


def _check_thresholds(settings: Settings, planned: list[Point], rows: list[PaperRow]) -> Iterator[str]:
    """List the thresholds that no result could be held to. That is better told now than after the run."""
    for number, threshold in enumerate(settings.acceptance, 1):
        name = f"cephra.acceptance: threshold {number}"
        selected = [point for point in planned if threshold.selects(point)]
        if not selected:
            yield f"{name} fits no point of the plan; `cephra plan` lists them"
        elif threshold.min_percent_of_paper and not any(published.find_iops(point, rows) for point in selected):
            yield f"{name}: the paper has no figure for its points"
        elif any(key.startswith("max_lat_p") for key in threshold.limits):
            for driver in dict.fromkeys(drivers.get_driver(point.tool) for point in selected):
                if not driver.has_percentiles:
                    yield f"{name}: {driver.title} gives no percentiles; name a workload"


def _plan_network_rounds(
    settings: Settings, hosts: CephAndLoadHosts, survey: Survey | None, deviations: list[Deviation]
) -> list[list[paths.NetworkPath]]:
    baseline = settings.baseline.network
    if not baseline.enabled:
        return []
    has_cluster_network = settings.networks.cluster is not None
    host_count = len({*hosts.daemons, *hosts.clients})
    partners_each = min(baseline.partners or host_count, host_count)
    if host_count * partners_each > paths.MOST_HOSTS**2:
        path_count = paths.count(len(hosts.daemons), len(hosts.osds), host_count, has_cluster_network)
        reason = f"there are {host_count:,} hosts, and the limit for a network baseline is {paths.MOST_HOSTS}"
        deviations.append(Deviation("baseline.network", f"{path_count:,} paths", "not measured", reason))
        return []
    address_counts = {}
    if survey:
        for name, network in settings.networks:
            for host in survey.inventory:
                address_counts[host, name] = len(survey.links(host, network))
    return paths.schedule_rounds(
        hosts.daemons, hosts.osds, hosts.clients, has_cluster_network, address_counts, baseline.partners
    )


def _list_published(resolved: Resolved) -> list[PaperRow]:
    """List the paper's rows, each with the whole test that it measured, so that no other test is set beside it."""
    rows = []
    for name, table in resolved.settings.published.items():
        workload = resolved.publisher.benchmark.workloads.get(name)
        for row in table:
            named = replace(row, workload=name)
            rows.append(_add_test(named, workload) if workload else named)
    return rows


def _add_test(row: PaperRow, workload: Workload) -> PaperRow:
    """Add to a row what its workload does not sweep."""

    def choose(in_row: int | None, swept: Sequence[int]) -> int | None:
        if in_row is None and len(swept) == 1:
            return swept[0]
        return in_row

    return replace(
        row,
        tool=workload.tool,
        mode=workload.mode,
        read_percent=workload.read_percent,
        block_size=choose(row.block_size, workload.block_sizes),
        clients=choose(row.clients, workload.clients),
        queue_depth=choose(row.queue_depth, workload.queue_depth),
    )
