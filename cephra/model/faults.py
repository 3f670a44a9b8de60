"""The faults that a workload's `failure.stop` can name. A new one is a line in `FAULTS` and its Salt functions."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    """Takes OSDs of one host down. Both Salt functions run on that host, and get `fsid` and the OSDs' `names`."""

    hits_whole_host: bool
    inject: str = "cephra_cluster.stop_osds"
    """It also gets `at_most_s`, after which the host must repair the fault unasked."""
    repair: str = "cephra_cluster.start_osds"
    """It must do nothing to OSDs that run, as it is also called when the fault may never have been injected."""


FAULTS = {
    "osd": Fault(hits_whole_host=False),
    "host": Fault(hits_whole_host=True),
}
KILL = "cephra_cluster.kill_osds"
"""In place of `inject`, with `failure.kill`."""
