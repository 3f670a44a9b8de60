"""Each workload over many runs: what `cephra trend --json` prints."""

from __future__ import annotations

import functools
import itertools
import statistics
from collections.abc import Callable, Iterator, Sequence
from typing import TypedDict

from cephra.diagnosis.analysis import Analysis
from cephra.results import iterations, shifts, significance
from cephra.results.record import Run
from cephra.results.types import Compared, Test
from cephra.verdicts import changes, compare
from cephra.verdicts.nights import Night, Nights, Skipped
from cephra.verdicts.regression import NAMES

Differences = Callable[[Run, Run], dict[str, list[object]]]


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


class Gap(TypedDict):
    """A point that did no I/O in a run, or a followed point that lacks a figure there."""

    run: str
    point: str
    reason: str


class Trend(TypedDict):
    ra: str
    runs: list[str]
    series: list[Series]
    gaps: list[Gap]
    skipped: list[Skipped]


def of(nights: Nights, smallest_effect: float) -> Trend:
    """A workload is followed at one point: its best in the newest run that has it."""
    changes.require_effect(smallest_effect)
    followed = {label: point for night in nights.runs for label, point in night.best.items()}
    level = significance.LEVEL / (2 * max(len(followed), 1))
    differences = functools.cache(_differing_settings)
    gaps: list[Gap] = []
    for night in nights.runs:
        gaps += [{"run": night.run.id, "point": point, "reason": reason} for point, reason in night.faults]
    series = []
    for label, point in followed.items():
        # A closed loop's mean latency follows from its IOPS, and a fixed rate's IOPS say nothing.
        for figure in ("lat_mean_s", "lat_p99_s") if point.get("rate_iops") else ("iops", "lat_p99_s"):
            usable, lacking = _usable(nights.runs, point, figure)
            gaps += lacking
            if usable:
                marks = _marks(usable, point, figure, smallest_effect, level)
                found = list(_shifts(usable, marks, point, figure, differences))
                series.append(Series(workload=label, point=point, figure=figure, marks=marks, shifts=found))
    return {
        "ra": nights.ra,
        "runs": [night.run.id for night in nights.runs],
        "series": series,
        "gaps": sorted(gaps, key=lambda gap: gap["run"]),
        "skipped": nights.skipped,
    }


def _differing_settings(before: Run, after: Run) -> dict[str, list[object]]:
    """Reads both runs again. Keeping the settings of every run would take too much memory."""
    return compare.differing([Analysis(before), Analysis(after)])


def _usable(nights: Sequence[Night], point: Test, figure: Compared) -> tuple[list[Night], list[Gap]]:
    """The runs in which this figure of the point can be charted, and a gap for each other run that measured it."""
    test = iterations.same_test(point)
    measured = [night for night in nights if test in night.tests]
    if not changes.is_given(point, figure) and not any(figure in night.tests[test].values for night in measured):
        return [], []
    sound = [night.tests[test] for night in measured if not night.tests[test].has_fault]
    usable = []
    gaps: list[Gap] = []
    for night in measured:
        own = night.tests[test]
        reason = None
        if own.has_fault:
            if figure in own.values:  # its fault is among the gaps already
                usable.append(night)
        elif figure not in own.values:
            reason = f"it has no {NAMES[figure]}"
        elif changes.depends_on_latency(point, figure) and own.latency_from != sound[-1].latency_from:
            reason = f"its {NAMES[figure]} is left out, as latency is counted in another way than in the newest run"
        else:
            usable.append(night)
        if reason:
            gaps.append({"run": night.run.id, "point": point["name"], "reason": reason})
    if all(night.tests[test].has_fault for night in usable):
        return [], gaps
    return usable, gaps


def _marks(nights: Sequence[Night], point: Test, figure: Compared, smallest_effect: float, level: float) -> list[Mark]:
    """A mark for each run. One that did no I/O has no part in the levels, and stands at the level before it."""
    test = iterations.same_test(point)
    sound = [night for night in nights if not night.tests[test].has_fault]
    values = [night.tests[test].values[figure] for night in sound]
    starts = shifts.find(values, smallest_effect, level)
    levels = {}
    for start, end in itertools.pairwise([0, *starts, len(sound)]):
        mean = statistics.fmean(statistics.fmean(each) for each in values[start:end])
        levels.update({night.run.id: mean for night in sound[start:end]})
    marks: list[Mark] = []
    current = levels[sound[0].run.id]
    for night in nights:
        current = levels.get(night.run.id, current)
        spread = iterations.spread(night.tests[test].values[figure])
        assert spread
        marks.append(
            {
                "run": night.run.id,
                "started": night.started,
                "labels": night.labels,
                "mean": spread["mean"],
                "ci95": spread["ci95"],
                "level": current,
            }
        )
    return marks


def _shifts(
    nights: Sequence[Night], marks: Sequence[Mark], point: Test, figure: Compared, differences: Differences
) -> Iterator[Shift]:
    """Each change of level, and each run with which the point began to do no I/O."""
    test = iterations.same_test(point)
    for (earlier, earlier_mark), (night, mark) in itertools.pairwise(zip(nights, marks, strict=True)):
        before = earlier_mark["level"]
        if night.tests[test].has_fault and not earlier.tests[test].has_fault:
            after, verdict = mark["mean"], "worse"
        elif mark["level"] != before:
            after = mark["level"]
            verdict = "better" if (after > before) == (figure == "iops") else "worse"
        else:
            continue
        yield {
            "run": night.run.id,
            "before": before,
            "after": after,
            "change": after / before - 1,
            "verdict": verdict,
            "settings": differences(earlier.run, night.run),
        }
