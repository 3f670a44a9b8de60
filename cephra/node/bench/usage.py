"""What a host's processors, memory, drives and NICs are doing, from the kernel's counters."""

from __future__ import annotations

import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, TypedDict

from cephra.node.bench.power import PowerMeter
from cephra.node.ceph.counters import ClusterState
from cephra.node.disks import drives
from cephra.node.evidence.types import Evidence
from cephra.node.inventory import host, nics
from cephra.node.sysfs import read

NET = Path("/sys/class/net")
DRIVE_FIELDS = {
    "read_iops": (0, 1),
    "read_bytes_per_s": (2, 512),
    "write_iops": (4, 1),
    "write_bytes_per_s": (6, 512),
    "busy": (9, 0.001),
}
"""Each one's place in a block device's `stat`, and its unit."""
NIC_FILES = {"rx_bytes_per_s": "statistics/rx_bytes", "tx_bytes_per_s": "statistics/tx_bytes"}

Counters = dict[str, dict[str, float]]


class Usage(TypedDict, total=False):
    """One second of a host. The observer adds its `time`, and on the admin host `ceph`."""

    time: float
    cpu: float
    memory_bytes: int
    watts: float
    drives: Counters
    nics: Counters
    flapped: list[str]
    ceph: ClusterState | None
    evidence: list[Evidence]
    """Only after a load's last end."""


class _LinkState(NamedTuple):
    carrier_changes: str
    is_standby: bool


class _Reading(NamedTuple):
    time: float
    ticks: int
    idle: int
    drives: Counters
    nics: Counters
    links: dict[str, _LinkState]


class Meter:
    def __init__(self, drive_ids: Collection[str], interfaces: Collection[str]) -> None:
        own = [drive for drive in drives.listing() if drive["id"] in drive_ids]
        self._stats = {
            drive["id"]: [path for name in drive["devices"] for path in drives.stat_files(name)] for drive in own
        }
        self._interfaces, self._power = interfaces, PowerMeter()
        self._watched = {name: NET / name for name in interfaces}
        # A bond keeps its carrier while any of its ports has one.
        for name in interfaces:
            self._watched |= {f"{name} (port {port.name})": port for port in nics.ports(NET / name)}
        self._before = self._counters()

    def sample(self) -> Usage:
        """Rates since the last sample. `cpu` and `busy` are shares of 1."""
        before, now = self._before, self._counters()
        self._before = now
        seconds, ticks, idle = now.time - before.time, now.ticks - before.ticks, now.idle - before.idle
        memory = host.memory()
        drive_rates = _rates(before.drives, now.drives, seconds)
        for rates in drive_rates.values():
            rates["busy"] = min(rates["busy"], 1)
        power: Usage = {"watts": watts} if (watts := self._power.watts()) else {}
        return {
            **power,
            "cpu": round(min(max(1 - idle / ticks, 0), 1), 4) if ticks > 0 else 0,
            "memory_bytes": memory["MemTotal"] - memory["MemAvailable"],
            "drives": drive_rates,
            "nics": _rates(before.nics, now.nics, seconds),
            "flapped": [name for name in self._watched if _flapped(before.links[name], now.links[name])],
        }

    def close(self) -> None:
        """It keeps nothing open."""

    def _counters(self) -> _Reading:
        with Path("/proc/stat").open() as stream:
            # Guests' time, after these eight, is already in the first two.
            ticks = list(map(int, stream.readline().split()[1:9]))
        return _Reading(
            time=time.monotonic(),
            ticks=sum(ticks),
            idle=ticks[3] + ticks[4],
            drives={name: _drive(paths) for name, paths in self._stats.items()},
            nics={
                name: {key: int(read(NET / name / file) or 0) for key, file in NIC_FILES.items()}
                for name in self._interfaces
            },
            links={
                name: _LinkState(read(path / "carrier_changes"), nics.is_standby(path))
                for name, path in self._watched.items()
            },
        )


def _flapped(before: _LinkState, now: _LinkState) -> bool:
    """Whether a link went down or came up. A port that stood by all the while carried nothing, and does not count."""
    return before != now and not (before.is_standby and now.is_standby)


def _drive(paths: list[Path]) -> dict[str, float]:
    rows = [row for path in paths if (row := read(path).split())]
    return {key: sum(int(row[place]) for row in rows) * unit for key, (place, unit) in DRIVE_FIELDS.items()}


def _rates(before: Counters, now: Counters, seconds: float) -> Counters:
    return {
        name: {key: round(max(value - before[name][key], 0) / seconds, 3) for key, value in counters.items()}
        for name, counters in now.items()
    }
