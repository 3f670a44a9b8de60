"""Where the time of an I/O goes, as means over a point. The parts add up to the latency that the clients measured."""

from __future__ import annotations

from typing import TypedDict

from cephra.diagnosis.case import Observed, added, figure
from cephra.tools.results import both_ways


class TimeSpent(TypedDict):
    client: float
    """What is left over: the client's own queues and threads."""
    network: float
    osd_queue: float
    osd: float
    """The primary's own work."""
    replication: float
    """The wait for replicas, once the primary's own write is done."""
    drive: float
    """BlueStore's wait for a read, or for a write with its commit to RocksDB."""


def of(point: Observed) -> TimeSpent | None:
    total, ops = both_ways(point.result).get("lat_mean_s"), sum(map(point.ops, point.osds))
    if not total or not ops or not point.is_direct:
        return None

    def mean(key: str, *rates: str) -> float:
        values, counts = figure(point.osds, key), [figure(point.osds, rate) for rate in rates]
        return sum(value * count.get(osd, 0) for osd, value in values.items() for count in counts) / ops

    inside = min(mean("lat_s", "reads_per_s", "writes_per_s"), total)
    received, waited = (mean(key, "reads_per_s", "writes_per_s") for key in ("receive_lat_s", "queue_lat_s"))
    committed = mean("store_commit_lat_s", "writes_per_s")
    before_commit = mean("queue_lat_s", "writes_per_s") + mean("prepare_write_lat_s", "writes_per_s")
    # Each is a mean of its own, over replicas' operations too, so together they can pass the whole.
    left, parts = inside, []
    for part in (
        received,
        mean("drive_read_lat_s", "reads_per_s") + committed,
        waited - received,
        mean("write_lat_s", "writes_per_s") - before_commit - committed,
    ):
        parts.append(taken := min(max(part, 0), left))
        left -= taken
    on_the_way = min(_on_the_way(point), total - inside)
    return {
        "client": total - inside - on_the_way,
        "network": on_the_way + parts[0],
        "osd_queue": parts[2],
        "osd": left,
        "replication": parts[3],
        "drive": parts[1],
    }


def _on_the_way(point: Observed) -> float:
    """TCP's round trip, and the wait in its queues. Delayed acknowledgements make this an upper bound."""
    whole = added(list(point.paths.values()))
    return whole["rtt_s"] + whole["queued_bytes"] / max(whole["sent_bytes_per_s"], 1)
