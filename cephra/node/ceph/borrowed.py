"""Options that are set for a while, and then given back the values that they had, or none."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from cephra.node.ceph.cli import Ceph

NOTE = "cephra/borrowed"
"""In the cluster, and written first, so that whoever comes after a crash can put them back."""


def stored(ceph: Ceph) -> dict[str, str]:
    """The monitors' database, by `who name`."""
    return {
        f"{'/'.join(filter(None, (row['section'], row.get('mask'))))} {row['name']}": row["value"]
        for row in ceph.get("config", "dump", before_bootstrap=[])
    }


def set_option(ceph: Ceph, key: str, value: str | None) -> None:
    """`key` is `who name`. None removes the option."""
    if value is None:
        ceph.do("config", "rm", *key.split())
    else:
        ceph.do("--", "config", "set", *key.split(), value)


def borrow(ceph: Ceph, options: Mapping[str, str]) -> None:
    if options:
        now = stored(ceph)
        ceph.keep(NOTE, {**{key: now.get(key) for key in options}, **ceph.kept(NOTE)})
    for key, value in options.items():
        set_option(ceph, key, value)


def give_back(ceph: Ceph, only: Collection[str] | None = None) -> None:
    if before := ceph.kept(NOTE):
        for key in [key for key in before if only is None or key in only]:
            set_option(ceph, key, before.pop(key))
        if before:
            ceph.keep(NOTE, before)
        else:
            ceph.do("config-key", "rm", NOTE)
