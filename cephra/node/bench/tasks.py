"""From what the conductor asks for to the commands that do it. The node builds every command itself."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from cephra import drivers
from cephra.drivers.task import BESIDE, Request, Task
from cephra.errors import CephraError
from cephra.node.disks import drives, guard, sampling
from cephra.node.tuning import firewalld
from cephra.tools import fio, iperf

__all__ = ["Task", "prepare", "prepared"]


@dataclass(frozen=True)
class DriveTask(Task):
    """fio on a bare drive."""

    writes: tuple[Path, sampling.Region] | None = None
    """The device and the part of it that is written."""


@contextlib.contextmanager
def prepared(requests: Sequence[Request]) -> Iterator[list[Task]]:
    """The tasks for these requests. The bare drives that they write count as blank again afterwards."""
    with ThreadPoolExecutor(drives.AT_ONCE) as threads:
        tasks = list(threads.map(prepare, requests))
    with contextlib.ExitStack() as marks:
        for task in tasks:
            if isinstance(task, DriveTask) and task.writes:
                marks.enter_context(sampling.marked(*task.writes))
        yield tasks


def prepare(request: Request) -> Task:
    kind, name, test = request["kind"], request["name"], request.get("test", {})
    if kind in drivers.DRIVERS:
        return replace(drivers.named(kind).task(request), is_beside=BESIDE in name)
    if kind == "drive":
        return _on_drive(request)
    if kind == "free-volume":
        return _on_free_volume(request)
    port = iperf.PORT + request.get("stream", 0)
    if kind == "iperf-server":
        if port == iperf.PORT:
            ports = f"{port}-{port + test['streams'] - 1}" if test.get("streams", 1) > 1 else str(port)
            firewalld.open_for(request.get("interface", ""), ports, test.get("runtime_s", 0) + 60)
        return Task(name, iperf.server(request["address"], port), is_server=True)
    if kind == "iperf-client":
        streams = 1 if "stream" in request else test["streams"]
        return Task(name, iperf.client(request["source"], request["target"], test["runtime_s"], streams, port))
    raise CephraError(f"unknown kind of load: {kind}")


def _on_drive(request: Request) -> Task:
    test = request["test"]
    drive = guard.find(request["path"], request["id"], request["fsid"])
    guard.require_blank(drive)
    region = sampling.Region(*guard.baseline_region(drive["size"], request["span"]))
    writes = None if test["mode"] in ("read", "randread") else (Path(drive["path"]), region)
    argv = fio.on_drive(test, drive["path"], *region)
    return DriveTask(request["name"], argv, fio.Reader(), ramp_s=test.get("ramp_s", 0), writes=writes)


def _on_free_volume(request: Request) -> Task:
    """Fill a volume that cephra made for an OSD, and that has none yet."""
    drive = guard.find(request["path"], request["id"], request["fsid"])
    volume = guard.free_volume(drive, request["volume"], request["fsid"])
    region = guard.baseline_region(volume["size"], request["span"])
    return Task(request["name"], fio.on_drive(fio.FILL, request["volume"], *region), fio.Reader())
