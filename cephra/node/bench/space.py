"""What a cluster holds, and how much of that is cephra's images. For the admin host."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TypedDict

from cephra.node.bench.images import IMAGE, Images
from cephra.node.ceph.build import pools
from cephra.node.ceph.cli import CONF, Ceph
from cephra.node.ceph.replies import PoolDetail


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
    pools: dict[str, int]
    images: list[Image]
    """Those in cephra's pools that have its names."""


def usage(ceph: Ceph, osds: Collection[int] = ()) -> Usage:
    """Of these OSDs, or of all."""
    osdmap = ceph.get("osd", "dump")
    nodes = [osd for osd in ceph.get("osd", "df")["nodes"] if not osds or osd["id"] in osds]
    held = {pool["name"]: pool["stats"]["bytes_used"] for pool in ceph.get("df")["pools"]}
    own = {pool["pool_name"]: pool for pool in osdmap["pools"] if pools.is_ours(pool)}
    return {
        "capacity": sum(osd["kb"] for osd in nodes) * 1024,
        "used": sum(osd["kb_used"] for osd in nodes) * 1024,
        "near_full": osdmap["nearfull_ratio"],
        "pools": held,
        "images": [
            image
            for name, pool in own.items()
            for image in _images(ceph, f"{name}-images" if pool["erasure_code_profile"] else name, own, pool, held)
        ],
    }


def _images(ceph: Ceph, home: str, own: Collection[str], data: PoolDetail, held: dict[str, int]) -> Iterator[Image]:
    """Those whose data is in the pool `data`. For an erasure-coded pool, `home` is another."""
    holds_headers = home == data["pool_name"] and home.endswith("-images") and home.removesuffix("-images") in own
    if home not in own or holds_headers:
        return
    sizes = {name: size for name, size in _as_admin(home).sizes().items() if re.fullmatch(IMAGE, name)}
    copies: float = data["size"]
    if profile := data["erasure_code_profile"]:
        copies /= int(ceph.get("osd", "erasure-code-profile", "get", profile)["k"])
    factor = min(copies, held.get(data["pool_name"], 0) / max(sum(sizes.values()), 1))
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
