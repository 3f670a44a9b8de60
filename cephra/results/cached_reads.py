"""The share of a point's reads that came from a cache: by the OSDs' counters, by the drives', or else by a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cephra.errors import CephraError
from cephra.model.point import list_loads
from cephra.model.results import CephResult, PointResult
from cephra.stats import iterations, osd_cache

if TYPE_CHECKING:
    from cephra.node.evidence.types import Osd
    from cephra.results.run import Run
    from cephra.results.samples import EvidenceRow

LEAST_SERVED_SHARE = 0.75
"""If the OSDs served less of the clients' bytes, a cache before them served the rest. Their windows differ a little."""
WHOLE_RUNTIME = 0.95
"""The rates of a load that ended before this share of its runtime cannot be compared with those of the counters."""


class CachedReads(NamedTuple):
    """How much of a point's reads came from a cache."""

    share: float
    is_measured: bool
    """If not, `share` is the most that the OSDs' caches could have served."""


def find_cached_reads(run: Run) -> dict[str, CachedReads]:
    """Give the cached share of each point and failure test that read data, by its name.

    The last iteration stands for all: evidence is large, and no earlier one found warmer caches.
    """
    cached = {}
    for name, results in iterations.group_by_point([*run.points, *run.failures]).items():
        if osd_cache.reads_data(results[-1].point) and _count_read_bytes_per_s(results[-1]):
            cached[name] = _find_in_result(run, results[-1])
    return cached


def _find_in_result(run: Run, result: PointResult) -> CachedReads:
    osds: dict[str, Osd] = {}
    options_by_osd: dict[str, dict[str, str]] = {}
    for row in _read_evidence(run, result):
        osds.update(row.get("osds", {}))
        for group in row.get("options", ()):
            values = {name: option["value"] for name, option in group["values"].items()}
            if group["kind"] == "osd":
                for holder in group["holders"]:
                    options_by_osd.setdefault(holder, {}).update(values)
    share = _measure_at_osds(result, list(osds.values()), run.plan.osds)
    if share is None:
        share = _measure_at_drives(run, result)
    if share is not None:
        return CachedReads(share, is_measured=True)
    return CachedReads(_estimate(run, result, options_by_osd), is_measured=False)


def _read_evidence(run: Run, result: PointResult) -> list[EvidenceRow]:
    """Read a result's evidence. A damaged file shows nothing here, and the diagnosis reports it."""
    try:
        return run.evidence(result)
    except CephraError:
        return []


def _count_read_bytes_per_s(result: PointResult) -> float:
    """Add up what the point and the loads beside it read."""
    loads = [result, *result.beside] if isinstance(result, CephResult) else [result]
    return sum(load.read["bytes_per_s"] for load in loads if load.read)


def _ran_to_its_end(result: PointResult) -> bool:
    if not isinstance(result, CephResult):
        return False
    return (result.measured_s or 0) >= WHOLE_RUNTIME * result.point.runtime_s


def _measure_at_osds(result: PointResult, osds: Sequence[Osd], osd_count: int) -> float | None:
    """Give the share that BlueStore's cache served, with what a client or a gateway never asked the OSDs for."""
    reaching_osds = 1.0
    has_all_rates = sum("read_bytes_per_s" in osd for osd in osds) >= max(osd_count, 1)
    if has_all_rates and _ran_to_its_end(result):
        served = sum(osd.get("read_bytes_per_s", 0) for osd in osds) / _count_read_bytes_per_s(result)
        if served < LEAST_SERVED_SHARE:
            reaching_osds = max(served, 0)

    reads = 0.0
    hits = 0.0
    for osd in osds:
        if "buffer_hits" in osd:
            own_reads = osd.get("store_reads_per_s") or osd.get("reads_per_s", 0)
            reads += own_reads
            hits += own_reads * osd["buffer_hits"]
    if reads <= 0:
        return None if reaching_osds else 1.0
    return 1 - reaching_osds * (1 - min(max(hits / reads, 0), 1))


def _measure_at_drives(run: Run, result: PointResult) -> float | None:
    """Give the share that was not read from the drives. Beside writes that is unknown, since compaction reads too."""
    if run.plan.existing or not isinstance(result, CephResult) or not _ran_to_its_end(result):
        return None
    if any(load.write for load in (result, *result.beside)):
        return None
    rates = [use["drive_read_bytes_per_s"] for use in result.use.values() if "drive_read_bytes_per_s" in use]
    if len(rates) < run.plan.hosts.get("osd", 1) or not rates:
        return None
    return min(max(1 - sum(rates) / _count_read_bytes_per_s(result), 0), 1)


def _estimate(run: Run, result: PointResult, options_by_osd: Mapping[str, osd_cache.Options]) -> float:
    """Give the most that the OSDs' caches could have served, by their options during the point if those are known."""
    plan = run.plan
    point = result.point
    if options_by_osd:
        cache = plan.osds * max(map(osd_cache.size_data_cache, options_by_osd.values()))
    else:
        cache = plan.osds * _size_cache_by_config(run)
    if cache and osd_cache.is_skewed(point):
        return 1.0
    copies = osd_cache.count_read_copies(
        point, plan.pools.get(point.pool), osd_cache.select_options(plan.config, "client")
    )
    read_from = copies * osd_cache.size_read_data(point, list_loads([*plan.points, *plan.left_out]), plan.data)
    if result.osd_caches_dropped:  # a cache then holds no more than the point itself has read
        cache = min(cache, int(_count_read_bytes_per_s(result) * point.seconds))
    return osd_cache.estimate_cached_share(cache, read_from)


def _size_cache_by_config(run: Run) -> int:
    """Give the largest cache of any OSD, by the options that the cluster had at the run's end and by the plan's."""
    snapshot = run.head.cluster or {}
    config: dict[str, dict[str, str]] = {}
    targets = []
    for option in snapshot.get("config", ()):
        config.setdefault(option["section"], {})[option["name"]] = option["value"]
        if option["name"] == osd_cache.TARGET:  # cephadm sets one for each host
            targets.append(option["value"])
    options = osd_cache.select_options(config, "osd") | osd_cache.select_options(run.plan.config, "osd")
    sizes = [osd_cache.size_data_cache({**options, osd_cache.TARGET: target}) for target in targets]
    if "config" in snapshot:
        return max([*sizes, osd_cache.size_data_cache(options)])
    return osd_cache.size_data_cache(osd_cache.assume_target(options, _find_memory_per_osd(run)))


def _find_memory_per_osd(run: Run) -> int:
    inventory = run.inventory
    if inventory.cluster:
        by_host = {osd["host"]: osd["memory"] for osd in inventory.cluster["osds"]}
    else:
        osd_hosts = inventory.roles.get("osd", ())
        by_host = {host: facts["memory"] for host, facts in inventory.hosts.items() if host in osd_hosts}
    return sum(by_host.values()) // max(run.plan.osds, 1)
