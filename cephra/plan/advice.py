"""What a planner would point out: the papers' rules of thumb, and a host that differs from its siblings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from cephra.model.data import Data
from cephra.plan.shape import Shape
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.units import size_text

FEWEST_HOSTS = 3
HOST_SHARE = 0.1
"""The largest part of the drives that the papers put into one host."""
WORN_PERCENT = 80
CACHED_SHARE = 0.5
"""Caches flatter the figures if memory exceeds this part of the data before replication. Micron's paper has 0.22."""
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


def advise_on_data(shape: Shape, data: Data) -> Iterator[str]:
    """Point out test data that would largely fit into the OSD hosts' memory.

    Reads are served from one replica, so it is the size before replication that competes for memory.
    """
    memory = (shape.memory_per_drive or 0) * sum(shape.drives)
    for kind, size in (("images", data.images * data.image_size), ("objects to read", data.objects_size)):
        if size and memory > CACHED_SHARE * size:
            yield (
                f"The {kind} hold {size_text(size)}, beside {size_text(memory)} of memory in the OSD hosts: "
                "caches will flatter the figures."
            )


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
