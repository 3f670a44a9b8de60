"""The facts that differ from run to run by themselves, and by how much they may."""

from __future__ import annotations

import math

from cephra.verdicts.what_changed.host_facts import MEMORY

LARGEST_RATIOS = {
    # An OSD measures itself with a test of a few seconds.
    "osd_mclock_max_capacity_iops_ssd": 2.0,
    "osd_mclock_max_capacity_iops_hdd": 2.0,
    # cephadm shares out a host's memory anew whenever a daemon comes or goes.
    "osd_memory_target": 1.2,
    # Each kernel keeps another amount for itself.
    MEMORY: 1.05,
}
LARGEST_STEPS = {"raw capacity used": 10, "fullest OSD": 10}
"""In percentage points."""
MEANINGLESS = (
    "rbd_config_pool_override_update_timestamp",  # `rbd config pool set` leaves it behind
    "mgr_stats_period_autotune",  # cephra turns it off for a test
)


def is_churn(name: str, before: str, after: str) -> bool:
    """Tell whether a fact has moved no further than it does when nobody changes anything."""
    if name in MEANINGLESS:
        return True
    first = read_number(before)
    second = read_number(after)
    if first is None or second is None:
        return False
    if name in LARGEST_STEPS:
        return abs(second - first) < LARGEST_STEPS[name]
    return name in LARGEST_RATIOS and max(first, second) <= LARGEST_RATIOS[name] * min(first, second)


def read_number(value: str) -> float | None:
    """Read a value like `4096` or `35%`. None for any other."""
    try:
        number = float(value.removesuffix("%"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
