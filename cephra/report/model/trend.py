"""Each workload over many runs: what `cephra trend --json` prints."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from cephra.errors import CephraError
from cephra.report.model import compare
from cephra.report.model.analysis import Analysis
from cephra.results import changes, iterations, ranking, record, shifts, significance
from cephra.results.types import Compared, Result, Test


class Mark(TypedDict):
    run: str
    started: float
    labels: dict[str, str]
    mean: float
    ci95: float | None
    level: float
    """The mean of the runs between the shifts on either side of it."""


class Shift(TypedDict):
    run: str
    """The first at the new level."""
    before: float
    after: float
    change: float
    verdict: str
    settings: dict[str, list[object]]
    """Those that differ from the run before."""


class Series(TypedDict):
    workload: str
    point: Test
    figure: Compared
    marks: list[Mark]
    shifts: list[Shift]


class Trend(TypedDict):
    ra: str
    runs: list[str]
    series: list[Series]


def chosen(runs: Path, ra: str | None, labels: Sequence[str], last: int) -> list[Analysis]:
    """Oldest first."""
    found = [
        (run, record.kind_of(head))
        for run, head in record.heads(runs)
        if record.has_labels(head, record.parse_labels(labels))
        and head["status"] == "complete"
        and (ra is None or ra.lower() == head["ra"])
        and "benchmark" in head.get("stages", ())
        and "accept" not in head.get("stages", ())
    ]
    alike = [run for run, kind in found if kind == found[0][1]][:last]
    if len(alike) < 2:
        raise CephraError(f"A trend takes two complete benchmarks of one RA, and {runs} has {len(alike)} that fit.")
    return list(map(Analysis, reversed(alike)))


def of(analyses: Sequence[Analysis], smallest_effect: float) -> Trend:
    """A workload is followed at one point: its best in the newest run that has it."""
    followed = {line.label: line.ours.test for analysis in analyses for line in analysis.headlines}
    tests = [changes.by_test(analysis.run["points"]) for analysis in analyses]
    series = []
    for label, point in followed.items():
        key = iterations.same_test(point)
        runs = [(analysis, own[key]) for analysis, own in zip(analyses, tests, strict=True) if key in own]
        # A closed loop's mean latency follows from its IOPS, and a fixed rate's IOPS say nothing.
        for figure in ("lat_mean_s", "lat_p99_s") if point.get("rate_iops") else ("iops", "lat_p99_s"):
            level = significance.LEVEL / (2 * len(followed))
            series.append(_series(label, point, figure, runs, smallest_effect, level))
    return {
        "ra": analyses[-1].run["ra"],
        "runs": [analysis.run["id"] for analysis in analyses],
        "series": [each for each in series if each["marks"]],
    }


def _series(
    label: str,
    point: Test,
    figure: Compared,
    runs: Sequence[tuple[Analysis, list[Result]]],
    smallest_effect: float,
    level: float,
) -> Series:
    series: Series = {"workload": label, "point": point, "figure": figure, "marks": [], "shifts": []}
    known = [
        (analysis, values)
        for analysis, results in runs
        if (values := list(filter(None, (ranking.figure(each, figure) for each in results))))
    ]
    if not known:
        return series
    starts = shifts.find([values for _, values in known], smallest_effect, level)
    for start, end in itertools.pairwise([0, *starts, len(known)]):
        mean = statistics.fmean(statistics.fmean(values) for _, values in known[start:end])
        if start:
            before, pair = series["marks"][-1]["level"], [known[start - 1][0], known[start][0]]
            series["shifts"].append(
                {
                    "run": pair[1].run["id"],
                    "before": before,
                    "after": mean,
                    "change": mean / before - 1,
                    "verdict": "better" if (mean > before) == (figure == "iops") else "worse",
                    "settings": compare.differing(pair),
                }
            )
        series["marks"] += [_mark(analysis, values, mean) for analysis, values in known[start:end]]
    return series


def _mark(analysis: Analysis, values: Sequence[float], level: float) -> Mark:
    run, spread = analysis.run, iterations.spread(values)
    assert spread
    labels = run.get("labels", {})
    return {
        "run": run["id"],
        "started": run["started"],
        "labels": labels,
        "mean": spread["mean"],
        "ci95": spread["ci95"],
        "level": level,
    }
