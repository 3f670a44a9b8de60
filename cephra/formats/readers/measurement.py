"""What every reader gives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cephra.tools.results import Client


class Span(NamedTuple):
    start: float
    end: float
    is_utc: bool = True
    """Otherwise the tool printed its host's local time, which compares only with its like."""

    def share_with(self, other: Span) -> float:
        """How much of the shorter of the two lies within the longer."""
        shorter = min(self.end - self.start, other.end - other.start)
        return (min(self.end, other.end) - max(self.start, other.start)) / max(shorter, 0.001)


class Workload(NamedTuple):
    pattern: str
    """fio's word, such as `randread`. It is `reads` or `writes` where the output does not tell their order."""
    block_size: str


@dataclass(frozen=True)
class Measurement:
    """Clients that one file shows to have run together, or one test of a network path."""

    name: str
    identity: str
    """The same for two copies of one measurement, and for no others."""
    clients: Sequence[Client] = ()
    count: int | None = 1
    """How many clients those stand for. None where fio reported a group as one."""
    rates: Mapping[str, float | None] | None = None
    """Of a network path."""
    span: Span | None = None
    notes: Sequence[str] = ()
    workloads: Sequence[Workload] = ()
    """One for each client."""
    label: str = ""
    """The host or file that a paste names for it."""
