"""The schema of the pillar key `cephra`. Values that users may want to read are in pillar/defaults.sls."""

from __future__ import annotations

import re
import urllib.parse
from typing import Annotated, Any, Literal

from pydantic import Field, IPvAnyNetwork, SecretStr, field_validator, model_validator

from cephra.ra.acceptance import Threshold
from cephra.ra.cephadm import Existing, Mirror, Ssh
from cephra.ra.cephadm import Target as Target
from cephra.ra.fields import (
    AnyCase,
    Count,
    KernelArgument,
    Name,
    OptionName,
    Percent,
    Rate,
    Runtime,
    Section,
    Several,
    Size,
    Text,
    Time,
    Value,
    Whole,
)
from cephra.ra.method import Baseline, Benchmark, Published


class Roles(Section):
    mon: Target | None = None
    osd: Target | None = None
    client: Target | None = None
    mgr: Target | None = None
    """By default, the first two monitors."""
    admin: Target | None = None
    """The monitor that is bootstrapped and runs Ceph's commands. By default, the first."""
    monitoring: Target | None = None
    """One host, which gets InfluxDB and Grafana."""

    @property
    def are_of_existing(self) -> bool:
        """An admin host without monitors and OSDs is that of a cluster that is there already."""
        return self.admin is not None and self.mon is None and self.osd is None


class Networks(Section):
    public: IPvAnyNetwork | None = None
    cluster: IPvAnyNetwork | None = None


class Drives(Section):
    """A drive is selected if it fits every key that is given. Paths and models may hold wildcards."""

    paths: Several[Text] = []
    models: Several[Text] = []
    serials: Several[Text] = []
    min_size: Size | None = None
    max_size: Size | None = None
    wipe: Several[Text] = []
    """Serial numbers of selected drives whose contents may be destroyed, once."""

    def selector(self) -> dict[str, Any]:
        return self.model_dump(exclude={"wipe"}, exclude_defaults=True)


class Registry(Section):
    url: Text
    username: Text
    password: SecretStr


class Cephadm(Section):
    registry: Registry | None = None
    """The login for a private registry that serves `image`."""
    image: Text | None = None
    pull: bool
    bootstrap_arguments: list[Text] = []
    deadline: Runtime
    registries: list[Mirror] = []
    """Where the cluster's hosts look for images."""
    ssh: Ssh | None = None
    """The key with which cephadm reaches the hosts. By default, cephra makes one."""
    adopt: bool = False
    """Goes on building a cluster that the admin host has already, bootstrapped by ceph-salt or by hand."""


class Clock(Section):
    servers: Several[OptionName] = []
    max_offset: Time


class Running(Section):
    fresh: bool = False
    """Starts a new run where an unfinished one would be resumed."""
    retries: Annotated[Whole, Field(le=10)] = 2
    """How often an invalid measurement is tried again."""
    patience: Time = 600
    """How long a run waits for a master, minion or OSD to come back, and for clean placement groups."""
    settle: Time = 300
    """How long a point waits for the OSDs' drives to go quiet after data was written or removed."""


class Server(Section):
    url: Text | None = None
    username: Text | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    ca_file: Text | None = None
    """On the master: the certificate that signed the server's, if the system does not trust it."""
    verify_tls: bool = True
    install: bool = True
    """Whether the host with the role `monitoring` runs it."""

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        parts = urllib.parse.urlsplit(url or "")
        if url and (
            parts.scheme not in ("http", "https") or not parts.hostname or "@" in url or parts.query or parts.port == 0
        ):
            raise ValueError("should be like http://host:8086; a login goes in `username` and `password`")
        return url and url.rstrip("/")

    @field_validator("token")
    @classmethod
    def _fits_a_header(cls, token: SecretStr | None) -> SecretStr | None:
        if token and not re.fullmatch(r"[!-~]+", token.get_secret_value().strip()):
            raise ValueError("should be one word of ASCII")
        return token and SecretStr(token.get_secret_value().strip())


class InfluxDB(Server):
    database: Name
    """From version 2 on, the bucket."""
    version: Annotated[int, Field(ge=1, le=3)] = 1
    org: Text | None = None

    @model_validator(mode="after")
    def _fits_its_version(self) -> InfluxDB:
        if self.version == 2 and not (self.org and self.token):
            raise ValueError("InfluxDB 2 needs `org` and `token`")
        if self.version == 1 and (self.org or self.token):
            raise ValueError("`org` and `token` go with `version: 2` or `version: 3`")
        return self


class Grafana(Server):
    influxdb_url: Text | None = None
    """Where Grafana reaches InfluxDB, if not at `influxdb.url`."""


class About(Section):
    title: Text
    source: Text | None = None
    software: Text | None = None
    assumptions: list[str] = []
    figures: dict[str, Value] = {}
    """What else the paper reports, that no test here measures."""


class DataSheet(Section):
    """One drive's rating: IOPS for random 4 KiB, and throughput for large sequential blocks."""

    read_iops: Annotated[float, Field(gt=0)] | None = None
    write_iops: Annotated[float, Field(gt=0)] | None = None
    read_bytes_per_s: Size | None = None
    write_bytes_per_s: Size | None = None


class Hardware(Section):
    """What the paper used. Processor, memory and link are those of an OSD host."""

    osd_hosts: Count
    drives_per_host: Count
    mon_hosts: Count
    client_hosts: Count
    colocated: bool = False
    """Whether monitors and load ran on the OSD hosts."""
    cpu: Text | None = None
    cores: Count | None = None
    numa_nodes: Count | None = None
    iommu: bool | None = None
    c_states: bool | None = None
    mitigations: bool | None = None
    threads: Count | None = None
    memory: Size | None = None
    drive: Text | None = None
    drive_size: Size | None = None
    data_sheet: DataSheet = DataSheet()
    """Of the model in `drive`."""
    link: Rate | None = None


class Layout(Section):
    method: Annotated[Literal["lvm", "raw", "namespaces"], AnyCase]
    osds_per_drive: Annotated[Count, Field(le=16)]
    db_percent: Annotated[Percent, Field(lt=50)] | None = None
    """Of each OSD's part of the drive, for a separate DB on that drive."""
    symmetric: bool = False
    """Binds each OSD to the NUMA node and the address next to its drive, and to ports of its own."""


class System(Section):
    sysctl: dict[OptionName, Value] = {}
    transparent_hugepages: Annotated[Literal["always", "madvise", "never"], AnyCase] | None = None
    cpu_governor: Annotated[Name, AnyCase] | None = None
    interrupts: Annotated[Literal["irqbalance", "pinned"], AnyCase] | None = None
    rq_affinity: Literal[0, 1, 2] | None = None
    tcmalloc_cache: Size | None = None
    open_files: Count | None = None
    mtu: Annotated[Count, Field(ge=1280, le=65535)] | None = None
    firewall: bool | None = None
    """`false` stops it, if `allow_risky` names `firewall`."""
    kernel_arguments: list[KernelArgument] = []
    """Each is added only if `allow_risky` has its name."""


class Ceph(Section):
    config: dict[OptionName, dict[OptionName, Value]] = {}
    """Options by whom they are for: global, mon, mgr, osd, client, osd.3, osd/class:ssd."""


class Erasure(Section):
    k: Annotated[Count, Field(ge=2, le=32)]
    m: Annotated[Count, Field(le=8)]


class Pool(Section):
    size: Annotated[Count, Field(le=10)] = 3
    """Copies. With `erasure`, those of the small pool that holds the RBD images' metadata."""
    erasure: Erasure | None = None
    pg_num: Count | None = None
    """By default, about 100 placement groups an OSD."""

    @property
    def width(self) -> int:
        """How many OSDs hold a part of each placement group."""
        return self.erasure.k + self.erasure.m if self.erasure else self.size

    @property
    def overhead(self) -> float:
        """Raw bytes for each byte stored."""
        return self.width / self.erasure.k if self.erasure else self.size


class Settings(Section):
    """The defaults, an RA and a site, merged."""

    ra: Text | None = None
    """The name of an RA, or the path of its file."""
    confirm: Text | None = None
    """The cluster's fsid, for orch.teardown."""

    ceph_salt: bool | None = None
    """Whether ceph-salt's pillar fills in the site. By default it does, unless the site names all its hosts."""

    roles: Roles = Roles()
    existing: Existing = Existing()
    """For a cluster that cephra did not build: a site whose only roles are `admin` and `client`."""
    networks: Networks = Networks()
    drives: Drives = Drives()
    cephadm: Cephadm
    time: Clock
    influxdb: InfluxDB
    grafana: Grafana = Grafana()
    run: Running = Running()
    acceptance: list[Threshold] = []
    allow_risky: Several[OptionName] = []

    about: About
    hardware: Hardware
    layout: Layout
    os: System = System()
    ceph: Ceph = Ceph()
    pools: Annotated[dict[Name, Pool], Field(min_length=1)]
    baseline: Baseline
    benchmark: Benchmark
    published: dict[Name, list[Published]] = {}

    @property
    def is_existing(self) -> bool:
        return self.roles.are_of_existing

    def drive_selector(self) -> dict[str, Any]:
        """Empty, and so selecting nothing, where no drive may be written."""
        return {} if self.is_existing and "drive_baseline" not in self.existing.allow else self.drives.selector()

    @model_validator(mode="after")
    def _pools_exist(self) -> Settings:
        for name, workload in self.benchmark.workloads.items():
            if workload.pool is not None and workload.pool not in self.pools:
                known = ", ".join(self.pools)
                raise ValueError(f"benchmark.workloads.{name}.pool: no pool {workload.pool}; there is {known}")
        return self
