"""Monitors and managers, placed by label."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change


def compare(ceph: Ceph, kinds: Iterable[str]) -> list[Change]:
    specs = {spec["service_name"]: spec for spec in ceph.get("orch", "ls", "--export", before_bootstrap=[])}
    changes = []
    for kind in kinds:
        spec = specs.get(kind, {})
        placement: dict[str, str | list[str]] = {"label": kind}
        if spec.get("placement") != placement or spec.get("unmanaged"):
            apply = partial(ceph.apply, {"service_type": kind, "placement": placement})
            changes.append(Change(kind, spec.get("placement"), placement, apply))
    return changes
