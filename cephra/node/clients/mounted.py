"""This host's mount of cephra's file system, and the test's folders in it."""

from __future__ import annotations

import contextlib
import itertools
import os
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cephra.drivers.cephfs import MOUNT
from cephra.drivers.driver import USER
from cephra.errors import CephraError
from cephra.node.bench.client import ENV
from cephra.node.ceph.build.file_system import NAME
from cephra.node.clients import access
from cephra.tools.command import CommandError, run

TYPES = ("ceph", "fuse.ceph-fuse")
THREADS, BATCH = 16, 10_000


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
    require()
    (top := Path(MOUNT, pool, kind)).mkdir(parents=True, exist_ok=True)
    os.setxattr(top, "ceph.dir.layout.pool", pool.encode())
    # Otherwise one MDS would have all the folders, however many are active.
    os.setxattr(top, "ceph.dir.pin.distributed", b"1")
    for name in names:
        (top / name).mkdir(exist_ok=True)


def remove_files(kinds: Sequence[str], share: int, shares: int) -> None:
    """This host's share of the clients' folders."""
    if "cephfs" not in access.clients():
        return
    if not is_mounted() or not os.path.ismount(MOUNT):  # the second, if ceph-fuse has died
        mount()
    folders = [folder for kind in kinds for folder in Path(MOUNT).glob(f"*/{kind}/*")]
    with ThreadPoolExecutor(THREADS) as threads:
        for folder in (folder for folder in folders if zlib.crc32(folder.name.encode()) % shares == share):
            with os.scandir(folder) as entries:
                while batch := list(itertools.islice(entries, BATCH)):
                    list(threads.map(os.unlink, batch))
            folder.rmdir()
