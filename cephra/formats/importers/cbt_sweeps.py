"""Folds single points back into workloads, whose lists give those points and no others."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from cephra.errors import CephraError
from cephra.formats.importers.imported import Imported
from cephra.ra.keys import fold

MAX_WORKLOADS = 1000


class Profiles(NamedTuple):
    """The pool profiles of a point's data, and of its images' metadata."""

    data: str
    images: str


NOT_MADE = Profiles("existing volumes", "existing volumes")
"""For a pool that CBT did not make, and that the job so tells nothing of."""


class Point(NamedTuple):
    label: str
    profiles: Profiles
    fixed: tuple[tuple[str, str | int | None], ...]
    """The keys of a workload that take no list."""
    block_size: int
    clients: int
    queue_depth: int


def key_of(name: object) -> str:
    return fold(str(name))


def size_word(size: int) -> str | int:
    """Exact, unlike the sizes in a report."""
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size and size % 2**power == 0:
            return f"{size >> power}{unit}"
    return size


def free_name(wanted: str, taken: Collection[str]) -> str:
    start = re.sub(r"[^A-Za-z0-9_.-]+", "-", wanted).strip("-_.")[:48] or "workload"
    name, number = start, 1
    while name in taken:
        number += 1
        name = f"{start}-{number}"
    return name


def workloads(
    points: Iterable[Point], pools: Mapping[Profiles, str], imported: Imported | None = None
) -> dict[str, dict[str, object]]:
    rows: list[tuple[Any, ...]] = list(points)
    for column in (5, 4, 3):
        lists: dict[tuple[Any, ...], list[int]] = {}
        for row in rows:
            lists.setdefault((*row[:column], *row[column + 1 :]), []).append(row[column])
        rows = [(*rest[:column], tuple(values), *rest[column:]) for rest, values in lists.items()]
    if len(rows) > MAX_WORKLOADS:
        raise CephraError(f"benchmarks: its points make {len(rows):,} workloads; the limit is {MAX_WORKLOADS:,}")
    found: dict[str, dict[str, object]] = {}
    split: dict[object, list[str]] = {}
    for label, profiles, fixed, sizes, clients, depths in rows:
        sweeps = {"block_size": [*map(size_word, sizes)], "clients": [*clients], "queue_depth": [*depths]}
        split.setdefault((label, profiles, fixed), []).append(name := free_name(label, found))
        found[name] = {
            **dict(fixed),
            **{key: values if len(values) > 1 else values[0] for key, values in sweeps.items()},
            **({"pool": pools[profiles]} if len(pools) > 1 else {}),
        }
    for names in split.values():
        if imported and len(names) > 1:
            how = "they are one sweep of the job, split as a workload has every combination of its clients and depths"
            imported.differ(" and ".join(names), f"{how}; each gets a curve of its own")
    return found
