"""How many files and threads the minion's load tools may have."""

from __future__ import annotations

import contextlib
import resource
from pathlib import Path

from cephra.node.inventory.types import Limits
from cephra.node.sysfs import read

CGROUPS = Path("/sys/fs/cgroup")
ENOUGH_FILES = 2**20


def raise_open_files() -> int:
    """For this job and what it starts. limits.conf does not reach a service, and the minion's unit allows 8,192."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for wanted in (hard, max(hard, min(int(read(Path("/proc/sys/fs/nr_open")) or 0), ENOUGH_FILES))):
        # Without CAP_SYS_RESOURCE, as in some containers, the hard limit stays.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, wanted))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def describe() -> Limits:
    own = next((line[4:] for line in read(Path("/proc/self/cgroup")).splitlines() if line.startswith("0::/")), "")
    caps = [read(CGROUPS / group / "pids.max") for group in (Path(own), *Path(own).parents)]
    return Limits(open_files=raise_open_files(), threads=min((int(cap) for cap in caps if cap.isdigit()), default=None))
