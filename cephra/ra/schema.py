"""The schema of the pillar key `cephra`. Values that users may want to read are in pillar/defaults.sls."""

from __future__ import annotations

import urllib.parse
from typing import Annotated, Any, Literal

from pydantic import Field, IPvAnyNetwork, SecretStr, field_validator, model_validator

from cephra.ra.fields import (
    AnyCase,
    Count,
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
)
from cephra.ra.method import Baseline, Benchmark, Published

Target = Text | Annotated[list[Text], Field(min_length=1)]
"""A compound Salt target, or a list of minion ids."""


class Roles(Section):
    mon: Target | None = None
    osd: Target | None = None
    client: Target | None = None
    mgr: Target | None = None
    """By default, the first two monitors."""
    admin: Target | None = None
    """The monitor that is bootstrapped and runs Ceph's commands. By default, the first."""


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


class Cephadm(Section):
    image: Text | None = None
    pull: bool
    bootstrap_arguments: list[Text] = []
    deadline: Runtime


class Clock(Section):
    servers: Several[OptionName] = []
    max_offset: Time


class InfluxDB(Section):
    url: Text | None = None
    database: Name
    username: Text | None = None
    password: SecretStr | None = None

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        parts = urllib.parse.urlsplit(url or "")
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or "@" in url or parts.query):
            raise ValueError("should be like http://host:8086; a login goes in `username` and `password`")
        return url and url.rstrip("/")


class About(Section):
    title: Text
    source: Text | None = None
    software: Text | None = None
    assumptions: list[str] = []


class Hardware(Section):
    """What the paper used. Processor, memory and link are those of an OSD host."""

    osd_hosts: Count
    drives_per_host: Count
    mon_hosts: Count
    client_hosts: Count
    cpu: Text | None = None
    threads: Count | None = None
    memory: Size | None = None
    drive: Text | None = None
    drive_size: Size | None = None
    link: Rate | None = None


class Layout(Section):
    method: Annotated[Literal["lvm", "raw", "namespaces"], AnyCase]
    osds_per_drive: Annotated[Count, Field(le=16)]
    db_percent: Percent | None = None


class System(Section):
    sysctl: dict[OptionName, Value] = {}
    transparent_hugepages: Annotated[Literal["always", "madvise", "never"], AnyCase] | None = None


class Ceph(Section):
    config: dict[OptionName, dict[OptionName, Value]] = {}
    """Options by whom they are for: global, mon, mgr, osd, client, osd.3, osd/class:ssd."""


class Pool(Section):
    size: Annotated[Count, Field(le=10)]
    pg_num: Count | None = None
    """By default, about 100 placement groups an OSD."""


class Settings(Section):
    """The defaults, an RA and a site, merged."""

    ra: Name | None = None

    roles: Roles = Roles()
    networks: Networks = Networks()
    drives: Drives = Drives()
    cephadm: Cephadm
    time: Clock
    influxdb: InfluxDB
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

    @model_validator(mode="after")
    def _pools_exist(self) -> Settings:
        for name, workload in self.benchmark.workloads.items():
            if workload.pool is not None and workload.pool not in self.pools:
                known = ", ".join(self.pools)
                raise ValueError(f"benchmark.workloads.{name}.pool: no pool {workload.pool}; there is {known}")
        return self
