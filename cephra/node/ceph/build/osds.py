"""OSDs, from specs that list their volumes.

A spec is managed only while its OSDs are being made. Left so, cephadm would take any blank drive that
turns up under one of its paths, and paths move between boots.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cephra.errors import CephraError
from cephra.node.ceph import causes, health
from cephra.node.ceph.build import restart
from cephra.node.ceph.cli import Ceph
from cephra.node.inventory.host import short_name
from cephra.node.outcome import Change
from cephra.node.pillar import OsdHost, Spec

SHOWN = 4


def compare(
    ceph: Ceph, hosts: Sequence[OsdHost], verified: bool, deadline: float, say: health.Say, shared: Sequence[Spec] = ()
) -> list[Change]:
    """`verified` says that the drives were found blank a moment ago. `shared` specs stand for the hosts' own."""
    have = _counts(ceph)
    planned = {short_name(host["name"]): host["osds"] for host in hosts}
    for name, count in have.items():
        if count > planned.get(name, 0):
            raise CephraError(
                f"{name} has {count} OSDs and the plan has {planned.get(name, 0)}. cephra removes no OSD: "
                "select its drive again, or use `ceph orch osd rm`"
            )
    if lacking := [host for host in hosts if have.get(short_name(host["name"]), 0) < host["osds"]]:
        specs = shared or [spec for host in lacking for spec in host["specs"]]
        create = partial(_create, ceph, lacking, specs, verified, deadline, say)
        key = f"OSDs on {', '.join(host['name'] for host in lacking)}"
        return [Change(key, sum(have.values()), sum(planned.values()), create)]
    return [
        Change(spec["service_name"], "managed", "unmanaged", partial(ceph.apply, _unmanaged(spec)))
        for spec in ceph.get("orch", "ls", "osd", "--export", before_bootstrap=[])
        if spec["service_name"].startswith("osd.cephra-") and not spec.get("unmanaged")
    ]


def _unmanaged(spec: Spec) -> Spec:
    return {**spec, "unmanaged": True}


def _counts(ceph: Ceph) -> dict[str, int]:
    """OSDs that have started at least once, by host."""
    return {name: len(numbers) for name, numbers in restart.hosts(ceph).items()}


def _create(
    ceph: Ceph, hosts: Sequence[OsdHost], specs: Sequence[Spec], verified: bool, deadline: float, say: health.Say
) -> None:
    if not verified:
        raise CephraError("OSDs are made only by orch.cluster, which looks at the drives first")

    failures = causes.OsdFailures(ceph)

    def pending() -> str | None:
        have = _counts(ceph)
        counts = [(host["name"], have.get(short_name(host["name"]), 0), host["osds"]) for host in hosts]
        if not (short := [f"{name} has {count} of {wanted}" for name, count, wanted in counts if count < wanted]):
            return None
        waiting = ", ".join(short[:SHOWN]) + (f" and {len(short) - SHOWN} more hosts" if short[SHOWN:] else "")
        if cause := failures.first():
            raise CephraError(f"{waiting}, as cephadm failed (`ceph log last cephadm` has it all):\n{cause}")
        # A host starts none of its OSDs before all are made, but each gets its number as it is begun.
        return f"waiting for OSDs: {waiting} ({len(ceph.get('osd', 'ls'))} begun, {sum(have.values())} started)"

    # Their drives hold the OSDs already, as after an attempt that was cut off.
    if unstarted := [host["name"] for host in hosts if not host["specs"]]:
        ceph.do("cephadm", "osd", "activate", *unstarted)
    try:
        if specs:
            ceph.apply(*specs)
        health.wait(ceph, pending, deadline, say)
    finally:
        if specs:
            ceph.apply(*map(_unmanaged, specs))
