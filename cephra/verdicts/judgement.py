"""The gate's verdict on one figure: shown to be within its limit, shown to be a loss, or neither."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from cephra.model.figures import Compared
from cephra.stats import figures, iterations, no_io, percentiles, rate, significance
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.decision import Evidence
from cephra.stats.drift import Difference
from cephra.tools.results import count_needed_ios
from cephra.verdicts import changes, limit
from cephra.verdicts.measured import MeasuredTest
from cephra.verdicts.pairing import Pair
from cephra.verdicts.remedy import Remedy, find_remedy
from cephra.verdicts.verdict import Verdict

MEASURE_BASELINE_AGAIN = Remedy(advice="measure the baseline again")
SPARE_IOS = 1.2
"""A point that is lengthened for a percentile is to do so many times the I/Os that it needs."""


class Risks(NamedTuple):
    """The accepted chances that one figure fails although nothing changed, and passes with twice the allowed loss."""

    false_alarm: float
    false_pass: float


@dataclass(frozen=True)
class Judgement:
    """The verdict on one figure of a test, or on the whole test if it has no figures to compare."""

    test: iterations.Identity
    point: str
    """The test's name in the judged run, or in the baseline if only that has it. A search has the search's."""
    figure: Compared | None
    verdict: Verdict
    evidence: Evidence | None = None
    """None where something else than noise decides."""
    remedy: Remedy | None = None
    """What would settle it, if it cannot be judged."""
    needs_more_ios: bool = False
    """Whether the judged run has too few I/Os for this percentile, and the baseline has enough."""


def judge_pair(pair: Pair, allowed_loss: float, risks: Risks, baseline_flaw: str | None) -> Judgement:
    """Judge one figure. `baseline_flaw` says why the baseline as a whole can give no pass."""
    for result in pair.after.results:
        if no_io.is_zero(result):
            return Judgement(pair.test, pair.after.name, None, Verdict(False, no_io.describe(result)))
    if pair.difference is None:
        text = f"{name_figure(pair)} cannot be compared: {pair.obstacle}"
        return Judgement(pair.test, pair.after.name, pair.figure, Verdict(None, text))
    too_thin = _judge_thin_percentile(pair)
    if too_thin:
        return too_thin

    evidence = weigh(pair.figure, pair.difference, allowed_loss, risks)
    decision = evidence.decide()
    if decision is False:
        interval = changes.format_interval(*pair.difference.interval(significance.LEVEL))
        text = f"{describe_change(pair)} {interval}; {_describe_limit(pair.figure, evidence)}"
        return Judgement(pair.test, pair.after.name, pair.figure, Verdict(False, text), evidence)

    # A flaw that slows the baseline cannot have caused a loss, but it can hide one.
    unfit = _judge_unfit(pair, baseline_flaw)
    if unfit:
        return unfit
    if decision:
        worst = _format_slowdown(pair.figure, evidence.largest_hidden)
        text = f"{describe_change(pair)} ({worst} at worst); {_describe_limit(pair.figure, evidence)}"
        return Judgement(pair.test, pair.after.name, pair.figure, Verdict(True, text), evidence)
    remedy = find_remedy(evidence, pair.difference, pair.after.point.runtime_s)
    text = f"{describe_change(pair)} {_describe_open_range(pair.figure, evidence)}; {remedy.describe()}"
    return Judgement(pair.test, pair.after.name, pair.figure, Verdict(None, text), evidence, remedy)


def weigh(figure: Compared, difference: Difference, allowed_loss: float, risks: Risks) -> Evidence:
    """Set a difference against the figure's limit."""
    sign = -1 if figure == "iops" else 1
    allowed, excluded = limit.set_limit(figure, allowed_loss, difference.usual_error)
    history = difference.history
    evidence = Evidence(
        slowdown=sign * difference.step.size,
        iteration_variance=difference.iteration_variance,
        iterations=difference.later.iterations,
        fixed_variance=difference.fixed_variance,
        freedom=difference.freedom,
        limit=limit.convert_to_slowdown(figure, allowed),
        excluded=limit.convert_to_slowdown(figure, excluded),
        false_alarm=risks.false_alarm,
        false_pass=risks.false_pass,
        newest_lead=sign * (history.level - history.current[0].level),
    )
    least = difference.least_step
    if least is None:
        return evidence
    at_best = replace(evidence, slowdown=sign * least.size, fixed_variance=least.error**2, iteration_variance=0)
    return replace(evidence, is_loss_throughout=at_best.decide() is False)


def _judge_thin_percentile(pair: Pair) -> Judgement | None:
    """Object to a percentile that rests on too few I/Os, in the run or in all its baseline runs together."""
    earlier_results = [result for test in pair.before for result in test.results]
    is_thin_now = percentiles.has_too_few_ios(pair.after.results, pair.figure)
    was_thin = percentiles.has_too_few_ios(earlier_results, pair.figure)
    if not is_thin_now and not was_thin:
        return None
    remedy = Remedy(runtime_s=_find_needed_runtime_s(pair.after, pair.figure)) if is_thin_now else Remedy()
    if was_thin:
        remedy = replace(remedy, advice="measure the baseline with longer points")
    which = "this run" if is_thin_now else "the baseline"
    why = f"{which} has too few I/Os for it (under {count_needed_ios(pair.figure):,} of a kind)"
    verdict = Verdict(None, f"{describe_change(pair)}; {why}; {remedy.describe()}")
    return Judgement(pair.test, pair.after.name, pair.figure, verdict, remedy=remedy, needs_more_ios=not was_thin)


def _find_needed_runtime_s(test: MeasuredTest, figure: Compared) -> int:
    slowest_iops = min(rates["iops"] for result in test.results for rates in result.directions.values())
    needed_s = math.ceil(SPARE_IOS * count_needed_ios(figure) / slowest_iops / len(test.results))
    return max(needed_s, test.point.runtime_s + 1)


def _judge_unfit(pair: Pair, baseline_flaw: str | None) -> Judgement | None:
    """Object to a figure that can show a loss, but can never pass."""
    remedy = MEASURE_BASELINE_AGAIN
    if baseline_flaw:
        why = baseline_flaw
    elif pair.before[0].disturbances:
        why = f"the baseline was disturbed: {pair.before[0].disturbances[0]}"
    elif pair.after.crossing and pair.after.crossing.is_upper_bound:
        why = "no load met the latency limit, so the rate is less than this"
        remedy = Remedy(advice="see why even the lightest load of the search is too slow")
    else:
        return None
    verdict = Verdict(None, f"{describe_change(pair)}; {why}")
    return Judgement(pair.test, pair.after.name, pair.figure, verdict, remedy=remedy)


def name_figure(pair: Pair) -> str:
    """Name a figure. A rate has the unit of its own client."""
    return rate.find_rate_unit(pair.after.point).name if pair.figure == "iops" else FIGURE_NAMES[pair.figure]


def describe_change(pair: Pair) -> str:
    """Write a change like `IOPS 1,000 to 900, -10.0%`."""
    before, after = pair.means
    write = rate.find_rate_unit(pair.after.point).format_number if pair.figure == "iops" else figures.format_latency
    return f"{name_figure(pair)} {write(before)} to {write(after)}, {after / before - 1:+.1%}"


def _describe_limit(figure: Compared, evidence: Evidence) -> str:
    return f"the limit is {_format_slowdown(figure, evidence.limit)}"


def _describe_open_range(figure: Compared, evidence: Evidence) -> str:
    worst = _format_slowdown(figure, max(evidence.largest_hidden, evidence.slowdown + evidence.newest_lead))
    return f"({worst} at worst); it takes {_format_slowdown(figure, evidence.smallest_shown)} to fail"


def _format_slowdown(figure: Compared, slowdown: float) -> str:
    """Write a slowdown as the figure's change: `-5.0%` for a rate, and `+5.0%` for a latency."""
    loss = limit.convert_to_loss(figure, slowdown)
    if loss >= changes.LARGEST_SHOWN_BOUND:
        return f"over {changes.LARGEST_SHOWN_BOUND:+,.0%}"
    return f"{-loss if figure == 'iops' else loss:+,.1%}"
