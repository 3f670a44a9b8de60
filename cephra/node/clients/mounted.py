"""This host's mount of cephra's file system, and the test's folders in it."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import re
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cephra.drivers.cephfs import MOUNT, is_test_file, own_folders_pattern
from cephra.drivers.driver import USER
from cephra.errors import CephraError
from cephra.node.bench.client import ENV
from cephra.node.ceph.build.file_system import NAME
from cephra.node.clients import access
from cephra.tools.command import CommandError, run

TYPES = ("ceph", "fuse.ceph-fuse")
THREADS, BATCH = 16, 10_000
MOST_NAMED = 5


def is_mounted() -> bool:
    return access.mounts().get(MOUNT, ("", ""))[0] in TYPES


def require() -> None:
    if not is_mounted():
        raise CephraError(f"CephFS is not mounted at {MOUNT}, so nothing is written there")


def mount() -> None:
    """Anew, and so with nothing in its cache."""
    if not (wanted := access.clients().get("cephfs")):
        raise CephraError("this host has not been told how to mount CephFS. Run orch.cluster")
    unmount()
    Path(MOUNT).mkdir(parents=True, exist_ok=True)
    if wanted["client"] == "fuse":
        quiet = ["--log-file=", "--admin-socket=", "--pid-file="]
        run(["ceph-fuse", f"--id={USER}", f"--client_fs={NAME}", *quiet, MOUNT], env=ENV, timeout=600)
        return
    options = ",".join([f"conf={ENV['CEPH_CONF']}", "noatime", *wanted["options"]])
    try:
        run(["mount", "-t", "ceph", f"{USER}@{access.fsid()}.{NAME}=/", MOUNT, "-o", options], timeout=600)
    except CommandError as error:
        raise CephraError(f"{error}. `dmesg` has the kernel's reason") from None


def unmount() -> bool:
    """By force only if it does not go otherwise, as when its daemon or its file system is gone."""
    if was_mounted := is_mounted():
        try:
            run(["umount", "--no-canonicalize", MOUNT], timeout=300)
        except CommandError:
            run(["umount", "--no-canonicalize", "--force", "--lazy", MOUNT], timeout=300)
    with contextlib.suppress(FileNotFoundError):
        Path(MOUNT).rmdir()
    return was_mounted


def make_folders(pool: str, kind: str, names: Sequence[str]) -> None:
    """Make the clients' folders, for files whose data lies in `pool`."""
    require()
    top = Path(MOUNT, pool, kind)
    _make_folder(top.parent)
    _make_folder(top)
    os.setxattr(top, "ceph.dir.layout.pool", pool.encode())
    # Otherwise one MDS would have all the folders, however many are active.
    os.setxattr(top, "ceph.dir.pin.distributed", b"1")
    for name in names:
        _make_folder(top / name)


def _make_folder(path: Path) -> None:
    if os.path.lexists(path) and not _is_folder(path):
        raise CephraError(f"the test needs a folder at {_inside(path)} in file system {NAME}. Move away what is there")
    path.mkdir(exist_ok=True)


def _is_folder(path: Path) -> bool:
    """A link to a folder is none: it would lead into someone else's files."""
    return path.is_dir() and not path.is_symlink()


def _inside(path: Path | str) -> str:
    """Return the path as seen from the root of the file system."""
    return str(path).removeprefix(MOUNT)


def remove_files(pools: Sequence[str], kinds: Sequence[str], share: int, shares: int) -> list[str]:
    """Remove this host's share of the test's files and folders. Names some of what others put there, which stays."""
    if "cephfs" not in access.clients():
        return []
    if not is_mounted() or not os.path.ismount(MOUNT):  # the second, if ceph-fuse has died
        mount()
    test_folders = re.compile(own_folders_pattern(pools))
    foreign: list[str] = []
    for pool, kind in itertools.product(pools, kinds):
        top = Path(MOUNT, pool, kind)
        if not _is_folder(top.parent) or not _is_folder(top):
            continue
        for entry in sorted(top.iterdir()):
            if zlib.crc32(os.fsencode(entry.name)) % shares != share:
                continue
            if _is_folder(entry) and test_folders.fullmatch(_inside(entry)):
                foreign += _remove_folder(entry)
            else:
                foreign.append(_inside(entry))
    return [f"{path!r} in file system {NAME}" for path in foreign[:MOST_NAMED]]


def _remove_folder(folder: Path) -> list[str]:
    """Remove the test's files, and the folder if nothing else is in it. Returns the paths of some that stay."""
    foreign: list[str] = []
    with ThreadPoolExecutor(THREADS) as threads, os.scandir(folder) as entries:
        while batch := list(itertools.islice(entries, BATCH)):
            test_files = []
            for entry in batch:
                if entry.is_file(follow_symlinks=False) and is_test_file(_inside(entry.path)):
                    test_files.append(entry.path)
                elif len(foreign) < MOST_NAMED:
                    foreign.append(_inside(entry.path))
            list(threads.map(os.unlink, test_files))
    if foreign:
        return foreign
    try:
        folder.rmdir()
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise
        return [f"{_inside(folder)}/.snap"]  # Ceph keeps a folder that has snapshots
    return []
