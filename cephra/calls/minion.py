"""What a function that runs on a minion knows of that minion."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cephra.calls.ceph import CephCommands
from cephra.clock import SYSTEM_CLOCK, Clock

FIRST_SALT_TO_MASK_PILLAR = 3008


@dataclass(frozen=True)
class Minion:
    """The minion that runs a job: Salt's `__opts__`, `__grains__` and `__salt__`, Ceph, and the clock."""

    opts: Mapping[str, Any]
    grains: Mapping[str, Any]
    salt: Mapping[str, Callable[..., Any]]
    ceph: Callable[[str], CephCommands]
    """Gives the commands of the cluster with this fsid. They work on an admin host only."""
    clock: Clock = SYSTEM_CLOCK

    @property
    def id(self) -> str:
        return str(self.opts["id"])

    @property
    def state_folder(self) -> Path:
        """The folder in which cephra's jobs on this minion leave notes for each other."""
        return Path(self.opts["cachedir"], "cephra")

    def compile_pillar(self, override: Mapping[str, object] | None = None) -> Mapping[str, Any]:
        """Have the master compile the pillar anew, and return its key `cephra` with the secrets unmasked.

        The pillar in the minion's memory may be older than the master's keys. `override` is as Salt's `pillar=`.
        """
        arguments: dict[str, object] = {}
        if override is not None:
            arguments["pillar"] = override
        if self.grains["saltversioninfo"][0] >= FIRST_SALT_TO_MASK_PILLAR:
            arguments["unmask"] = True
        return self.salt["pillar.items"](**arguments).get("cephra") or {}
