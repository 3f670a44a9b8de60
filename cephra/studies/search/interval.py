"""Estimates at which IOPS latency reaches a search's limit, and how sure that is.

Many curves of latency against load are weighed by how well each explains all the trials. A lucky trial is then one
among several, and a gap between two loads stays as uncertain as it is wide.
docs/design/latency-search.md has the method.
"""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cephra.stats import iterations, significance
from cephra.studies.search.bracket import Trial
from cephra.studies.search.rate_bracket import FAR_OVER_LIMIT

Floats = NDArray[np.float64]

# The curves that are weighed. Load and latency are logarithms throughout.
LAST_STRETCH = 0.3
RISES = np.geomspace(0.08, 4, 14)
"""How much latency rises over that last stretch of load before the limit."""
BENDS = np.array([0.01, 1, 3, 8, 25])
"""How fast the slope grows with the load: from a straight line to a cliff."""
NOISES = np.geomspace(0.012, 0.6, 6)
"""The standard deviations of a trial's latency."""
SHAPE_ERROR = 0.2
"""A curve may be off by this share of a trial's distance from the limit, so that far trials count less."""
TAIL_FREEDOM = 4
"""Trials scatter as Student's t does with these degrees of freedom, which allows for a disturbed one."""
FAR_UNDER_LIMIT = 0.001
"""A latency counts as at least this share of the limit."""
CELLS_PER_GAP = 8
"""Between two loads that were tried, so many are considered for the crossing."""
BEYOND_THE_LOADS = (0.05, 0.2, 1)
"""Outside of the loads that were tried, the gaps end at these distances."""

ASSUMED_IOPS_NOISE = 0.05
"""The standard deviation of IOPS that are not held to a rate. It counts as much as one repeat does."""
REACHED_SHARE = 0.97
"""A rate of which this share was delivered has been held."""


class Estimate(NamedTuple):
    """The IOPS at which latency reaches the limit, or the most that the load gives, if those are fewer."""

    iops: float
    error: float
    """The standard error of their logarithm."""
    lowest: float
    highest: float
    """The ends of the 95% interval."""


class _Throughput(NamedTuple):
    """What one load delivered, in logarithms."""

    load: float
    iops: float
    error: float


def estimate(trials: Sequence[Trial], clients: int) -> Estimate:
    """Estimate the IOPS at the limit from all trials of a search, of which the first is the heaviest load."""
    heaviest = trials[0]
    held = [trial for trial in trials if trial.load.depth == heaviest.load.depth and trial.load.rate < math.inf]
    if held:
        # The unthrottled trial's latency hides stalls, so only its IOPS count.
        judged = held
        loads = [math.log(clients * trial.load.rate) for trial in held]
        throughputs = _list_throughputs_by_rate(heaviest, held, clients)
    else:
        judged = [trial for trial in trials if trial.load.rate == math.inf]
        loads = [math.log(trial.load.depth) for trial in judged]
        throughputs = _list_throughputs_by_depth(judged)

    edges = _divide_loads([*loads, *(throughput.load for throughput in throughputs)])
    crossings = (edges[:-1] + edges[1:]) / 2
    log_shares = np.log(np.clip([trial.share_of_limit for trial in judged], FAR_UNDER_LIMIT, FAR_OVER_LIMIT))
    chances = np.diff(edges) * _weigh_crossings(crossings, np.array(loads), log_shares)
    return _convert_to_iops(edges, chances / chances.sum(), throughputs)


def _list_throughputs_by_rate(unthrottled: Trial, held: Sequence[Trial], clients: int) -> list[_Throughput]:
    """List what each rate delivered. Only where the cluster decided that, and not the rate, does it have noise."""
    throughputs = []
    for rate, repeats in iterations.group_by(held, lambda trial: clients * trial.load.rate).items():
        iops = statistics.fmean(trial.iops for trial in repeats)
        error = 0 if iops >= REACHED_SHARE * rate else ASSUMED_IOPS_NOISE
        throughputs.append(_Throughput(math.log(rate), math.log(iops), error))
    most = math.log(unthrottled.iops)
    if most > max(throughputs).load:
        throughputs.append(_Throughput(most, most, ASSUMED_IOPS_NOISE))
    return sorted(throughputs)


def _list_throughputs_by_depth(trials: Sequence[Trial]) -> list[_Throughput]:
    """List what each queue depth delivered, with the noise that the repeated ones show."""
    by_depth = iterations.group_by(trials, lambda trial: trial.load.depth)
    samples = {depth: [trial.iops for trial in repeats] for depth, repeats in by_depth.items()}
    noise = significance.estimate_noise(list(samples.values()))
    variance = (noise.variance * noise.freedom + ASSUMED_IOPS_NOISE**2) / (noise.freedom + 1)
    return [
        _Throughput(math.log(depth), statistics.fmean(map(math.log, iops)), math.sqrt(variance / len(iops)))
        for depth, iops in sorted(samples.items())
    ]


def _divide_loads(loads: Sequence[float]) -> Floats:
    """Give the edges of the cells in which the crossing may lie. They are narrow where the trials are close."""
    below = [min(loads) - distance for distance in BEYOND_THE_LOADS]
    above = [max(loads) + distance for distance in BEYOND_THE_LOADS]
    ends = sorted({*below, *loads, *above})
    gaps = [np.linspace(start, end, CELLS_PER_GAP, endpoint=False) for start, end in itertools.pairwise(ends)]
    return np.concatenate([*gaps, [ends[-1]]])


def _weigh_crossings(crossings: Floats, loads: Floats, log_shares: Floats) -> Floats:
    """Give the relative likelihood of the trials for each load at which latency may cross the limit.

    The arrays' axes are the crossing, the bend, the rise, the noise and the trial.
    """
    distances = loads - crossings[:, None, None, None, None]
    bends = BENDS[:, None, None, None]
    rises = RISES[:, None, None]
    noises = NOISES[:, None]
    curves = rises * np.expm1(bends * distances) / -np.expm1(-bends * LAST_STRETCH)
    expected = np.minimum(curves, math.log(FAR_OVER_LIMIT))

    # On this scale a step of one is the noise near the limit, and SHAPE_ERROR of the distance far from it.
    measured_on_scale = np.arcsinh(SHAPE_ERROR * log_shares / noises) / SHAPE_ERROR
    expected_on_scale = np.arcsinh(SHAPE_ERROR * expected / noises) / SHAPE_ERROR
    log_steps = np.log(np.hypot(noises, SHAPE_ERROR * log_shares))
    misfits = (TAIL_FREEDOM + 1) / 2 * np.log1p((measured_on_scale - expected_on_scale) ** 2 / TAIL_FREEDOM)
    log_likelihoods = -(misfits + log_steps).sum(axis=-1)
    likelihoods: Floats = np.exp(log_likelihoods - log_likelihoods.max()).sum(axis=(1, 2, 3))
    return likelihoods


def _convert_to_iops(edges: Floats, chances: Floats, throughputs: Sequence[_Throughput]) -> Estimate:
    """Turn the chance of each cell of loads into an estimate of IOPS.

    Below the lightest load IOPS fall in step with it, and above the heaviest they stay level.
    """
    loads, iops, errors = np.array(throughputs).T
    at_edges = np.interp(edges, loads, np.maximum.accumulate(iops)) + np.minimum(edges - loads[0], 0)
    at_cells = (at_edges[:-1] + at_edges[1:]) / 2
    mean = chances @ at_cells
    variance_within_cells = np.diff(at_edges) ** 2 / 12
    variance_of_crossing = chances @ ((at_cells - mean) ** 2 + variance_within_cells)
    error_of_iops = chances @ np.interp((edges[:-1] + edges[1:]) / 2, loads, errors)

    tail = significance.LEVEL / 2
    lowest, highest = np.interp([tail, 1 - tail], np.cumsum([0, *chances]), at_edges)
    reach_of_iops = statistics.NormalDist().inv_cdf(1 - tail) * error_of_iops
    return Estimate(
        iops=math.exp(mean),
        error=math.sqrt(variance_of_crossing + error_of_iops**2),
        lowest=math.exp(mean - math.hypot(mean - lowest, reach_of_iops)),
        highest=math.exp(mean + math.hypot(highest - mean, reach_of_iops)),
    )
