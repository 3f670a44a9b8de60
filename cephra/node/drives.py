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
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cephra.node.host import read
from cephra.tools.command import run

BLOCK = Path("/sys/block")
NOT_DRIVES = re.compile(r"(ram|zram|dm-|md|sr|fd|nbd|rbd)\d|nvme\d+c\d+n")


def listing() -> list[dict[str, Any]]:
    """Every drive, from sysfs alone. The namespaces of an NVMe drive are one entry, under its largest."""
    devices: dict[str, list[Path]] = {}
    for entry in sorted(BLOCK.iterdir()):
        if not NOT_DRIVES.match(entry.name) and _size(entry) and _device(entry).is_block_device():
            devices.setdefault(re.sub(r"^(nvme\d+)n\d+$", r"\1", entry.name), []).append(entry)
    drives = []
    for entries in devices.values():
        main = max(entries, key=_size)
        serial = _serial(main)
        drives.append(
            {
                "path": str(_device(main)),
                "id": serial or str(_device(main)),
                "serial": serial,
                "model": read(main / "device/model"),
                "size": _size(main),
                "devices": [entry.name for entry in entries],
            }
        )
    return drives


def _device(entry: Path) -> Path:
    return Path("/dev", entry.name)


def _size(entry: Path) -> int:
    return int(read(entry / "size") or 0) * 512


def _serial(entry: Path) -> str:
    """NVMe, virtio and SCSI each keep it elsewhere. A loop device goes by the name of its file."""
    with contextlib.suppress(OSError):
        return (entry / "device/vpd_pg80").read_bytes()[4:].decode(errors="replace").strip(" \0")
    return read(entry / "device/serial") or read(entry / "serial") or Path(read(entry / "loop/backing_file")).name


def selects(selector: Mapping[str, Any], drive: Mapping[str, Any]) -> bool:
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


def parts(drive: Mapping[str, Any]) -> list[Path]:
    """The sysfs entries of a drive's partitions, then of its namespaces."""
    whole = [BLOCK / name for name in drive["devices"]]
    return [*(found.parent for entry in whole for found in sorted(entry.glob("*/partition"))), *whole]


def inspect(drive: Mapping[str, Any], fsid: str) -> dict[str, Any]:
    """The drive with `in_use` (never to be written), `contents` (only by consent) and `osd_of` (an fsid)."""
    entries = parts(drive)
    owner = next(filter(None, (_osd_of(entry) for entry in entries)), None)
    if owner is not None and owner == fsid:
        return {**drive, "in_use": ["an OSD of this cluster"], "contents": [], "osd_of": owner}
    in_use = [reason for entry in entries for reason in _uses(entry)]
    if not in_use and any(_is_claimed(_device(BLOCK / name)) for name in drive["devices"]):
        in_use = ["in use by the kernel or a program"]
    contents = [f"an OSD of Ceph cluster {owner}"] if owner else []
    contents += [found for entry in entries for found in _contents(entry)]
    return {**drive, "in_use": in_use, "contents": list(dict.fromkeys(contents)), "osd_of": owner}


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


def _contents(entry: Path) -> Iterator[str]:
    if (entry / "partition").exists():
        yield f"partition {entry.name}"
    if _device(entry).exists():
        found = run(["wipefs", "--no-act", "--json", str(_device(entry))]).stdout.strip()
        for signature in json.loads(found)["signatures"] if found else ():
            yield f"a signature of {signature['type']}"


def _osd_of(entry: Path) -> str | None:
    """The cluster named in a BlueStore label, on the device itself or on a logical volume that holds it."""
    for device in (_device(entry), *(_device(holder) for holder in entry.glob("holders/*"))):
        with contextlib.suppress(FileNotFoundError), device.open("rb") as stream:
            if fsid := label_fsid(stream.read(4096)):
                return fsid
    return None


def label_fsid(block: bytes) -> str | None:
    match = re.search(rb"ceph_fsid\x24\0\0\0([0-9a-f-]{36})", block)
    return match[1].decode() if match and block.startswith(b"bluestore block device\n") else None
