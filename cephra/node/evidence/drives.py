"""How long a host's drives took over their I/O, and whether they ran hot."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from cephra.node.disks import drives, nvme
from cephra.node.evidence.counting import growth, known, ratio
from cephra.node.evidence.types import DriveHealth, DriveWork, Evidence
from cephra.node.inventory import pcie
from cephra.node.inventory.types import ListedDrive
from cephra.node.sysfs import read

STAT = {"reads": 0, "read": 2, "read_ms": 3, "writes": 4, "written": 6, "write_ms": 7, "busy_ms": 9, "queue_ms": 10}
"""Each one's place in a block device's `stat`."""
SECTOR, ZERO_CELSIUS = 512, 273


def chosen(ids: Collection[str], devices: Collection[str]) -> list[ListedDrive]:
    """The site names its drives by `ids`, and an existing cluster its OSDs' `devices`."""
    return [drive for drive in drives.listing() if drive["id"] in ids or set(drive["devices"]) & set(devices)]


def _controller(drive: ListedDrive) -> Path | None:
    return nvme.controller(drives.BLOCK / Path(drive["path"]).name)


class DriveReading:
    def __init__(self, own: Sequence[ListedDrive]) -> None:
        self._began, self._before = time.monotonic(), [(drive, _counters(drive)) for drive in own]

    def since(self) -> Iterator[Evidence]:
        seconds = time.monotonic() - self._began
        yield {"drives": {d["id"]: _work(d, growth(before, _counters(d)), seconds) for d, before in self._before}}


def _counters(drive: ListedDrive) -> dict[str, float]:
    rows = [row for name in drive["devices"] for path in drives.stat_files(name) if (row := read(path).split())]
    return {key: sum(int(row[place]) for row in rows) for key, place in STAT.items()}


def _work(drive: ListedDrive, grown: dict[str, float], seconds: float) -> DriveWork:
    controller = _controller(drive)
    found: DriveWork = known(
        path=drive["path"],
        model=drive["model"],
        devices=drive["devices"],
        read_iops=ratio(grown.get("reads"), seconds),
        write_iops=ratio(grown.get("writes"), seconds),
        read_bytes_per_s=ratio(grown.get("read"), seconds / SECTOR),
        write_bytes_per_s=ratio(grown.get("written"), seconds / SECTOR),
        read_lat_s=ratio(grown.get("read_ms"), 1000 * grown.get("reads", 0)),
        write_lat_s=ratio(grown.get("write_ms"), 1000 * grown.get("writes", 0)),
        queue=ratio(grown.get("queue_ms"), 1000 * seconds),
        busy=min(grown.get("busy_ms", 0) / 1000 / seconds, 1.0),
        pcie=controller and pcie.link(controller / "device", "current"),
        pcie_at_best=controller and pcie.link(controller / "device", "max"),
    )
    return found


class HealthReading:
    """Some drives pause their I/O while they put together their SMART log."""

    def __init__(self, own: Sequence[ListedDrive]) -> None:
        self._devices = {drive["id"]: f"/dev/{found.name}" for drive in own if (found := _controller(drive))}
        self._before = {name: nvme.health(device) for name, device in self._devices.items()}

    def since(self) -> Iterator[Evidence]:
        logs = {name: log for name, device in self._devices.items() if (log := nvme.health(device))}
        if logs:
            yield {"health": {name: health(self._before[name], log) for name, log in logs.items()}}


def health(before: dict[str, float], after: dict[str, float]) -> DriveHealth:
    """A drive has two steps of throttling, which it counts in seconds. Above its warning level it counts minutes."""
    grown = growth(before, after)
    throttled_s = sum(grown.get(f"thm_temp{step}_total_time", 0) for step in (1, 2))
    found: DriveHealth = known(
        celsius=after["temperature"] - ZERO_CELSIUS if after.get("temperature") else None,
        throttled_s=float(max(throttled_s, 60 * grown.get("warning_temp_time", 0))),
        throttlings=int(sum(grown.get(f"thm_temp{step}_trans_count", 0) for step in (1, 2))),
        media_errors=int(grown.get("media_errors", 0)),
    )
    return found
