"""Finds where a baseline was moved: its newer runs are at another level than the older ones.

Pooled as one, such runs would set too low a level, and their difference would pass for noise.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from cephra.model.figures import Compared
from cephra.stats import drift, iterations
from cephra.stats.drift import History
from cephra.stats.noise import Sample
from cephra.stats.significance import Step
from cephra.verdicts import changes, pairing
from cephra.verdicts.measured import MeasuredRun, MeasuredTest

FEWEST_RUNS = 4
"""With fewer runs, a change of level cannot be told from drift."""
FALSE_SPLIT = 0.02
"""The accepted chance that runs of one level are split."""
SMALLEST_SHIFT = 0.01

Workload = list[list[Sample]]
"""For each point of a workload, one figure in each run that has it."""


def split_levels(runs: Sequence[MeasuredRun]) -> list[Sequence[MeasuredRun]]:
    """Split baseline runs, which come newest first, wherever their level changed."""
    if len(runs) < FEWEST_RUNS:
        return [runs]
    workloads = _collect_workloads(runs)
    candidates = []
    for count in range(1, len(runs)):
        newer = {run.id for run in runs[:count]}
        for workload in workloads:
            candidates += [(step, count) for step in _measure_steps(workload, newer)]
    shifts = [(step.p, count) for step, count in candidates if abs(step.size) >= SMALLEST_SHIFT]
    if not shifts:
        return [runs]
    p_value, count = min(shifts)
    # Bonferroni's correction: this is the best of all places and all points.
    if p_value * len(candidates) >= FALSE_SPLIT:
        return [runs]
    return [*split_levels(runs[:count]), *split_levels(runs[count:])]


def _collect_workloads(runs: Sequence[MeasuredRun]) -> list[Workload]:
    by_workload: dict[tuple[str, bool], Workload] = {}
    for test, newest in runs[0].tests.items():
        samples = _sample_runs(runs, test, _choose_figure(newest))
        if len(samples) >= FEWEST_RUNS:
            by_workload.setdefault((newest.point.workload, newest.crossing is not None), []).append(samples)
    return list(by_workload.values())


def _choose_figure(test: MeasuredTest) -> Compared:
    """Choose the figure that shows a test's speed. At a fixed rate, that is its latency."""
    return "lat_mean_s" if test.point.rate_iops and not test.crossing else "iops"


def _sample_runs(runs: Sequence[MeasuredRun], test: iterations.Identity, figure: Compared) -> list[Sample]:
    alike = pairing.select_alike(runs, test)
    usable = [each for each in alike if not each.disturbances and not pairing.find_obstacle(each, alike[0], figure)]
    return [each.make_sample(figure) for each in usable]


def _measure_steps(workload: Workload, newer: set[str]) -> Iterator[Step]:
    """Measure for each point how far the `newer` runs are from the others."""
    histories = []
    for samples in workload:
        current = [sample for sample in samples if sample.run in newer]
        former = [sample for sample in samples if sample.run not in newer]
        if current and former:
            histories.append(History(current, [former]))
    scatters = drift.estimate_scatters(histories, changes.get_assumed_noise("iops"))
    for history, scatter in zip(histories, scatters, strict=True):
        (older,) = history.former
        error = math.sqrt(scatter.run_variance * (1 / len(history.current) + 1 / len(older)))
        yield Step(history.level - History(older).level, error, scatter.freedom)
