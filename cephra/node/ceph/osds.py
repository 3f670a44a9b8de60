"""OSDs, from specs that list their volumes.

A spec is managed only while its OSDs are being made. Left so, cephadm would take any blank drive that
turns up under one of its paths, and paths move between boots.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from cephra.errors import CephraError
from cephra.node.ceph import health
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change

Host = Mapping[str, Any]


def compare(ceph: Ceph, hosts: Sequence[Host], verified: bool, deadline: float, say: health.Say) -> list[Change]:
    """`verified` says that the drives were found blank a moment ago."""
    have = _counts(ceph)
    planned = {_short(host["name"]): host["osds"] for host in hosts}
    for name, count in have.items():
        if count > planned.get(name, 0):
            raise CephraError(
                f"{name} has {count} OSDs and the plan has {planned.get(name, 0)}. cephra removes no OSD: "
                "select its drive again, or use `ceph orch osd rm`"
            )
    if lacking := [host for host in hosts if have.get(_short(host["name"]), 0) < host["osds"]]:
        create = partial(_create, ceph, lacking, verified, deadline, say)
        key = f"OSDs on {', '.join(host['name'] for host in lacking)}"
        return [Change(key, sum(have.values()), sum(planned.values()), create)]
    return [
        Change(spec["service_name"], "managed", "unmanaged", partial(ceph.apply, {**spec, "unmanaged": True}))
        for spec in ceph.get("orch", "ls", "osd", "--export", before_bootstrap=[])
        if spec["service_name"].startswith("osd.cephra-") and not spec.get("unmanaged")
    ]


def _short(hostname: str) -> str:
    return hostname.partition(".")[0]


def _counts(ceph: Ceph) -> dict[str, int]:
    """OSDs that have started at least once, by host."""
    by_host = ceph.get("node", "ls", "osd", before_bootstrap={})
    return {_short(name): len(ids) for name, ids in by_host.items()}


def _create(ceph: Ceph, hosts: Sequence[Host], verified: bool, deadline: float, say: health.Say) -> None:
    if not verified:
        raise CephraError("OSDs are made only by orch.cluster, which looks at the drives first")

    def pending() -> str | None:
        have = _counts(ceph)
        counts = [(host["name"], have.get(_short(host["name"]), 0), host["osds"]) for host in hosts]
        short = ", ".join(f"{name} has {count} of {wanted}" for name, count, wanted in counts if count < wanted)
        return short and f"waiting for OSDs: {short}"

    specs = [spec for host in hosts for spec in host["specs"]]
    if specs:
        ceph.apply(*specs)
    try:
        health.wait(ceph, pending, deadline, say)
    finally:
        if specs:
            ceph.apply(*({**spec, "unmanaged": True} for spec in specs))
