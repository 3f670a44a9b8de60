"""Judges a run by its site's thresholds. What cannot be judged is missed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cephra.plan import published
from cephra.ra.acceptance import Threshold
from cephra.report import curves
from cephra.report.analysis import Analysis
from cephra.report.curves import Spot
from cephra.run import figures, iterations, record
from cephra.tools.results import DIRECTIONS

Verdict = tuple[bool, str]


def judge(analysis: Analysis, thresholds: Sequence[Threshold], runs: Path) -> list[dict[str, Any]]:
    outcomes = []
    for number, threshold in enumerate(thresholds, 1):
        earlier = _earlier_rates(record.find(runs, threshold.run)) if threshold.run else {}
        found = [
            {"threshold": number, "point": spot.test["name"], "met": met, "text": f"{spot.test['name']}: {text}"}
            for spot in _selected(analysis, threshold)
            for met, text in _verdicts(analysis, threshold, spot, earlier)
        ]
        nothing = {
            "threshold": number,
            "point": None,
            "met": False,
            "text": f"threshold {number} found no point to judge",
        }
        outcomes += found or [nothing]
    return outcomes


def _selected(analysis: Analysis, threshold: Threshold) -> Iterator[Spot]:
    for workload in analysis.workloads:
        spots = [spot for spot in workload.spots if threshold.selects(spot.test)]
        yield from [max(spots, key=lambda spot: spot.bytes_per_s)] if threshold.best and spots else spots


def _earlier_rates(run: record.Run) -> dict[tuple[Any, ...], float]:
    shown = run.as_json()
    names = dict.fromkeys(point["workload"] for point in shown["summary"])
    spots = [spot for name in names for curve in curves.measured(shown, name, ()) for spot in curve.spots]
    return {iterations.same_test(spot.test): spot.iops.mean for spot in spots}


def _verdicts(
    analysis: Analysis, threshold: Threshold, spot: Spot, earlier: Mapping[tuple[Any, ...], float]
) -> Iterator[Verdict]:
    for key, limit in threshold.limits.items():
        if key == "min_iops":
            yield spot.iops.mean >= limit, f"{figures.count(spot.iops.mean)} IOPS; at least {figures.count(limit)}"
        elif key == "min_bytes_per_s":
            yield (
                spot.bytes_per_s >= limit,
                f"{figures.throughput(spot.bytes_per_s)}; at least {figures.throughput(limit)}",
            )
        elif key == "min_percent_of_paper":
            if theirs := published.iops(spot.test, analysis.run["published"]):
                share = 100 * spot.iops.mean / theirs * analysis.scales[threshold.per]
                per = f" per {threshold.per.replace('osd_', 'OSD ')}" * (threshold.per != "cluster")
                yield share >= limit, f"{share:.1f}% of the paper{per}; at least {limit:g}%"
        elif key == "min_percent_of_run":
            if theirs := earlier.get(iterations.same_test(spot.test), 0):
                share = 100 * spot.iops.mean / theirs
                yield share >= limit, f"{share:.1f}% of run {threshold.run}; at least {limit:g}%"
            else:
                yield False, f"run {threshold.run} has no valid result of this test"
        else:
            thin = next(each["too_short_for"] for each in analysis.run["summary"] if each["name"] == spot.test["name"])
            for met, text in _latencies(spot, figure := key.removeprefix("max_"), limit):
                yield met, text + " (from too few I/Os)" * (figure in thin)


def _latencies(spot: Spot, key: str, limit: float) -> Iterator[Verdict]:
    for way in (way for way in DIRECTIONS if (way, "lat_mean_s") in spot.latency):
        if found := spot.latency.get((way, key)):
            yield found.mean <= limit, f"{way} {key} is {figures.latency(found.mean)}; at most {figures.latency(limit)}"
        else:
            yield False, f"the tool gives no {key}"
