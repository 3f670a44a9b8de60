"""Folds single points back into workloads, whose lists give those points and no others."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from cephra.errors import CephraError
from cephra.formats.importers.imported import Imported
from cephra.ra.keys import fold

MAX_WORKLOADS = 1000
MAX_NAME_LENGTH = 48
BINARY_UNITS = {"TiB": 2**40, "GiB": 2**30, "MiB": 2**20, "KiB": 2**10}


class Profiles(NamedTuple):
    """The pool profiles of a point's data, and of its images' metadata."""

    data: str
    images: str


UNKNOWN_POOL = Profiles("existing volumes", "existing volumes")
"""Stands for a pool that CBT did not make, and that the job therefore does not describe."""

FixedSettings = tuple[tuple[str, str | int | None], ...]
"""The keys of a workload that take no list, with their values."""


class Point(NamedTuple):
    """One measurement of a CBT job, in the terms of a workload."""

    label: str
    profiles: Profiles
    fixed: FixedSettings
    block_size: int
    clients: int
    queue_depth: int


class _Series(NamedTuple):
    """What points must have in common to be in one workload."""

    label: str
    profiles: Profiles
    fixed: FixedSettings


class _Sweep(NamedTuple):
    """The points of a series that have every combination of some block sizes, clients and queue depths."""

    series: _Series
    lists: dict[str, list[int]]


def normalize_name(name: object) -> str:
    """Spell a value from a job as a `Section` spells its keys, so that it can name one."""
    return fold(str(name))


def format_exact_size(size: int) -> str | int:
    """Write a size in the largest unit that divides it. Unlike the sizes in a report, it is never rounded."""
    for unit, unit_bytes in BINARY_UNITS.items():
        if size and size % unit_bytes == 0:
            return f"{size // unit_bytes}{unit}"
    return size


def choose_free_name(wanted: str, taken: Collection[str]) -> str:
    """Make a valid name for a workload or a pool, with a number at its end if it is taken."""
    stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", wanted).strip("-_.")[:MAX_NAME_LENGTH] or "workload"
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def fold_into_workloads(
    points: Iterable[Point], pool_names: Mapping[Profiles, str], imported: Imported | None = None
) -> dict[str, dict[str, object]]:
    """Return a site's `benchmark.workloads` for these points, and report each series that needs several."""
    sweeps = [_make_sweep(point) for point in points]
    for key in ("queue_depth", "clients", "block_size"):
        sweeps = _merge_sweeps(sweeps, key)
    if len(sweeps) > MAX_WORKLOADS:
        raise CephraError(f"benchmarks: its points make {len(sweeps):,} workloads; the limit is {MAX_WORKLOADS:,}")
    workloads: dict[str, dict[str, object]] = {}
    names_by_series: dict[_Series, list[str]] = {}
    for sweep in sweeps:
        name = choose_free_name(sweep.series.label, workloads)
        workloads[name] = _make_workload(sweep, pool_names)
        names_by_series.setdefault(sweep.series, []).append(name)
    for names in names_by_series.values():
        if imported and len(names) > 1:
            imported.note_difference(
                " and ".join(names),
                "they are one sweep of the job, split as a workload has every combination of its clients and depths; "
                "each gets a curve of its own",
            )
    return workloads


def _make_sweep(point: Point) -> _Sweep:
    lists = {"block_size": [point.block_size], "clients": [point.clients], "queue_depth": [point.queue_depth]}
    return _Sweep(_Series(point.label, point.profiles, point.fixed), lists)


def _merge_sweeps(sweeps: list[_Sweep], key: str) -> list[_Sweep]:
    """Merge the sweeps that differ only in their list for one key."""
    merged: dict[object, _Sweep] = {}
    for sweep in sweeps:
        other_lists = tuple(tuple(values) for name, values in sweep.lists.items() if name != key)
        common_part = (sweep.series, other_lists)
        if common_part not in merged:
            merged[common_part] = _Sweep(sweep.series, {**sweep.lists, key: []})
        merged[common_part].lists[key].extend(sweep.lists[key])
    return list(merged.values())


def _make_workload(sweep: _Sweep, pool_names: Mapping[Profiles, str]) -> dict[str, object]:
    lists: dict[str, Sequence[str | int]] = dict(sweep.lists)
    lists["block_size"] = [format_exact_size(size) for size in sweep.lists["block_size"]]
    workload: dict[str, object] = dict(sweep.series.fixed)
    for key, values in lists.items():
        workload[key] = values if len(values) > 1 else values[0]
    if len(pool_names) > 1:
        workload["pool"] = pool_names[sweep.series.profiles]
    return workload
