"""Fits an RA's layout, pools and data to the cluster at hand.

What the RA set gives way, as a deviation. What the site set is kept, or refused.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from cephra.errors import CephraError
from cephra.plan.deviation import Deviation
from cephra.plan.points import Point
from cephra.plan.shape import Shape
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Layout, Pool
from cephra.ra.units import size_text

PGS_PER_OSD = 100
FILL_LIMIT = 0.7
"""Of raw capacity. Ceph warns at 0.85 of the fullest OSD, and OSDs fill unevenly."""
OBJECT = 4 * 2**20


@dataclass(frozen=True)
class Data:
    images: int
    """In each pool that has an RBD workload."""
    image_size: int
    objects_size: int
    write_limit: int | None
    """Raw bytes that a point of object writes may fill."""


def layout(wanted: Layout, deviations: list[Deviation]) -> Layout:
    method = "lvm" if wanted.method == "namespaces" else wanted.method
    per_drive = 1 if method == "raw" else wanted.osds_per_drive
    if method != wanted.method:
        deviations.append(Deviation("layout.method", wanted.method, method, "cephra does not make NVMe namespaces"))
    if per_drive != wanted.osds_per_drive:
        reason = "the raw method gives an OSD the whole drive"
        deviations.append(Deviation("layout.osds_per_drive", str(wanted.osds_per_drive), "1", reason))
    if wanted.db_percent:
        reason = "cephra does not make separate DB devices"
        deviations.append(Deviation("layout.db_percent", f"{wanted.db_percent:g}", "within the OSD", reason))
    return Layout(method=method, osds_per_drive=per_drive)


def power_of_two(near: float) -> int:
    return 1 << max(round(math.log2(max(near, 1))), 0)


def pools(resolved: Resolved, shape: Shape, osds: int, deviations: list[Deviation]) -> dict[str, Pool]:
    paper = resolved.paper
    paper_osds = paper.hardware.osd_hosts * paper.hardware.drives_per_host * paper.layout.osds_per_drive
    sized = {}
    for name, pool in resolved.settings.pools.items():
        as_published = paper.pools.get(name)
        size, pg_num = pool.size, pool.pg_num
        if size > shape.osd_hosts:
            if as_published is None or as_published.size != size or shape.osd_hosts < 2:
                raise CephraError(
                    f"cephra.pools.{name}.size: {size} copies need {size} OSD hosts, and the site has "
                    f"{shape.osd_hosts}. Add hosts or lower the size"
                )
            size = shape.osd_hosts
            deviations.append(Deviation(f"pools.{name}.size", str(pool.size), str(size), "one copy a host"))
        if pg_num is None:
            pg_num = power_of_two(PGS_PER_OSD * osds / size / len(resolved.settings.pools))
        elif as_published and pg_num == as_published.pg_num and osds != paper_osds:
            # Rounded down, so that no OSD holds more than in the paper.
            pg_num = power_of_two(2 ** math.floor(math.log2(pg_num * osds / paper_osds)))
            if pg_num != pool.pg_num:
                reason = f"scaled from {paper_osds} OSDs to {osds}"
                deviations.append(Deviation(f"pools.{name}.pg_num", str(pool.pg_num), str(pg_num), reason))
        sized[name] = Pool(size=size, pg_num=pg_num)
    return sized


def data(
    resolved: Resolved, shape: Shape, pools: dict[str, Pool], points: list[Point], deviations: list[Deviation]
) -> Data:
    wanted, paper = resolved.settings.benchmark, resolved.paper.benchmark
    block = [point for point in points if point.tool == "rbd"]
    objects = [point for point in points if point.tool == "rados"]
    clients = max((point.clients for point in block), default=0)
    images = (wanted.images.count or clients) if block else 0
    if images < clients:
        raise CephraError(f"cephra.benchmark.images.count: {clients} clients need an image each, not {images}")

    room = None if shape.capacity is None else int(shape.capacity * FILL_LIMIT)

    def fit(key: str, size: int, from_paper: bool, copies: int, space: int | None) -> int:
        if space is None or size * copies <= space:
            return size
        fitting = space // copies // OBJECT * OBJECT
        reason = f"data may fill {FILL_LIMIT:.0%} of the cluster's {size_text(shape.capacity or 0)}"
        if not from_paper or fitting <= 0:
            raise CephraError(f"cephra.{key}: {size_text(size)} does not fit, {size_text(fitting)} would: {reason}")
        deviations.append(Deviation(key, size_text(size), size_text(fitting), reason))
        return fitting

    # Images stay between runs, so they leave half of the room to objects unless the site sized them.
    from_paper = wanted.images.size == paper.images.size
    copies = images * sum(pools[name].size for name in {point.pool for point in block})
    space = room // 2 if room and objects and from_paper else room
    image_size = fit("benchmark.images.size", wanted.images.size // OBJECT * OBJECT, from_paper, copies, space)

    left = None if room is None else room - image_size * copies
    from_paper = wanted.objects.size == paper.objects.size
    copies = max((pools[point.pool].size for point in objects if point.mode != "write"), default=0)
    objects_size = fit("benchmark.objects.size", wanted.objects.size, from_paper, copies, left) if copies else 0
    return Data(images, image_size, objects_size, left)
