"""The hardware of a paper or a site, as the settings describe it, and how OSDs lie on its drives."""

from __future__ import annotations

from dataclasses import dataclass

from cephra.model.limits import MOST_DRIVES_PER_HOST, MOST_HOSTS
from cephra.model.setting import (
    Amount,
    BitRate,
    Choice,
    Count,
    Flag,
    Nested,
    Percent,
    Size,
    Text,
    key,
)

HOST_COUNT = Count(most=MOST_HOSTS)
DRIVE_COUNT = Count(most=MOST_DRIVES_PER_HOST)


@dataclass(frozen=True)
class DataSheet:
    """One drive's rating: IOPS for random 4 KiB, and throughput for large sequential blocks."""

    read_iops: float | None = key(Amount(), "The rated IOPS for random reads of 4 KiB.", default=None)
    write_iops: float | None = key(Amount(), "The rated IOPS for random writes of 4 KiB.", default=None)
    read_bytes_per_s: int | None = key(Size(), "The rated throughput for large sequential reads.", default=None)
    write_bytes_per_s: int | None = key(Size(), "The rated throughput for large sequential writes.", default=None)
    endurance: int | None = key(Size(), "How much may be written to it in its life, like 144.8PB.", default=None)


@dataclass(frozen=True)
class Ports:
    """A host's links to one network, bonded or not."""

    count: int = key(Count(most=64), "How many links the host has.", default=1)
    speed: int | None = key(BitRate(), "The speed of each link. By default, `link`.", default=None)


@dataclass(frozen=True)
class Links:
    """A host's links, by network."""

    public: Ports | None = key(
        Nested(Ports), "An OSD host's links to the public network. By default, one of the speed `link`.", default=None
    )
    cluster: Ports | None = key(
        Nested(Ports), "An OSD host's links for replication, if that has a network of its own.", default=None
    )
    client: Ports | None = key(Nested(Ports), "A load host's links to the public network.", default=None)


@dataclass(frozen=True)
class HostHardware:
    """An OSD host and its drives."""

    cpu: str | None = key(Text(), "The processors' model.", default=None)
    cores: int | None = key(Count(), "The cores of an OSD host, over all its sockets.", default=None)
    numa_nodes: int | None = key(Count(), "The NUMA nodes of an OSD host.", default=None)
    iommu: bool | None = key(Flag(), "Whether the IOMMU is on.", default=None)
    c_states: bool | None = key(Flag(), "Whether the processors may enter deep idle states.", default=None)
    mitigations: bool | None = key(Flag(), "Whether the kernel's mitigations of CPU flaws are on.", default=None)
    threads: int | None = key(Count(), "Hardware threads of an OSD host.", default=None)
    memory: int | None = key(Size(), "The memory of an OSD host.", default=None)
    drive: str | None = key(Text(), "The drives' model.", default=None)
    drive_size: int | None = key(Size(), "The size of one drive.", default=None)
    data_sheet: DataSheet = key(Nested(DataSheet), "The rating of the model in `drive`.", default=DataSheet())
    link: int | None = key(BitRate(), "The speed of one link.", default=None)
    links: Links = key(Nested(Links), "How many links there are, by network.", default=Links())

    def ports(self) -> dict[str, tuple[int, int]]:
        """Give the count and the speed of the links to each network in `links`, as far as the speed is known."""
        networks = {"public": self.links.public or Ports(), "cluster": self.links.cluster, "client": self.links.client}
        known = {}
        for network, ports in networks.items():
            if ports is None:
                continue
            if speed := ports.speed or self.link:
                known[network] = (ports.count, speed)
        return known


@dataclass(frozen=True)
class _Counts:
    """The required fields of `Hardware`, which a dataclass must have before those with a default."""

    osd_hosts: int = key(HOST_COUNT, "How many hosts hold OSDs.")
    drives_per_host: int = key(DRIVE_COUNT, "The drives for OSDs in each OSD host.")
    mon_hosts: int = key(HOST_COUNT, "How many monitors there are.")
    client_hosts: int = key(HOST_COUNT, "How many hosts make the load.")


@dataclass(frozen=True)
class Hardware(HostHardware, _Counts):
    """What the paper used."""

    colocated: bool = key(Flag(), "Whether monitors and load run on the OSD hosts.", default=False)


@dataclass(frozen=True)
class OwnHardware(HostHardware):
    """What the site has. A plan that no host was surveyed for takes the rest from the paper."""

    osd_hosts: int | None = key(HOST_COUNT, "How many hosts hold OSDs.", default=None)
    drives_per_host: int | None = key(DRIVE_COUNT, "The drives for OSDs in each OSD host.", default=None)
    mon_hosts: int | None = key(HOST_COUNT, "How many monitors there are.", default=None)
    client_hosts: int | None = key(HOST_COUNT, "How many hosts make the load.", default=None)
    colocated: bool | None = key(Flag(), "Whether monitors and load run on the OSD hosts.", default=None)
    rack_units: float | None = key(Amount(), "The height of one OSD host, for the report's efficiency.", default=None)
    watts: float | None = key(
        Amount(), "What one OSD host draws under load. A host's own power meter comes first.", default=None
    )
    cost: float | None = key(Amount(), "The price of one OSD host with its drives.", default=None)
    currency: str | None = key(Text(longest=12), "The currency of `cost`, like EUR.", default=None)


@dataclass(frozen=True)
class Layout:
    """How OSDs lie on the drives."""

    method: str = key(
        Choice(("lvm", "raw", "namespaces")),
        "How a drive is divided: into logical volumes, GPT partitions (`raw`) or NVMe namespaces.",
    )
    osds_per_drive: int = key(Count(most=16), "How many OSDs share a drive, in equal parts.")
    db_percent: float | None = key(
        Percent(below=50),
        "The share of each OSD's part of the drive that goes to a separate DB on that drive.",
        default=None,
    )
    symmetric: bool = key(
        Flag(),
        "Binds each OSD to the NUMA node and the address next to its drive, and to ports of its own.",
        default=False,
    )
    encrypted: bool = key(Flag(), "Puts each OSD on dm-crypt. Not with `raw`.", default=False)
    drives_per_host: int | None = key(
        DRIVE_COUNT,
        "Makes OSDs on only so many of each host's selected drives, and leaves the others blank.",
        default=None,
    )
