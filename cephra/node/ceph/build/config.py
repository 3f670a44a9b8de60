"""Options in the monitors' database.

A ledger in the cluster holds each option that cephra set: what it asked for, and how Ceph wrote that down
(`1G` becomes `1073741824`). So a second run finds nothing to do, and options dropped from the plan are removed.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from functools import partial

from cephra.errors import CephraError
from cephra.node.ceph import borrowed
from cephra.node.ceph.build import restart
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change

LEDGER = "cephra/options"
NO_RESTART = ("debug_", "mon_", "osd_mclock_profile", "osd_memory_target", "osd_pool_default_")
"""Any other change restarts the OSDs. Ceph calls many options updatable that an OSD reads only once, like its ports."""
PLAIN = re.compile(r"[\w./:-]+")
"""Values that a ceph.conf holds as they are."""


def known_options(ceph: Ceph) -> set[str]:
    """`config ls` has the mgr modules' options but not the debug_* ones; a daemon has it the other way round."""
    listed = ceph.get("config", "ls")
    return {*listed, *ceph.get("tell", "mon.0", "config", "show")} if listed else set()


class Options:
    def __init__(self, ceph: Ceph) -> None:
        self._ceph = ceph
        self._ledger: dict[str, dict[str, str | None]] = {}
        self._touched: list[str] = []
        self._new: dict[str, str] = {}
        self._taken: dict[str, str] | None = None
        self.unknown: dict[str, str] = {}
        """The RA's options that this release of Ceph does not have."""
        self.for_monitors: list[str] = []
        """Changed options that monitors and managers take up only at their next start."""

    def compare(self, config: Mapping[str, Mapping[str, str]], own: Collection[str]) -> list[Change]:
        """`own` names the options that the site set, which Ceph must know."""
        wanted = {f"{who} {name}": value for who, options in config.items() for name, value in options.items()}
        stored = borrowed.stored(self._ceph)
        self._ledger = self._ceph.kept(LEDGER)
        differing = {
            key: value
            for key, value in wanted.items()
            if self._ledger.get(key) != {"asked": value, "stored": stored.get(key, "")}
        }
        if differing and (known := known_options(self._ceph)):
            self.unknown = {key: value for key, value in differing.items() if key.split()[1] not in known}
        if misspelt := [key.replace(" ", ".") for key in self.unknown if key.split()[1] in own]:
            raise CephraError(f"cephra.ceph.config: this release of Ceph has no option {', '.join(misspelt)}")
        todo: dict[str, str | None] = {key: value for key, value in differing.items() if key not in self.unknown}
        self._new = {
            key: value for key, value in todo.items() if key not in stored and value and PLAIN.fullmatch(value)
        }
        todo |= {key: None for key in self._ledger if key not in wanted}
        return [Change(key, stored.get(key), value, partial(self._set, key, value)) for key, value in todo.items()]

    def record(self) -> None:
        """Write down what was set and who must restart for it, also after a failure half way."""
        if not self._touched:
            return
        if self._ceph.get("osd", "ls"):
            changed = [key.split() for key in self._touched]
            for_osds = [(who, name) for who, name in changed if who.startswith(("osd", "global"))]
            restart.require(self._ceph, {who for who, name in for_osds if not name.startswith(NO_RESTART)})
            others = {name for who, name in changed if who.startswith(("mon", "mgr"))}
            self.for_monitors = sorted(filter(self._needs_restart, others))
        stored = borrowed.stored(self._ceph)
        for key in self._ledger.keys() & self._touched:
            self._ledger[key]["stored"] = stored.get(key, "")
        self._ceph.keep(LEDGER, self._ledger)

    def _needs_restart(self, name: str) -> bool:
        return not self._ceph.get("config", "help", name)["can_update_at_runtime"]

    def _take_in_bulk(self) -> dict[str, str]:
        """One command for all new options saves most of a second on each. What it leaves out is set singly."""
        sections: dict[str, str] = {}
        for key, value in self._new.items():
            who, name = key.split()
            sections[who] = f"{sections.get(who, '')}{name} = {value}\n"
        text = "".join(f"[{who}]\n{lines}" for who, lines in sections.items() if "/" not in who)
        self._ceph.do("config", "assimilate-conf", "-i", "-", stdin=text)
        stored = borrowed.stored(self._ceph)
        taken = {key: value for key, value in self._new.items() if key in stored}
        self._ledger |= {key: {"asked": value} for key, value in taken.items()}
        self._touched += taken
        return taken

    def _set(self, key: str, value: str | None) -> None:
        if self._taken is None:
            self._taken = self._take_in_bulk() if len(self._new) > 2 else {}
        if key in self._taken:
            return
        borrowed.set_option(self._ceph, key, value)
        if value is None:
            del self._ledger[key]
        else:
            self._ledger[key] = {"asked": value}
        self._touched.append(key)
