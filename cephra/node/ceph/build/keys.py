"""The load hosts' key. Its secret goes to Ceph on standard input, and appears in no return."""

from __future__ import annotations

import base64
import json
import struct
from functools import partial

from cephra.errors import CephraError
from cephra.node.ceph import releases
from cephra.node.ceph.cli import Ceph
from cephra.node.ceph.replies import AuthEntry
from cephra.node.outcome import Change
from cephra.node.pillar import ClientKey


def encoded(key_type: int, secret: bytes) -> str:
    """A cephx key: its type, a time that nothing depends on, and the secret after its length."""
    return base64.b64encode(struct.pack("<HIIH", key_type, 0, 0, len(secret)) + secret).decode()


def type_of(key: str) -> int:
    return base64.b64decode(key[:4])[0]


def _types(ceph: Ceph) -> tuple[int, list[int]]:
    """The one that the cluster prefers, and all that it allows."""
    monmap = ceph.get("mon", "dump", before_bootstrap={})
    if "auth_allowed_ciphers" not in monmap:
        return releases.AES, [releases.AES]
    return monmap["auth_preferred_cipher"]["value"], [cipher["value"] for cipher in monmap["auth_allowed_ciphers"]]


def type_for(ceph: Ceph, name: str) -> int:
    """A key that the cluster has and still takes keeps its type, as the load hosts may read no other."""
    preferred, allowed = _types(ceph)
    present = entry_of(ceph, name).get("key") if len(allowed) > 1 else None
    return type_of(present) if present and type_of(present) in allowed else preferred


def entry_of(ceph: Ceph, name: str) -> AuthEntry:
    """Empty if there is no such key."""
    known = ceph.get("auth", "ls", before_bootstrap={"auth_dump": []})["auth_dump"]
    return next((entry for entry in known if entry["entity"] == name), AuthEntry())


def compare(ceph: Ceph, client: ClientKey) -> list[Change]:
    name, caps = client["name"], dict(client["caps"])
    found = entry_of(ceph, name)
    if found.get("key") == client["key"] and found.get("caps") == caps:
        return []
    if ceph.exists and type_of(client["key"]) not in _types(ceph)[1]:
        raise CephraError("the cluster no longer takes keys of the type that the last check saw. Run orch.cluster")
    grants = "".join(f"caps {daemon} = {json.dumps(grant)}\n" for daemon, grant in caps.items())
    store = partial(ceph.do, "auth", "import", "-i", "-", stdin=f"[{name}]\nkey = {client['key']}\n{grants}")
    return [Change(name, found.get("caps"), caps, store)]


def remove(ceph: Ceph, name: str, test: bool) -> bool:
    """Returns whether there was such a key."""
    found = bool(entry_of(ceph, name))
    if found and not test:
        ceph.do("auth", "rm", name)
    return found
