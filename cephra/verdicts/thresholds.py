"""Judges a run by its site's thresholds. Each verdict is met, missed or cannot be judged, and the last is no pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from cephra.diagnosis import curves
from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.errors import CephraError
from cephra.plan import published
from cephra.ra.sections.acceptance import Threshold
from cephra.results import figures, iterations, no_io, record
from cephra.results.folder import Acceptance
from cephra.results.types import Result, Summary, Test
from cephra.tools.results import DIRECTIONS
from cephra.verdicts import regression
from cephra.verdicts.regression import Regression, Verdict

MET, MISSED, UNJUDGED = "met", "missed", "cannot be judged"


def verdict_of(outcome: Acceptance) -> str:
    return outcome.get("verdict", MET if outcome["met"] else MISSED)


def overall(outcomes: Sequence[Acceptance]) -> str:
    """One miss settles it, whatever else is not known."""
    found = set(map(verdict_of, outcomes))
    return next((verdict for verdict in (MISSED, UNJUDGED) if verdict in found), MET)


def judge(analysis: Analysis, thresholds: Sequence[Threshold], runs: Path) -> list[Acceptance]:
    outcomes = []
    for number, threshold in enumerate(thresholds, 1):
        if _is_left_out(analysis, threshold):
            continue
        try:
            earlier = None
            if threshold.run:
                earlier = Regression(record.find(runs, threshold.run, analysis.folder).as_json(), analysis.run)
        except CephraError as error:
            outcomes.append(outcome(number, None, Verdict(None, f"threshold {number}: {error}")))
            continue
        found = [outcome(number, name, verdict) for name, verdict in _without_figures(analysis, threshold)]
        for point in _selected(analysis, threshold):
            name, doubts = point.test["name"], analysis.doubts(point)
            found += [outcome(number, name, each, doubts) for each in _verdicts(analysis, threshold, point, earlier)]
        outcomes += found or [outcome(number, None, Verdict(None, f"threshold {number} found no point to judge"))]
    return outcomes


def outcome(number: int, point: str | None, verdict: Verdict, doubts: Sequence[str] = ()) -> Acceptance:
    met, text, doubt = verdict
    return {
        "threshold": number,
        "point": point,
        "met": bool(met),
        "verdict": UNJUDGED if met is None else MET if met else MISSED,
        "text": f"{point}: {text}" if point else text,
        "doubts": [] if met is None else [*filter(None, [doubt]), *doubts],
    }


def _is_left_out(analysis: Analysis, threshold: Threshold) -> bool:
    """Whether it is meant only for points that `benchmark.only` kept from running."""
    return not _planned(analysis, threshold) and any(map(threshold.selects, analysis.plan.get("left_out", ())))


def _planned(analysis: Analysis, threshold: Threshold) -> list[Test]:
    """A limit that is meant for a sound cluster holds for a failure test only if it names one, or fits nothing else."""
    points = [point for point in analysis.plan["points"] if threshold.selects(point)]
    return [point for point in points if not point.get("failure")] or points


def _without_figures(analysis: Analysis, threshold: Threshold) -> Iterator[tuple[str, Verdict]]:
    """The verdicts on selected points that have no valid result, or that did no I/O in an iteration."""
    results = [*analysis.run["points"], *analysis.run["failures"]]
    by_point = iterations.grouped(results, lambda each: each.get("search") or each["name"])
    for point in _planned(analysis, threshold):
        own = by_point.get(point["name"], [])
        empty = no_io.among(own)
        for result in empty:
            # With `best`, the threshold may be about another point, so the zero proves no miss.
            met = False if no_io.is_zero(result) and not threshold.best else None
            yield point["name"], Verdict(met, no_io.describe(result))
        if not empty and not iterations.valid(own):
            yield point["name"], Verdict(None, "it has no valid result")


def _selected(analysis: Analysis, threshold: Threshold) -> Iterator[CurvePoint]:
    groups = [workload.spots for workload in analysis.workloads]
    for name in dict.fromkeys(each["workload"] for each in _planned(analysis, threshold) if each.get("failure")):
        groups.append(_spots(analysis.run["failures"], name))
    for group in groups:
        spots = [point for point in group if threshold.selects(point.test)]
        yield from [max(spots, key=lambda point: point.bytes_per_s)] if threshold.best and spots else spots


def _spots(results: Sequence[Result], workload: str) -> list[CurvePoint]:
    return [point for curve in curves.of_results(iterations.valid(results), workload, ()) for point in curve.spots]


def _verdicts(
    analysis: Analysis, threshold: Threshold, point: CurvePoint, earlier: Regression | None
) -> Iterator[Verdict]:
    for key, limit in threshold.limits.items():
        if key == "min_iops":
            yield Verdict(
                point.iops.mean >= limit, f"{figures.count(point.iops.mean)} IOPS; at least {figures.count(limit)}"
            )
        elif key == "min_bytes_per_s":
            yield Verdict(
                point.bytes_per_s >= limit,
                f"{figures.throughput(point.bytes_per_s)}; at least {figures.throughput(limit)}",
            )
        elif key == "min_percent_of_paper":
            yield from _against_paper(analysis, threshold, point, limit)
        elif key == "min_percent_of_run":
            assert earlier
            yield _against_run(earlier, point, limit)
        else:
            yield from _latencies(point, analysis.summary_of(point), key.removeprefix("max_"), limit)


def _against_run(earlier: Regression, point: CurvePoint, limit: float) -> Verdict:
    change = earlier.of(point.test, "iops")
    assert change is not None, "every tool gives IOPS"
    if isinstance(change, Verdict):
        return change
    share = 100 * (1 + change["change"])
    text = f"{share:.1f}% of run {earlier.earlier}; at least {limit:g}%"
    # A gain that was asked for is not excused by noise.
    return Verdict(share >= limit, text) if limit > 100 else regression.verdict(change, 1 - limit / 100, text)


def _against_paper(analysis: Analysis, threshold: Threshold, point: CurvePoint, limit: float) -> Iterator[Verdict]:
    """Of a workload's points, those that the paper lacks are passed over. Its best cannot be: it is the only one."""
    is_failure = any(each["name"] == point.test["name"] for each in analysis.run["failures"])
    if not is_failure and (theirs := published.iops(point.test, analysis.run["published"])):
        share = 100 * point.iops.mean / theirs * analysis.scales[threshold.per]
        per = f" per {threshold.per.replace('osd_', 'OSD ')}" * (threshold.per != "cluster")
        yield Verdict(share >= limit, f"{share:.1f}% of the paper{per}; at least {limit:g}%")
    elif threshold.best:
        yield Verdict(None, "it is its workload's fastest point, and the paper has no figure for it; leave `best` out")


def _latencies(point: CurvePoint, summary: Summary, key: str, limit: float) -> Iterator[Verdict]:
    """Judge each direction in which the point did I/O, or should have."""
    for direction in DIRECTIONS:
        if summary[direction] is None and direction not in no_io.expected_directions(summary):
            continue
        found = point.latency.get((direction, key))
        if found is None:
            yield Verdict(None, f"the tool gives no {key} for its {direction}s")
            continue
        text = f"{direction} {key} is {figures.latency(found.mean)}; at most {figures.latency(limit)}"
        if key in summary["too_short_for"]:
            text += " (from too few I/Os)"
        yield Verdict(found.mean <= limit, text)
