"""The sizes of a drive's volumes."""

from __future__ import annotations

import math

from cephra.errors import CephraError


def volume_count(osds: int, db_percent: float | None) -> int:
    return osds * (2 if db_percent else 1)


def split(capacity: int, osds: int, db_percent: float, grain: int) -> list[int]:
    """Equal parts for the OSDs, each as data and then DB if it has one, in multiples of `grain`."""
    each = capacity // grain // osds
    db = math.ceil(each * db_percent / 100)
    if each - db <= db:
        raise CephraError(f"{capacity:,} bytes, in steps of {grain:,}, are too few for {osds} OSDs")
    return [size * grain for _ in range(osds) for size in (each - db, db) if size]
