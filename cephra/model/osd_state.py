"""How a cluster's OSDs are built and how full they are, which no option tells."""

from __future__ import annotations

from typing import TypedDict


class OsdGroup(TypedDict):
    """OSDs that are built alike."""

    osds: list[str]
    metadata: dict[str, str]
    """Some keys of `ceph osd metadata`, such as `bluestore_min_alloc_size`."""


class OsdState(TypedDict):
    """The OSDs of a whole cluster."""

    groups: list[OsdGroup]
    require_osd_release: str
    used: float | None
    """The share of the raw capacity that is used. None if no OSD is in."""
    fullest: float | None
    """The same of the fullest OSD."""
