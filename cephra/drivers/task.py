"""What the conductor asks a load host to run, and the command that the host makes of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from cephra.tools.results import Flows

Request = Mapping[str, Any]
"""Comes through Salt. `kind` names the driver and `name` the process. The host builds every command itself."""
Requests = Mapping[str, Sequence[Request]]
"""By host."""
BESIDE = "+"
"""In the name of a process that runs beside a point, between its workload and its own name."""


class Reader(Protocol):
    """Follows a command's output while it runs."""

    rates: Flows
    measured_s: float
    """For how long all of the tool's clients have been past their ramp."""

    def feed(self, text: str) -> None: ...

    def output(self) -> str: ...


class PlainReader:
    """For a tool without live figures."""

    def __init__(self) -> None:
        self.rates: Flows = {}
        self.measured_s = 0.0
        self._pieces: list[str] = []

    def feed(self, text: str) -> None:
        self._pieces.append(text)

    def output(self) -> str:
        return "".join(self._pieces)


class IoLog(Protocol):
    """A record of a tool's single I/Os, in its working folder, from which more figures are made at its end."""

    @property
    def follower(self) -> Sequence[str]:
        """A module of cephra whose `main` runs beside the tool and ends with it, and its arguments. May be empty."""

    def prepare(self, argv: Sequence[str], folder: Path) -> list[str]:
        """Make the folder ready, and return the command with the options that have it keep the record."""

    def added_to(self, output: str, folder: Path) -> str:
        """The tool's output, with those figures."""


@dataclass(frozen=True)
class Task:
    name: str
    argv: list[str]
    reader: Reader = field(default_factory=PlainReader)
    is_server: bool = False
    """A server starts at once, so that it listens by the agreed time."""
    ramp_s: float = 0
    attached: Sequence[str] = ()
    """The devices and folders that it writes to. It is started only if cephra has mapped or mounted each."""
    environment: Mapping[str, str] = field(default_factory=dict)
    io_log: IoLog | None = None
    is_beside: bool = False
    """If so, it is left out of the live figures."""


def at_once(loads: Mapping[str, Requests]) -> Requests:
    """By workload: a point's own requests, and then those of the loads beside it."""
    joined: dict[str, list[Request]] = {}
    for number, (workload, requests) in enumerate(loads.items()):
        for host, own in requests.items():
            named = ({**each, "name": f"{workload}{BESIDE}{each['name']}"} for each in own)
            joined.setdefault(host, []).extend(named if number else own)
    return joined
