"""Tells whether an RA's published figures were measured on another cluster than the one it describes."""

from __future__ import annotations

from pathlib import Path

from cephra.ra import keys, reading
from cephra.ra.catalog import Catalog

CLUSTER_KEYS = {"hardware", "layout", "pools"}


def explain_borrowing(ra_file: Path, catalog: Catalog) -> str | None:
    """Say so if the RA, or one that it extends, changes the cluster and yet keeps its parent's results."""
    ra = {keys.fold(key): value for key, value in reading.read(ra_file).items()}
    if "published" in ra:
        return None
    extends = ra.get("extends") or []
    parent_names = extends if isinstance(extends, list) else [extends]
    changed = " and ".join(sorted(ra.keys() & CLUSTER_KEYS))
    for name in parent_names:
        parent = catalog.find_parent(str(name), ra_file)
        if changed:
            return f"{ra_file.stem} changes the {changed} of {parent.stem}, and has no `published` figures of its own"
        explanation = explain_borrowing(parent, catalog)
        if explanation:
            return explanation
    return None
