"""The cluster's hosts and their labels."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cephra.errors import CephraError
from cephra.node.ceph.cli import Ceph
from cephra.node.inventory.host import short_name
from cephra.node.outcome import Change
from cephra.node.pillar import ClusterHost

OURS = {"mon", "mgr", "osd"}


def compare(ceph: Ceph, wanted: Sequence[ClusterHost], adopted: bool = False) -> list[Change]:
    """An `adopted` cluster has hosts of its own, and may know them by a longer or a shorter name."""
    known = {host["hostname"]: host for host in ceph.get("orch", "host", "ls", before_bootstrap=[])}
    if adopted:
        names = {short_name(name): name for name in known}
        wanted = [{**host, "name": names.get(short_name(host["name"]), host["name"])} for host in wanted]
    elif extra := sorted(set(known) - {host["name"] for host in wanted}):
        raise CephraError(
            f"{', '.join(extra)}: in the cluster but without a role in the site. cephra removes no host: "
            "give the role back, or use `ceph orch host drain` and `ceph orch host rm`"
        )
    changes = []
    for host in wanted:
        name, labels = host["name"], set(host["labels"])
        if name not in known:
            add = partial(ceph.do, "orch", "host", "add", name, host["address"], *sorted(labels))
            changes.append(Change(name, None, host["address"], add))
        elif (has := OURS & set(known[name]["labels"])) != labels:
            relabel = partial(_relabel, ceph, name, has, labels)
            changes.append(Change(f"labels of {name}", sorted(has), sorted(labels), relabel))
    return changes


def _relabel(ceph: Ceph, host: str, has: set[str], wanted: set[str]) -> None:
    for verb, labels in (("add", wanted - has), ("rm", has - wanted)):
        for label in sorted(labels):
            ceph.do("orch", "host", "label", verb, host, label)
