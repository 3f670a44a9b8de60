"""Single options, client keys and host labels, for the states that serve in other people's SLS files."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from cephra.errors import CephraError
from cephra.node.ceph import borrowed
from cephra.node.ceph.build import keys
from cephra.node.ceph.cli import Ceph
from cephra.node.outcome import Change

SPELLINGS = "cephra/spellings"
"""What was asked and what Ceph wrote, for each option where they differ: `1G` becomes `1073741824`."""


def compare_option(ceph: Ceph, who: str, name: str, value: str | None) -> list[Change]:
    """None removes the option."""
    name = name.replace(" ", "_").replace("-", "_")
    key = f"{who} {name}"
    found, spellings = borrowed.stored(ceph).get(key), ceph.kept(SPELLINGS)
    if found == value or spellings.get(key) == [value, found]:
        return []

    def change() -> None:
        borrowed.set_option(ceph, key, value)
        others = {other: spelling for other, spelling in spellings.items() if other != key}
        written = borrowed.stored(ceph).get(key)
        if (now := others if written == value else {**others, key: [value, written]}) != spellings:
            ceph.keep(SPELLINGS, now)

    return [Change(key, found, value, change)]


def compare_client(ceph: Ceph, name: str, caps: Mapping[str, str] | None) -> list[Change]:
    """None removes the client."""
    if not name.startswith("client.") or name == "client.admin":
        raise CephraError(f"{name}: name a client other than the admin, such as client.backup")
    found = keys.entry_of(ceph, name).get("caps")
    if found == caps:
        return []
    verb = "rm" if caps is None else "add" if found is None else "caps"
    grants = [word for pair in (caps or {}).items() for word in pair]
    return [Change(name, found, caps, partial(ceph.do, "auth", verb, name, *grants))]


def compare_label(ceph: Ceph, host: str, label: str, is_wanted: bool) -> list[Change]:
    labels = {each["hostname"]: each["labels"] for each in ceph.get("orch", "host", "ls", before_bootstrap=[])}
    if host not in labels and is_wanted:
        raise CephraError(f"the cluster has no host {host}")
    if (label in labels.get(host, ())) == is_wanted:
        return []
    change = partial(ceph.do, "orch", "host", "label", "add" if is_wanted else "rm", host, label)
    return [Change(f"{label} on {host}", not is_wanted, is_wanted, change)]
