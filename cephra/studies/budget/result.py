"""A time budget's result, which is `conclusions` in `run.json`: what was left out, and how sure the rest is."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.blocks import Block, Heading, Paragraph, tabulate
from cephra.english import counted
from cephra.model.point import Point
from cephra.stats import iterations, significance
from cephra.stats.rate import find_rate_unit, format_rate
from cephra.studies.budget import curves
from cephra.studies.budget.choice import Measurements, average_iops, pool_noise
from cephra.studies.study import ResultKey
from cephra.units import format_time

HEADING = "Within the time budget"
HEADER = ("point", "iterations", "rate", "sure within", "")
FEWEST_POINTS_FOR_KNEE = 3
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Conclusion:
    """A text and a table, which the report shows under the heading `study`."""

    study: str
    name: str
    text: str
    header: list[str]
    rows: list[list[str]]


CONCLUSIONS = ResultKey("conclusions", list[Conclusion])


def conclude(budget_s: float, groups: Sequence[Sequence[Point]], measurements: Measurements) -> Conclusion:
    """Say how much was measured, and give each curve's peak, its knee and the points that were left out."""
    points = [point for group in groups for point in group]
    measured = [measurements[point.name] for point in points if point.name in measurements]
    total = sum(map(len, measured))
    text = f"{len(measured)} of {counted(len(points), 'point')} were measured, {counted(total, 'time')} in all. "
    text += _describe_noise([pool_noise(group, measurements) for group in groups])
    rows = []
    for group in groups:
        for curve in curves.split_by_clients(group):
            rows += _tabulate_curve(curve, group, measurements)
    return Conclusion(HEADING, f"benchmark.budget: {format_time(budget_s)}", text, list(HEADER), rows)


def show_conclusions(conclusions: Sequence[Conclusion]) -> list[Block]:
    """Make the report's chapter."""
    blocks: list[Block] = []
    for heading, chapter in iterations.group_by(conclusions, lambda conclusion: conclusion.study).items():
        blocks.append(Heading(heading))
        for conclusion in chapter:
            lines = [conclusion.header, *conclusion.rows]
            width = max(map(len, lines))
            header, *rows = [line + [""] * (width - len(line)) for line in lines]
            blocks += [Heading(conclusion.name, 2), Paragraph(conclusion.text), tabulate(header, rows)]
    return blocks


def find_reach(point: Point, group: Sequence[Point], measurements: Measurements) -> float | None:
    """Give how far the 95% interval of a point's mean reaches, as a share. None if its group was never repeated.

    That is the wider of two intervals: from the point's own iterations, and from those of its whole group.
    """
    count = len(measurements[point.name])
    reaches = []
    for noise in (pool_noise([point], measurements), pool_noise(group, measurements)):
        if noise.freedom:
            no_change = significance.Step(0, math.sqrt(noise.variance / count), noise.freedom)
            _, high = no_change.interval(significance.LEVEL)
            reaches.append(high)
    return max(reaches, default=None)


def _describe_noise(noises: Sequence[significance.Noise]) -> str:
    """Say how far the iterations of each group differ, and what the intervals leave out."""
    deviations = sorted(math.sqrt(noise.variance) for noise in noises if noise.freedom)
    if not deviations:
        return "None was repeated, so nothing is known of their noise."
    least = f"{deviations[0]:.1%}"
    most = f"{deviations[-1]:.1%}"
    span = least if least == most else f"{least} to {most}, by workload"
    return (
        f"Iterations differ by {span}. The 95% intervals follow from each workload's own noise. They hold for this "
        "run only, because runs also drift as wholes: judge a difference between two with `cephra compare`."
    )


def _tabulate_curve(curve: Sequence[Point], group: Sequence[Point], measurements: Measurements) -> list[list[str]]:
    rates = average_iops(curve, measurements)
    rows = []
    for point in curve:
        if point not in rates:
            rows.append([point.name, "left out", "", "", _guess_iops(point, rates)])
            continue
        roles = []
        if rates[point] == max(rates.values()):
            roles.append("peak")
        if len(rates) >= FEWEST_POINTS_FOR_KNEE and point == curves.find_knee(rates):
            roles.append("knee")
        if roles:
            count = len(measurements[point.name])
            reach = find_reach(point, group, measurements)
            precision = UNKNOWN if reach is None else f"±{reach:.1%}"
            rows.append([point.name, str(count), format_rate(point, rates[point]), precision, " and ".join(roles)])
    return rows


def _guess_iops(point: Point, rates: dict[Point, float]) -> str:
    """Say what the neighbours of a point that was left out suggest, if they bound it on both sides."""
    if not rates:
        return ""
    least, most = curves.bound_iops(point, rates)
    unit = find_rate_unit(point)
    return f"its neighbours suggest {unit.format_number(least)} to {unit.format(most)}" if least else ""
