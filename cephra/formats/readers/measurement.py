"""The measurement that every reader returns, with its time and its workload."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cephra.tools.results import Client

MIN_SPAN_S = 0.001
"""A shorter span counts as this long, so that its length can divide."""


class Span(NamedTuple):
    """When a measurement ran, in seconds since the epoch."""

    start: float
    end: float
    is_utc: bool = True
    """False if the tool printed its host's local time, which can be compared only with other local times."""

    def measure_overlap(self, other: Span) -> float:
        """Return the share of the shorter of the two spans that lies within the longer."""
        shorter_s = min(self.end - self.start, other.end - other.start)
        overlap_s = min(self.end, other.end) - max(self.start, other.start)
        return overlap_s / max(shorter_s, MIN_SPAN_S)


class Workload(NamedTuple):
    """What one client did."""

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
    """A network path's `bits_per_s` and `reverse_bits_per_s`. None for a measurement of storage."""
    span: Span | None = None
    notes: Sequence[str] = ()
    workloads: Sequence[Workload] = ()
    """The workload of each client."""
    label: str = ""
    """The host or file that a paste names for it."""


def add_client_counts(counts: Sequence[int | None]) -> int | None:
    """Return the sum of the counts, or None if one of them is unknown."""
    total = 0
    for count in counts:
        if not count:
            return None
        total += count
    return total
