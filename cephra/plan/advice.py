"""What a planner would point out: the papers' rules of thumb, and a host that differs from its siblings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cephra.model.point import Point, list_loads
from cephra.node.inventory.types import ExistingCluster
from cephra.plan.shape import Shape
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.stats import osd_cache
from cephra.units import size_text

if TYPE_CHECKING:
    from cephra.plan.design import Design

FEWEST_HOSTS = 3
HOST_SHARE = 0.1
"""The largest part of the drives that the papers put into one host."""
WORN_PERCENT = 80
ON_CACHES = "Caches may flatter "
EARLIER_ON_CACHES = ("The images hold ", "The objects to read hold ")
"""How the advice on caches began in earlier releases, which judged by the hosts' memory."""
HOST_TRAITS = ("cpu", "threads", "numa_nodes", "kernel", "iommu", "c_states", "mitigations")
DRIVE_TRAITS = ("model", "firmware", "pcie")


def advise_on_shape(paper: Settings, shape: Shape) -> Iterator[str]:
    """Point out where the cluster is smaller than the papers advise."""
    if shape.osd_hosts < FEWEST_HOSTS:
        yield f"The papers ask for {FEWEST_HOSTS} OSD hosts or more; there are {shape.osd_hosts}."
    if shape.mon_hosts < FEWEST_HOSTS or shape.mon_hosts % 2 == 0:
        yield f"The papers ask for an odd number of monitors, {FEWEST_HOSTS} or more; there are {shape.mon_hosts}."
    share = max(shape.drives) / sum(shape.drives)
    if share > HOST_SHARE:
        yield f"One host holds {share:.0%} of the drives. For production the papers advise {HOST_SHARE:.0%} at most."
    if paper.hardware.cores and shape.cores_per_drive:
        published = paper.hardware.cores / paper.hardware.drives_per_host
        if shape.cores_per_drive < published:
            yield f"{shape.cores_per_drive:.2g} cores per drive, and {published:.2g} in the paper: expect fewer IOPS."


def advise_on_caches(design: Design, points: Sequence[Point], cluster: ExistingCluster | None) -> Iterator[str]:
    """Point out, in one line, the workloads that could get a notable share of their reads from the OSDs' caches."""
    storage = design.storage
    options = _find_options_in_effect(cluster) | osd_cache.select_options(design.config, "osd")
    memory = (storage.shape.memory_per_drive or 0) * sum(storage.shape.drives)
    cache = storage.osds * osd_cache.size_data_cache(osd_cache.assume_target(options, memory // storage.osds))
    client_options = osd_cache.select_options(design.config, "client")

    all_loads = list_loads(design.loads.points)
    sizes: dict[Point, int] = {}
    for load in filter(osd_cache.reads_data, list_loads(points)):
        copies = osd_cache.count_read_copies(load, storage.pools.get(load.pool), client_options)
        read_from = copies * osd_cache.size_read_data(load, all_loads, design.loads.data)
        if osd_cache.estimate_cached_share(cache, read_from) >= osd_cache.NOTABLE_SHARE:
            sizes[load] = read_from
    if not sizes:
        return
    workloads = ", ".join(dict.fromkeys(load.workload for load in sizes))
    size_keys = " and ".join(dict.fromkeys(f"`{osd_cache.name_size_key(load)}`" for load in sizes))
    assumption = "" if osd_cache.TARGET in options else ", if cephadm chooses their `osd_memory_target`"
    yield (
        f"{ON_CACHES}{workloads}: a point reads from as little as {size_text(min(sizes.values()))}, "
        f"and the OSDs can cache {size_text(cache)}{assumption}. "
        f"A threshold that is met only from a cache does not pass. Raise {size_keys}."
    )


def is_on_caches(line: str) -> bool:
    """Tell whether a line of a plan's advice, of any release, is the warning of caches."""
    return line.startswith((ON_CACHES, *EARLIER_ON_CACHES))


def _find_options_in_effect(cluster: ExistingCluster | None) -> dict[str, str]:
    """Give the options that an existing cluster was asked for, and that all its OSDs agree on."""
    config: dict[str, dict[str, str]] = {}
    for key, in_effect in (cluster["options"] if cluster else {}).items():
        who, _, name = key.partition(" ")
        if in_effect and len(in_effect["values"]) == 1:
            config.setdefault(who, {})[name] = in_effect["values"][0]
    return osd_cache.select_options(config, "osd")


def advise_on_hosts(settings: Settings, survey: Survey) -> Iterator[str]:
    """Point out each OSD host that differs from most others, and each drive that is worn or on a slow link."""
    hosts = survey.hosts("osd")
    values_by_trait: dict[str, dict[str, object]] = {}
    for host in hosts:
        for trait, value in _list_traits(settings, survey, host).items():
            values_by_trait.setdefault(trait, {})[host] = value
    for trait, values in values_by_trait.items():
        usual, _ = Counter(values.values()).most_common(1)[0]
        for host, value in values.items():
            if value != usual:
                yield f"{host} differs from its siblings in {trait}: {value}, not {usual}."
    for host in hosts:
        for drive in survey.drives(host):
            if drive["pcie"] != drive["pcie_at_best"]:
                yield f"{host} {drive['path']} has a PCIe link of {drive['pcie']}, and can do {drive['pcie_at_best']}."
            if (drive["wear_percent"] or 0) >= WORN_PERCENT:
                yield f"{host} {drive['path']} has used {drive['wear_percent']}% of its rated life."


def _list_traits(settings: Settings, survey: Survey, host: str) -> dict[str, object]:
    """Give what should be alike on all OSD hosts, by the words that name it."""
    facts = survey.inventory[host]
    drives = survey.drives(host)
    traits = {key: facts.get(key) for key in HOST_TRAITS}
    traits["GiB of memory"] = round(facts["memory"] / 2**30)
    traits["link speed"] = survey.links(host, settings.networks.public)[0]["bits_per_s"]
    traits["number of drives"] = len(drives)
    for key in DRIVE_TRAITS:
        traits[f"drive {key}"] = ", ".join(sorted({str(drive.get(key) or "unknown") for drive in drives}))
    return traits
