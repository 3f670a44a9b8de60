"""Judges a run by its site's thresholds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from cephra import studies
from cephra.diagnosis import curves
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.english import counted
from cephra.errors import CephraError
from cephra.model.figures import DIRECTIONS, LATENCIES, Latency
from cephra.model.point import Point
from cephra.model.results import Summary
from cephra.plan import published
from cephra.ra.sections.acceptance import Threshold
from cephra.results.head import Acceptance
from cephra.results.run import Run
from cephra.stats import figures, iterations, no_io, rate
from cephra.stats.doubts import FROM_CACHE
from cephra.verdicts import regression
from cephra.verdicts.measured_point import MeasuredPoint, conclude
from cephra.verdicts.regression import Regression
from cephra.verdicts.verdict import MISSED, UNJUDGED, Verdict, build_outcome

FindRun = Callable[[str], Sequence[Run]]
"""Gives the baseline runs that a threshold names, newest first, or raises a CephraError."""
SCALE_NAMES = {"cluster": "", "osd_host": " per OSD host", "drive": " per drive"}


def judge(analysis: Analysis, thresholds: Sequence[Threshold], find_run: FindRun) -> list[Acceptance]:
    """Give one outcome for each limit of each threshold, and each point that the threshold selects."""
    outcomes = []
    for number, threshold in enumerate(thresholds, 1):
        if not _is_left_out(analysis.run, threshold):
            outcomes += _judge_threshold(analysis, number, threshold, find_run)
    return outcomes


def describe_unmet(outcomes: Sequence[Acceptance]) -> list[str]:
    """Give the lines with which an orchestration fails. There are none if all thresholds are met."""
    missed = [f"  {outcome['text']}" for outcome in outcomes if outcome["verdict"] == MISSED]
    unjudged = [f"  {outcome['text']}" for outcome in outcomes if outcome["verdict"] == UNJUDGED]
    lines = []
    if missed:
        lines += [f"The run missed {counted(len(missed), 'threshold')}:", *missed]
    if unjudged:
        lines += [f"{counted(len(unjudged), 'threshold')} cannot be judged:", *unjudged]
    return lines


def _judge_threshold(analysis: Analysis, number: int, threshold: Threshold, find_run: FindRun) -> list[Acceptance]:
    earlier = None
    if threshold.run:
        try:
            earlier = regression.compare_with_baseline(analysis.run, find_run(threshold.run))
        except CephraError as error:
            return [build_outcome(number, None, Verdict(None, f"threshold {number}: {error}"))]

    outcomes = []
    for name, verdict in _judge_points_without_figures(analysis.run, threshold):
        outcomes.append(build_outcome(number, name, verdict))
    for point in _select_measured(analysis, threshold):
        # A verdict has weighed the cache, so that is no doubt on it.
        point_doubts = [doubt for doubt in analysis.list_doubts(point) if doubt != FROM_CACHE]
        for verdict in _judge_point(analysis, threshold, point, earlier):
            outcomes.append(build_outcome(number, point.test.name, verdict, point_doubts))
    if earlier:
        for name in earlier.list_unplanned(analysis.run, threshold.selects):
            outcomes.append(build_outcome(number, name, regression.LACKING))
    return outcomes or [build_outcome(number, None, Verdict(None, f"threshold {number} found no point to judge"))]


def _is_left_out(run: Run, threshold: Threshold) -> bool:
    """Tell whether a threshold is meant only for points that `benchmark.only` kept from running."""
    return not _select_planned(run, threshold) and any(map(threshold.selects, run.plan.left_out))


def _select_planned(run: Run, threshold: Threshold) -> list[Point]:
    """Select the planned points that a threshold holds for.

    Limits are meant for a sound cluster, so one holds for failure tests only if it fits nothing else.
    """
    points = [point for point in run.plan.points if threshold.selects(point)]
    return [point for point in points if not studies.injects_fault(point)] or points


def _judge_points_without_figures(run: Run, threshold: Threshold) -> Iterator[tuple[str, Verdict]]:
    """Judge the selected points that have no valid result, or that did no I/O in an iteration."""
    by_point = iterations.group_by([*run.points, *run.failures], lambda result: result.search or result.name)
    for point in _select_planned(run, threshold):
        results = by_point.get(point.name, [])
        empty = no_io.select_marked(results)
        for result in empty:
            # With `best`, the threshold may be about another point, so the zero proves no miss.
            met = False if no_io.is_zero(result) and not threshold.best else None
            yield point.name, Verdict(met, no_io.describe(result))
        if not empty and not iterations.select_valid(results):
            yield point.name, Verdict(None, "it has no valid result")


def _select_measured(analysis: Analysis, threshold: Threshold) -> Iterator[CurvePoint]:
    """Select the measured points that a threshold holds for: with `best`, the fastest of each workload."""
    by_workload = [workload.points for workload in analysis.workloads]
    failure_tests = filter(studies.injects_fault, _select_planned(analysis.run, threshold))
    for name in dict.fromkeys(point.workload for point in failure_tests):
        measured = curves.from_results(analysis.run.failures, name, osd_hosts=())
        by_workload.append([point for curve in measured for point in curve.points])
    for points in by_workload:
        selected = [point for point in points if threshold.selects(point.test)]
        if threshold.best and selected:
            yield max(selected, key=lambda point: point.bytes_per_s)
        else:
            yield from selected


def _judge_point(
    analysis: Analysis, threshold: Threshold, point: CurvePoint, earlier: Regression | None
) -> Iterator[Verdict]:
    """Judge a point by each limit that the threshold sets."""
    results = iterations.group_by_point([*analysis.run.points, *analysis.run.failures])[point.test.name]
    measured = MeasuredPoint(analysis.run, results, threshold.allow_cache)
    if threshold.min_iops is not None:
        unit = rate.find_operation_unit(point.test)
        text = f"{unit.format(point.iops.mean)}; at least {unit.format_number(threshold.min_iops)}"
        yield measured.judge_rate(point.iops.mean, threshold.min_iops, text, unit.format)
    if threshold.min_bytes_per_s is not None:
        least = figures.format_throughput(threshold.min_bytes_per_s)
        text = f"{figures.format_throughput(point.bytes_per_s)}; at least {least}"
        yield measured.judge_rate(point.bytes_per_s, threshold.min_bytes_per_s, text, figures.format_throughput)
    for key in LATENCIES:
        if f"max_{key}" in threshold.limits:
            yield from _judge_latency(measured, analysis.get_summary(point), key, threshold.limits[f"max_{key}"])
    if threshold.min_percent_of_paper is not None:
        yield from _judge_against_paper(analysis, threshold, point, measured)
    if earlier and threshold.min_percent_of_run is not None:
        verdict = earlier.judge_share(iterations.make_test_key(point.test, point.search), threshold.min_percent_of_run)
        disturbances = measured.list_disturbances()
        yield conclude(verdict.text, disturbances) if verdict.met and disturbances else verdict


def _judge_latency(measured: MeasuredPoint, summary: Summary, key: Latency, limit: float) -> Iterator[Verdict]:
    """Judge each direction in which the point did I/O, or should have."""
    for direction in DIRECTIONS:
        if direction in summary.directions or direction in no_io.expect_directions(summary.point):
            yield measured.judge_latency(direction, key, limit)


def _judge_against_paper(
    analysis: Analysis, threshold: Threshold, point: CurvePoint, measured: MeasuredPoint
) -> Iterator[Verdict]:
    """Judge a point that the paper has too. Others are passed over, except a best point, which is the only one."""
    least_percent = threshold.limits["min_percent_of_paper"]
    is_failure_test = any(result.name == point.test.name for result in analysis.run.failures)
    paper_iops = 0.0
    if not is_failure_test and not point.search:
        paper_iops = published.find_iops(point.test, analysis.run.plan.published)
    if paper_iops:
        percent = 100 * point.iops.mean / paper_iops * analysis.scales[threshold.per]
        text = f"{percent:.1f}% of the paper{SCALE_NAMES[threshold.per]}; at least {least_percent:g}%"
        yield measured.judge_rate(percent, least_percent, text, "{:.1f}%".format)
    elif threshold.best:
        yield Verdict(None, "it is its workload's fastest point, and the paper has no figure for it; leave `best` out")
