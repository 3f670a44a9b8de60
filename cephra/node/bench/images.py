"""cephra's RBD images in one pool.

An image is known by a mark in it. While it is being made or removed it cannot have one, so for that time it has a name
that says whose it is. A job that is killed at any moment then leaves nothing that could be someone else's.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from cephra.drivers.data import DELETION_S
from cephra.drivers.rbd import SCRATCH, SNAPSHOT
from cephra.errors import CephraError
from cephra.node.ceph.build.pools import UNFINISHED
from cephra.tools.command import run

STATE = "cephra.state"
IMAGE = rf"cephra-\d+({re.escape(UNFINISHED)})?"


class Images:
    def __init__(self, pool: str, login: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self._pool = pool
        self._argv = ["rbd", *login, f"--pool={pool}"]
        self._env = env

    def _rbd(self, *words: str, timeout: float = 300) -> str:
        return run([*self._argv, *words], env=self._env, timeout=timeout).stdout

    def names(self) -> list[str]:
        return list(json.loads(self._rbd("ls", "--format=json")))

    def sizes(self) -> dict[str, int]:
        """One that is half removed cannot be opened, and so has no size."""
        listed = run([*self._argv, "ls", "--long", "--format=json"], env=self._env, timeout=300, check=False).stdout
        sizes = {image["image"]: image["size"] for image in json.loads(listed.strip() or "[]")}
        return {name: sizes.get(name, 0) for name in self.names()}

    def state(self, name: str) -> str | None:
        """None for an image that cephra did not make."""
        marks: dict[str, str] = json.loads(self._rbd("image-meta", "list", name, "--format=json").strip() or "{}")
        return marks.get(STATE)

    def is_ours(self, name: str) -> bool:
        return name.endswith(UNFINISHED) or self.state(name) is not None

    def mark(self, name: str, state: str) -> None:
        self._rbd("image-meta", "set", name, STATE, state)

    def make(self, name: str, options: Sequence[str]) -> None:
        self._rbd("create", *options, name + UNFINISHED)
        self.mark(name + UNFINISHED, "made")
        self._rbd("rename", name + UNFINISHED, name)

    def remove(self, name: str) -> None:
        """Remove one of cephra's images, unless someone else has made a snapshot or a clone of it."""
        if not name.endswith(UNFINISHED):
            self.drop_derived(name)
            # A snapshot that still has clones is in the trash by now, and is listed too.
            if snapshots := json.loads(self._rbd("snap", "ls", "--all", name, "--format=json")):
                names = ", ".join(snapshot["name"] for snapshot in snapshots)
                raise CephraError(
                    f"image {self._pool}/{name} stays, as it has snapshots or clones that cephra did not make: "
                    f"{names}. Copy what you need with `rbd deep cp` or `rbd flatten`, and remove them"
                )
            self.break_locks(name)
            self._rbd("rename", name, name + UNFINISHED)
        self._rbd("rm", "--no-progress", name.removesuffix(UNFINISHED) + UNFINISHED, timeout=DELETION_S)

    def remove_all(self, names: Sequence[str]) -> None:
        """Remove these images of cephra's. A thin image or a clone goes with the image that it is derived from."""
        for name in names:
            if not name.endswith(SCRATCH):
                self.remove(name)

    def drop_derived(self, name: str) -> None:
        """Its thin image or clone, and its snapshot."""
        if name + SCRATCH in self.names():
            self.break_locks(name + SCRATCH)
            self._rbd("rm", "--no-progress", name + SCRATCH, timeout=DELETION_S)
        if any(each["name"] == SNAPSHOT for each in json.loads(self._rbd("snap", "ls", name, "--format=json"))):
            self.break_locks(name)
            self._rbd("snap", "rm", "--no-progress", f"{name}@{SNAPSHOT}", timeout=DELETION_S)

    def break_locks(self, name: str) -> None:
        """A killed fio leaves its lock, and the next writer would stall on it for half a minute."""
        for lock in json.loads(self._rbd("lock", "ls", name, "--format=json").strip() or "[]"):
            if lock["id"].startswith("auto "):
                self._rbd("lock", "rm", name, lock["id"], lock["locker"])
