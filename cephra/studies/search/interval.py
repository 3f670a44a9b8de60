"""Estimates between which IOPS a latency limit lies, from the scatter of a search's trials."""

from __future__ import annotations

import bisect
import math
import statistics
from collections.abc import Sequence

from cephra.studies.search.bracket import CONFIRMATION, Load, Trial

PRIOR_LATENCY_NOISE = 0.08
PRIOR_IOPS_NOISE = 0.05
"""The assumed standard deviations, of logarithms, between two measurements of one load."""
PRIOR_WEIGHT = 2
"""A search has few repeats, so the assumed noise counts as this many more."""
REACH_SIGMAS = 2.2
"""The interval spans this many standard deviations to each side."""


def estimate(trials: Sequence[Trial]) -> tuple[float, float] | None:
    """Return the lowest and highest likely IOPS at the limit, or None if no load was confirmed.

    The noise is how far the trials lie from a curve on which latency and IOPS never fall as the load rises.
    """
    confirmed_iops = [trial.iops for trial in trials if trial.role == CONFIRMATION and trial.meets_limit]
    if not confirmed_iops:
        return None
    ordered = sorted(trials, key=lambda trial: trial.load)
    loads = [trial.load for trial in ordered]
    log_shares, latency_noise = _fit_isotonic(
        [math.log(trial.share_of_limit) for trial in ordered], loads, PRIOR_LATENCY_NOISE
    )
    log_iops, iops_noise = _fit_isotonic([math.log(trial.iops) for trial in ordered], loads, PRIOR_IOPS_NOISE)

    latency_margin = REACH_SIGMAS * latency_noise
    iops_margin = REACH_SIGMAS * iops_noise
    lowest = math.exp(_read_curve(log_shares, log_iops, -latency_margin) - iops_margin)
    highest = math.exp(_read_curve(log_shares, log_iops, latency_margin) + iops_margin)
    return min(lowest, *confirmed_iops), max(highest, *confirmed_iops)


def _read_curve(log_shares: Sequence[float], log_iops: Sequence[float], log_share: float) -> float:
    """Interpolate the logarithm of IOPS at a latency.

    Below the lightest load, IOPS are taken to fall with the square of latency. Above the heaviest they stay level.
    """
    above = bisect.bisect_right(log_shares, log_share)
    if above == 0:
        return log_iops[0] + 2 * (log_share - log_shares[0])
    if above == len(log_shares):
        return log_iops[-1]
    below = above - 1
    fraction = (log_share - log_shares[below]) / (log_shares[above] - log_shares[below])
    return log_iops[below] + fraction * (log_iops[above] - log_iops[below])


def _fit_isotonic(values: Sequence[float], loads: Sequence[Load], prior_noise: float) -> tuple[list[float], float]:
    """Fit values that never fall, one for each load, by pooling adjacent violators.

    Returns the fitted values and the standard deviation of the residuals, pooled with `prior_noise`.
    """
    blocks: list[list[float]] = []
    for index, value in enumerate(values):
        if index > 0 and loads[index] == loads[index - 1]:
            blocks[-1].append(value)
        else:
            blocks.append([value])
        while len(blocks) > 1 and statistics.fmean(blocks[-2]) >= statistics.fmean(blocks[-1]):
            violator = blocks.pop()
            blocks[-1].extend(violator)
    fitted = [statistics.fmean(block) for block in blocks for _ in block]
    squares = sum((value - fit) ** 2 for value, fit in zip(values, fitted, strict=True))
    freedom = len(values) - len(blocks)
    return fitted, math.sqrt((squares + PRIOR_WEIGHT * prior_noise**2) / (freedom + PRIOR_WEIGHT))
