"""What a load host and the measuring loop need of any driver, also of one that no workload can name."""

from __future__ import annotations

import abc
import signal
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from cephra.drivers.task import Request, Task
from cephra.tools import fio


@dataclass(frozen=True)
class Program:
    """The habits of the program that a task runs."""

    prints_json: bool = False
    status_when_ended: int = -signal.SIGTERM
    """Its exit status when cephra ends it early with SIGTERM, and it prints its result."""
    module: str | None = None
    """If the program is cephra's own: the module whose `main` runs in place of the command's first word."""
    live_latency_from_issue: bool = False
    """Whether its live latency counts from when an I/O was issued, even at a fixed rate."""


FIO = Program(prints_json=True, status_when_ended=fio.SIGNALLED, live_latency_from_issue=True)
GENERATOR = Program(prints_json=True, module="cephra.drivers.generator")


class Extent(NamedTuple):
    """A part of a block device, in bytes."""

    path: str
    offset: int
    length: int


class Host(Protocol):
    """What a driver can ask of the host on which it prepares a task."""

    def claim_blank_drive(self, path: str, drive_id: str, fsid: str, span: int | None, writes: bool) -> Extent:
        """Inspect a drive afresh and return the part that may be tested. Raises unless the drive is blank."""

    def claim_free_volume(self, path: str, drive_id: str, fsid: str, span: int | None, volume: str) -> Extent:
        """Inspect a drive afresh and return the part of `volume` to fill. Raises unless it is cephra's and free."""

    def open_ports(self, interface: str, ports: str, seconds: int) -> None:
        """Open TCP ports in the host's firewall for a while."""


class BaseDriver(abc.ABC):
    """Turns the conductor's requests into commands on a load host."""

    @abc.abstractmethod
    def prepare(self, request: Request, host: Host) -> Task:
        """Make the task for one request. This runs on the load host, just before the load starts."""

    def program(self, request: Request) -> Program:
        """Describe the program that a request runs."""
        return Program()
