"""Removes cephra's key, services and pools from a cluster, except those that hold something that it did not make."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict

from cephra.errors import CephraError
from cephra.node.bench.images import Images
from cephra.node.ceph.build import file_system, gateways, keys, placed, pools
from cephra.node.ceph.cli import CONF, Ceph
from cephra.node.ceph.contents import foreign, listing
from cephra.node.ceph.contents.foreign import Foreign
from cephra.node.ceph.replies import PoolDetail
from cephra.node.pillar import PoolPlan


class Cleanup(TypedDict):
    removed: list[str]
    """In a dry run, what would be."""
    kept: list[str]
    """What of cephra's own stays."""
    obstacles: list[str]
    """What keeps it there."""


def obstacles(ceph: Ceph) -> list[Foreign]:
    """Find all that would be lost or disturbed if cephra's services and pools were removed."""
    found = foreign.in_pools(ceph, pools.own(ceph))
    if disturbed := file_system.disturbed_by_removal(ceph):
        what = (
            f"the clients of file system {', '.join(disturbed)}: this release of Ceph fails over their metadata "
            f"servers when any file system is removed. At a quiet time, run `ceph fs fail {file_system.NAME}` and "
            f"`ceph fs rm {file_system.NAME} --yes-i-really-mean-it`"
        )
        found.append(Foreign(what=what, pools=[file_system.META_POOL]))
    for name in file_system.served_by_own_daemons(ceph):
        what = f"file system {name}, for which a daemon of {file_system.SERVICE} stands in until its own are back"
        found.append(Foreign(what=what, pools=[file_system.META_POOL]))
    return found


def remove(ceph: Ceph, client: str, test: bool, all_or_nothing: bool) -> Cleanup:
    """Remove what can go. With `all_or_nothing`, any obstacle keeps everything."""
    own_pools = pools.own(ceph)
    found = obstacles(ceph)
    kept_pools = foreign.pools_to_keep(ceph, found)
    if found and all_or_nothing:
        kept_pools = {pool["pool_name"] for pool in own_pools}
    staying = [pool for pool in own_pools if pool["pool_name"] in kept_pools]
    going = [pool for pool in own_pools if pool["pool_name"] not in kept_pools]
    removed: list[str] = []
    kept: list[str] = []

    # The key is made after the pools and goes before them. So one without such pools is someone else's.
    # While a pool stays, the owner of the data in it may be using the key.
    if staying:
        kept += [f"key {client}"] if keys.entry_of(ceph, client) else []
    elif own_pools and keys.remove(ceph, client, test):
        removed.append(f"key {client}")

    for service in (gateways, file_system):
        if service.META_POOL in kept_pools:
            kept += [f"service {service.SERVICE}"] if placed.is_ours(ceph, service.SERVICE) else []
        else:
            removed += service.remove(ceph, test)

    if staying and not all_or_nothing:
        removed += _remove_test_images(own_pools, {pool["pool_id"] for pool in staying}, test)
    if not test:
        pools.remove(ceph, going)
    removed += [f"pool {pool['pool_name']}" for pool in going]
    kept += [f"pool {pool['pool_name']}" for pool in staying]
    return Cleanup(removed=removed, kept=kept, obstacles=[item.what for item in found])


def _remove_test_images(own_pools: Sequence[PoolDetail], staying_ids: Collection[int], test: bool) -> list[str]:
    """Free the space that cephra's images take in the pools that stay."""
    removed = []
    for pool in own_pools:
        if pool["erasure_code_profile"]:
            continue
        name = pool["pool_name"]
        try:
            images = list(listing.images(name))
        except listing.CannotList:  # that is among the obstacles already
            continue
        names = [
            image.name
            for image in images
            if foreign.is_test_image(image)
            and not image.in_trash
            and not foreign.additions_to(name, image)
            and (pool["pool_id"] in staying_ids or image.data_pool_id in staying_ids)
        ]
        if names and not test:
            Images(name, ["--conf", str(CONF)]).remove_all(names)
        if names:
            removed.append(f"the test's images in pool {name}")
    return removed


def require_harmless(ceph: Ceph, wanted: Mapping[str, PoolPlan]) -> None:
    """Refuse a plan that would take copies from someone else's data, or delete it with an unfinished pool."""
    if not ceph.exists:
        return
    affected = []
    for pool in pools.own(ceph):
        plan = wanted.get(pool["pool_name"])
        loses_copies = plan and not plan["erasure"] and plan["size"] < pool["size"]
        if loses_copies or pool["pool_name"].endswith(pools.UNFINISHED):
            affected.append(pool)
    if found := foreign.in_pools(ceph, affected):
        names = ", ".join(pool["pool_name"] for pool in affected)
        listed = "; ".join(item.what for item in found)
        raise CephraError(
            f"pool {names} would lose copies of data that cephra did not make: {listed}. "
            "Move that elsewhere, or use another name in cephra.pools"
        )
