"""What the conductor asks a load host to run, and the command that the host makes of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from cephra.model.figures import Flows

Request = Mapping[str, Any]
"""One process to run, as it comes through Salt. `kind` names the driver, and `name` the process.

It is never a command line: the host builds every command itself.
"""
Requests = Mapping[str, Sequence[Request]]
"""The requests of each host."""
BESIDE = "+"
"""A process that runs beside a point is named by its workload, this sign, and its own name."""


class Reader(Protocol):
    """Follows a command's output while it runs."""

    rates: Flows
    """The figures of the last second."""
    measured_s: float
    """For how long all of the tool's clients have been past their ramp."""

    def feed(self, text: str) -> None:
        """Take the next piece of output, which need not end with a line."""

    def output(self) -> str:
        """Return as much of the output as the driver's `parse` needs."""


class PlainReader:
    """Keeps the output of a tool that has no live figures."""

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
        """The module of cephra whose `main` runs beside the tool and ends with it, and its arguments. May be empty."""

    def prepare(self, argv: Sequence[str], folder: Path) -> list[str]:
        """Make the folder ready, and return the command with the options that have it keep the record."""

    def added_to(self, output: str, folder: Path) -> str:
        """Return the tool's output, with the figures from the record added."""


@dataclass(frozen=True)
class Task:
    """A command that a load host runs."""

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


def join_requests(by_workload: Mapping[str, Requests]) -> Requests:
    """Join a point's own requests, which come first, with those of the loads beside it, whose names get a prefix."""
    joined: dict[str, list[Request]] = {}
    for position, (workload, by_host) in enumerate(by_workload.items()):
        prefix = f"{workload}{BESIDE}" if position else ""
        for host, requests in by_host.items():
            joined.setdefault(host, []).extend({**request, "name": prefix + request["name"]} for request in requests)
    return joined
