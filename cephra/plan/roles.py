"""Which minion does what."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from cephra.errors import Problems
from cephra.ra.schema import Roles, Target

Members = Mapping[str, Sequence[str]]
"""Minion ids by role."""

REQUIRED = ("mon", "osd", "client")
IN_CLUSTER = ("admin", "mon", "mgr", "osd", "rgw", "mds")


def in_order(names: Iterable[str]) -> list[str]:
    """Sorted as people count: node2 before node10."""
    return sorted(set(names), key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(12), name), name))


def assign(
    roles: Roles, accepted: Sequence[str], match: Callable[[str], Sequence[str]], of_existing: Target | None = None
) -> dict[str, list[str]]:
    """Resolve the site's targets. `match` gives the accepted minions that a compound target names.

    `of_existing` names minions on an existing cluster's OSD hosts. They count as `osd`.
    """
    problems = []
    members = {}
    targets = {f"roles.{role}": (role, target) for role, target in roles}
    targets |= {"existing.hosts": ("osd", of_existing)} if roles.are_of_existing else {}
    for key, (role, target) in targets.items():
        if target is None:
            if role in (("client",) if roles.are_of_existing else REQUIRED):
                problems.append(f"cephra.{key}: is required; give a Salt target or a list of minions")
            continue
        members[role] = in_order(match(target) if isinstance(target, str) else target)
        if not members[role]:
            problems.append(f"cephra.{key}: {target!r} matches no accepted minion; see `salt-key -L`")
        if unknown := [name for name in members[role] if name not in accepted]:
            problems.append(f"cephra.{key}: no accepted key for {', '.join(unknown)}; see `salt-key -L`")
    if problems:
        raise Problems(problems)
    if roles.are_of_existing:
        members = {"osd": [], **members, "mon": [], "mgr": []}
        if len(members["admin"]) > 1:
            raise Problems([f"cephra.roles.admin: should be one host, not {', '.join(members['admin'])}"])
    members.setdefault("admin", members["mon"][:1])
    members.setdefault("mgr", members["mon"][:2])
    if len(members["admin"]) > 1 or (members["mon"] and members["admin"][0] not in members["mon"]):
        raise Problems([f"cephra.roles.admin: should be one of the monitors, not {', '.join(members['admin'])}"])
    if len(members.get("monitoring", ())) > 1:
        raise Problems([f"cephra.roles.monitoring: should be one host, not {', '.join(members['monitoring'])}"])
    return members


def holders(members: Members, role: str) -> list[str]:
    """The minions with a role. `cluster` is all that run Ceph daemons, and `all` adds the load hosts."""
    groups = {"all": tuple(each for each in members if each != "monitoring"), "cluster": IN_CLUSTER}
    return in_order(name for each in groups.get(role, (role,)) for name in members.get(each, ()))


def of(members: Members, minion: str) -> list[str]:
    return sorted(role for role, names in members.items() if minion in names)
