"""Tells from the name of a RADOS object in one of cephra's pools whether it belongs to someone else."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from cephra.node.ceph.build import file_system, gateways
from cephra.node.ceph.replies import PoolDetail
from cephra.node.clients.buckets import TEST_KEY
from cephra.tools import rados

# The images themselves are judged by their own listing.
RBD_BOOKKEEPING = re.compile(
    r"rbd_(directory|info|trash|children|mirroring|namespace|task|trash_purge_schedule|mirror_snapshot_schedule)"
    r"|rbd_(header|object_map)\.[0-9a-f]+(\.[0-9a-f]{16})?"
    r"|rbd_id\.cephra-\d+\.cephra-\w+"
    r"|journal\.[0-9a-f]+|journal_data\.\d+\.[0-9a-f]+\.\d+"
)
RBD_DATA = re.compile(r"rbd_data\.(?:(?P<header_pool>\d+)\.)?[0-9a-f]+\.[0-9a-f]{16}")
# The files themselves are judged by their own listing.
CEPHFS_DATA = re.compile(r"[0-9a-f]+\.[0-9a-f]{8}")
CEPHFS_METADATA = re.compile(r"[0-9a-f]+\.[0-9a-f]{8}(\.inode)?|mds\d*_\w+(\.[0-9a-f]+)?")

RGW_CONFIGURATION = re.compile(r"(default\.|zone_|zonegroups?_|realms|period).*")
RGW_NAMESPACE = re.compile(r"\w+_(pool|heap)|domain_root")
"""Those that `gateways` gives to the zone's pools. They are the keys of a zone's JSON."""
RGW_USERS = (gateways.USER, "dashboard")
"""cephadm makes the second by itself when the dashboard is on."""
TEST_BUCKET = re.compile(r"cephra-[0-9a-f]{12}-\d+")
S3_OBJECT = re.compile(r"[0-9a-z-]+\.\d+\.\d+_(?P<key>.*)", re.DOTALL)
"""The bucket's marker, and then the key."""
S3_TAILS = ("_shadow_", "_multipart_")
"""Pieces of large objects. A live one has a head that is judged, and the others wait for garbage collection."""


class Kind(NamedTuple):
    """A group of foreign objects that is reported in one line."""

    place: str = ""
    noun: str = "object"
    is_of_s3: bool = False
    """If so, it needs the gateways and all their pools."""


Verdict = tuple[Kind, str] | None
"""The kind of a foreign object and the name to show for it, or None for one that is cephra's or Ceph's own."""


class Judge:
    def __init__(self, pool: PoolDetail, images: Collection[str], other_pools: Mapping[int, str]) -> None:
        """`images` names those in this pool. `other_pools` has, by their id, the pools that cephra did not make."""
        self._pool = pool["pool_name"]
        self._applications = pool["application_metadata"]
        self._images = images
        self._other_pools = other_pools

    def of(self, namespace: str, name: str) -> Verdict:
        if not namespace:
            return self._in_default_namespace(name)
        if namespace == rados.NAMESPACE and name.startswith(rados.PREFIX):
            return None
        if self._pool == gateways.META_POOL and RGW_NAMESPACE.fullmatch(namespace):
            return _of_rgw_metadata(namespace, name)
        if self._pool == gateways.INDEX_POOL and namespace == "uploads":
            return _of_unfinished_upload(name)
        if "rgw" in self._applications and namespace == "s3" and (match := S3_OBJECT.fullmatch(name)):
            return _of_s3_key(match["key"])
        return Kind(f"in namespace {namespace}"), name

    def _in_default_namespace(self, name: str) -> Verdict:
        if data := RBD_DATA.fullmatch(name):
            header_pool = data["header_pool"] and self._other_pools.get(int(data["header_pool"]))
            if header_pool:
                return Kind(f"with data of images in pool {header_pool}"), name
            return None
        if RBD_BOOKKEEPING.fullmatch(name):
            return None
        if name.startswith("rbd_id.") and name.removeprefix("rbd_id.") in self._images:
            return None
        if self._pool == file_system.META_POOL and CEPHFS_METADATA.fullmatch(name):
            return None
        if "cephfs" in self._applications and CEPHFS_DATA.fullmatch(name):
            return None
        if self._pool == gateways.META_POOL and RGW_CONFIGURATION.fullmatch(name):
            return None
        if self._pool == gateways.INDEX_POOL and name.startswith(".dir."):
            return None
        return Kind(), name


def _of_rgw_metadata(namespace: str, name: str) -> Verdict:
    if namespace == "domain_root" and not name.startswith(".bucket.meta.") and not TEST_BUCKET.fullmatch(name):
        return Kind(noun="bucket", is_of_s3=True), name
    if namespace == "user_uid_pool" and not name.endswith(".buckets") and name not in RGW_USERS:
        return Kind(noun="S3 user", is_of_s3=True), name
    return None


def _of_s3_key(key: str) -> Verdict:
    if key.startswith(S3_TAILS) or TEST_KEY.fullmatch(key):
        return None
    return Kind(noun="S3 object", is_of_s3=True), key


def _of_unfinished_upload(name: str) -> Verdict:
    """Its name is the bucket's marker, `__multipart_`, the key, the upload's id and `meta`."""
    key = name.partition("__multipart_")[2].rsplit(".", 2)[0]
    if TEST_KEY.fullmatch(key):
        return None
    return Kind(noun="unfinished S3 upload", is_of_s3=True), key or name
