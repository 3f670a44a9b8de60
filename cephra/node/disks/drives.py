"""Finds the drives that a site selects, and what is on them. Drives that it does not select are never opened."""

from __future__ import annotations

import contextlib
import errno
import fnmatch
import json
import os
import re
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from cephra.node.disks import labels, namespaces, nvme, sampling
from cephra.node.inventory import pcie
from cephra.node.inventory.host import numa_node
from cephra.node.inventory.types import Drive, DriveHardware, DriveSelector, ListedDrive, Volume
from cephra.node.sysfs import read
from cephra.tools.command import run

BLOCK = Path("/sys/block")
NOT_DRIVES = re.compile(r"(ram|zram|dm-|md|sr|fd|nbd|rbd)\d|nvme\d+c\d+n")
UNSIGNED_DATA = "data without a signature"
AT_ONCE = 32
"""How many drives are read side by side. The samples of a hard disk take seconds."""


def listing() -> list[ListedDrive]:
    """Every drive, from sysfs alone. The namespaces of an NVMe drive are one entry, under its largest."""
    devices: dict[str, list[Path]] = {}
    for entry in sorted(BLOCK.iterdir()):
        if not NOT_DRIVES.match(entry.name) and _size(entry) and _device(entry).is_block_device():
            devices.setdefault(re.sub(r"^(nvme\d+)n\d+$", r"\1", entry.name), []).append(entry)
    drives: list[ListedDrive] = []
    for entries in devices.values():
        entries.sort(key=lambda entry: (len(entry.name), entry.name))
        main = max(entries, key=_size)
        serial = _serial(main)
        drives.append(
            {
                "path": str(_device(main)),
                "id": serial or str(_device(main)),
                "serial": serial,
                "model": read(main / "device/model"),
                "size": _size(main),
                "capacity": sum(map(_size, entries)),
                "devices": [entry.name for entry in entries],
            }
        )
    return drives


def _device(entry: Path) -> Path:
    return Path("/dev", entry.name)


def stat_files(device: str) -> list[Path]:
    """Under NVMe multipath, older kernels count only on the hidden path devices."""
    hidden = re.sub(r"^(nvme\d+)(n\d+)$", r"\1c*\2", device)
    return list(BLOCK.glob(f"{hidden}/stat")) or [BLOCK / device / "stat"]


def _size(entry: Path) -> int:
    return int(read(entry / "size") or 0) * 512


def _serial(entry: Path) -> str:
    """NVMe, virtio and SCSI each keep it elsewhere. A loop device goes by the name of its file."""
    with contextlib.suppress(OSError):
        return (entry / "device/vpd_pg80").read_bytes()[4:].decode(errors="replace").strip(" \0")
    return read(entry / "device/serial") or read(entry / "serial") or Path(read(entry / "loop/backing_file")).name


def selects(selector: DriveSelector, drive: ListedDrive) -> bool:
    def at(pattern: str) -> bool:
        folder, name = os.path.split(pattern)
        found = {path.resolve() for path in Path(folder).glob(name)} if name else set()
        return any(Path("/dev", device) in found for device in drive["devices"])

    def is_model(pattern: str) -> bool:
        return fnmatch.fnmatchcase(drive["model"].lower(), pattern.lower())

    tests: dict[str, Callable[[Any], bool]] = {
        "paths": lambda patterns: any(map(at, patterns)),
        "models": lambda patterns: any(map(is_model, patterns)),
        "serials": lambda serials: drive["serial"] in serials,
        "min_size": lambda size: drive["size"] >= size,
        "max_size": lambda size: drive["size"] <= size,
    }
    return bool(selector) and all(tests[key](value) for key, value in selector.items())


def parts(drive: ListedDrive) -> list[Path]:
    """The sysfs entries of a drive's partitions, then of its namespaces."""
    whole = [BLOCK / name for name in drive["devices"]]
    return [*(found.parent for entry in whole for found in sorted(entry.glob("*/partition"))), *whole]


def hardware(drive: ListedDrive) -> DriveHardware:
    entry = BLOCK / Path(drive["path"]).name
    controller = nvme.controller(entry)
    pci = (controller or entry) / "device"
    abilities = nvme.abilities(f"/dev/{controller.name}") if controller else nvme.Abilities()
    return {
        "controller": f"/dev/{controller.name}" if controller else None,
        "firmware": read(entry / "device/firmware_rev") or read(entry / "device/rev"),
        "pcie": pcie.link(pci, "current"),
        "pcie_at_best": pcie.link(pci, "max"),
        "numa_node": numa_node(pci.resolve()),
        "max_namespaces": 0,
        "wear_percent": None,
        **abilities,
    }


def inspect_all(listed: Sequence[ListedDrive], fsid: str) -> list[Drive]:
    with ThreadPoolExecutor(AT_ONCE) as threads:
        return list(threads.map(lambda drive: inspect(drive, fsid), listed))


def inspect(drive: ListedDrive, fsid: str) -> Drive:
    """Opens the drive, only to read."""
    division, entries = _division(drive, fsid)
    found = {path: _label(entry) for path, entry in entries.items()}
    owners = [label["fsid"] for label in found.values() if label and label["fsid"]]
    divided_by_us = division == "volumes" or labels.has_our_partitions(Path(drive["path"]), fsid)
    covers = {path: _own_volumes(entry, fsid) if division != "volumes" else {} for path, entry in entries.items()}
    owner = fsid if divided_by_us or any(covers.values()) or fsid in owners else next(iter(owners), None)
    ours = {label["uuid"] for label in found.values() if label and label["fsid"] == fsid}
    volumes = [_volume(path, entry, covers[path], found[path], ours, owner == fsid) for path, entry in entries.items()]
    if divided_by_us or any(covers.values()):
        _mark_unfinished(volumes, entries, covers, found)
    described: Drive = {
        **cast("Drive", {**drive, **hardware(drive)}),
        "in_namespaces": drive["capacity"],
        "osd_of": owner,
        "division": division,
        "volumes": volumes,
        "in_use": [],
        "contents": [],
    }
    if note := namespaces.read_note(drive, fsid):
        described["namespaces_change"] = note.get("change", "")
    if owner == fsid:
        if division == "namespaces":
            _sample_free_namespaces(volumes)
        return {**described, "in_use": ["an OSD of this cluster"]}

    in_use = [reason for entry in parts(drive) for reason in _uses(entry)]
    if not in_use and any(_is_claimed(_device(BLOCK / name)) for name in drive["devices"]):
        in_use = ["in use by the kernel or a program"]
    contents = [f"an OSD of Ceph cluster {owner}"] if owner else []
    for entry in parts(drive):
        contents += [f"partition {entry.name}"] if (entry / "partition").exists() else []
        contents += _signatures(entry)
    if in_use or contents:
        return {**described, "in_use": in_use, "contents": list(dict.fromkeys(contents))}
    return _with_samples(described)


def _with_samples(drive: Drive) -> Drive:
    """For a drive that shows no other sign of use."""
    extents = {}
    for device in (_device(BLOCK / name) for name in drive["devices"]):
        try:
            found = sampling.find_data(device)
        except sampling.Unreadable as error:
            return {**drive, "in_use": [f"unreadable, so cephra cannot tell what it holds ({error})"]}
        if found:
            extents[str(device)] = [found[0].offset, found[-1].offset]
    return {**drive, "contents": [UNSIGNED_DATA] if extents else [], "data_between": extents}


def _sample_free_namespaces(volumes: list[Volume]) -> None:
    """Beside an OSD's namespace, someone may have put another one to use."""
    for volume in volumes:
        if volume["role"] or volume["lvm"] or volume["contents"] or volume["unfinished"]:
            continue
        try:
            if sampling.find_data(Path(volume["path"])):
                volume["contents"] = [UNSIGNED_DATA]
        except sampling.Unreadable as error:
            volume["contents"] = [f"what cannot be read ({error})"]


def _mark_unfinished(
    volumes: list[Volume],
    entries: Mapping[str, Path],
    covers: Mapping[str, Mapping[str, Path]],
    found: Mapping[str, labels.Label | None],
) -> None:
    """An OSD that cephadm failed to make leaves labels. On volumes that cephra made, they are no one's data."""
    tops = {path: next(iter(covers[path].values()), entry) for path, entry in entries.items()}
    failed = [path for path in tops if labels.is_unfinished(labels.head(_device(tops[path]), 4096))]
    uuids = {label["uuid"] for path in failed if (label := found[path])}
    for volume in volumes:
        if (label := found[volume["path"]]) and label["uuid"] in uuids:
            volume.update({"unfinished": True, "contents": list(_uses(tops[volume["path"]]))})


def _division(drive: ListedDrive, fsid: str) -> tuple[str, dict[str, Path]]:
    """How the drive is divided, and the sysfs entry of each volume by its path."""
    main = BLOCK / Path(drive["path"]).name
    if partitions := sorted(main.glob("*/partition"), key=lambda number: int(read(number))):
        return "partitions", {str(_device(number.parent)): number.parent for number in partitions}
    if own := {path: entry for path, entry in _own_volumes(main, fsid).items() if Path(path).name != labels.COVER}:
        return "volumes", own
    namespaces = {f"/dev/{name}": BLOCK / name for name in drive["devices"]}
    return "namespaces" if len(namespaces) > 1 else "whole", namespaces


def _own_volumes(entry: Path, fsid: str) -> dict[str, Path]:
    """The logical volumes that cephra made on a device, each with its sysfs entry."""
    held = {labels.logical_volume(BLOCK / holder.name): BLOCK / holder.name for holder in entry.glob("holders/*")}
    own = sorted(name for name in held if name and name[0].startswith(labels.group_prefix(fsid)))
    return {f"/dev/{group}/{volume}": held[group, volume] for group, volume in own}


def _label(entry: Path) -> labels.Label | None:
    """BlueStore's label on a volume, or on the logical volume that ceph-volume put on it."""
    entries = entry, *entry.glob("holders/*")
    found = (labels.of_encrypted(each) or labels.bluestore(labels.head(_device(each), 4096)) for each in entries)
    return next(filter(None, found), None)


def _volume(
    path: str, entry: Path, covers: dict[str, Path], label: labels.Label | None, ours: set[str], owned: bool
) -> Volume:
    cover, top = next(iter(covers.items()), (None, entry))
    label = label if label and label["uuid"] in ours else None
    return {
        "path": path,
        "cover": cover,
        "unfinished": False,
        "size": _size(entry),
        "role": ("data" if label["fsid"] else "db") if label else None,
        "osd": label["osd"] if label else None,
        "encrypted": bool(label and label.get("encrypted")),
        "lvm": entry.name.startswith("dm-") or any(entry.glob("holders/*")),
        "contents": [*_uses(top), *_signatures(top)] if owned and not label else [],
    }


def _uses(entry: Path) -> Iterator[str]:
    number = read(entry / "dev")
    for fields in (line.split() for line in read(Path("/proc/self/mountinfo")).splitlines()):
        # btrfs shows a device number of its own, so the source counts too.
        if fields[2] == number or fields[-2] == str(_device(entry)):
            yield "the system disk" if fields[4] == "/" else f"mounted at {fields[4]}"
    if str(_device(entry)) in read(Path("/proc/swaps")).split():
        yield "used as swap"
    for holder in sorted(entry.glob("holders/*")):
        yield f"held by {read(BLOCK / holder.name / 'dm/name') or holder.name}"
    if read(entry / "ro") == "1":
        yield "read-only"
    if writer := _persistently(lambda: _writer(number)):
        yield f"open for writing in process {writer}"


def _persistently(probe: Callable[[], object]) -> object:
    """What `probe` finds if it keeps finding it: udev and ceph-volume open every drive for a moment."""
    for _ in range(4):
        if not probe():
            return None
        time.sleep(0.1)
    return probe()


def _open_files() -> Iterator[Path]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            yield from (process / "fd").iterdir()


def _writer(number: str) -> str | None:
    for link in _open_files():
        with contextlib.suppress(OSError):
            if not str(link.readlink()).startswith("/dev/") or not link.lstat().st_mode & stat.S_IWUSR:
                continue
            target = link.stat()
            if stat.S_ISBLK(target.st_mode) and f"{os.major(target.st_rdev)}:{os.minor(target.st_rdev)}" == number:
                return f"{link.parts[2]} ({read(link.parents[1] / 'comm')})"
    return None


def _is_claimed(device: Path) -> bool:
    """Catches what this mount namespace cannot see, and ZFS."""

    def busy() -> bool:
        try:
            os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            return True
        return False

    return bool(_persistently(busy))


def _signatures(entry: Path) -> list[str]:
    found = run(["wipefs", "--no-act", "--json", str(_device(entry))]).stdout.strip() if _device(entry).exists() else ""
    return [f"a signature of {signature['type']}" for signature in json.loads(found)["signatures"]] if found else []
