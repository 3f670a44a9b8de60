"""Options in the monitors' database.

A ledger in the cluster holds each option that cephra set: what it asked for, and how Ceph wrote that down
(`1G` becomes `1073741824`). So a second run finds nothing to do, and options dropped from the plan are removed.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial

from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change

LEDGER = "cephra/options"


class Options:
    def __init__(self, ceph: Ceph) -> None:
        self._ceph = ceph
        self._ledger: dict[str, dict[str, str | None]] = {}
        self._touched: list[str] = []

    def compare(self, config: Mapping[str, Mapping[str, str]]) -> list[Change]:
        wanted = {f"{who} {name}": value for who, options in config.items() for name, value in options.items()}
        stored = self._stored()
        kept = self._ceph.get("config-key", "dump", LEDGER, before_bootstrap={})
        self._ledger = json.loads(kept.get(LEDGER, "{}"))
        changes = [
            Change(key, stored.get(key), value, partial(self._set, key, value))
            for key, value in wanted.items()
            if self._ledger.get(key) != {"asked": value, "stored": stored.get(key, "")}
        ]
        removed = [key for key in self._ledger if key not in wanted]
        return changes + [Change(key, stored.get(key), None, partial(self._set, key, None)) for key in removed]

    def record(self) -> None:
        """Write down what was set, also after a failure half way."""
        if self._touched:
            stored = self._stored()
            for key in self._ledger.keys() & self._touched:
                self._ledger[key]["stored"] = stored.get(key, "")
            self._ceph.do("config-key", "set", LEDGER, "-i", "-", stdin=json.dumps(self._ledger))

    def awaiting_restart(self) -> list[str]:
        """Those of the changed options that running OSDs take up only when they start again."""
        for_osds = [key.split()[1] for key in self._touched if key.startswith(("osd", "global"))]
        if not for_osds or not self._ceph.get("osd", "ls"):
            return []
        return [name for name in for_osds if not self._ceph.get("config", "help", name)["can_update_at_runtime"]]

    def _stored(self) -> dict[str, str]:
        return {
            f"{'/'.join(filter(None, (row['section'], row.get('mask'))))} {row['name']}": row["value"]
            for row in self._ceph.get("config", "dump", before_bootstrap=[])
        }

    def _set(self, key: str, value: str | None) -> None:
        if value is None:
            self._ceph.do("config", "rm", *key.split())
            del self._ledger[key]
        else:
            self._ceph.do("--", "config", "set", *key.split(), value)
            self._ledger[key] = {"asked": value}
        self._touched.append(key)
