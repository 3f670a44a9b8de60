"""Finds ceph-salt's pillar on the master."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cephra.errors import CephraError
from cephra.ra import reading
from cephra.ra.ceph_salt import KEY


def add_its_pillar(opts: Mapping[str, Any], pillar: Mapping[str, Any]) -> Mapping[str, Any]:
    """Add ceph-salt's tree to a pillar that lacks it.

    ceph-salt gives its pillar to its own minions, and not to the master. Its file is plain YAML, so it is read here.
    """
    if pillar.get(KEY):
        return pillar
    candidates = [Path(root, f"{KEY}.sls") for root in opts.get("pillar_roots", {}).get("base", [])]
    file = next((path for path in candidates if path.is_file()), None)
    if file is None:
        return pillar
    try:
        document = reading.parse(file.read_text(encoding="utf-8-sig"), str(file))
    except (OSError, UnicodeError, CephraError) as error:
        # It is raised only for a site that asks for ceph-salt's settings.
        return {**pillar, KEY: CephraError(f"ceph-salt's pillar cannot be read: {error}")}
    return {**pillar, KEY: document.get(KEY) if isinstance(document, dict) else None}
