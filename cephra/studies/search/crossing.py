"""The one figure by which a search is compared between runs: the IOPS at which latency crosses its limit.

The answer's own iterations do not serve for that. They are held to one rate, so they agree with each other far better
than two searches do, and their latency is that of another load in each run.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.studies.bench import RunResults
from cephra.studies.search import bracket
from cephra.studies.search.result import SEARCHES, SEARCHING, estimate_limit
from cephra.studies.search.steps import as_trial, select_steps


@dataclass(frozen=True)
class Crossing:
    """What all the steps of one search say of the most IOPS within its limit."""

    point: Point
    """The search's last step."""
    iops: float
    error: float
    """The standard error of the logarithm of `iops`. It leaves out how far one run drifts from another."""
    freedom: float
    is_upper_bound: bool = False
    """Whether even the lightest load missed the limit. `iops` is then what that load gave."""
    latency_from: str = "issue"
    """From when the latencies count: `due` or `issue`."""


def find_crossings(run: RunResults) -> dict[str, Crossing]:
    """Give the crossing of each search that has ended, by the search's name. It need not have an answer."""
    crossings = {}
    for search in SEARCHES.read(run) or []:
        steps = select_steps(run, search.name)
        if steps and search.status != SEARCHING:
            crossings[search.name] = _find_crossing(steps, search.status)
    return crossings


def _find_crossing(steps: Sequence[CephResult], status: str) -> Crossing:
    last = steps[-1]
    estimate = estimate_limit(steps)
    is_upper_bound = status == bracket.UNMET
    iops = min(map(as_trial, steps)).iops if is_upper_bound else estimate.iops
    return Crossing(last.point, iops, estimate.error, len(steps), is_upper_bound, last.latency_from or "issue")
