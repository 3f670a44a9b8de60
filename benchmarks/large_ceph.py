"""A monitor and a manager of any size, which count what their answers would cost the real ones."""

from __future__ import annotations

import json
import types
from collections.abc import Mapping, Sequence
from typing import Any

PG_BYTES, OSD_BYTES = 2700, 1200
"""Of one entry in the JSON of `pg ls`, and of `osd info` or `osd dump`."""
OWN_OPTIONS = (
    *("osd_mclock_max_capacity_iops_ssd", "osd_numa_node", "public_addr", "cluster_addr"),
    *("ms_bind_port_min", "ms_bind_port_max"),
)
"""What each OSD has in the monitors' database in a symmetric layout."""
OSD_DF_BYTES = 330
OSDS_A_HOST = 10
RATIOS = {"nearfull_ratio": 0.85, "backfillfull_ratio": 0.9}
SUMS = {"osd_stats_sum": {"num_pgs": 0}, "pg_stats_sum": {"acting": 0}}


class LargeCeph:
    """Pool 1 is `cephra`. `get` is that of a `Connection`, and `cli` stands for a `Ceph`."""

    def __init__(self, osds: int, pgs: int) -> None:
        self.sent = self.mapped = self.commands = 0
        """Bytes of replies; PGs that the monitor ran through CRUSH; and commands by `cli`."""
        sizes = dict.fromkeys(("pg_num", "pg_num_target", "pg_placement_num", "pg_placement_num_target"), pgs)
        self.pool: dict[str, Any] = {"pool": 1, "pool_name": "cephra", "size": 3, "crush_rule": 0, **sizes}
        self.pool["application_metadata"] = {"rbd": {"made_by_cephra": "yes"}}
        self.cli: Any = types.SimpleNamespace(get=self._command, do=lambda *words: "mclock_scheduler")
        self._osds, self._pgs, self._epoch = osds, pgs, 0
        self.change({})

    def change(self, unclean: Mapping[str, int], down: int = 0, of_others: Mapping[str, int] = {}) -> None:
        """A new map, with so many PGs in each state."""
        self._states = {**unclean, "active+clean": self._pgs - sum(unclean.values())}
        self._down, self._others, self._epoch = down, of_others, self._epoch + 1

    def get(self, to: str, prefix: str, states: Sequence[str] = (), **_: Any) -> Any:
        if prefix == "pg ls":
            fitting = [name for name in self._states if not states or set(states) & set(name.split("+"))]
            listed = [entry for name in fitting for entry in [{"state": name}] * self._states[name]]
            self.sent += PG_BYTES * len(listed)
            return {"pg_stats": listed} if listed else {}
        if prefix in ("osd info", "osd dump"):
            self.sent += OSD_BYTES * self._osds
            osds = [{"osd": n, "up": n >= self._down, "in": 1, "up_from": 1} for n in range(self._osds)]
            if prefix == "osd info":
                return osds
            self.mapped += self._pgs
            return {"epoch": self._epoch, "pools": [dict(self.pool)], "osds": osds, **RATIOS}
        if prefix == "osd df":
            self.sent += OSD_DF_BYTES * self._osds
            usage = {"kb": 100, "kb_used": 1, "utilization": 1, "reweight": 1}
            return {"nodes": [{"id": n, "name": f"osd.{n}", **usage} for n in range(self._osds)]}
        if prefix == "osd crush dump":
            return self._crush()
        if prefix == "osd metadata":
            return [{"id": n} for n in range(self._osds)]
        counts = [{"name": name, "num": num} for name, num in (*self._states.items(), *self._others.items()) if num]
        sums = dict.fromkeys(("num_read", "num_write", "num_read_kb", "num_write_kb", "num_objects"), 0)
        answer = {
            "osd stat": {"epoch": self._epoch},
            "health": {"checks": {}},
            "pg stat": {"pg_ready": True, "pg_summary": {"num_pg_by_state": counts}},
            "pg dump": {"pool_stats": [{"poolid": self.pool["pool"], "stat_sum": sums}], "pg_map": SUMS},
        }[prefix]
        self.sent += len(json.dumps(answer))
        return answer

    def _crush(self) -> dict[str, Any]:
        def bucket(number: int, kind: str, items: Sequence[int]) -> dict[str, Any]:
            weighted = [{"id": item, "weight": 1} for item in items]
            return {"id": number, "name": f"{kind}{number}", "type_name": kind, "items": weighted}

        osds, firsts = range(self._osds), range(0, self._osds, OSDS_A_HOST)
        hosts = [bucket(-2 - first, "host", osds[first : first + OSDS_A_HOST]) for first in firsts]
        steps = [{"op": "take", "item": -1}, {"op": "chooseleaf_firstn", "num": 0, "type": "host"}]
        root = bucket(-1, "root", [host["id"] for host in hosts])
        return {"buckets": [root, *hosts], "rules": [{"rule_id": 0, "steps": steps}]}

    def _command(self, *words: str) -> Any:
        self.commands += 1
        if words[0] == "osd":
            return self.get("mon", " ".join(words))
        if words == ("config", "dump"):
            row = {"value": "21500.000000", "level": "advanced", "can_update_at_runtime": False, "mask": ""}
            return [{"section": f"osd.{n}", "name": name, **row} for n in range(self._osds) for name in OWN_OPTIONS]
        about = {"default": "", "can_update_at_runtime": True}
        return {"quorum_status": {"quorum_names": []}, "config help": about}.get(" ".join(words[:2]), [])
