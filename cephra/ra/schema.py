"""The schema of the pillar key `cephra`. Values that users may want to read are in pillar/defaults.sls."""

from __future__ import annotations

import re
import urllib.parse
from typing import Annotated, Any, Literal

from pydantic import Field, IPvAnyNetwork, SecretStr, field_validator, model_validator

from cephra.ra.acceptance import Threshold
from cephra.ra.cephadm import Existing, Mirror, Ssh
from cephra.ra.cephadm import Target as Target
from cephra.ra.experiment import Experiment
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
from cephra.ra.planning import Sizing


class Roles(Section):
    mon: Target | None = None
    """The monitors. Required, unless the cluster exists."""
    osd: Target | None = None
    """The hosts with drives. Required, unless the cluster exists."""
    client: Target | None = None
    """The hosts that make the load. Required."""
    mgr: Target | None = None
    """The managers. By default, the first two monitors."""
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
    """The network of monitors and clients, like 10.0.0.0/24. Required to build a cluster."""
    cluster: IPvAnyNetwork | None = None
    """The network between OSDs. By default, they use the public one."""


class Drives(Section):
    """A drive is selected if it fits every key that is given. Paths and models may hold wildcards."""

    paths: Several[Text] = []
    """Like /dev/nvme*n1 or a link under /dev/disk, with wildcards."""
    models: Several[Text] = []
    """With wildcards."""
    serials: Several[Text] = []
    """Serial numbers."""
    min_size: Size | None = None
    """The smallest drive to take."""
    max_size: Size | None = None
    """The largest drive to take."""
    wipe: Several[Text] = []
    """Serial numbers of selected drives whose contents may be destroyed, once."""

    def selector(self) -> dict[str, Any]:
        return self.model_dump(exclude={"wipe"}, exclude_defaults=True)


class Registry(Section):
    url: Text
    """The registry's host, and its port if it has one."""
    username: Text
    """Who logs in."""
    password: SecretStr
    """That user's password."""


class Cephadm(Section):
    registry: Registry | None = None
    """The login for a private registry that serves `image`."""
    image: Text | None = None
    """The Ceph container image. By default, cephadm's own."""
    pull: bool
    """Whether bootstrap pulls the image."""
    bootstrap_arguments: list[Text] = []
    """Added to `cephadm bootstrap`."""
    deadline: Runtime
    """For the bootstrap, and for each wait on the cluster."""
    registries: list[Mirror] = []
    """Where the cluster's hosts look for images."""
    ssh: Ssh | None = None
    """The key with which cephadm reaches the hosts. By default, cephra makes one."""
    adopt: bool = False
    """Goes on building a cluster that the admin host has already, bootstrapped by ceph-salt or by hand."""


class Clock(Section):
    servers: Several[OptionName] = []
    """NTP servers for chrony to prefer."""
    max_offset: Time
    """How far a clock may be from the master's."""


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
    """Like http://host:port."""
    username: Text | None = None
    """Who logs in."""
    password: SecretStr | None = None
    """That user's password."""
    token: SecretStr | None = None
    """In place of a user and a password."""
    ca_file: Text | None = None
    """On the master: the certificate that signed the server's, if the system does not trust it."""
    verify_tls: bool = True
    """Whether the server's certificate is checked."""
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
    """Where metrics go. From version 2 on, the bucket."""
    version: Annotated[int, Field(ge=1, le=3)] = 1
    """InfluxDB's major version."""
    org: Text | None = None
    """The organisation, which version 2 needs."""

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
    """One line that names the design."""
    source: Text | None = None
    """The paper."""
    software: Text | None = None
    """What the paper ran."""
    assumptions: list[str] = []
    """What was assumed where the paper is silent."""
    figures: dict[str, Value] = {}
    """What else the paper reports, that no test here measures."""


class DataSheet(Section):
    """One drive's rating: IOPS for random 4 KiB, and throughput for large sequential blocks."""

    read_iops: Annotated[float, Field(gt=0)] | None = None
    """For random reads of 4 KiB."""
    write_iops: Annotated[float, Field(gt=0)] | None = None
    """For random writes of 4 KiB."""
    read_bytes_per_s: Size | None = None
    """For large sequential reads."""
    write_bytes_per_s: Size | None = None
    """For large sequential writes."""


class Hardware(Section):
    """What the paper used. Processor, memory and link are those of an OSD host."""

    osd_hosts: Count
    """How many hosts hold OSDs."""
    drives_per_host: Count
    """The drives for OSDs in each."""
    mon_hosts: Count
    """How many monitors there are."""
    client_hosts: Count
    """How many hosts make the load."""
    colocated: bool = False
    """Whether monitors and load ran on the OSD hosts."""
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
    """The rating of the model in `drive`. A site may give its own."""
    link: Rate | None = None
    """Of an OSD host, on the public network."""


class Layout(Section):
    method: Annotated[Literal["lvm", "raw", "namespaces"], AnyCase]
    """How a drive is divided: into logical volumes, GPT partitions (`raw`) or NVMe namespaces."""
    osds_per_drive: Annotated[Count, Field(le=16)]
    """They get equal parts of it."""
    db_percent: Annotated[Percent, Field(lt=50)] | None = None
    """Of each OSD's part of the drive, for a separate DB on that drive."""
    symmetric: bool = False
    """Binds each OSD to the NUMA node and the address next to its drive, and to ports of its own."""

    drives_per_host: Count | None = None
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
    """The limit for logins. Load tools always get their hard limit."""
    mtu: Annotated[Count, Field(ge=1280, le=65535)] | None = None
    """On the interfaces in the site's networks."""
    firewall: bool | None = None
    """`false` stops it, if `allow_risky` names `firewall`."""
    kernel_arguments: list[KernelArgument] = []
    """Each is added only if `allow_risky` has its name."""


class Ceph(Section):
    config: dict[OptionName, dict[OptionName, Value]] = {}
    """Options by whom they are for: global, mon, mgr, osd, client, osd.3, osd/class:ssd."""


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
    """The name of an RA, or the path of its file. Without one, Ceph runs untuned."""
    confirm: Text | None = None
    """The cluster's fsid, for orch.teardown."""

    ceph_salt: bool | None = None
    """Whether ceph-salt's pillar fills in the site. By default it does, unless the site names all its hosts."""

    roles: Roles = Roles()
    """Which minion does what. Each is a compound Salt target, or a list of minion ids."""
    existing: Existing = Existing()
    """For a cluster that cephra did not build: a site whose only roles are `admin` and `client`."""
    networks: Networks = Networks()
    """Each host's address is found by its network."""
    drives: Drives = Drives()
    """Which drives may be used. One key besides `wipe` is required, and a drive must fit every key given."""
    cephadm: Cephadm
    """How the cluster is bootstrapped."""
    time: Clock
    """The hosts' clocks."""
    influxdb: InfluxDB
    """Where metrics go."""
    grafana: Grafana = Grafana()
    """Where the dashboards are."""
    run: Running = Running()
    """How a run meets trouble."""
    acceptance: list[Threshold] = []
    """Thresholds that a run must meet. Each holds for every point that fits its keys, by the mean of its iterations."""
    allow_risky: Several[OptionName] = []
    """Names of risky options to apply."""

    about: About
    """The paper, and what it leaves open."""
    hardware: Hardware
    """The paper's cluster."""
    layout: Layout
    """How OSDs lie on the drives."""
    os: System = System()
    """The system's tuning, for every host."""
    ceph: Ceph = Ceph()
    """Ceph's tuning."""
    pools: Annotated[dict[Name, Pool], Field(min_length=1)]
    """By name. A workload uses the first, unless it names another."""
    baseline: Baseline
    """The tests of bare drives and of the network."""
    benchmark: Benchmark
    """The tests of the cluster."""
    published: dict[Name, list[Published]] = {}
    """The paper's rows, by workload. Baselines go under `drives.<test>` and `network`."""
    sizing: Sizing = Field(Sizing(), exclude=True)
    """What `cephra size` goes by. It changes no measurement, so a run does not record it."""
    experiments: dict[Name, Experiment] = {}
    """By name, those that orch.experiment can run. cephra ships the papers' own."""
    experiment: Name | None = None
    """The one to run: its name, or the experiment itself."""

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
