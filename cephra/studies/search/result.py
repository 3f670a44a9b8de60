"""A latency search's result, which is an entry of `searches` in `run.json`, and how it follows from the steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cephra.model.figures import name_figure
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.stats import figures
from cephra.stats.rate import find_rate_unit, format_rate
from cephra.studies.search import bracket
from cephra.studies.search.limit import read_limit
from cephra.studies.search.steps import as_trial
from cephra.studies.study import ResultKey

if TYPE_CHECKING:
    from cephra.studies.search.interval import Estimate

SEARCHING = "searching"
"""The status of a search that has not ended. `bracket` has the others."""


@dataclass(frozen=True)
class Search:
    """What one search has found so far."""

    name: str
    workload: str
    limit: dict[str, float]
    status: str
    answer: str | None
    """The name of the step whose load is the answer."""
    iops: float | None
    text: str
    iops_between: tuple[float, float] | None = None
    """Where the limit lies, at least nine times in ten."""
    iops_at_limit: float | None = None
    """Where it most likely lies. The answer is a load that was tried, and so is usually lower."""


SEARCHES = ResultKey("searches", list[Search])


def estimate_limit(steps: Sequence[CephResult]) -> Estimate:
    """Estimate from all the steps of a search at which IOPS its limit lies."""
    from cephra.studies.search import interval  # it loads numpy, which most commands need not wait for

    return interval.estimate([as_trial(step) for step in steps], steps[0].point.jobs)


def summarise(point: Point, status: str, steps: Sequence[CephResult]) -> Search:
    """Say what the steps of a planned point's search amount to."""
    limit = read_limit(point).latencies
    if status not in (bracket.FOUND, bracket.UNREACHED):
        text = _explain_no_answer(status, steps)
        return Search(point.name, point.workload, limit, status, answer=None, iops=None, text=text)

    # The last step confirmed the answer or repeated it.
    answer = steps[-1].name
    repeats = [step for step in steps if step.name == answer]
    iops = sum(as_trial(step).iops for step in repeats) / len(repeats)
    text = _describe_answer(repeats, iops)
    if status == bracket.UNREACHED:
        text = f"The limit was never reached: {text}. Raise queue_depth or clients."
        return Search(point.name, point.workload, limit, status, answer, iops, text)

    estimate = estimate_limit(steps)
    lowest = min(estimate.lowest, iops)
    highest = max(estimate.highest, iops)
    unit = find_rate_unit(point)
    text += f".{_describe_next_load(repeats[0], steps)}"
    text += (
        f" With their noise, the steps put this run's limit between {unit.format_number(lowest)} and "
        f"{unit.format(highest)}, and most likely at {unit.format_number(estimate.iops)}."
    )
    return Search(point.name, point.workload, limit, status, answer, iops, text, (lowest, highest), estimate.iops)


def _describe_answer(repeats: Sequence[CephResult], iops: float) -> str:
    """Describe the confirmed load, with all that weakens it."""
    first = repeats[0]
    rate = format_rate(first.point, iops)
    text = f"{rate} from {figures.load(first.point)}, confirmed with {_format_latencies(first)}"
    if len(repeats) > 1:
        met_count = sum(as_trial(step).meets_limit for step in repeats)
        text += f"; {met_count} of its {len(repeats)} iterations met the limit"
    unsound = [name_figure(key) for key in first.latencies or {} if key in first.too_short_for]
    if unsound:
        text += f"; it had too few I/Os for a sound {', '.join(unsound)}"
    if any(step.latency_from != "due" for step in repeats):
        text += "; its latency counts from when an I/O was issued, so a stall may not show"
    return text


def _describe_next_load(answer: CephResult, steps: Sequence[CephResult]) -> str:
    """Make a sentence on the lightest load above the answer that missed the limit, if there is one."""
    answer_load = as_trial(answer).load
    missed = [step for step in steps if as_trial(step).load > answer_load and not as_trial(step).meets_limit]
    if not missed:
        return ""
    lightest = min(missed, key=as_trial)
    return f" The next load, {figures.load(lightest.point)}, had {_format_latencies(lightest)}."


def _explain_no_answer(status: str, steps: Sequence[CephResult]) -> str:
    if status == SEARCHING:
        return "The search has not ended."
    refutations = [step for step in steps if step.role != bracket.PROBE and not as_trial(step).meets_limit]
    lightest = min(refutations or steps, key=lambda step: (as_trial(step).load, as_trial(step).share_of_limit))
    rate = format_rate(lightest.point, as_trial(lightest).iops)
    measured = f"{rate} from {figures.load(lightest.point)}, had {_format_latencies(lightest)}"
    if status == bracket.UNMET:
        return f"No load meets the limit. The lightest, {measured}."
    return f"No answer: each load that met the limit missed it when run again. The lightest of them, {measured}."


def _format_latencies(step: CephResult) -> str:
    latencies = step.latencies or {}
    return ", ".join(f"{name_figure(key)} {figures.format_latency(seconds)}" for key, seconds in latencies.items())
