"""The load hosts' key. Its secret goes to Ceph on standard input, and appears in no return."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change


def entry_of(ceph: Ceph, name: str) -> Mapping[str, Any]:
    """Empty if there is no such key."""
    known = ceph.get("auth", "ls", before_bootstrap={"auth_dump": []})["auth_dump"]
    return next((entry for entry in known if entry["entity"] == name), {})


def compare(ceph: Ceph, client: Mapping[str, Any]) -> list[Change]:
    name, caps = client["name"], dict(client["caps"])
    found = entry_of(ceph, name)
    if found.get("key") == client["key"] and found.get("caps") == caps:
        return []
    grants = "".join(f"caps {daemon} = {json.dumps(grant)}\n" for daemon, grant in caps.items())
    store = partial(ceph.do, "auth", "import", "-i", "-", stdin=f"[{name}]\nkey = {client['key']}\n{grants}")
    return [Change(name, found.get("caps"), caps, store)]


def remove(ceph: Ceph, name: str, test: bool) -> bool:
    """Returns whether there was such a key."""
    found = bool(entry_of(ceph, name))
    if found and not test:
        ceph.do("auth", "rm", name)
    return found
