"""Returns this cluster's drives to blank. Only teardown calls this."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from cephra.errors import CephraError
from cephra.node.disks import divide, drives, guard, labels, namespaces, sampling
from cephra.node.inventory.types import Drive
from cephra.node.sysfs import read
from cephra.tools.command import run


def erase_osd_drives(identities: Collection[str], fsid: str, test: bool) -> list[str]:
    """Of these drives, blank what is this cluster's and nothing else. Returns their paths."""
    half_made = namespaces.unfinished(fsid)
    listed = [drive for drive in drives.listing() if drive["id"] in {*identities, *(each["id"] for each in half_made)}]
    found = drives.inspect_all(listed, fsid)
    ours = [drive for drive in found if drive["osd_of"] == fsid or namespaces.read_note(drive, fsid)]
    without_device = [drive for drive in half_made if drive["id"] not in {each["id"] for each in listed}]
    for drive in ours:
        if drive["osd_of"] != fsid:
            # cephra made its namespaces but no OSD, and someone may have used them since.
            guard.require_blank(drive)
        ours_to_undo = drive["division"] in ("partitions", "volumes") or namespaces.read_note(drive, fsid)
        for volume in drive["volumes"]:
            if (ours_to_undo or volume["cover"]) and volume["contents"]:
                raise CephraError(f"{volume['path']} holds {', '.join(volume['contents'])}, which is not Ceph's")
    if not test:
        for drive in ours:
            _release(drive, fsid)
        for drive in without_device:
            namespaces.restore(drive, fsid)
    return [drive["path"] for drive in (*ours, *without_device)]


def _release(drive: Drive, fsid: str) -> None:
    used = [each for each in drive["volumes"] if each["role"] or each["cover"]]
    for device in divide.unfinished(drive):
        guard.erase(device)
    # DBs first: a data volume's label is what shows them to be ours, should this be cut off.
    for volume in sorted(used, key=lambda each: each["role"] != "db"):
        entry = Path("/sys/class/block", Path(volume["path"]).resolve().name)
        for encrypted in filter(labels.of_encrypted, (entry, *entry.glob("holders/*"))):
            for opened in encrypted.resolve().glob("holders/*"):
                run(["dmsetup", "remove", "--retry", read(opened / "dm/name")], timeout=300)
            guard.erase(Path("/dev", encrypted.name))
        for device in (*(Path("/dev", holder.name) for holder in entry.glob("holders/*")), Path(volume["path"])):
            if labels.bluestore(labels.head(device, 4096)):
                guard.erase(device)
        if drive["division"] != "volumes":
            _remove_groups(entry)
        if drive["division"] in ("whole", "namespaces"):
            sampling.clear(Path(volume["path"]))
    main = Path("/sys/block", Path(drive["path"]).name)
    if drive["division"] == "volumes":
        _remove_groups(main)
    if drive["division"] == "partitions":
        guard.erase(Path(drive["path"]))
        # On a real drive the kernel has usually dropped them by now, and partx then fails.
        run(["partx", "--delete", drive["path"]], check=False)
        if any(main.glob("*/partition")):
            raise CephraError(f"the kernel still has the partitions of {drive['path']}, so something holds them")
    if drive["division"] in ("volumes", "partitions"):
        sampling.clear(Path(drive["path"]))
    namespaces.restore(drive, fsid)


def _remove_groups(entry: Path) -> None:
    volumes = filter(None, (labels.logical_volume(drives.BLOCK / held.name) for held in entry.glob("holders/*")))
    if groups := sorted({group for group, _ in volumes}):
        run(["vgremove", "--yes", *groups], timeout=300)
        run(["pvremove", "--yes", f"/dev/{entry.name}"], timeout=300)
