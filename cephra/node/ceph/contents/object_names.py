"""Tells from the name of a RADOS object in one of cephra's pools whether it belongs to someone else."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from cephra.node.ceph.replies import PoolDetail
from cephra.services import SERVICES
from cephra.services.foreign import ForeignObject, Kind, StoredObject
from cephra.tools import rados

# The images themselves are judged by their own listing.
RBD_BOOKKEEPING = re.compile(
    r"rbd_(directory|info|trash|children|mirroring|namespace|task|trash_purge_schedule|mirror_snapshot_schedule)"
    r"|rbd_(header|object_map)\.[0-9a-f]+(\.[0-9a-f]{16})?"
    r"|rbd_id\.cephra-\d+\.cephra-\w+"
    r"|journal\.[0-9a-f]+|journal_data\.\d+\.[0-9a-f]+\.\d+"
)
RBD_DATA = re.compile(r"rbd_data\.(?:(?P<header_pool>\d+)\.)?[0-9a-f]+\.[0-9a-f]{16}")


class Judge:
    """Judges the objects of one pool. Whatever is not known to be cephra's or Ceph's own is foreign."""

    def __init__(self, pool: PoolDetail, images: Collection[str], other_pools: Mapping[int, str]) -> None:
        """`images` names those in this pool. `other_pools` has, by their id, the pools that cephra did not make."""
        self._pool = pool["pool_name"]
        self._applications = pool["application_metadata"]
        self._images = images
        self._other_pools = other_pools

    def judge(self, namespace: str, name: str) -> ForeignObject | None:
        """Describe an object if it is someone else's."""
        if namespace == rados.NAMESPACE and name.startswith(rados.PREFIX):
            return None
        if not namespace:
            if data := RBD_DATA.fullmatch(name):
                return self._judge_image_data(name, data["header_pool"])
            if self._is_rbd_bookkeeping(name):
                return None
        stored = StoredObject(self._pool, self._applications, namespace, name)
        for service in SERVICES.values():
            if service.recognises(stored):
                return service.judge_object(stored)
        return ForeignObject(Kind(f"in namespace {namespace}" if namespace else ""), name)

    def _judge_image_data(self, name: str, header_pool_id: str | None) -> ForeignObject | None:
        """An image in another pool can keep its data in this one. Its objects then have that pool's id."""
        header_pool = self._other_pools.get(int(header_pool_id)) if header_pool_id else None
        if header_pool:
            return ForeignObject(Kind(f"with data of images in pool {header_pool}"), name)
        return None

    def _is_rbd_bookkeeping(self, name: str) -> bool:
        if name.startswith("rbd_id.") and name.removeprefix("rbd_id.") in self._images:
            return True
        return bool(RBD_BOOKKEEPING.fullmatch(name))
