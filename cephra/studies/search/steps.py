"""Reads a search's measured steps as the trials that decide it."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from cephra.model.figures import PERCENTILE_KEYS
from cephra.model.results import CephResult
from cephra.stats import percentiles
from cephra.studies.bench import RunResults
from cephra.studies.search import bracket
from cephra.studies.search.bracket import Load, Trial
from cephra.studies.search.limit import read_limit


def select_steps(run: RunResults, search: str) -> list[CephResult]:
    """Select the valid steps of one search, in the order in which they were measured."""
    return [step for step in run.steps if step.search == search]


def as_trial(step: CephResult) -> Trial:
    """Reduce a measured step to its load, its IOPS and how near the limit it came."""
    load = Load(step.point.queue_depth, step.point.rate_iops or math.inf)
    return Trial(load, step.total_iops, step.share_of_limit or 0, step.role or bracket.PROBE)


def list_deciding_trials(steps: Sequence[CephResult]) -> list[Trial]:
    """Make a trial of each probe and confirmation. A confirmation whose repeats miss the limit has missed it too."""
    trials = []
    for step in steps:
        if step.role == bracket.REPEAT:
            continue
        trial = as_trial(step)
        share_of_repeats = measure_repeats(steps, step.name)
        if share_of_repeats > 1:
            trial = trial._replace(share_of_limit=share_of_repeats)
        trials.append(trial)
    return trials


def measure_repeats(steps: Sequence[CephResult], name: str) -> float:
    """Give the share of the limit that the repeats of one step took, or zero if it has none.

    They miss the limit if they do so taken together, or if most of them do. The confirmation has no part in this,
    because the load would not have been repeated if that had missed.
    """
    repeats = [step for step in steps if step.name == name and step.role == bracket.REPEAT]
    if not repeats:
        return 0
    shares = [as_trial(step).share_of_limit for step in repeats]
    limits = read_limit(repeats[0].point).latencies
    together = max(_merge_latency(repeats, key) / limit for key, limit in limits.items())
    return max(together, statistics.median_low(shares))


def _merge_latency(repeats: Sequence[CephResult], key: str) -> float:
    """Give one limited latency over all repeats. Without their histograms, a percentile is that of the worst."""
    for percentile in PERCENTILE_KEYS:
        if percentile == key:
            merged = percentiles.merge_percentile(repeats, percentile)
            return merged.high if merged else 0
    return statistics.fmean((step.latencies or {}).get(key, 0) for step in repeats)
