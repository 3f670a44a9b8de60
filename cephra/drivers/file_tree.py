"""Makes and removes the test's folders and files in cephra's file system, through whichever client reaches that.

Whatever someone else has put among them stays. Every path here is from the root of the file system.
"""

from __future__ import annotations

import errno
import itertools
import os
import re
import stat
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, Protocol

from cephra.errors import CephraError
from cephra.services import file_layout, mds

THREADS = 16
BATCH = 10_000
"""How many files are listed and then removed at a time, so that any number fits in memory."""
MOST_NAMED = 5
"""How many foreign files a host names."""

Kind = Literal["folder", "file", "other"]
"""A link is `other`, even one to a folder: it would lead into someone else's files."""


class Tree(Protocol):
    """cephra's file system as one client sees it. Its methods raise OSError."""

    def find_kind(self, path: str) -> Kind | None:
        """Say what is at this path, or return None if nothing is."""

    def list_folder(self, path: str) -> Iterator[tuple[str, Kind]]:
        """Yield the name and the kind of each entry."""

    def make_folder(self, path: str) -> None:
        """Make a folder, unless it is there."""

    def remove_folder(self, path: str) -> None:
        """Remove an empty folder."""

    def remove_files(self, paths: Sequence[str]) -> None:
        """Remove these files, several at a time."""


def classify(mode: int) -> Kind:
    """Return the kind of an entry with this `st_mode`."""
    if stat.S_ISDIR(mode):
        return "folder"
    return "file" if stat.S_ISREG(mode) else "other"


class MountedTree:
    """The `Tree` below a mount point."""

    def __init__(self, mount_point: str) -> None:
        self._root = mount_point

    def find_kind(self, path: str) -> Kind | None:
        try:
            return classify(os.lstat(self._root + path).st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def list_folder(self, path: str) -> Iterator[tuple[str, Kind]]:
        # The entries of a listing tell their kind without a request for each.
        with os.scandir(self._root + path) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield entry.name, "file"
                elif entry.is_dir(follow_symlinks=False):
                    yield entry.name, "folder"
                else:
                    yield entry.name, "other"

    def make_folder(self, path: str) -> None:
        Path(self._root + path).mkdir(exist_ok=True)

    def remove_folder(self, path: str) -> None:
        Path(self._root + path).rmdir()

    def remove_files(self, paths: Sequence[str]) -> None:
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(os.unlink, [self._root + path for path in paths]))


def make_folder(tree: Tree, path: str) -> None:
    """Make one of the test's folders. Raise if something else has its name."""
    if tree.find_kind(path) not in (None, "folder"):
        raise CephraError(f"the test needs a folder at {path} in file system {mds.NAME}. Move away what is there")
    tree.make_folder(path)


def remove_files(tree: Tree, pools: Sequence[str], kinds: Sequence[str], host: int, hosts: int) -> list[str]:
    """Remove one host's share of the clients' folders with the test's files. Name some of what others put there.

    `host` is this host's number among the `hosts` that share the work.
    """
    test_folders = re.compile(file_layout.build_folder_pattern(pools))
    foreign: list[str] = []
    for pool, kind in itertools.product(pools, kinds):
        top = f"/{pool}/{kind}"
        if tree.find_kind(f"/{pool}") != "folder" or tree.find_kind(top) != "folder":
            continue
        for name, its_kind in sorted(tree.list_folder(top)):
            if zlib.crc32(os.fsencode(name)) % hosts != host:
                continue
            path = f"{top}/{name}"
            if its_kind == "folder" and test_folders.fullmatch(path):
                foreign += _remove_client_folder(tree, path)
            else:
                foreign.append(path)
    return [f"{path!r} in file system {mds.NAME}" for path in foreign[:MOST_NAMED]]


def _remove_client_folder(tree: Tree, folder: str) -> list[str]:
    """Remove the test's files, and the folder if nothing else is in it. Return the paths of some that stay."""
    foreign: list[str] = []
    entries = tree.list_folder(folder)
    while batch := list(itertools.islice(entries, BATCH)):
        test_files = []
        for name, kind in batch:
            path = f"{folder}/{name}"
            if kind == "file" and file_layout.is_test_file(path):
                test_files.append(path)
            elif len(foreign) < MOST_NAMED:
                foreign.append(path)
        tree.remove_files(test_files)
    if foreign:
        return foreign
    try:
        tree.remove_folder(folder)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:
            raise
        return [f"{folder}/.snap"]  # Ceph keeps a folder that has snapshots
    return []
