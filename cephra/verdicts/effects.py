"""Which figures got better or worse between runs, by more than noise and drift explain. This is `cephra compare`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from cephra.results.run import Run
from cephra.stats import significance
from cephra.stats.drift import Difference
from cephra.verdicts import baseline, changes, levels, measured, pairing
from cephra.verdicts.changes import Incomparable, Judged, NoiseUsed
from cephra.verdicts.pairing import Pair


class Effects(NamedTuple):
    """The figures that runs share with an earlier one."""

    changes: list[Judged]
    incomparable: list[Incomparable]


def judge_changes(base: Run, others: Sequence[Run], smallest_effect: float, peers: Sequence[Run] = ()) -> Effects:
    """Judge each figure of the other runs by `base`. Its `peers` are older runs with its label, to pool with it."""
    compared = {run.id for run in others}
    older = [run for run in peers if run.id != base.id and run.id not in compared]
    pooled = baseline.select([base, *older]).runs if older else [base]
    by_level = levels.split_levels([measured.read_run(run, with_failure_tests=False) for run in pooled])
    pairs = []
    for run in others:
        pairs += pairing.pair_figures(by_level, measured.read_run(run, with_failure_tests=False))
    incomparable: list[Incomparable] = []
    for pair in pairs:
        if pair.obstacle:
            name = pair.before[0].name
            incomparable.append({"run": pair.after.run, "point": name, "figure": pair.figure, "reason": pair.obstacle})
    return Effects(judge_pairs(pairs, smallest_effect), incomparable)


def judge_pairs(pairs: Sequence[Pair], smallest_effect: float) -> list[Judged]:
    """Judge the figures that can be compared, all of them counted. A point has the name that it has in the baseline."""
    comparable = [pair for pair in pairs if not pair.obstacle]
    adjusted = significance.adjust_by_holm([pair.difference.p if pair.difference else None for pair in comparable])
    return [_judge(pair, p, smallest_effect) for pair, p in zip(comparable, adjusted, strict=True)]


def _judge(pair: Pair, p_adjusted: float | None, smallest_effect: float) -> Judged:
    before, after = pair.means
    judged: Judged = {
        "run": pair.after.run,
        "point": pair.before[0].name,
        "figure": pair.figure,
        "before": before,
        "after": after,
        "change": after / before - 1,
        "low": None,
        "high": None,
        "p": None,
        "p_adjusted": p_adjusted,
        "verdict": "worse",
        "noise": None,
    }
    if pair.difference is None or p_adjusted is None:
        return judged  # an iteration did no I/O, which is worse whatever the noise

    step = pair.difference.step
    p_value = pair.difference.p
    judged["p"] = p_value
    judged["noise"] = describe_noise(pair.difference)
    is_noise = p_adjusted >= significance.LEVEL
    is_only_a_bound = pair.after.crossing is not None and pair.after.crossing.is_upper_bound
    is_shown_fall = not is_noise and step.size < 0
    if (is_noise and pair.difference.scatter.is_noise_assumed) or (is_only_a_bound and not is_shown_fall):
        judged["verdict"] = "unknown"
        return judged

    # The interval is widened as much as its p was, so that the interval and the verdict agree.
    adjustment = p_value / p_adjusted if p_value else 1
    judged["low"], judged["high"] = pair.difference.interval(significance.LEVEL * adjustment)
    if is_noise:
        judged["verdict"] = "noise"
    elif abs(judged["change"]) < smallest_effect:
        judged["verdict"] = "small"
    else:
        judged["verdict"] = changes.name_direction(pair.figure, has_risen=step.size > 0)
    return judged


def describe_noise(difference: Difference) -> NoiseUsed:
    """Give the noise and the drift by which a difference is judged, and where they come from."""
    scatter = difference.scatter
    sources = [sample.source for sample in (difference.later, *difference.history.samples)]
    measured_source = next((source for source in sources if source != "assumed"), "runs")
    return {
        "within_run": math.sqrt(difference.iteration_variance),
        "source": "assumed" if scatter.is_noise_assumed else measured_source,
        "drift": math.sqrt(scatter.drift_variance),
        "is_drift_assumed": scatter.is_drift_assumed,
        "baseline_runs": len(difference.history.current),
    }
