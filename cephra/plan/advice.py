"""What a planner would point out: the papers' rules of thumb, and a host that differs from its siblings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator

from cephra.plan.cluster.sizing import Data
from cephra.plan.shape import Shape
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.units import size_text

HOST_SHARE = 0.1
NEAR_FULL = 0.85
WORN = 80
CACHED_SHARE = 0.5
"""Memory over the data set before replication. In Micron's paper it is 0.22."""


def of_shape(paper: Settings, shape: Shape) -> Iterator[str]:
    if shape.osd_hosts < 3:
        yield f"The papers ask for 3 OSD hosts or more; there are {shape.osd_hosts}."
    if shape.mon_hosts < 3 or shape.mon_hosts % 2 == 0:
        yield f"The papers ask for an odd number of monitors, 3 or more; there are {shape.mon_hosts}."
    if (share := max(shape.drives) / sum(shape.drives)) > HOST_SHARE:
        yield f"One host holds {share:.0%} of the drives. For production the papers advise {HOST_SHARE:.0%} at most."
    if paper.hardware.cores and shape.cores_per_drive:
        published = paper.hardware.cores / paper.hardware.drives_per_host
        if shape.cores_per_drive < published:
            yield f"{shape.cores_per_drive:.2g} cores per drive, and {published:.2g} in the paper: expect fewer IOPS."


def of_data(shape: Shape, data: Data) -> Iterator[str]:
    """Reads are served from one replica, so it is the size before replication that competes for memory."""
    memory = (shape.memory_per_drive or 0) * sum(shape.drives)
    for kind, size in (("images", data.images * data.image_size), ("objects to read", data.objects_size)):
        if size and memory > CACHED_SHARE * size:
            yield (
                f"The {kind} hold {size_text(size)}, beside {size_text(memory)} of memory in the OSD hosts: "
                "caches will flatter the figures."
            )


def of_hosts(settings: Settings, survey: Survey) -> Iterator[str]:
    def of_drives(key: str) -> Callable[[str], object]:
        return lambda host: ", ".join(sorted({str(drive.get(key) or "unknown") for drive in survey.drives(host)}))

    def fact(key: str) -> Callable[[str], object]:
        return lambda host: survey.inventory[host].get(key)

    traits: dict[str, Callable[[str], object]] = {
        **{key: fact(key) for key in ("cpu", "threads", "numa_nodes", "kernel", "iommu", "c_states", "mitigations")},
        "GiB of memory": lambda host: round(survey.inventory[host]["memory"] / 2**30),
        "link speed": lambda host: survey.links(host, settings.networks.public)[0]["bits_per_s"],
        "number of drives": lambda host: len(survey.drives(host)),
        **{f"drive {key}": of_drives(key) for key in ("model", "firmware", "pcie")},
    }
    hosts = survey.hosts("osd")
    for trait, look in traits.items():
        values = {host: look(host) for host in hosts}
        usual = Counter(values.values()).most_common(1)[0][0]
        for host in (host for host in hosts if values[host] != usual):
            yield f"{host} differs from its siblings in {trait}: {values[host]}, not {usual}."
    for host in hosts:
        for drive in survey.drives(host):
            if drive["pcie"] != drive["pcie_at_best"]:
                yield f"{host} {drive['path']} has a PCIe link of {drive['pcie']}, and can do {drive['pcie_at_best']}."
            if (drive["wear_percent"] or 0) >= WORN:
                yield f"{host} {drive['path']} has used {drive['wear_percent']}% of its rated life."
