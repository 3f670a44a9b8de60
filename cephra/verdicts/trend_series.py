"""Follows one figure of one point over the runs of a trend: its marks, its levels and its shifts."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cephra.model.figures import Compared
from cephra.stats import iterations, shifts, significance
from cephra.stats.compared import FIGURE_NAMES
from cephra.stats.noise import Sample
from cephra.stats.rate import RateUnit
from cephra.verdicts import changes
from cephra.verdicts.trend_types import FollowedPoint, Gap, Mark, Series, Shift, SmallestSeen

SHORTEST_GAIN = 3
"""Losing a gain is a loss only if the gain had lasted for so many runs."""
ROUNDING = 1e-9
"""Levels whose logarithms are closer than this are the same."""


@dataclass(frozen=True, slots=True)
class NightFigures:
    """The figures of one point in one run."""

    samples: dict[Compared, Sample]
    """Each figure that all its iterations have."""
    has_fault: bool
    """Whether an iteration did no I/O or lacks a direction, or a search found no load within its limit."""
    is_disturbed: bool
    latency_origin: str


class Followed(NamedTuple):
    """The point at which a workload is followed."""

    test: iterations.Identity
    point: FollowedPoint
    unit: RateUnit


@dataclass(frozen=True)
class Night:
    """As much of a run as a trend needs."""

    run_id: str
    started: float
    labels: dict[str, str]
    best: dict[str, Followed]
    """Each workload's best point, by the label of its headline."""
    tests: dict[iterations.Identity, NightFigures]
    faults: dict[str, str]
    """What is wrong with each point that has a fault, by the point's name."""


class Reading(NamedTuple):
    """The followed point in one run."""

    night: Night
    figures: NightFigures


def select_readings(nights: Sequence[Night], followed: Followed, figure: Compared) -> tuple[list[Reading], list[Gap]]:
    """Select the runs in which a figure of the point can be charted, and give a gap for each other that measured it."""
    point = followed.point
    measured = [Reading(night, night.tests[followed.test]) for night in nights if followed.test in night.tests]
    is_ever_measured = any(figure in reading.figures.samples for reading in measured)
    if not is_ever_measured and not changes.is_given(point["tool"], figure):
        return [], []

    sound = [reading.figures for reading in measured if not reading.figures.has_fault]
    depends_on_latency = changes.depends_on_latency(figure, point["search"])
    name = followed.unit.name if figure == "iops" else FIGURE_NAMES[figure]
    usable = []
    gaps: list[Gap] = []
    for reading in measured:
        night, figures = reading
        if figures.has_fault:
            if figure in figures.samples:  # its fault is among the gaps already
                usable.append(reading)
        elif figure not in figures.samples:
            gaps.append({"run": night.run_id, "point": point["name"], "reason": f"it has no {name}"})
        elif depends_on_latency and figures.latency_origin != sound[-1].latency_origin:
            reason = f"its {name} is left out, as latency is counted in another way than in the newest run"
            gaps.append({"run": night.run_id, "point": point["name"], "reason": reason})
        else:
            usable.append(reading)
    if all(reading.figures.has_fault for reading in usable):
        return [], gaps
    return usable, gaps


def make_series(
    label: str,
    followed: Followed,
    figure: Compared,
    readings: Sequence[Reading],
    smallest_effect: float,
    false_alarm_level: float,
) -> Series:
    """Trace one figure over its runs. The shifts do not yet say what differs between the runs on their two sides."""
    sound = [reading.figures.samples[figure] for reading in readings if not reading.figures.has_fault]
    course = shifts.trace(sound, smallest_effect, false_alarm_level)
    marks = _place_marks(
        readings, figure, {sample.run: level for sample, level in zip(sound, course.levels, strict=True)}
    )
    found = _list_level_shifts(course, [sample.run for sample in sound], figure, smallest_effect)
    found += _list_fault_shifts(readings, marks)
    return Series(
        workload=label,
        point=followed.point,
        figure=figure,
        unit=followed.unit.name,
        per_operation=followed.unit.per_operation,
        marks=marks,
        shifts=sorted(found, key=lambda shift: shift["run"]),
        smallest_seen=_convert_seen(course.seen, figure),
    )


def measure_unproven_loss(series: Series) -> float:
    """Give the change of the newest run from the oldest third of the runs since the last shift, if it is a loss.

    No test has proved it, or there would be a later shift. It takes in a decline that is too slow to prove.
    """
    *earlier, newest = series["marks"]
    level_since = max((shift["until"] or shift["run"] for shift in series["shifts"]), default="")
    means = [mark["mean"] for mark in earlier if mark["run"] >= level_since and mark["mean"]]
    if not means:
        return 0
    change = newest["mean"] / statistics.median(means[: math.ceil(len(means) / 3)]) - 1
    return change if changes.name_direction(series["figure"], has_risen=change > 0) == "worse" else 0


def _place_marks(readings: Sequence[Reading], figure: Compared, levels: dict[str, float]) -> list[Mark]:
    """Make a mark for each run. One with a fault has no part in the levels, and stands at the level before it."""
    marks = []
    level = next(iter(levels.values()))
    for night, figures in readings:
        level = levels.get(night.run_id, level)
        sample = figures.samples[figure]
        marks.append(
            Mark(
                run=night.run_id,
                started=night.started,
                labels=night.labels,
                mean=sample.mean,
                ci95=_find_reach(sample),
                level=level,
            )
        )
    return marks


def _find_reach(sample: Sample) -> float | None:
    """Give half the width of a sample's 95% interval, or None if it does not show its noise."""
    if not sample.noise.freedom:
        return None
    no_change = significance.Step(0, math.sqrt(sample.noise.variance / sample.iterations), sample.noise.freedom)
    _, high = no_change.interval(significance.LEVEL)
    return sample.mean * math.log1p(high)


def _list_level_shifts(
    course: shifts.Course, runs: Sequence[str], figure: Compared, smallest_effect: float
) -> list[Shift]:
    least = max(math.log1p(smallest_effect), ROUNDING)
    found = []
    previous = None
    for shift in course.shifts:
        verdict = changes.name_direction(figure, has_risen=shift.after > shift.before)
        is_undone = any(_measure_rest(shift, level) < least for level in course.levels[shift.last + 1 :])
        ends_passing_change = False
        if previous and abs(_measure_rest(previous, shift.after)) < least:
            ends_passing_change = verdict == "better" or shift.first - previous.first < SHORTEST_GAIN
        entry = _make_shift(runs[shift.first - 1], runs[shift.first], shift.before, shift.after, verdict)
        entry["until"] = runs[shift.last] if shift.last > shift.first else None
        entry["lasts"] = not is_undone and not ends_passing_change
        found.append(entry)
        previous = shift
    return found


def _measure_rest(shift: shifts.Shift, level: float) -> float:
    """Give how far a later level still is from that before a shift, in the shift's direction, as a logarithm."""
    distance = math.log(level / shift.before)
    return distance if shift.after > shift.before else -distance


def _list_fault_shifts(readings: Sequence[Reading], marks: Sequence[Mark]) -> list[Shift]:
    """Make a shift of each run with which the point began to have a fault. That is worse without a test."""
    found = []
    for index, (earlier, reading) in enumerate(itertools.pairwise(readings), 1):
        if reading.figures.has_fault and not earlier.figures.has_fault:
            before = marks[index - 1]
            shift = _make_shift(before["run"], marks[index]["run"], before["level"], marks[index]["mean"], "worse")
            shift["lasts"] = all(later.figures.has_fault for later in readings[index:])
            found.append(shift)
    return found


def _make_shift(since: str, run: str, before: float, after: float, verdict: str) -> Shift:
    return Shift(
        run=run,
        until=None,
        since=since,
        before=before,
        after=after,
        change=after / before - 1,
        verdict=verdict,
        lasts=True,
        settings={},
        what_changed=None,
    )


def _convert_seen(seen: shifts.Seen | None, figure: Compared) -> SmallestSeen | None:
    """Turn logarithms into changes for the worse: a fall of a rate, or a rise of a latency."""
    if seen is None:
        return None
    sign = -1 if figure == "iops" else 1
    return SmallestSeen(in_newest_run=math.expm1(sign * seen.in_newest_run), lasting=math.expm1(sign * seen.lasting))
