"""The pools that the benchmarks use. Each carries a mark, and one without it is never changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph import borrowed
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change
from cephra.tools.command import CommandError, wait_until

MARK = "made_by_cephra"
ALLOWED_S = 10
"""For a changed option to reach the monitors."""


def is_ours(pool: Mapping[str, Any]) -> bool:
    return MARK in pool["application_metadata"].get("rbd", {})


def own(ceph: Ceph) -> list[Mapping[str, Any]]:
    return list(filter(is_ours, ceph.get("osd", "pool", "ls", "detail")))


def remove(ceph: Ceph, pools: Sequence[Mapping[str, Any]]) -> None:
    """With the profiles and rules that were made for them. The monitors allow deleting only for this moment."""
    try:
        borrowed.borrow(ceph, {"mon mon_allow_pool_delete": "true"} if pools else {})
        for name in (pool["pool_name"] for pool in pools if is_ours(pool)):
            if complaint := wait_until(partial(_refusal_to_delete, ceph, name), ALLOWED_S, 0.5):
                raise CephraError(complaint)
    finally:
        borrowed.give_back(ceph)
    left = ceph.get("osd", "pool", "ls", "detail")
    for pool in (pool for pool in pools if pool["erasure_code_profile"].startswith("cephra-")):
        if all(other["crush_rule"] != pool["crush_rule"] for other in left):
            ceph.do("osd", "crush", "rule", "rm", pool["pool_name"])
        if all(other["erasure_code_profile"] != pool["erasure_code_profile"] for other in left):
            ceph.do("osd", "erasure-code-profile", "rm", pool["erasure_code_profile"])


def _refusal_to_delete(ceph: Ceph, name: str) -> str | None:
    try:
        ceph.do("osd", "pool", "rm", name, name, "--yes-i-really-really-mean-it")
    except CommandError as error:
        return str(error)
    return None


def _rule_of(ceph: Ceph, name: str) -> str:
    return str(ceph.get("osd", "pool", "get", name, "crush_rule")["crush_rule"])


def compare(ceph: Ceph, wanted: Mapping[str, Mapping[str, Any]]) -> list[Change]:
    pools = {pool["pool_name"]: pool for pool in ceph.get("osd", "pool", "ls", "detail", before_bootstrap=[])}
    changes = []
    for name, plan in wanted.items():
        if (pool := pools.get(name)) is None:
            changes.append(Change(name, None, dict(plan), partial(_create, ceph, name, plan)))
            continue
        if not is_ours(pool):
            raise CephraError(f"pool {name} exists, but cephra did not make it. Use another name in cephra.pools")
        if pool["erasure_code_profile"] != _profile(plan):
            raise CephraError(f"pool {name} has another erasure coding, which cannot be changed. Run orch.clean")
        if (rule := plan.get("rule")) and not plan["erasure"] and _rule_of(ceph, name) != rule["name"]:
            raise CephraError(f"pool {name} has another CRUSH rule than {rule['name']}. Run orch.clean")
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
    rule = plan.get("rule", {})
    if erasure := plan["erasure"]:
        shape = [f"k={erasure['k']}", f"m={erasure['m']}", f"crush-failure-domain={rule.get('failure_domain', 'host')}"]
        shape += [f"crush-{key.replace('_', '-')}={rule[key]}" for key in ("root", "device_class") if rule.get(key)]
        ceph.do("osd", "erasure-code-profile", "set", _profile(plan), *shape)
        ceph.do(*create, "erasure", _profile(plan), "--autoscale-mode=off")
        ceph.do("osd", "pool", "set", name, "allow_ec_overwrites", "true")
    else:
        ceph.do(
            *create,
            "replicated",
            *([f"--rule={rule['name']}"] if rule else []),
            f"--size={plan['size']}",
            "--autoscale-mode=off",
        )
    ceph.do("osd", "pool", "application", "enable", name, "rbd")
    ceph.do("osd", "pool", "application", "set", name, "rbd", MARK, "true")
