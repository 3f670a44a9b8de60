"""Workloads that run at the same time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cephra import drivers
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.ra import keys


def joined(point: Point, names: Sequence[str], alone: Mapping[str, Sequence[Point]]) -> Point:
    """The point, with the last of each named workload beside it: for the same time, and on other images."""
    where, beside = f"cephra.benchmark.workloads.{point.workload}.beside", list[Point]()
    for name in names:
        if name not in alone:
            raise CephraError(f"{where}: no workload {name}; {keys.suggestion(name, alone)}")
        other, earlier = alone[name][-1], (point, *beside)
        for fault in _faults(other, earlier):
            raise CephraError(f"{where}: {name} {fault}")
        first = sum(each.clients for each in earlier if each.tool == other.tool)
        timed = replace(other, ramp_s=point.ramp_s, runtime_s=point.runtime_s, until_steady=None)
        beside.append(replace(timed, read_ahead=None, first_client=first))
    return replace(point, beside=tuple(beside))


def _faults(other: Point, earlier: Sequence[Point]) -> Iterator[str]:
    driver, main = drivers.named(other.tool), earlier[0]
    if any(each.workload == other.workload for each in earlier):
        yield "would run twice"
    if other.latency_limit or other.failure or other.mode in driver.single_passes:
        yield "is no steady load"
    if main.ramp_s and not driver.has_ramp:
        yield f"has no ramp, so give {main.workload} `ramp: 0`"
    for each in (each for each in earlier if drivers.named(each.tool).works_on == driver.works_on):
        if driver.works_on == "objects":
            yield f"and {each.workload} each need all the room for objects and files; one of them must be on RBD"
        if each.tool != other.tool:
            yield f"and {each.workload} share the images, so they need the same tool"
