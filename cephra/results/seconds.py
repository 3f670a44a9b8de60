"""A point's figures second by second, from the samples that its run has stored."""

from __future__ import annotations

import itertools
import statistics
from typing import TypedDict

from cephra.model.figures import Compared, Flows, select_directions
from cephra.model.results import CephResult
from cephra.results.run import Run
from cephra.results.validation import require_type
from cephra.tools.results import add_both_ways

Seconds = dict[Compared, list[float]]
"""By figure, its value in each second after the ramp. A latency is missing for seconds that have none."""
LONGEST_STALL_S = 3600
"""A longer gap between two samples is a step of the clock."""


class _Second(Flows):
    time: float


class _Labelled(TypedDict, total=False):
    point: str


def read_seconds(run: Run, result: CephResult) -> Seconds:
    """Read the seconds of one result, with reads and writes together. Empty if the run has no samples of it."""
    if not result.samples:
        return {}
    path = run.folder / result.samples
    ramp_end = result.started + result.point.ramp_s
    rows = []
    for line in run.files.read_load_samples(result.samples):
        if require_type(line, _Labelled, path).get("point") != result.name:
            continue
        row = require_type(line, _Second, path)
        is_mostly_after_ramp = row["time"] > ramp_end + 0.5
        if is_mostly_after_ramp and _is_whole(row):
            rows.append(row)
    if not rows:
        return {}
    rows.sort(key=lambda row: row["time"])
    means = [add_both_ways(row)["lat_mean_s"] for row in rows]
    tails = [_find_tail(row) for row in rows]
    return {
        "iops": _list_rates(rows, add_both_ways(result.flows).get("iops", 0)),
        "lat_mean_s": [latency for latency in means if latency],
        "lat_p99_s": [latency for latency in tails if latency],
    }


def _is_whole(row: _Second) -> bool:
    directions = select_directions(row).values()
    return bool(directions) and all({"iops", "bytes_per_s", "lat_mean_s"} <= rates.keys() for rates in directions)


def _find_tail(row: _Second) -> float:
    return max(rates.get("lat_p99_s") or 0 for rates in select_directions(row).values())


def _list_rates(rows: list[_Second], measured_iops: float) -> list[float]:
    """List each second's rate. A second without a row did no I/O, or its sample was lost: the result tells which."""
    stored = [add_both_ways(row)["iops"] for row in rows]
    with_stalls = stored[:1]
    for (earlier, later), iops in zip(itertools.pairwise(rows), stored[1:], strict=True):
        missing = min(round(later["time"] - earlier["time"]) - 1, LONGEST_STALL_S)
        with_stalls += [0.0] * missing
        with_stalls.append(iops)
    return min(stored, with_stalls, key=lambda rates: abs(statistics.fmean(rates) - measured_iops))
