"""Whether more I/Os in flight raise a workload's figure: by its own sweep, or by a probe at two depths."""

from __future__ import annotations

from cephra.diagnosis.curves import Curve
from cephra.diagnosis.probes.outcome import Outcome
from cephra.model.point import Point
from cephra.model.probe import Probe
from cephra.stats.rate import find_operation_unit, format_count

LEAST_RISE = 1.1
"""A figure that grows less than this has not risen."""
SHARE_OF_LOAD = 0.6
"""A rise must be this share of the growth in load. After a smaller one, a limit may lie between the two loads."""
RISE_FROM_BELOW = 0.75
"""The share that a probe at half the depth must show, since it cannot see beyond the point."""
TIMES_UNLIKE = 1.5
"""A probe tells nothing of a point whose figure it misses by this factor at the same depth."""


def judge_sweep(curve: Curve) -> Outcome | None:
    """Say what a curve shows of more load than at its peak. None if it does not show that."""
    peak = curve.peak
    heaviest = curve.points[-1]
    if heaviest.in_flight > peak.in_flight:
        return Outcome("flat", _compare(peak.test, peak.iops.mean, heaviest.test, heaviest.iops.mean))
    lighter = [point for point in curve.points if 0 < point.in_flight < peak.in_flight]
    if not lighter:
        return None
    before = lighter[-1]
    evidence = _compare(before.test, before.iops.mean, peak.test, peak.iops.mean)
    more_load = peak.in_flight / before.in_flight
    rise = peak.iops.mean / before.iops.mean
    is_beyond_noise = peak.iops.mean - before.iops.mean > max(peak.iops.ci95 or 0, before.iops.ci95 or 0)
    if rise >= max(LEAST_RISE, SHARE_OF_LOAD * more_load) and is_beyond_noise:
        return Outcome("rises", evidence)
    if rise < LEAST_RISE and SHARE_OF_LOAD * more_load >= LEAST_RISE:
        return Outcome("flat", evidence)
    return None


def is_rising(curve: Curve) -> bool:
    """Tell whether a curve's figure was still rising with the load at its peak."""
    outcome = judge_sweep(curve)
    return outcome is not None and outcome.verdict == "rises"


def judge_probe(probe: Probe, in_flight: int, iops: float) -> Outcome:
    """Judge a probe of the point that did `iops` with `in_flight` I/Os.

    The probe is shorter than the point, and comes later. So it has measured both depths, and these are compared.
    """
    valid = sorted((result for result in probe.points if result.valid), key=lambda result: result.point.in_flight)
    if [result.point.in_flight == in_flight for result in valid] not in ([True, False], [False, True]):
        return Outcome("unclear", "the point was not measured at both depths")
    lighter, heavier = valid
    evidence = _compare(lighter.point, lighter.total_iops, heavier.point, heavier.total_iops)
    is_from_below = heavier.point.in_flight == in_flight
    again = heavier.total_iops if is_from_below else lighter.total_iops
    if not iops / TIMES_UNLIKE <= again <= iops * TIMES_UNLIKE:
        return Outcome("unclear", f"{evidence}, but the point itself did {format_count(iops)}")

    more_load = heavier.point.in_flight / lighter.point.in_flight
    rise = heavier.total_iops / lighter.total_iops
    if rise < LEAST_RISE:
        return Outcome("flat", evidence)
    if is_from_below:
        has_risen = rise >= RISE_FROM_BELOW * more_load
    else:
        has_risen = rise >= SHARE_OF_LOAD * more_load and heavier.total_iops >= LEAST_RISE * iops
    return Outcome("rises" if has_risen else "unclear", evidence)


def _compare(lighter: Point, iops: float, heavier: Point, its_iops: float) -> str:
    rate = find_operation_unit(lighter).format(iops)
    return f"{lighter.in_flight:,} in flight did {rate}, and {heavier.in_flight:,} did {format_count(its_iops)}"
