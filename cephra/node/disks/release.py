"""Returns this cluster's drives to blank. Only teardown calls this."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from cephra import files
from cephra.errors import CephraError
from cephra.node import drives, guard
from cephra.node.disks import divide, labels, nvme
from cephra.tools.command import run


def release(identities: Collection[str], fsid: str, test: bool) -> list[str]:
    """Of these drives, blank what is this cluster's and nothing else. Returns their paths."""
    found = [drives.inspect(drive, fsid) for drive in drives.listing() if drive["id"] in identities]
    ours = [drive for drive in found if drive["osd_of"] == fsid or divide.note(drive, fsid).exists()]
    for drive in ours:
        if drive["osd_of"] != fsid:
            # cephra made its namespaces but no OSD, and someone may have used them since.
            guard.require_blank(drive)
        ours_to_undo = drive["division"] in ("partitions", "volumes") or divide.note(drive, fsid).exists()
        for volume in drive["volumes"]:
            if ours_to_undo and volume["contents"]:
                raise CephraError(f"{volume['path']} holds {', '.join(volume['contents'])}, which is not Ceph's")
    for drive in () if test else ours:
        _release(drive, fsid)
    return [drive["path"] for drive in ours]


def _release(drive: Mapping[str, Any], fsid: str) -> None:
    # DBs first: a data volume's label is what shows them to be ours, should this be cut off.
    for volume in sorted((each for each in drive["volumes"] if each["role"]), key=lambda each: each["role"] != "db"):
        entry = Path("/sys/class/block", Path(volume["path"]).resolve().name)
        for device in (*(Path("/dev", holder.name) for holder in entry.glob("holders/*")), Path(volume["path"])):
            if labels.bluestore(labels.head(device, 4096)):
                guard.erase(device)
        if drive["division"] != "volumes":
            _remove_groups(entry)
    main = Path("/sys/block", Path(drive["path"]).name)
    if drive["division"] == "volumes":
        _remove_groups(main)
    if drive["division"] == "partitions":
        guard.erase(Path(drive["path"]))
        run(["partx", "--delete", drive["path"]])
    if (note := divide.note(drive, fsid)).exists():
        block_format = files.read_json(note)["block_format"]
        nvme.replace_namespaces(drive["controller"], block_format, lambda capacity, grain: [capacity])
        divide.await_volumes(drive, 1, fsid)
        note.unlink()


def _remove_groups(entry: Path) -> None:
    volumes = filter(None, (labels.logical_volume(drives.BLOCK / held.name) for held in entry.glob("holders/*")))
    if groups := sorted({group for group, _ in volumes}):
        run(["vgremove", "--yes", *groups], timeout=300)
        run(["pvremove", "--yes", f"/dev/{entry.name}"], timeout=300)
