"""The one judgement of which drives and OSDs are slow in their baselines.

The baselines' warnings, the diagnosis and the verdict of orch.accept all come from it. docs/reference/diagnosis.md
states the rule.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from cephra.diagnosis import siblings
from cephra.diagnosis.shortfall import (
    NOISY_PAST_SHARE,
    PAST_SHARE,
    SOUND_SHARE,
    TIMES_SLOWER,
    TIMES_SLOWER_IF_MOST,
    TIMES_SLOWER_IF_STEADY,
    Shortfall,
    was_cpu_bound,
)
from cephra.diagnosis.siblings import Gap
from cephra.model.hardware import DataSheet
from cephra.model.results import DriveResult, OsdResult
from cephra.plan.differences import is_model
from cephra.ra.resolve import Resolved
from cephra.stats import iterations
from cephra.tools.results import add_both_ways

NOISE_DEVIATIONS = 4
"""A part must also lie so many standard deviations of the known noise below its siblings."""
OSD_SOUND_SHARE = 2 / 3
"""`SOUND_SHARE` for one of an OSD's own tests, which last under a second and vary more than fio's."""
CONFIDENCE = 0.999
"""How sure it must be that a part with noisy tests is slow over all of them together."""
STEADY_ROUNDS = 5
"""The last rounds of preconditioning, by which steady state is judged, also tell a drive's own noise."""
DATA_SHEET_SHARE = 0.65
"""Micron's own baseline reads at 70% of its data sheet, which is measured at a greater depth."""
RATED_DEPTH = 32
RATED_SMALL_BLOCK = 4096
RATED_LARGE_BLOCK = 128 * 1024
"""Data sheets rate random I/O of the small block, and sequential I/O from the large one on, from that depth on."""

DriveOrOsd = TypeVar("DriveOrOsd", DriveResult, OsdResult)


def find_slow_drives(results: Iterable[DriveResult]) -> list[Shortfall[DriveResult]]:
    """Judge bare drives by their siblings, which are of one model and had one test, their past and their rating."""
    valid = iterations.select_valid(results)
    slow: list[Shortfall[DriveResult]] = []
    noisy = []
    for group in iterations.group_by(valid, _identify_drive_test).values():
        if any(map(_is_noisy_drive_test, group)):
            noisy.append(group)
        else:
            slow += _compare_steady(group)
    return [*slow, *_compare_noisy(noisy, SOUND_SHARE), *_compare_with_past(valid), *_compare_with_ratings(valid)]


def find_slow_osds(results: Iterable[OsdResult]) -> list[Shortfall[OsdResult]]:
    """Judge OSDs by their siblings and their past in `ceph tell osd.N bench`, which is too short to be steady."""
    valid = iterations.select_valid(results)
    groups = iterations.group_by(valid, lambda result: result.workload)
    return [*_compare_noisy(list(groups.values()), OSD_SOUND_SHARE), *_compare_with_past(valid)]


def _identify_drive_test(result: DriveResult) -> tuple[object, ...]:
    test = result.test
    return test.workload, test.block_size, test.jobs, test.queue_depth, result.alone, result.model


def _is_noisy_drive_test(result: DriveResult) -> bool:
    """Tell whether something else than the drive may have set the rate. A drive without a model is a virtual one."""
    return not result.model or was_cpu_bound(result)


def _compare_steady(group: Sequence[DriveResult]) -> Iterator[Shortfall[DriveResult]]:
    """Find the drives under `SOUND_SHARE` of the others, unless their own or their siblings' noise explains that."""
    if len(group) < 2:
        return
    rates = [result.total_iops for result in group]
    noise_of_siblings = siblings.estimate_noise(rates)
    # One new drive among used ones writes several times as fast as they do.
    if_most = TIMES_SLOWER_IF_MOST if group[0].write else TIMES_SLOWER_IF_STEADY
    far_below = siblings.find_low(dict(enumerate(rates)), TIMES_SLOWER_IF_STEADY, if_most=if_most)
    for result, gap in zip(group, siblings.compare_with_others(rates, far_below), strict=True):
        noise = max(noise_of_siblings, _estimate_own_noise(result))
        sound_share = min(SOUND_SHARE, 1 - NOISE_DEVIATIONS * noise)
        if gap.value < sound_share * gap.usual or _is_far_below(gap):
            yield Shortfall(result, "siblings", gap)


def _estimate_own_noise(result: DriveResult) -> float:
    """Give the relative standard deviation of a drive's last rounds of preconditioning, or 0 without any."""
    rounds = (result.preconditioning_iops or [])[-STEADY_ROUNDS:]
    if len(rounds) < 2 or not all(rounds):
        return 0
    return statistics.stdev(rounds) / statistics.fmean(rounds)


def _is_far_below(gap: Gap) -> bool:
    return TIMES_SLOWER * gap.value <= gap.usual


def _compare_noisy(groups: Sequence[Sequence[DriveOrOsd]], sound_share: float) -> list[Shortfall[DriveOrOsd]]:
    """Find the parts that are far below their siblings in one noisy test, or steadily below them over all tests.

    Each group holds one test of all siblings. A part's own noise is how its share varies from test to test.
    """
    far_below = set()
    by_part: dict[tuple[str, str], list[Shortfall[DriveOrOsd]]] = {}
    for group in groups:
        if len(group) < 2:
            continue
        rates = [result.total_iops for result in group]
        outliers = siblings.find_low(dict(enumerate(rates)), TIMES_SLOWER, 1 / sound_share, TIMES_SLOWER_IF_MOST)
        for index, gap in enumerate(siblings.compare_with_others(rates, outliers)):
            result = group[index]
            by_part.setdefault(_identify_part(result), []).append(Shortfall(result, "siblings", gap))
            if index in outliers or _is_far_below(gap):
                far_below.add(id(result))

    slow = []
    for tests in by_part.values():
        is_steadily_slow = _is_steadily_slow([test.share for test in tests])
        if not is_steadily_slow and _is_fluke_of_virtual_drive(tests):
            continue
        for test in tests:
            if id(test.result) in far_below or (is_steadily_slow and test.share < SOUND_SHARE):
                slow.append(test)
    return slow


def _is_fluke_of_virtual_drive(tests: Sequence[Shortfall[DriveOrOsd]]) -> bool:
    """Tell whether a virtual drive is far behind in just one of several tests.

    Virtual drives may share one disk, which divides its speed unevenly among those that saturate it together.
    """
    far_below = [test.result for test in tests if _is_far_below(test.gap)]
    if len(tests) < 2 or len(far_below) != 1:
        return False
    (result,) = far_below
    return isinstance(result, DriveResult) and not result.model and not result.alone


def _identify_part(result: DriveResult | OsdResult) -> tuple[str, str]:
    if isinstance(result, OsdResult):
        return result.host, result.osd
    return result.host, result.drive


def _is_steadily_slow(shares: Sequence[float]) -> bool:
    """Tell whether a part's tests show that its mean share of its siblings is under `SOUND_SHARE`."""
    if len(shares) < 2 or min(shares) >= SOUND_SHARE:
        return False
    return siblings.bound_mean_share(shares, CONFIDENCE) < SOUND_SHARE


def _compare_with_past(results: Sequence[DriveOrOsd]) -> Iterator[Shortfall[DriveOrOsd]]:
    """Find the parts that are far below what they did in the same test of an earlier run."""
    for result in results:
        is_steady = isinstance(result, DriveResult) and not _is_noisy_drive_test(result)
        sound_share = PAST_SHARE if is_steady else NOISY_PAST_SHARE
        if result.past and result.total_iops < sound_share * result.past.rate:
            yield Shortfall(result, "past", Gap(result.total_iops, result.past.rate))


def _compare_with_ratings(results: Sequence[DriveResult]) -> Iterator[Shortfall[DriveResult]]:
    """Judge each drive's best test of each mode. In the others, its host or too little depth may have held it back."""
    rated = [result for result in results if result.share_of_data_sheet]
    for group in iterations.group_by(rated, lambda result: (result.host, result.drive, result.test.mode)).values():
        best = max(group, key=lambda result: result.share_of_data_sheet or 0)
        share = best.share_of_data_sheet or 0
        if share < DATA_SHEET_SHARE:
            yield Shortfall(best, "data_sheet", Gap(share, 1))


def compare_with_data_sheet(result: DriveResult, resolved: Resolved) -> float | None:
    """Give the share of its rating that a drive reached. None if no data sheet rates this model in such a test."""
    paper = resolved.settings.hardware
    sheet = resolved.settings.own_hardware.data_sheet
    if sheet == DataSheet() and paper.drive and is_model(result.model, paper.drive):
        sheet = paper.data_sheet
    test = result.test
    if test.jobs * test.queue_depth < RATED_DEPTH:
        return None

    rates = add_both_ways(result.flows)
    random_ratings = {"randread": sheet.read_iops, "randwrite": sheet.write_iops}
    sequential_ratings = {"read": sheet.read_bytes_per_s, "write": sheet.write_bytes_per_s}
    rated_iops = random_ratings.get(test.mode)
    rated_bytes_per_s = sequential_ratings.get(test.mode)
    if rated_iops and test.block_size == RATED_SMALL_BLOCK:
        return rates["iops"] / rated_iops
    if rated_bytes_per_s and test.block_size >= RATED_LARGE_BLOCK:
        return rates["bytes_per_s"] / rated_bytes_per_s
    return None
