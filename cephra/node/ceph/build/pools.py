"""The pools that the benchmarks use. Each carries a mark, and one without it is never changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from cephra.errors import CephraError
from cephra.node.ceph import borrowed
from cephra.node.ceph.cli import Ceph
from cephra.node.ceph.crush import Crush
from cephra.node.ceph.replies import PoolDetail
from cephra.node.inventory.types import CrushRule
from cephra.node.outcome import Change
from cephra.node.pillar import PoolPlan
from cephra.tools.command import CommandError, wait_until

MARK = "made_by_cephra"
MARK_OF_A_STATE = "made_by_cephra_state"
"""Such a pool holds a user's data, so benchmarks do not use it and orch.clean leaves it."""
UNFINISHED = ".cephra-unfinished"
"""Ends the name of a pool or image until it has its mark, so that a killed job leaves none that seems foreign."""
CLASS_RULE = "cephra-class-"
"""Begins the name of the rule that cephra makes for a device class."""
INITIAL_PGS = "mon_osd_max_initial_pgs"
ALLOWED_S = 10
"""For a changed option to reach the monitors."""


def is_ours(pool: PoolDetail, mark: str = MARK) -> bool:
    marked = any(mark in keys for keys in pool["application_metadata"].values())
    return marked or pool["pool_name"].endswith(UNFINISHED)


def own(ceph: Ceph) -> list[PoolDetail]:
    return list(filter(is_ours, ceph.get("osd", "pool", "ls", "detail")))


def remove(ceph: Ceph, pools: Sequence[PoolDetail], mark: str = MARK) -> None:
    """With the profiles and rules that were made for them. The monitors allow deleting only for this moment."""
    try:
        borrowed.borrow(ceph, {"mon mon_allow_pool_delete": "true"} if pools else {})
        for name in (pool["pool_name"] for pool in pools if is_ours(pool, mark)):
            if complaint := wait_until(partial(_refusal_to_delete, ceph, name), ALLOWED_S, 0.5):
                raise CephraError(complaint)
    finally:
        borrowed.give_back(ceph)
    left = ceph.get("osd", "pool", "ls", "detail")
    for pool in (pool for pool in pools if pool["erasure_code_profile"].startswith("cephra-")):
        if all(other["crush_rule"] != pool["crush_rule"] for other in left):
            ceph.do("osd", "crush", "rule", "rm", pool["pool_name"].removesuffix(UNFINISHED))
        if all(other["erasure_code_profile"] != pool["erasure_code_profile"] for other in left):
            ceph.do("osd", "erasure-code-profile", "rm", pool["erasure_code_profile"])
    unused = {pool["crush_rule"] for pool in pools} - {pool["crush_rule"] for pool in left}
    for rule in ceph.get("osd", "crush", "rule", "dump") if unused else ():
        if rule["rule_id"] in unused and rule["rule_name"].startswith(CLASS_RULE):
            ceph.do("osd", "crush", "rule", "rm", rule["rule_name"])


def open_to(ceph: Ceph, application: str, names: Sequence[str]) -> None:
    """cephadm's daemons reach the pools that have their application, and a test's pool may serve several."""
    for name in names:
        ceph.do("osd", "pool", "application", "enable", name, application, "--yes-i-really-mean-it")


def _refusal_to_delete(ceph: Ceph, name: str) -> str | None:
    try:
        ceph.do("osd", "pool", "rm", name, name, "--yes-i-really-really-mean-it")
    except CommandError as error:
        return str(error)
    return None


def _rule_of(ceph: Ceph, name: str) -> str:
    return str(ceph.get("osd", "pool", "get", name, "crush_rule")["crush_rule"])


def _other_rule(ceph: Ceph, name: str, plan: PoolPlan) -> str | None:
    """The rule that a replicated pool should have, if it has another."""
    wanted = _rule(ceph, plan)
    found = _rule_of(ceph, name)
    if wanted:
        return wanted["name"] if found != wanted["name"] else None
    return "the default" if found.startswith(CLASS_RULE) else None


def _rule(ceph: Ceph, plan: PoolPlan) -> CrushRule | None:
    """None for Ceph's default."""
    name, device_class = plan.get("crush_rule"), plan.get("device_class", "")
    if name and (dump := ceph.get("osd", "crush", "dump")):
        crush = Crush(dump)
        return crush.describe(crush.chosen(name, 0, "cephra.pools"))
    if name or device_class:
        name = name or CLASS_RULE + device_class
        return {"name": name, "root": "default", "device_class": device_class, "failure_domain": "host", "domains": 0}
    return plan.get("rule")


def compare(ceph: Ceph, wanted: Mapping[str, PoolPlan], at_full_size: bool = False) -> list[Change]:
    """Making pools `at_full_size` sets an option of the monitors for a moment."""
    create = _create_at_full_size if at_full_size else _create
    pools = {pool["pool_name"]: pool for pool in ceph.get("osd", "pool", "ls", "detail", before_bootstrap=[])}
    changes = []
    for name, plan in wanted.items():
        if left := pools.get(name + UNFINISHED):
            changes.append(Change(name + UNFINISHED, "present", None, partial(remove, ceph, [left])))
        if (pool := pools.get(name)) is None:
            changes.append(Change(name, None, dict(plan), partial(create, ceph, name, plan)))
            continue
        if not is_ours(pool, mark := plan.get("mark", MARK)):
            raise _foreign(name, mark)
        if pool["erasure_code_profile"] != _profile(plan):
            mend = ". Run orch.clean" if mark == MARK else ""
            raise CephraError(f"pool {name} has another erasure coding, which cannot be changed{mend}")
        if not plan["erasure"] and mark == MARK and (other := _other_rule(ceph, name, plan)):
            raise CephraError(f"pool {name} has another CRUSH rule than {other}. Run orch.clean")
        if mark == MARK and pool["options"].get("compression_algorithm") != plan.get("compression"):
            raise CephraError(f"pool {name} has another compression, which its data would keep. Run orch.clean")
        for key, found, value in (
            ("pg_autoscale_mode", pool["pg_autoscale_mode"], "off"),
            ("size", pool["size"], pool["size"] if plan["erasure"] else plan["size"]),
            ("pg_num", pool["pg_num_target"], plan["pg_num"]),
        ):
            if found != value:
                setting = partial(ceph.do, "osd", "pool", "set", name, key, str(value))
                changes.append(Change(f"{name} {key}", found, value, setting))
    return changes


def compare_absent(ceph: Ceph, name: str) -> list[Change]:
    """For a pool that a state made."""
    found = [pool for pool in ceph.get("osd", "pool", "ls", "detail", before_bootstrap=[]) if pool["pool_name"] == name]
    if found and not is_ours(found[0], MARK_OF_A_STATE):
        raise _foreign(name, MARK_OF_A_STATE)
    return [Change(name, "present", None, partial(remove, ceph, found, MARK_OF_A_STATE))] if found else []


def _foreign(name: str, mark: str) -> CephraError:
    if mark == MARK:
        return CephraError(f"pool {name} exists, but cephra did not make it. Use another name in cephra.pools")
    return CephraError(f"pool {name} exists, but cephra_ceph.pool_present did not make it, so it is left as it is")


def _profile(plan: PoolPlan) -> str:
    if not (erasure := plan["erasure"]):
        return ""
    more = plan.get("device_class") or plan.get("crush_rule"), "optimized" if plan.get("ec_optimizations") else None
    return "-".join(["cephra", str(erasure["k"]), str(erasure["m"]), *filter(None, more)])


def _create_at_full_size(ceph: Ceph, name: str, plan: PoolPlan) -> None:
    """Otherwise it starts with 1,024 placement groups, and gains 128 every ten seconds."""

    def too_low() -> str | None:
        leader = ceph.get("quorum_status")["quorum_leader_name"]
        most = ceph.get("tell", f"mon.{leader}", "config", "get", INITIAL_PGS)[INITIAL_PGS]
        return "too low" if 0 < int(most) < plan["pg_num"] else None

    if not 0 < int(ceph.do("config", "get", "mon", INITIAL_PGS)) < plan["pg_num"]:
        _create(ceph, name, plan)
        return
    try:
        borrowed.borrow(ceph, {f"mon {INITIAL_PGS}": str(plan["pg_num"])})
        wait_until(too_low, ALLOWED_S, 0.2)  # a monitor with a setting of its own only makes the pool grow slowly
        _create(ceph, name, plan)
    finally:
        borrowed.give_back(ceph)


def _create(ceph: Ceph, name: str, plan: PoolPlan) -> None:
    unfinished = name + UNFINISHED
    create = ("osd", "pool", "create", unfinished, str(plan["pg_num"]), str(plan["pg_num"]))
    rule = _rule(ceph, plan)
    if erasure := plan["erasure"]:
        shape = [
            f"k={erasure['k']}",
            f"m={erasure['m']}",
            f"crush-failure-domain={rule['failure_domain'] if rule else 'host'}",
        ]
        places = {"root": rule["root"], "device-class": rule["device_class"]} if rule else {}
        shape += [f"crush-{key}={value}" for key, value in places.items() if value]
        shape += ["stripe_unit=16K"] if plan.get("ec_optimizations") else []
        ceph.do("osd", "erasure-code-profile", "set", _profile(plan), *shape)
        ceph.do("osd", "crush", "rule", "create-erasure", name, _profile(plan))
        ceph.do(*create, "erasure", _profile(plan), f"--rule={name}", "--autoscale-mode=off")
        ceph.do("osd", "pool", "set", unfinished, "allow_ec_overwrites", "true")
        if plan.get("ec_optimizations"):
            ceph.do("osd", "pool", "set", unfinished, "allow_ec_optimizations", "true")
    else:
        if rule and plan.get("device_class"):
            ceph.do("osd", "crush", "rule", "create-replicated", rule["name"], "default", "host", plan["device_class"])
        ceph.do(
            *create,
            "replicated",
            *([f"--rule={rule['name']}"] if rule else []),
            f"--size={plan['size']}",
            "--autoscale-mode=off",
        )
    if algorithm := plan.get("compression"):
        ceph.do("osd", "pool", "set", unfinished, "compression_algorithm", algorithm)
        ceph.do("osd", "pool", "set", unfinished, "compression_mode", "aggressive")
    application = plan.get("application", "rbd")
    ceph.do("osd", "pool", "application", "enable", unfinished, application)
    ceph.do("osd", "pool", "application", "set", unfinished, application, plan.get("mark", MARK), "true")
    ceph.do("osd", "pool", "rename", unfinished, name)
