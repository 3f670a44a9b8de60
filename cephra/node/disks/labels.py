"""Reads whose a volume is from the volume itself: BlueStore's label, and the names that cephra gives."""

from __future__ import annotations

import hashlib
import re
import struct
from pathlib import Path
from typing import TypedDict

from cephra.errors import CephraError
from cephra.node.sysfs import read
from cephra.tools.command import run

MAGIC = b"bluestore block device\n"
LUKS = b"LUKS\xba\xbe"
DESCRIPTION_AT = 98
COVER = "namespace"
"""The name of a logical volume that fills a namespace."""


class _Label(TypedDict):
    uuid: str
    fsid: str | None
    osd: int | None


class Label(_Label, total=False):
    encrypted: bool


def head(device: Path, size: int) -> bytes:
    try:
        with device.open("rb") as stream:
            return stream.read(size)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise CephraError(f"{device} is unreadable, so cephra cannot tell what it holds: {error.strerror}") from error


def bluestore(block: bytes) -> Label | None:
    """The OSD's `uuid`; a data volume also names its cluster's `fsid` and, once made, its `osd` number."""
    if not block.startswith(MAGIC):
        return None

    def meta(key: bytes) -> str | None:
        start = block.find(struct.pack("<I", len(key)) + key) + 8 + len(key)
        if start < 8 + len(key):
            return None
        return block[start : start + int.from_bytes(block[start - 4 : start], "little")].decode(errors="replace")

    number = meta(b"whoami") or ""
    uuid = block[len(MAGIC) : len(MAGIC) + 36].decode(errors="replace")
    return {"uuid": uuid, "fsid": meta(b"ceph_fsid"), "osd": int(number) if number.isdigit() else None}


def of_encrypted(entry: Path) -> Label | None:
    """BlueStore's label cannot be read under dm-crypt, but ceph-volume has tagged the logical volume with the same."""
    if not (names := logical_volume(entry.resolve())) or head(Path("/dev", entry.name), len(LUKS)) != LUKS:
        return None
    listed = run(["lvs", "--noheadings", "--options", "lv_tags", "/".join(names)]).stdout.strip()
    tags = {name: value for name, _, value in (tag.partition("=") for tag in listed.split(","))}
    if "ceph.osd_fsid" not in tags:
        return None
    is_data, number = tags.get("ceph.type") == "block", tags.get("ceph.osd_id", "")
    fsid, osd = (
        tags.get("ceph.cluster_fsid") if is_data else None,
        int(number) if is_data and number.isdigit() else None,
    )
    return {"uuid": tags["ceph.osd_fsid"], "fsid": fsid, "osd": osd, "encrypted": True}


def is_unfinished(block: bytes) -> bool:
    """A data volume's label without a cluster: the last thing that making an OSD does is to name that."""
    label = bluestore(block)
    return bool(label and not label["fsid"] and block[DESCRIPTION_AT:].startswith(b"\x04\0\0\0main"))


def has_our_partitions(device: Path, fsid: str) -> bool:
    """cephra names each of its GPT partitions with the fsid, which just fits."""
    start = head(device, 2**15)
    return bool(fsid) and b"EFI PART" in start and fsid.encode("utf-16-le") in start


def group_prefix(fsid: str) -> str:
    """Of the LVM volume groups that cephra makes. It has no dash, which device-mapper would double."""
    return f"cephra_{fsid.replace('-', '')}_"


def group_name(fsid: str, drive_id: str) -> str:
    """A name for one drive in one cluster. New volume groups are numbered instead, alike on every host."""
    return f"{group_prefix(fsid)}{hashlib.sha256(drive_id.encode()).hexdigest()[:12]}"


def logical_volume(holder: Path) -> tuple[str, str] | None:
    """The group and the name of a device-mapper device, if it is LVM's."""
    names = re.fullmatch(r"((?:[^-]|--)+)-((?:[^-]|--)+)", read(holder / "dm/name"))
    if not names or not read(holder / "dm/uuid").startswith("LVM-"):
        return None
    return names[1].replace("--", "-"), names[2].replace("--", "-")
