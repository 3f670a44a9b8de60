"""From what the conductor asks for to the commands that do it. The node builds every command itself."""

from __future__ import annotations

from dataclasses import replace

from cephra import drivers
from cephra.drivers.task import BESIDE, Request, Task
from cephra.errors import CephraError
from cephra.node.disks import guard
from cephra.node.tuning import firewalld
from cephra.tools import fio, iperf

__all__ = ["Task", "prepare"]


def prepare(request: Request) -> Task:
    kind, name, test = request["kind"], request["name"], request.get("test", {})
    if kind in drivers.DRIVERS:
        return replace(drivers.named(kind).task(request), is_beside=BESIDE in name)
    if kind == "drive":
        drive = guard.find(request["path"], request["id"], request["fsid"])
        guard.require_blank(drive)
        region = guard.baseline_region(drive["size"], request["span"])
        return Task(name, fio.on_drive(test, drive["path"], *region), fio.Reader(), ramp_s=test.get("ramp_s", 0))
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
