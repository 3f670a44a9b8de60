"""What the conductor asks a load host to run, and the command that the host makes of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from cephra.tools.results import Flows

Request = Mapping[str, Any]
"""Comes through Salt. `kind` names the driver and `name` the process. The host builds every command itself."""
Requests = Mapping[str, Sequence[Request]]
"""By host."""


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


@dataclass(frozen=True)
class Task:
    name: str
    argv: list[str]
    reader: Reader = field(default_factory=PlainReader)
    is_server: bool = False
    """A server starts at once, so that it listens by the agreed time."""
    ramp_s: float = 0
