"""The names, addresses and folders of the lab. A machine has one lab."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
CACHE = Path("/var/cache/cephra-lab")
DATA = Path("/var/lib/cephra-lab")
RUNTIME = Path("/run/cephra-lab")
LOCK = Path("/run/cephra-lab.lock")

OWNER = DATA / "workspace"
LOGS = DATA / "logs"
RELAY = RUNTIME / "relay"
NAMESPACES = RUNTIME / "net"

# The units in rootfs/ and site.sls repeat these.
PUBLISH_PORT = 14505
RETURN_PORT = 14506
INFLUXDB_PORT = 18086
INFLUXDB_BACKUP_PORT = 18088
GRAFANA_PORT = 13000

DRIVE_BYTES = 12 * 2**30


@dataclass(frozen=True)
class Node:
    number: int

    @property
    def name(self) -> str:
        return f"node{self.number}"

    @property
    def address(self) -> str:
        return f"192.0.2.{10 + self.number}/24"

    @property
    def folder(self) -> Path:
        return DATA / self.name

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def namespace(self) -> Path:
        return NAMESPACES / self.name


NODES = (Node(1), Node(2), Node(3))
