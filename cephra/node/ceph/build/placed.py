"""A service that cephra has cephadm place for its tests. One that cephra has not noted as its own is never changed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping

from cephra.errors import CephraError
from cephra.node.ceph import manager
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change
from cephra.tools.command import wait_until

NOTE = "cephra/services"
"""In the cluster: by name, a digest of the plan that each service was made by."""
UNFINISHED = "unfinished"
REMOVAL_S = 600


def is_ours(ceph: Ceph, name: str) -> bool:
    return name in ceph.kept(NOTE)


def _exists(ceph: Ceph, name: str) -> bool:
    return any(service["service_name"] == name for service in ceph.get("orch", "ls", before_bootstrap=[]))


def _note(ceph: Ceph, name: str, digest: str | None) -> None:
    if noted := {key: value for key, value in {**ceph.kept(NOTE), name: digest}.items() if value}:
        ceph.keep(NOTE, noted)
    else:
        ceph.do("config-key", "rm", NOTE)


def compare(ceph: Ceph, name: str, plan: Mapping[str, object], shown: object, make: Callable[[], None]) -> list[Change]:
    """After any change the daemons are made anew, as they read most of their settings only when they start."""
    digest = hashlib.sha256(json.dumps(plan, sort_keys=True).encode()).hexdigest()
    noted, exists = ceph.kept(NOTE).get(name), _exists(ceph, name)
    if exists and not noted:
        raise CephraError(f"the cluster has a service {name} that cephra did not make. Rename or remove it")

    def apply() -> None:
        _note(ceph, name, UNFINISHED)
        _stop(ceph, name)
        make()
        _note(ceph, name, digest)

    return [] if exists and noted == digest else [Change(name, "otherwise" if exists else None, shown, apply)]


def await_ready(ceph: Ceph, name: str, pending: Callable[[], str | None], patience_s: float) -> None:
    if complaint := wait_until(manager.watching(ceph, pending), patience_s, follows_progress=True):
        events = [each for own in ceph.get("orch", "ls", f"--service_name={name}") for each in own.get("events", ())]
        errors = "".join(f" cephadm says: {event[:400]}" for event in events[-3:] if "[ERROR]" in event)
        raise CephraError(
            f"{name}: {complaint} after {patience_s:.0f} s. See `ceph orch ps`, and `cephadm logs` on its host.{errors}"
        )


def remove(ceph: Ceph, name: str) -> None:
    """With the options that cephadm and cephra set for it."""
    _stop(ceph, name)
    section = f"client.{name}" if name.startswith("rgw") else name
    for row in ceph.get("config", "dump"):
        if row["section"] == section or row["section"].startswith(f"{section}."):
            ceph.do("config", "rm", row["section"], row["name"])
    _note(ceph, name, None)


def _stop(ceph: Ceph, name: str) -> None:
    """cephadm removes one daemon after another."""

    def left() -> str | None:
        return f"{len(ceph.get('orch', 'ps', f'--service_name={name}') or ())} daemons" if _exists(ceph, name) else None

    if _exists(ceph, name):
        ceph.do("orch", "rm", name)
        if count := wait_until(manager.watching(ceph, left), REMOVAL_S, follows_progress=True):
            raise CephraError(f"{name} still has {count}, and cephadm removes none. See `ceph log last cephadm`")
