"""The one check before a deletion: finds what cephra did not make in its pools, its gateways and its file system.

Everything counts as someone else's unless it is known to be cephra's, and so does whatever cannot be listed.
"""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cephra.drivers import cephfs, rbd
from cephra.node.bench.images import STATE
from cephra.node.ceph.build import file_system, gateways, pools
from cephra.node.ceph.cli import Ceph
from cephra.node.ceph.contents import listing, object_names
from cephra.node.ceph.replies import PoolDetail

MOST_NAMED = 10
"""Of the images in one pool, the buckets, or the files. Those beyond are counted."""
MANAGER_POOL = ".mgr"
"""It has nothing but the drives' health records."""
TEST_IMAGE = re.compile(r"cephra-\d+")
TEMPORARY_IMAGE = re.compile(rf"cephra-\d+({re.escape(pools.UNFINISHED)}|{re.escape(rbd.SCRATCH)})")


class Foreign(NamedTuple):
    """Something that cephra did not make."""

    what: str
    pools: list[str]
    """Those that it would be lost with."""
    was_seen: bool = True
    """False if it stands for the contents of something that cannot be listed."""


def in_cluster(ceph: Ceph) -> list[Foreign]:
    """Find all that would be lost with the cluster: other pools, and what others put into cephra's."""
    found = list(_other_pools(ceph))
    return found + in_pools(ceph, pools.own(ceph))


def is_absent_from_cluster(ceph: Ceph) -> bool:
    """Tell whether the cluster holds nothing but cephra's test data."""
    return not list(_other_pools(ceph)) and not in_pools(ceph, pools.own(ceph))


def in_pools(ceph: Ceph, own_pools: Sequence[PoolDetail]) -> list[Foreign]:
    """Find what others put into these pools of cephra's, and into the gateways and the file system on them."""
    if not own_pools:
        return []
    all_pools = ceph.get("osd", "pool", "ls", "detail")
    pool_names = {pool["pool_id"]: pool["pool_name"] for pool in all_pools}
    other_pools = {pool["pool_id"]: pool["pool_name"] for pool in all_pools if not pools.is_ours(pool)}
    s3_pools = [pool["pool_name"] for pool in filter(pools.is_ours, all_pools) if "rgw" in pool["application_metadata"]]
    found: list[Foreign] = []
    for pool in own_pools:
        name = pool["pool_name"]
        for snapshot in pool["pool_snaps"]:
            found.append(Foreign(what=f"snapshot {_shown(snapshot['name'])} of pool {name}", pools=[name]))
        try:
            images = [] if pool["erasure_code_profile"] else list(listing.images(name))
            found += _limited(_among_images(name, images, pool_names), f"in pool {name}")
            judge = object_names.Judge(pool, {image.name for image in images}, other_pools)
            found += _among_objects(name, judge, s3_pools)
        except listing.CannotList as error:
            needed = s3_pools if name in s3_pools else [name]
            found.append(_unlisted(f"pool {name}", error, needed))
    return found + list(_in_file_systems(ceph, {pool["pool_name"] for pool in own_pools}))


def is_test_image(image: listing.Image) -> bool:
    """Tell whether cephra made this image, by its name and its mark."""
    if TEMPORARY_IMAGE.fullmatch(image.name):
        return True
    return bool(TEST_IMAGE.fullmatch(image.name)) and STATE in image.metadata_keys and not image.in_trash


def additions_to(pool: str, image: listing.Image) -> list[str]:
    """Name the snapshots and clones that others made of one of cephra's images."""
    full_name = f"{pool}/{image.name}"
    snapshots = [f"snapshot {full_name}@{_shown(name)}" for name in image.snapshots if name != rbd.SNAPSHOT]
    clones = [
        f"image {clone_pool}/{_shown(clone)}, a clone of {full_name}"
        for clone_pool, clone in image.clones
        if (clone_pool, clone) != (pool, image.name + rbd.SCRATCH)
    ]
    return snapshots + clones


def _other_pools(ceph: Ceph) -> Iterator[Foreign]:
    objects = {pool["name"]: pool["stats"]["objects"] for pool in ceph.get("df")["pools"]}
    for pool in ceph.get("osd", "pool", "ls", "detail"):
        name = pool["pool_name"]
        if not pools.is_ours(pool) and name != MANAGER_POOL:
            yield Foreign(what=f"pool {_shown(name)}, with {_objects(objects.get(name, 0))}", pools=[name])


def _among_images(pool: str, images: Iterable[listing.Image], pool_names: dict[int, str]) -> Iterator[Foreign]:
    for image in images:
        data_pool = pool if image.data_pool_id is None else pool_names.get(image.data_pool_id, pool)
        needed = sorted({pool, data_pool})
        if is_test_image(image):
            for addition in additions_to(pool, image):
                yield Foreign(what=addition, pools=needed)
        else:
            place = ", in the trash" if image.in_trash else ""
            yield Foreign(what=f"image {pool}/{_shown(image.name)}{place}", pools=needed)


def _among_objects(pool: str, judge: object_names.Judge, s3_pools: list[str]) -> Iterator[Foreign]:
    """Count the foreign objects by their kind, and keep one name of each kind, so that any number fits in memory."""
    counts: collections.Counter[object_names.Kind] = collections.Counter()
    examples: dict[object_names.Kind, str] = {}
    others = object_names.Kind("in further places")
    for namespace, name in listing.objects(pool):
        verdict = judge.of(namespace, name)
        if verdict is None:
            continue
        kind, example = verdict
        if kind not in counts and len(counts) >= MOST_NAMED:
            kind = others._replace(is_of_s3=kind.is_of_s3)
        counts[kind] += 1
        examples.setdefault(kind, example)
    for kind, count in counts.items():
        example = _shown(examples[kind])
        place = f" {_shown(kind.place)}" if kind.place else ""
        what = f"{kind.noun} {example}{place}"
        if count > 1:
            what = f"{count:,} {kind.noun}s{place}, such as {example}"
        if kind.is_of_s3:
            yield Foreign(what=what, pools=s3_pools)
        else:
            yield Foreign(what=f"{what} (pool {pool})", pools=[pool])


def _in_file_systems(ceph: Ceph, own_pools: set[str]) -> Iterator[Foreign]:
    for listed in ceph.get("fs", "ls"):
        name = listed["name"]
        needed = [listed["metadata_pool"], *listed["data_pools"]]
        if own_pools.isdisjoint(needed):
            continue
        if name != file_system.NAME or listed["metadata_pool"] != file_system.META_POOL:
            yield Foreign(what=f"file system {_shown(name)}", pools=needed)
            continue
        try:
            if _has_ever_run(ceph):
                yield from _limited(_among_files(listed["data_pools"], needed), f"in file system {name}")
        except listing.CannotList as error:
            yield _unlisted(f"file system {name}", error, needed)


def _has_ever_run(ceph: Ceph) -> bool:
    """A file system that no metadata server ever took up is empty, and cannot be mounted."""
    return bool(ceph.get("fs", "get", file_system.NAME)["mdsmap"]["in"])


def _among_files(data_pools: list[str], needed: list[str]) -> Iterator[Foreign]:
    test_folders = cephfs.own_folders_pattern(data_pools)
    for path, kind in listing.files(file_system.NAME, test_folders):
        if kind == "folder" and re.fullmatch(test_folders, path):
            continue
        if kind == "file" and cephfs.is_test_file(path):
            continue
        yield Foreign(what=f"{kind} {_shown(path)} in file system {file_system.NAME}", pools=needed)


def _unlisted(holder: str, error: listing.CannotList, needed: list[str]) -> Foreign:
    return Foreign(what=f"whatever {holder} holds, which cannot be listed ({error})", pools=needed, was_seen=False)


def _limited(found: Iterator[Foreign], place: str) -> list[Foreign]:
    """Name the first few, and count the others."""
    named = list(itertools.islice(found, MOST_NAMED))
    count = 0
    needed: set[str] = set()
    for item in found:
        count += 1
        needed.update(item.pools)
    if count:
        named.append(Foreign(what=f"{count:,} more {place}", pools=sorted(needed)))
    return named


def _objects(count: int) -> str:
    return "1 object" if count == 1 else f"{count:,} objects"


def _shown(name: str) -> str:
    """Keep a name with control characters from disturbing the terminal."""
    return name if name.isprintable() else repr(name)


def pools_to_keep(ceph: Ceph, found: Iterable[Foreign]) -> set[str]:
    """Name the pools that hold something foreign, and those that a service needs to go on serving it."""
    kept = {pool for item in found for pool in item.pools}
    for pool in pools.own(ceph):
        applications = pool["application_metadata"]
        serves_s3 = "rgw" in applications and gateways.META_POOL in kept
        serves_files = "cephfs" in applications and file_system.META_POOL in kept
        if serves_s3 or serves_files:
            kept.add(pool["pool_name"])
    return kept
