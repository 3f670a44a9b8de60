"""Sums up the changes of all figures: which workloads are slower or faster, and by how much."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from cephra.model.point import Point
from cephra.stats import iterations, rate
from cephra.verdicts.changes import Judged, name_direction
from cephra.verdicts.what_changed.types import Shift

SHOWN = ("worse", "better")
LEAST_UNPROVEN_RATIOS = {"iops": 1.25, "lat_mean_s": 1.25, "lat_p99_s": 3.0}
"""A change that is not shown to exceed the noise is still named if it is so large. The first figure says most."""


def find_shifts(changes: Sequence[Judged], points: Mapping[str, Point]) -> list[Shift]:
    """Give the largest change of each workload in each direction. Losses come first, and of them those shown."""
    notable = [change for change in changes if change["point"] in points and _is_notable(change)]
    groups = iterations.group_by(notable, lambda change: (points[change["point"]].workload, _find_direction(change)))
    shifts = [_build_shift(group, points) for group in groups.values()]
    return sorted(shifts, key=_rank_shift)


def _measure_ratio(change: Judged | Shift) -> float:
    """Give how many times the larger figure is the smaller one."""
    least, most = sorted((change["before"], change["after"]))
    return most / least if least else math.inf


def _is_notable(change: Judged) -> bool:
    if change["verdict"] in SHOWN:
        return True
    least_ratio = LEAST_UNPROVEN_RATIOS.get(change["figure"], math.inf)
    return change["verdict"] != "small" and _measure_ratio(change) >= least_ratio


def _find_direction(change: Judged) -> str:
    return name_direction(change["figure"], has_risen=change["change"] > 0)


def _rank_figure(figure: str) -> int:
    figures = list(LEAST_UNPROVEN_RATIOS)
    return figures.index(figure) if figure in figures else len(figures)


def _rank_shift(shift: Shift) -> tuple[bool, bool, int, float]:
    return shift["direction"] != "worse", not shift["is_shown"], _rank_figure(shift["figure"]), -_measure_ratio(shift)


def _build_shift(changes: Sequence[Judged], points: Mapping[str, Point]) -> Shift:
    shown = [change for change in changes if change["verdict"] in SHOWN]
    candidates = shown or changes
    largest = min(candidates, key=lambda change: (_rank_figure(change["figure"]), -_measure_ratio(change)))
    point = points[largest["point"]]
    unit = rate.find_rate_unit(point)
    return {
        "workload": point.workload,
        "point": largest["point"],
        "figure": largest["figure"],
        "before": largest["before"],
        "after": largest["after"],
        "change": largest["change"],
        "direction": _find_direction(largest),
        "is_shown": bool(shown),
        "points": len({change["point"] for change in candidates}),
        "unit": unit.name,
        "per_operation": unit.per_operation,
    }
