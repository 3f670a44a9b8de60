"""The schema of a paper's cluster: its hardware, layout, tuning and pools."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from cephra.english import counted
from cephra.ra.sections.fields import (
    Amount,
    AnyCase,
    Count,
    DriveCount,
    HostCount,
    KernelArgument,
    Name,
    OptionName,
    Percent,
    Rate,
    Section,
    Size,
    Text,
    Value,
)


class About(Section):
    title: Text
    """One line that names the design."""
    source: Text | None = None
    """The paper."""
    software: Text | None = None
    """What the paper ran."""
    assumptions: list[str] = []
    """What was assumed where the paper is silent."""
    figures: dict[str, Value] = {}
    """What else the paper reports, that no test here measures."""
    errata: dict[Name, Text] = {}
    """By workload, what a reader must know of its published figures. The report has it beside them."""


class DataSheet(Section):
    """One drive's rating: IOPS for random 4 KiB, and throughput for large sequential blocks."""

    read_iops: Amount | None = None
    """For random reads of 4 KiB."""
    write_iops: Amount | None = None
    """For random writes of 4 KiB."""
    read_bytes_per_s: Size | None = None
    """For large sequential reads."""
    write_bytes_per_s: Size | None = None
    """For large sequential writes."""
    endurance: Size | None = None
    """How much may be written to it in its life, like 144.8PB."""


class Ports(Section):
    """A host's links to one network, bonded or not."""

    count: Annotated[Count, Field(le=64)] = 1
    """How many it has."""
    speed: Rate | None = None
    """Of each. By default, `link`."""


class Links(Section):
    public: Ports | None = None
    """Of an OSD host. By default, one of the speed `link`."""
    cluster: Ports | None = None
    """Of an OSD host, if replication has a network of its own."""
    client: Ports | None = None
    """Of a load host, on the public network."""


class Host(Section):
    """An OSD host and its drives."""

    cpu: Text | None = None
    """The processors' model."""
    cores: Count | None = None
    """Of an OSD host, over all its sockets."""
    numa_nodes: Count | None = None
    """Of an OSD host."""
    iommu: bool | None = None
    """Whether the IOMMU is on."""
    c_states: bool | None = None
    """Whether the processors may enter deep idle states."""
    mitigations: bool | None = None
    """Whether the kernel's mitigations of CPU flaws are on."""
    threads: Count | None = None
    """Hardware threads of an OSD host."""
    memory: Size | None = None
    """Of an OSD host."""
    drive: Text | None = None
    """The drives' model."""
    drive_size: Size | None = None
    """Of one drive."""
    data_sheet: DataSheet = DataSheet()
    """The rating of the model in `drive`."""
    link: Rate | None = None
    """The speed of one link."""
    links: Links = Links()
    """How many links there are, by network."""

    def ports(self) -> dict[str, tuple[int, int]]:
        """By the keys of `links`, as far as known: how many there are, and the speed of each."""
        given = {"public": Ports(), **{name: ports for name, ports in self.links if ports}}
        return {name: (ports.count, speed) for name, ports in given.items() if (speed := ports.speed or self.link)}


class Hardware(Host):
    """What the paper used."""

    osd_hosts: HostCount
    """How many hosts hold OSDs."""
    drives_per_host: DriveCount
    """The drives for OSDs in each."""
    mon_hosts: HostCount
    """How many monitors there are."""
    client_hosts: HostCount
    """How many hosts make the load."""
    colocated: bool = False
    """Whether monitors and load run on the OSD hosts."""


class OwnHardware(Host):
    """What the site has. A plan that no host was surveyed for takes the rest from the paper."""

    osd_hosts: HostCount | None = None
    """How many hosts hold OSDs."""
    drives_per_host: DriveCount | None = None
    """The drives for OSDs in each."""
    mon_hosts: HostCount | None = None
    """How many monitors there are."""
    client_hosts: HostCount | None = None
    """How many hosts make the load."""
    colocated: bool | None = None
    """Whether monitors and load run on the OSD hosts."""
    rack_units: Amount | None = None
    """Of one OSD host, for the report's efficiency."""
    watts: Amount | None = None
    """What one OSD host draws under load. A host's own power meter comes first."""
    cost: Amount | None = None
    """Of one OSD host with its drives."""
    currency: Annotated[Text, Field(max_length=12)] | None = None
    """Of `cost`, like EUR."""


class Layout(Section):
    method: Annotated[Literal["lvm", "raw", "namespaces"], AnyCase]
    """How a drive is divided: into logical volumes, GPT partitions (`raw`) or NVMe namespaces."""
    osds_per_drive: Annotated[Count, Field(le=16)]
    """They get equal parts of it."""
    db_percent: Annotated[Percent, Field(lt=50)] | None = None
    """Of each OSD's part of the drive, for a separate DB on that drive."""
    symmetric: bool = False
    """Binds each OSD to the NUMA node and the address next to its drive, and to ports of its own."""
    encrypted: bool = False
    """Puts each OSD on dm-crypt. Not with `raw`."""
    drives_per_host: DriveCount | None = None
    """Makes OSDs on only so many of each host's selected drives, and leaves the others blank."""


class System(Section):
    sysctl: dict[OptionName, Value] = {}
    """Kernel settings, by name."""
    transparent_hugepages: Annotated[Literal["always", "madvise", "never"], AnyCase] | None = None
    """The kernel's mode for them."""
    cpu_governor: Annotated[Name, AnyCase] | None = None
    """Such as `performance`."""
    interrupts: Annotated[Literal["irqbalance", "pinned"], AnyCase] | None = None
    """`pinned` stops irqbalance, and gives each interrupt of Ceph's NICs a CPU of the NIC's NUMA node."""
    rq_affinity: Literal[0, 1, 2] | None = None
    """For every NVMe drive of an OSD host."""
    tcmalloc_cache: Size | None = None
    """cephadm gives every daemon 128 MiB; another size is a deviation."""
    open_files: Count | None = None
    """The limit for logins. Load tools get as many as the kernel allows."""
    mtu: Annotated[Count, Field(ge=1280, le=65535)] | None = None
    """On the interfaces in the site's networks."""
    firewall: bool | None = None
    """`false` stops it, if `allow_risky` names `firewall`."""
    kernel_arguments: list[KernelArgument] = []
    """Each is added only if `allow_risky` has its name."""


class Ceph(Section):
    config: dict[OptionName, dict[OptionName, Value]] = {}
    """Options by whom they are for: global, mon, mgr, osd, client, osd.3, osd/class:ssd."""
    encryption: bool = False
    """Encrypts all traffic on the wire: the messenger's secure mode, also for the kernel's clients."""


class Erasure(Section):
    k: Annotated[Count, Field(ge=2, le=32)]
    """Chunks of data."""
    m: Annotated[Count, Field(le=8)]
    """Chunks of parity."""


class Pool(Section):
    size: Annotated[Count, Field(le=10)] = 3
    """Copies. With `erasure`, those of the small pool that holds the RBD images' metadata."""
    erasure: Erasure | None = None
    """Makes it erasure-coded, and adds a replicated `<name>-images` for RBD's metadata."""
    pg_num: Count | None = None
    """By default, about 100 placement groups an OSD."""
    ec_optimizations: bool = False
    """With `erasure`, from Ceph 20 on: its faster erasure coding, with a stripe unit of 16 KiB."""
    compression: Annotated[Literal["lz4", "snappy", "zlib", "zstd"], AnyCase] | None = None
    """Has the OSDs compress its data. That saves nothing unless the data is `compressible`."""
    device_class: Name | None = None
    """Keeps its data on the OSDs of this class."""
    crush_rule: Name | None = None
    """A replicated rule that the cluster has. With `erasure`, its root, class and failure domain count."""

    @model_validator(mode="after")
    def _consistent(self) -> Pool:
        if self.ec_optimizations and not self.erasure:
            raise ValueError("`ec_optimizations` goes with `erasure`")
        if self.device_class and self.crush_rule:
            raise ValueError("give `device_class` or `crush_rule`, not both")
        return self

    @property
    def width(self) -> int:
        """How many OSDs hold a part of each placement group."""
        return self.erasure.k + self.erasure.m if self.erasure else self.size

    @property
    def overhead(self) -> float:
        """Raw bytes for each byte stored."""
        return self.width / self.erasure.k if self.erasure else self.size

    def protection_text(self) -> str:
        """Describe how the pool protects its data: `3 replicas` or `erasure-coded 4+2`."""
        if self.erasure:
            return f"erasure-coded {self.erasure.k}+{self.erasure.m}"
        return counted(self.size, "replica")
