"""Divides a blank drive into GPT partitions, logical volumes or namespaces."""

from __future__ import annotations

import itertools
from pathlib import Path

from cephra.errors import CephraError
from cephra.node.disks import drives, geometry, guard, labels, namespaces
from cephra.node.inventory.types import Drive
from cephra.tools.command import run, wait_until

MIB = 2**20


def is_divided(drive: Drive, division: str, count: int) -> bool:
    return division == "whole" or (drive["division"] == division and len(drive["volumes"]) == count)


def divide(drive: Drive, division: str, osds: int, db_percent: float, fsid: str) -> None:
    """The caller has just found the drive blank."""
    {"partitions": _partitions, "volumes": _logical_volumes, "namespaces": namespaces.divide}[division](
        drive, osds, db_percent, fsid
    )
    await_volumes(drive, geometry.volume_count(osds, db_percent), fsid)


def await_volumes(drive: Drive, count: int, fsid: str) -> None:
    def missing() -> str | None:
        again = [drives.inspect(each, fsid) for each in drives.listing() if each["id"] == drive["id"]]
        there = [volume for each in again for volume in each["volumes"] if Path(volume["path"]).exists()]
        return None if len(there) == count else f"{len(there)} of {count} volumes of drive {drive['id']} appeared"

    if complaint := wait_until(missing, 120, 0.3):
        raise CephraError(complaint)


def _partitions(drive: Drive, osds: int, db_percent: float, fsid: str) -> None:
    sizes = geometry.split(drive["size"] - 4 * MIB, osds, db_percent, MIB)
    table = "label: gpt\n" + "".join(f"size={size // MIB}MiB, name={fsid}\n" for size in sizes)
    run(["sfdisk", "--quiet", "--no-tell-kernel", "--wipe-partitions=always", drive["path"]], stdin=table)
    run(["partx", "--update", drive["path"]])


def _new_group(device: str, fsid: str) -> str:
    """Numbered in the order of making, so that hosts with like drives have like paths, and share a spec."""
    taken = run(["vgs", "--noheadings", "--options=vg_name"], timeout=300).stdout.split()
    group = next(
        name for number in itertools.count() if (name := f"{labels.group_prefix(fsid)}{number:02}") not in taken
    )
    run(["vgcreate", "--physicalextentsize=4m", group, device], timeout=300)
    return group


def uncovered(drive: Drive) -> list[str]:
    """The namespaces that have no OSD and no logical volume, and hold nothing."""
    return [each["path"] for each in drive["volumes"] if not (each["role"] or each["lvm"] or each["contents"])]


def unfinished(drive: Drive) -> list[Path]:
    """The idle volumes of OSDs that could not be made. DBs come first: only the data's label tells what they are."""
    left = sorted(
        (each for each in drive["volumes"] if each["unfinished"] and not each["contents"]),
        key=lambda each: each["size"],
    )
    return [Path(each["cover"] or each["path"]) for each in left]


def cover(path: str, identity: str, fsid: str) -> None:
    """Fill each free namespace with a logical volume. Given a namespace itself, Ceph 20 would run `nvme format`."""
    if (drive := guard.find(path, identity, fsid))["osd_of"] != fsid:
        guard.require_blank(drive)
    for device in uncovered(drive):
        group = _new_group(device, fsid)
        run(["lvcreate", "--yes", "--extents=100%FREE", f"--name={labels.COVER}", group], timeout=300)


def _logical_volumes(drive: Drive, osds: int, db_percent: float, fsid: str) -> None:
    group = _new_group(drive["path"], fsid)
    for number, size in enumerate(geometry.split(drive["size"] - 8 * MIB, osds, db_percent, 4 * MIB)):
        name = f"{('data', 'db')[number % 2]}{number // 2:02}" if db_percent else f"data{number:02}"
        run(["lvcreate", "--yes", f"--size={size}b", f"--name={name}", group], timeout=300)
