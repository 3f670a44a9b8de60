"""What the conductor asks of the load hosts, and the hooks that follow a load while it runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cephra.drivers.data import FILL_S
from cephra.drivers.task import Requests
from cephra.master.bus import Event
from cephra.model.figures import Flows
from cephra.model.point import Point

NOTICE_S = 2
"""The time from the decision to finish a load until its end, so that all hosts end together."""


class Second(NamedTuple):
    """One second of a load, over all hosts."""

    at: float
    measured_s: float
    """For how long every client has been past its ramp."""
    rates: Flows
    """By direction, with fio's coarse histogram. Empty if no I/O was completed."""


class LoadHook:
    """Follows one load, and can end it. Its methods run while the conductor waits, so none of them may wait."""

    def reason_to_stop(self, start: float) -> str | None:
        """Say why the load that began at `start` must end without a result. This is asked each second."""
        return None

    def is_enough(self, second: Second) -> bool:
        """Take one second's figures, and tell whether the load should end now, with its result."""
        return False

    def hear(self, event: Event) -> None:
        """Take an event of any minion."""

    def tick(self) -> None:
        """Do what is due. This is called several times a second."""

    def raise_if_stopped(self) -> None:
        """Raise if this hook stopped the load for a reason that forbids another attempt."""


@dataclass(frozen=True, kw_only=True)
class Order:
    """One load, which starts on all its hosts at the same moment."""

    label: str
    requests: Requests
    runtime_s: float
    """How long it should run after its ramp. Tools that take much longer are killed."""
    ramp_s: float = 0
    hooks: Sequence[LoadHook] = ()
    evidence_s: float = 0
    """For how long after the ramp the hosts gather evidence for the diagnosis."""
    may_batch: bool = False
    """Whether the figures of those seconds may come late, several at a time."""
    paper: Mapping[str, float] = field(default_factory=dict)
    """The paper's figures, which are shown beside the live ones."""
    point: Point | None = None
    """The point that it measures, in whose unit the live figures are shown."""
    is_fill: bool = False
    """A fill has no time of its own and is not measured. It lasts for as long as it writes."""

    @classmethod
    def fill(cls, label: str, requests: Requests, hooks: Sequence[LoadHook] = ()) -> Order:
        """Order a load that writes data until it is done."""
        return cls(label=label, requests=requests, runtime_s=FILL_S, hooks=hooks, is_fill=True)
