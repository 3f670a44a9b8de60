"""The schema of what is local to a site: its hosts, its drives, and the way to its cluster."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field, IPvAnyNetwork, SecretStr

from cephra.ra.fields import (
    AnyCase,
    OptionName,
    Runtime,
    Section,
    Several,
    Size,
    Text,
    Time,
    Whole,
)

Target = Text | Annotated[list[Text], Field(min_length=1)]
"""A compound Salt target, or a list of minion ids."""

Liberty = Literal[
    "ceph_options", "os_tuning", "drop_caches", "flags", "network_baseline", "drive_baseline", "stop_osds"
]


class Mirror(Section):
    """An entry of containers-registries.conf."""

    location: Text
    """Where the images are, as host[:port][/path]."""
    prefix: Text | None = None
    """The names that are looked up there. By default, `location`."""
    insecure: bool = False
    """Allows plain HTTP, and certificates that are not trusted."""
    blocked: bool = False
    """Forbids pulling these images."""


class Ssh(Section):
    private_key: SecretStr
    """In a form that OpenSSH reads."""
    public_key: Text
    """One line, as in authorized_keys."""


class Existing(Section):
    allow: Several[Annotated[Liberty, AnyCase]] = []
    """What cephra may do there besides using pools and a key of its own. docs/existing-cluster.md explains each."""
    hosts: Target | None = None
    """Minions on the cluster's OSD hosts, if there are any. Their CPU and network are then sampled."""
    crush_rule: Text | None = None
    """The replicated CRUSH rule whose OSDs are measured. By default, the one that a new pool would get."""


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
