"""What a cluster holds, and how much of that is cephra's images. For the admin host."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TypedDict

from cephra.drivers.rbd_images import IMAGE, Images
from cephra.node.ceph import healing, sharing
from cephra.node.ceph.build import pools
from cephra.node.ceph.cli import CONF, Ceph
from cephra.node.ceph.replies import PoolDetail

RGW_BOOKKEEPING = (".root", ".log", ".control", ".meta", ".otp", ".index", ".non-ec", "-s3-meta", "-s3-index")
"""How the names of RGW's pools end that hold no objects of its clients."""


class Image(TypedDict):
    pool: str
    name: str
    size: int
    raw_bytes: int
    """What it takes with its copies. Images that are not full are taken to be filled alike."""


class Usage(TypedDict):
    """In raw bytes."""

    capacity: int
    used: int
    near_full: float
    """The share of an OSD at which Ceph warns."""
    heal_share: float
    """The share of the capacity that the pools on these OSDs could still use after the worst loss."""
    bulk_pools: list[str]
    """Other pools on these OSDs that the autoscaler would shrink if cephra's took much of the capacity."""
    pools: dict[str, int]
    images: list[Image]
    """Those in cephra's pools that have its names."""


class GatewayPool(TypedDict):
    """A pool that RGW may put objects into. The figures are those of its OSDs, in raw bytes."""

    name: str
    capacity: int
    used: int
    near_full: float
    heal_share: float
    overhead: float
    """Raw bytes for each byte stored."""


def usage(ceph: Ceph, osds: Collection[int] = (), test_pools: Collection[str] = ()) -> Usage:
    """Of the OSDs of `test_pools`. Until those are made, of `osds`, or else of all."""
    osdmap, topology, spaces = ceph.get("osd", "dump"), _topology(ceph), sharing.spaces(ceph.get("osd", "df")["nodes"])
    written = topology.osds_of(pool for pool in osdmap["pools"] if pool["pool_name"] in test_pools)
    written = written or set(osds) or set(spaces)
    space = healing.total([space for number, space in spaces.items() if number in written])
    held = {pool["name"]: pool["stats"]["bytes_used"] for pool in ceph.get("df")["pools"]}
    own = {pool["pool_name"]: pool for pool in osdmap["pools"] if pools.is_ours(pool)}
    return {
        "capacity": int(space.size),
        "used": int(space.used),
        "near_full": sharing.near_full(osdmap),
        "heal_share": sharing.least_heal_share(topology.placements_on(written, osdmap["pools"]), spaces),
        "bulk_pools": topology.bulk_pools(written, osdmap["pools"]),
        "pools": held,
        "images": [
            image
            for name, pool in own.items()
            for image in _images(ceph, f"{name}-images" if pool["erasure_code_profile"] else name, own, pool, held)
        ],
    }


def gateway_pools(ceph: Ceph) -> list[GatewayPool]:
    """RGW makes its data pool at the first write. Until then its other pools stand for that, as they are made alike."""
    osdmap, topology, spaces = ceph.get("osd", "dump"), _topology(ceph), sharing.spaces(ceph.get("osd", "df")["nodes"])
    of_rgw = [pool for pool in osdmap["pools"] if "rgw" in pool["application_metadata"]]
    for_data = [pool for pool in of_rgw if not pool["pool_name"].endswith(RGW_BOOKKEEPING)]
    found: list[GatewayPool] = []
    for pool in for_data or of_rgw:
        osds = topology.osds_of([pool])
        space = healing.total([space for number, space in spaces.items() if number in osds])
        found.append(
            {
                "name": pool["pool_name"],
                "capacity": int(space.size),
                "used": int(space.used),
                "near_full": sharing.near_full(osdmap),
                "heal_share": sharing.least_heal_share(topology.placements_on(osds, osdmap["pools"]), spaces),
                "overhead": _overhead(ceph, pool),
            }
        )
    return found


def _topology(ceph: Ceph) -> sharing.Topology:
    return sharing.Topology(ceph.get("osd", "crush", "dump"), ceph.get("osd", "metadata"))


def _overhead(ceph: Ceph, pool: PoolDetail) -> float:
    """Raw bytes for each byte stored."""
    profile = pool["erasure_code_profile"]
    if not profile:
        return pool["size"]
    return pool["size"] / int(ceph.get("osd", "erasure-code-profile", "get", profile)["k"])


def _images(ceph: Ceph, home: str, own: Collection[str], data: PoolDetail, held: dict[str, int]) -> Iterator[Image]:
    """Those whose data is in the pool `data`. For an erasure-coded pool, `home` is another."""
    holds_headers = home == data["pool_name"] and home.endswith("-images") and home.removesuffix("-images") in own
    if home not in own or holds_headers:
        return
    sizes = {name: size for name, size in _as_admin(home).sizes().items() if re.fullmatch(IMAGE, name)}
    factor = min(_overhead(ceph, data), held.get(data["pool_name"], 0) / max(sum(sizes.values()), 1))
    yield from (Image(pool=home, name=name, size=size, raw_bytes=int(size * factor)) for name, size in sizes.items())


def remove_images(ceph: Ceph, pool: str, names: Sequence[str]) -> list[str]:
    """Those of them that cephra made. Returns their names."""
    if pool not in (each["pool_name"] for each in pools.own(ceph)):
        return []
    images = _as_admin(pool)
    own = [name for name in names if images.is_ours(name)]
    for name in own:
        images.remove(name)
    return own


def _as_admin(pool: str) -> Images:
    return Images(pool, ["--conf", str(CONF)])
