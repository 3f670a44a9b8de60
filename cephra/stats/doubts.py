"""What a run itself holds against its figures, to be said wherever one of them is judged or put first."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cephra.model.results import PointResult

FROM_CACHE = "its data set is small beside the caches, which may flatter its reads"
REMEDY_BY_CHECK = {
    "foreign_load": "measure it again while they rest",
    "scrubbing": "measure it again without scrubs; on an existing cluster, `flags` in `existing.allow` holds them back",
}
"""The checks whose note says that something else worked on the cluster during a point."""
UNSETTLED = re.compile(r"^OSDs were still |^the OSDs were not seen to be quiet| were not quiet after ")
"""The notes that a point began before the OSDs had come to rest, as every release words them."""


def list_doubts(iterations: Sequence[PointResult], is_cached: bool) -> list[str]:
    """List the doubts on one point. `is_cached` says that caches served a notable share of its reads."""
    doubts = []
    if is_cached:
        doubts.append(FROM_CACHE)
    for result in iterations:
        doubts += _list_unplanned_notes(result)
    # Iterations that ended early for one reason, each after its own time, make one doubt.
    by_reason = {re.sub(r"after [\d.]+ of", "", doubt): doubt for doubt in doubts}
    return list(by_reason.values())


def list_disturbances(iterations: Sequence[PointResult]) -> list[str]:
    """List what else worked on the cluster during these results, once for each kind, and what would settle it."""
    by_remedy: dict[str, str] = {}
    for result in iterations:
        for check in result.checks:
            if check.passed is None and check.name in REMEDY_BY_CHECK:
                by_remedy.setdefault(REMEDY_BY_CHECK[check.name], check.detail)
        for note in filter(UNSETTLED.search, result.notes):
            by_remedy.setdefault("measure it again with a longer `run.settle`", note)
    return [f"{disturbance}; {remedy}" for remedy, disturbance in by_remedy.items()]


def _list_unplanned_notes(result: PointResult) -> list[str]:
    """Leave out the note on idle queues if the point kept to its rate, since it then has them by design."""
    if not result.kept_up:
        return result.notes
    on_idle_queues = [check.detail for check in result.checks if check.name == "in_flight"]
    return [note for note in result.notes if note not in on_idle_queues]
