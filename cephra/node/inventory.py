"""Everything that `check` asks of a node. It only reads."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cephra.node import drives, host
from cephra.node.tuning import catalog

CEPH_HOME = Path("/var/lib/ceph")


def clusters() -> list[str]:
    """The fsid of each cephadm cluster that has a daemon here."""
    return sorted({unit.parts[-3] for unit in CEPH_HOME.glob("*-*-*-*-*/*/unit.run")})


def take(selector: Mapping[str, Any], tuning: Mapping[str, str], fsid: str) -> dict[str, Any]:
    found = drives.listing()
    selected = [drive for drive in found if drives.selects(selector, drive)]
    return {
        **host.describe(),
        "clusters": clusters(),
        "tuning": catalog.describe(tuning),
        "drives": [drives.inspect(drive, fsid) for drive in selected],
        "other_drives": [f"{drive['path']} {drive['model']}".strip() for drive in found if drive not in selected],
    }
