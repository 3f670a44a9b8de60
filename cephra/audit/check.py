"""What a check is: what it looks at, what it concludes, the next step, and where that comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from cephra.audit.cluster import Cluster
from cephra.english import some_of

Severity = Literal["critical", "warning", "advice"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "advice")
"""`critical` puts data or service at risk, `warning` costs speed or safety, and `advice` may well be meant."""
DOCS = "https://docs.ceph.com/en/latest/"
HEALTH_DOCS = f"{DOCS}rados/operations/health-checks/"
CRUSH_DOCS = f"{DOCS}rados/operations/crush-map/"
PG_DOCS = f"{DOCS}rados/operations/placement-groups/"
HARDWARE_DOCS = f"{DOCS}start/hardware-recommendations/"


@dataclass(frozen=True)
class Seen:
    """Something that a check objects to."""

    severity: Severity
    evidence: str
    where: Sequence[str] = ()
    """All OSDs, hosts or pools that have it."""


@dataclass(frozen=True)
class Unseen:
    """A part of a check that could not be done. The check then does not count as passed."""

    reason: str


@dataclass(frozen=True)
class InFindings:
    """Something that a check objects to, and that a finding of the diagnosis has said already."""


Outcome = Seen | Unseen | InFindings
Look = Callable[[Cluster], Iterable[Outcome]]


@dataclass(frozen=True)
class Check:
    """One thing to audit. It passes if `look` gives nothing."""

    name: str
    summary: str
    advice: str
    source: str
    look: Look


def check(name: str, summary: str, advice: str, source: str) -> Callable[[Look], Check]:
    """Make the decorated function a check. One at the top level of a module in `cephra.audit.checks` is applied."""
    return lambda look: Check(name, summary, advice, source, look)


def name_pools(names: Sequence[str]) -> str:
    return f"{'pool' if len(names) == 1 else 'pools'} {some_of(names, 3)}"


def group_pools(severity: Severity, fault_by_pool: Mapping[str, str | None]) -> Iterator[Seen]:
    """Say each fault once, with the pools that have it."""
    pools_by_fault: dict[str, list[str]] = {}
    for pool, fault in fault_by_pool.items():
        if fault:
            pools_by_fault.setdefault(fault, []).append(pool)
    for fault, pools in pools_by_fault.items():
        yield Seen(severity, f"{name_pools(pools)}: {fault}", pools)
