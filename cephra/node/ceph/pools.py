"""The pools that the benchmarks use. Each carries a mark, and one without it is never changed."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change

MARK = "made_by_cephra"


def compare(ceph: Ceph, wanted: Mapping[str, Mapping[str, Any]]) -> list[Change]:
    pools = {pool["pool_name"]: pool for pool in ceph.get("osd", "pool", "ls", "detail", before_bootstrap=[])}
    changes = []
    for name, plan in wanted.items():
        if (pool := pools.get(name)) is None:
            changes.append(Change(name, None, dict(plan), partial(_create, ceph, name, plan)))
            continue
        if MARK not in pool["application_metadata"].get("rbd", {}):
            raise CephraError(f"pool {name} exists, but cephra did not make it. Use another name in cephra.pools")
        if pool["erasure_code_profile"] != _profile(plan):
            raise CephraError(f"pool {name} has another erasure coding, which cannot be changed. Run orch.teardown")
        for key, found, value in (
            ("pg_autoscale_mode", pool["pg_autoscale_mode"], "off"),
            ("size", pool["size"], pool["size"] if plan["erasure"] else plan["size"]),
            ("pg_num", pool["pg_num_target"], plan["pg_num"]),
        ):
            if found != value:
                setting = partial(ceph.do, "osd", "pool", "set", name, key, str(value))
                changes.append(Change(f"{name} {key}", found, value, setting))
    return changes


def _profile(plan: Mapping[str, Any]) -> str:
    return "cephra-{k}-{m}".format(**plan["erasure"]) if plan["erasure"] else ""


def _create(ceph: Ceph, name: str, plan: Mapping[str, Any]) -> None:
    create = ("osd", "pool", "create", name, str(plan["pg_num"]), str(plan["pg_num"]))
    if erasure := plan["erasure"]:
        shape = (f"k={erasure['k']}", f"m={erasure['m']}", "crush-failure-domain=host")
        ceph.do("osd", "erasure-code-profile", "set", _profile(plan), *shape)
        ceph.do(*create, "erasure", _profile(plan), "--autoscale-mode=off")
        ceph.do("osd", "pool", "set", name, "allow_ec_overwrites", "true")
    else:
        ceph.do(*create, "replicated", f"--size={plan['size']}", "--autoscale-mode=off")
    ceph.do("osd", "pool", "application", "enable", name, "rbd")
    ceph.do("osd", "pool", "application", "set", name, "rbd", MARK, "true")
