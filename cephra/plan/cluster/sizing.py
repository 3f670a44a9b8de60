"""Fits an RA's layout, pools and data to the cluster at hand.

What the RA set gives way, as a deviation. What the site set is kept, or refused.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cephra import drivers
from cephra.drivers.data import chance_excess, largest_object
from cephra.errors import CephraError
from cephra.model.point import loads_of
from cephra.node.ceph import healing
from cephra.node.ceph.build import file_system, gateways
from cephra.plan.deviation import Deviation
from cephra.plan.loads import images as on_images
from cephra.plan.loads import objects as on_objects
from cephra.plan.points import Point
from cephra.plan.shape import Shape
from cephra.ra.resolve import Resolved
from cephra.ra.schema import Erasure, Pool, Settings
from cephra.units import size_text

PGS_PER_OSD = 100
FEWEST_PGS_PER_OSD = 30
"""With fewer, chance gives some OSDs far more of the load than others."""
FILL_LIMIT = 0.7
"""Of raw capacity, at most. Ceph warns at 0.85 of the fullest OSD, and OSDs fill unevenly."""
IMAGE_POOL_PGS, SERVICE_PGS_PER_OSD = 8, 10
OBJECT = 4 * 2**20


@dataclass(frozen=True)
class Data:
    images: int
    """In each pool that has an RBD workload."""
    image_size: int
    objects_size: int
    """The most that is written for any point to read. It exceeds the setting if an object for each client does."""
    write_limit: int | None
    """Raw bytes that a point of object writes may fill."""
    raw_size: int


def power_of_two(near: float) -> int:
    return 1 << max(round(math.log2(max(near, 1))), 0)


def pools(resolved: Resolved, shape: Shape, osds: int, deviations: list[Deviation]) -> dict[str, Pool]:
    paper = resolved.paper
    paper_osds = paper.hardware.osd_hosts * paper.hardware.drives_per_host * paper.layout.osds_per_drive
    sized, names = {}, _names(resolved.settings)
    for name, pool in resolved.settings.pools.items():
        as_published = paper.pools.get(name)
        pool = _narrowed(name, pool, as_published, shape.osd_hosts, deviations)
        pg_num = pool.pg_num
        if pg_num is None:
            pg_num = power_of_two(PGS_PER_OSD * osds / pool.width / len(names))
        elif as_published and pg_num == as_published.pg_num and osds != paper_osds:
            # Rounded down, so that no OSD holds more than in the paper.
            pg_num = power_of_two(2 ** math.floor(math.log2(pg_num * osds / paper_osds)))
            floor = min(
                power_of_two(2 ** math.ceil(math.log2(FEWEST_PGS_PER_OSD * osds / pool.width))), pool.pg_num or 1
            )
            kept, pg_num = f", keeping {FEWEST_PGS_PER_OSD} for each" if pg_num < floor else "", max(pg_num, floor)
            if pg_num != pool.pg_num:
                reason = f"scaled from {paper_osds} OSDs to {osds}{kept}"
                deviations.append(Deviation(f"pools.{name}.pg_num", str(pool.pg_num), str(pg_num), reason))
        sized[name] = pool.model_copy(update={"pg_num": pg_num})
    return {name: sized[like] for name, like in names.items()}


def _names(settings: Settings) -> dict[str, str]:
    """Each pool that is made, with its name in the settings. One that only CephFS uses is made only as its twin."""
    workloads = settings.benchmark.workloads.values()
    used = {settings.pool_of(each): each.pool or next(iter(settings.pools)) for each in workloads}
    twins = {name: like for name, like in used.items() if name != like}
    if taken := twins.keys() & settings.pools.keys():
        raise CephraError(f"cephra.pools.{min(taken)}: cephra needs that name for a pool of its own; choose another")
    return {name: name for name in settings.pools if name in used or name not in twins.values()} | twins


def for_services(settings: Settings, sized: Mapping[str, Pool], osds: int) -> dict[str, Pool]:
    """The replicated pools of the gateways and the file system. They lie where their first data pool does."""

    def like_data(tool: str, pg_num: int | None) -> Pool:
        data = sized[data_pools(settings, tool)[0]]
        pg_num = pg_num or max(power_of_two(SERVICE_PGS_PER_OSD * osds / data.size), IMAGE_POOL_PGS)
        return Pool(size=data.size, pg_num=pg_num, device_class=data.device_class, crush_rule=data.crush_rule)

    found = {}
    if settings.places_gateways:
        found[gateways.META_POOL] = like_data("s3", IMAGE_POOL_PGS)
        found[gateways.INDEX_POOL] = like_data("s3", settings.s3.index_pg_num)
    if settings.uses("cephfs"):
        found[file_system.META_POOL] = like_data("cephfs", settings.cephfs.metadata_pg_num)
    if taken := found.keys() & sized.keys():
        raise CephraError(f"cephra.pools.{min(taken)}: cephra needs that name for a pool of its own; choose another")
    return found


def data_pools(settings: Settings, tool: str) -> list[str]:
    own = (workload for workload in settings.benchmark.workloads.values() if workload.tool == tool)
    return list(dict.fromkeys(map(settings.pool_of, own)))


def _narrowed(name: str, pool: Pool, as_published: Pool | None, hosts: int, deviations: list[Deviation]) -> Pool:
    """Each copy, or each chunk, needs a host of its own."""
    size, erasure = min(pool.size, hosts), pool.erasure
    if pool.width > hosts:
        key = f"pools.{name}.{'erasure' if erasure else 'size'}"
        if as_published is None or as_published.width != pool.width or hosts < (3 if erasure else 2):
            raise CephraError(
                f"cephra.{key}: {pool.width} {'chunks' if erasure else 'copies'} need {pool.width} OSD hosts, "
                f"and the site has {hosts}. Add hosts, or lower it"
            )
        before, after = str(pool.size), str(size)
        if erasure:
            parity = min(erasure.m, hosts - 2)
            before, after = f"{erasure.k}+{erasure.m}", f"{hosts - parity}+{parity}"
            erasure = Erasure(k=hosts - parity, m=parity)
        deviations.append(Deviation(key, before, after, "at most one copy or chunk a host"))
    return pool.model_copy(update={"size": size, "erasure": erasure})


def fill_limit(
    domains: Sequence[Sequence[float]],
    pools: Mapping[str, Pool],
    others_heal_share: float = 1.0,
    near_full: float = healing.NEAR_FULL,
) -> float:
    """The share of the raw capacity that data may fill, so that these pools and any others can heal after a loss.

    `domains` has the size of each drive of each failure domain.
    """
    share = min(others_heal_share, *(healing.heal_share(domains, pool.width) for pool in pools.values()))
    return min(FILL_LIMIT, healing.fill_limit(share, healing.PLANNED_MARGIN, near_full))


def raw_room(settings: Settings, shape: Shape, limit: float) -> int | None:
    """The raw bytes that test data may fill, if the cluster's size is known. `limit` comes from `fill_limit`."""
    if shape.room is not None or shape.capacity is None:
        return shape.room
    # Ceph counts a separate DB as used.
    share = max(limit - (settings.layout.db_percent or 0) / 100, min(limit, 0.1))
    return int(shape.capacity * share)


def data(
    resolved: Resolved,
    shape: Shape,
    pools: dict[str, Pool],
    points: list[Point],
    limit: float,
    deviations: list[Deviation],
    why_capped: str | None = None,
) -> Data:
    """Size the images and objects. `limit` comes from `fill_limit`; `why_capped` names a lower one, if there is any."""
    wanted, paper = resolved.settings.benchmark, resolved.paper.benchmark
    block = on_images.users(points)
    objects = [load for load in loads_of(points) if drivers.named(load.tool).works_on == "objects"]
    clients = max((load.first_client + load.clients for load in block), default=0)
    images = (wanted.images.count or clients) if block else 0
    images = min(images, max(wanted.limits.clients or images, clients))
    if images < clients:
        raise CephraError(f"cephra.benchmark.images.count: {clients} clients need an image each, not {images}")

    room = raw_room(resolved.settings, shape, limit)
    why = ", so that it can heal after losing a host" if limit < FILL_LIMIT else ""
    if room == 0 and points:
        raise CephraError(
            f"The cluster has an OSD that is over {limit:.0%} full, so cephra writes nothing to it. "
            f"That is the most that test data may fill{why}"
        )
    reason = f"data may fill {limit:.0%} of the cluster's {size_text(shape.capacity or 0)}"
    reason += ", with what it holds already" if shape.room else ""
    reason = why_capped or reason + why

    def fit(key: str, size: int, from_paper: bool, copies: float, space: int | None) -> int:
        if space is None or size * copies <= space:
            return size
        fitting = max(int(space // copies) // OBJECT * OBJECT, 0)
        if not from_paper or not fitting:
            raise CephraError(f"cephra.{key}: {size_text(size)} does not fit, {size_text(fitting)} would: {reason}")
        deviations.append(Deviation(key, size_text(size), size_text(fitting), reason))
        return fitting

    least = _least_room(objects, pools, room, reason)

    # Images stay between runs, so unless the site sized them they leave a fifth to a half of the room to objects.
    from_paper = wanted.images.size == paper.images.size
    copies = images * on_images.copies(pools, points)
    space = room and room - least
    if room and objects and from_paper:
        to_read = wanted.objects.size * max(pools[point.pool].overhead for point in objects)
        space = int(room - max(min(max(to_read, room / 5), room / 2), least))
    image_size = fit("benchmark.images.size", wanted.images.size // OBJECT * OBJECT, from_paper, copies, space)
    in_images = image_size * copies
    left = None if room is None else int(room - in_images)

    stocked = [load for load in objects if drivers.named(load.tool).needs_objects(load)]
    if not stocked:
        return Data(images, image_size, 0, left, int(in_images + least))
    copies = max(pools[load.pool].overhead for load in stocked)
    space = None if left is None else int(left - _beyond_stock(stocked, wanted.objects.size, left / copies) * copies)
    fitted = fit(
        "benchmark.objects.size", wanted.objects.size, wanted.objects.size == paper.objects.size, copies, space
    )
    objects_size = max(fitted, *_least_stocks(stocked).values())
    in_objects = max(least, *(on_objects.needed_bytes(load, fitted) * pools[load.pool].overhead for load in objects))
    return Data(images, image_size, objects_size, left, int(in_images + in_objects))


def _least_stocks(loads: Sequence[Point]) -> dict[str, int]:
    """By tool, the least that is written for its loads to read. They may share their files."""
    tools = {load.tool for load in loads}
    return {tool: drivers.named(tool).least_data([load for load in loads if load.tool == tool]) for tool in tools}


def _least_room(loads: Sequence[Point], pools: Mapping[str, Pool], room: int | None, reason: str) -> int:
    """The raw bytes that these loads on objects need, however small the settings make their data."""
    least_stocks = _least_stocks(loads)
    most = 0
    # The largest comes first, so that a refusal names it.
    for load in sorted(loads, key=lambda load: -on_objects.needed_bytes(load, 0)):
        size = on_objects.needed_bytes(load, 0)
        if drivers.named(load.tool).needs_objects(load):
            size = max(size, least_stocks[load.tool])
        raw = math.ceil(size * pools[load.pool].overhead)
        if room is not None and raw > room:
            raise CephraError(
                f"cephra.benchmark.workloads.{load.workload}: {load.clients:,} clients with objects of "
                f"{size_text(largest_object(load))} need at least {size_text(size)}, or {size_text(raw)} with its "
                f"copies, and {reason}. Lower its clients, its queue_depth or its size"
            )
        most = max(most, raw)
    return most


def _beyond_stock(loads: Sequence[Point], wanted: int, fitting: float) -> int:
    """The bytes that a load may need beyond `objects.size`: for a mix of sizes, and for the first writes of a mix."""
    size = int(min(wanted, fitting))
    return max(chance_excess(load, size) + on_objects.first_writes_bytes(load) for load in loads)
