"""A minion's part of the plan, as the states find it in the pillar under `cephra:minion`.

`cephra.plan.minion_pillar` writes it. A key of a class with `total=False` is there only for the roles that need it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypedDict

from cephra.node.inventory.types import CrushRule
from cephra.tools.generator.s3_client import Access

ROLE_LABELS = ("mon", "mgr", "osd")
"""The roles that a host of the cluster has as labels of cephadm's."""


class Repository(TypedDict):
    version: str
    url: str
    """Of that version's packages."""
    key: str
    index: str
    """A file that it has if it serves this host's system."""


class Image(TypedDict, total=False):
    """Empty for a host that runs no Ceph daemon."""

    name: str | None
    deadline: float
    pull: bool
    certificate: str | None
    certified: list[str]
    """The registries that get the certificate."""


class Tuning(TypedDict):
    knobs: dict[str, str]
    """For the running system. The other keys make the same settings last over a reboot."""
    sysctl: dict[str, str]
    files: dict[str, str]
    mtu: dict[str, str]
    pinned: list[str]
    at_boot: bool
    open_files: str | None


class NodePillar(TypedDict):
    """The part that needs no survey."""

    roles: list[str]
    existing: bool
    may_tune: bool
    package_sets: list[str]
    repository: Repository | None
    versions: dict[str, str]
    image: Image
    time_servers: list[str]
    registries: str
    tuning: Tuning
    paths: dict[str, int | None]
    """The MTU to test, by the address of each peer."""


class DrivePlan(TypedDict):
    path: str
    id: str
    to_be_wiped: bool
    division: str
    osds: int
    db_percent: float


class PoolPlan(TypedDict, total=False):
    size: int
    erasure: dict[str, int] | None
    pg_num: int
    ec_optimizations: bool
    compression: str
    device_class: str
    crush_rule: str
    rule: CrushRule
    """Only on an existing cluster."""
    application: str
    mark: str
    """These two only for `cephra_ceph.pool_present`."""


class ClientKey(TypedDict):
    name: str
    key: str
    caps: dict[str, str]


class OptionArguments(TypedDict, total=False):
    """The arguments of one `option_present`. A secret option has no `value`, which would show in the rendered SLS."""

    who: str
    name: str
    value: str


class ClusterHost(TypedDict):
    name: str
    address: str
    labels: list[str]


OsdDevices = dict[str, str | bool | dict[str, list[str]]]
"""`method`, `encrypted`, and the `paths` of `data_devices` and `db_devices`."""


class Spec(TypedDict, total=False):
    """A service specification of cephadm."""

    service_type: str
    service_id: str
    placement: Mapping[str, str | int | list[str]]
    networks: list[str]
    spec: Mapping[str, object]
    unmanaged: bool


class GatewayPlan(TypedDict):
    spec: Spec
    pools: list[str]
    """For data. Each is a placement target of its own name."""
    access: Access
    config: dict[str, str]
    """The Ceph options that are set for these gateways alone."""
    options: str
    """A digest of the options that the daemons start with."""


class FileSystemPlan(TypedDict):
    spec: Spec
    pools: list[str]
    """For data, the default one first."""
    active: int
    options: str


class OsdHost(TypedDict, total=False):
    name: str
    osds: int
    specs: list[Spec]
    """For the OSDs that it still lacks."""
    bindings: dict[str, dict[str, str]] | None
    """Options by OSD, for a symmetric layout. In the pillar they have joined the admin's `config`."""


class Cephadm(TypedDict):
    """The keys of `cephra.cephadm` that the bootstrap reads."""

    image: str | None
    deadline: float
    pull: bool
    bootstrap_arguments: list[str]


class Admin(TypedDict, total=False):
    """On an existing cluster, the admin host gets only the keys up to `file_system`."""

    pools: dict[str, PoolPlan]
    at_full_size: bool
    client: ClientKey
    patience: float
    gateways: GatewayPlan
    file_system: FileSystemPlan
    address: str
    cephadm: Cephadm
    registry: dict[str, str] | None
    ssh_private_key: str
    hosts: list[ClusterHost]
    services: dict[str, list[str]]
    config: dict[str, dict[str, str]]
    options: list[OptionArguments]
    """The options of `config`, as the SLS may show them."""
    osd_hosts: list[OsdHost]
    osd_specs: list[Spec]
    osds: int
    own_options: list[str]
    adopted: bool


class ClusterPillar(TypedDict, total=False):
    """The part that builds and uses the cluster."""

    fsid: str
    adopted: bool
    ssh_public_key: str
    links: dict[str, str]
    drives: list[DrivePlan]
    client: dict[str, str]
    """`mon_host`, `keyring`, and for S3 or CephFS the text of clients.json as `clients`."""
    admin: Admin


class Server(TypedDict, total=False):
    """InfluxDB or Grafana on the monitoring host."""

    address: str
    port: int
    url: str
    username: str
    password: str
    database: str
    reader: list[str]
    """The name and password of Grafana's user in InfluxDB."""
    provisioning: dict[str, str]
    dashboards: str


class MinionPillar(NodePillar, ClusterPillar, total=False):
    signing_key: str
    monitoring: dict[str, Server]
