"""Options that are set for a while, and then given back the values that they had, or none."""

from __future__ import annotations

from collections.abc import Mapping

from cephra.node.ceph.cli import Ceph

NOTE = "cephra/borrowed"
"""In the cluster, and written first, so that whoever comes after a crash can put them back."""


def stored(ceph: Ceph) -> dict[str, str]:
    """The monitors' database, by `who name`."""
    return {
        f"{'/'.join(filter(None, (row['section'], row.get('mask'))))} {row['name']}": row["value"]
        for row in ceph.get("config", "dump", before_bootstrap=[])
    }


def borrow(ceph: Ceph, options: Mapping[str, str]) -> None:
    if options:
        now = stored(ceph)
        ceph.keep(NOTE, {**{key: now.get(key) for key in options}, **ceph.kept(NOTE)})
    for key, value in options.items():
        ceph.do("--", "config", "set", *key.split(), value)


def give_back(ceph: Ceph) -> None:
    if before := ceph.kept(NOTE):
        for key, value in before.items():
            ceph.do(
                *(("config", "rm", *key.split()) if value is None else ("--", "config", "set", *key.split(), value))
            )
        ceph.do("config-key", "rm", NOTE)
