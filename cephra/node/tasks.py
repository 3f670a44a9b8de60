"""From what the conductor asks for to the commands that do it. The node builds every command itself."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from cephra.errors import CephraError
from cephra.node import client, guard
from cephra.tools import fio, iperf, rados
from cephra.tools.command import run


class Reader(Protocol):
    rates: dict[str, Any]
    measured_s: float
    """For how long all of the tool's clients have been past their ramp."""

    def feed(self, text: str) -> None: ...

    def output(self) -> str: ...


class PlainReader:
    def __init__(self) -> None:
        self.rates: dict[str, Any] = {}
        self.measured_s = 0.0
        self._pieces: list[str] = []

    def feed(self, text: str) -> None:
        self._pieces.append(text)

    def output(self) -> str:
        return "".join(self._pieces)


@dataclass(frozen=True)
class Task:
    name: str
    argv: list[str]
    reader: Reader = field(default_factory=PlainReader)
    is_server: bool = False
    """A server starts at once, so that it listens by the agreed time."""
    ramp_s: float = 0


def prepare(request: Mapping[str, Any]) -> Task:
    kind, name, test = request["kind"], request["name"], request.get("test", {})
    ramp_s = test.get("ramp_s", 0)
    if kind == "rbd":
        images = [client.image_name(number) for number in request["clients"]]
        return Task(name, fio.on_images(test, client.USER, request["pool"], images), fio.Reader(), ramp_s=ramp_s)
    if kind == "rados":
        return Task(name, rados.bench(test, client.USER, request["pool"], request["client"]), rados.Reader(test))
    if kind == "drive":
        drive = guard.find(request["path"], request["id"], request["fsid"])
        guard.require_blank(drive)
        region = guard.baseline_region(drive["size"], request["span"])
        return Task(name, fio.on_drive(test, drive["path"], *region), fio.Reader(), ramp_s=ramp_s)
    if kind == "iperf-server":
        if shutil.which("firewall-cmd"):
            opening = [f"--add-port={iperf.PORT}/tcp", f"--timeout={test['runtime_s'] + 60}"]
            run(["firewall-cmd", *opening], check=False)
        return Task(name, iperf.server(request["address"]), is_server=True)
    if kind == "iperf-client":
        return Task(name, iperf.client(request["source"], request["target"], test["runtime_s"], test["streams"]))
    raise CephraError(f"unknown kind of load: {kind}")
