"""Divides a blank drive into GPT partitions, logical volumes or namespaces."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cephra import files
from cephra.errors import CephraError
from cephra.node import drives
from cephra.node.disks import geometry, labels, nvme
from cephra.tools.command import run, wait_until

MIB = 2**20
NOTES = Path("/var/lib/cephra/namespaces")
"""A note for each drive whose namespaces cephra made, so that teardown makes them one again."""

Drive = Mapping[str, Any]


def is_divided(drive: Drive, division: str, count: int) -> bool:
    return division == "whole" or (drive["division"] == division and len(drive["volumes"]) == count)


def divide(drive: Drive, division: str, osds: int, db_percent: float, fsid: str) -> None:
    """The caller has just found the drive blank."""
    {"partitions": _partitions, "volumes": _logical_volumes, "namespaces": _namespaces}[division](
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


def _logical_volumes(drive: Drive, osds: int, db_percent: float, fsid: str) -> None:
    group = labels.group_name(fsid, drive["id"])
    run(["vgcreate", "--physicalextentsize=4m", group, drive["path"]], timeout=300)
    for number, size in enumerate(geometry.split(drive["size"] - 8 * MIB, osds, db_percent, 4 * MIB)):
        name = f"{('data', 'db')[number % 2]}{number // 2:02}" if db_percent else f"data{number:02}"
        run(["lvcreate", "--yes", f"--size={size}b", f"--name={name}", group], timeout=300)


def _namespaces(drive: Drive, osds: int, db_percent: float, fsid: str) -> None:
    block_format = nvme.block_format(drive["path"])

    def sizes(capacity: int, grain: int) -> list[int]:
        planned = geometry.split(capacity, osds, db_percent, grain)
        # Only now is it certain that the namespaces will be replaced.
        files.write_json(note(drive, fsid), {"serial": drive["serial"], "block_format": block_format})
        return planned

    nvme.replace_namespaces(drive["controller"], block_format, sizes)


def note(drive: Drive, fsid: str) -> Path:
    return NOTES / f"{labels.group_name(fsid, drive['id'])}.json"
