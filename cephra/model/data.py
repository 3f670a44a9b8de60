"""The size of the data that a plan's points work on."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Data:
    """How much test data a plan writes, and how much room the cluster has for it."""

    images: int
    """How many images there are in each pool that has an RBD workload."""
    image_size: int
    objects_size: int
    """The most that is written for any point to read. It exceeds the setting if an object for each client does."""
    write_limit: int | None
    """Raw bytes that a point of object writes may fill."""
    raw_size: int
