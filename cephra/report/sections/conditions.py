"""The conditions under which a run measured, in sentences.

Each sentence rests on what the valid results recorded, never on the settings or the plan. What a run did not record
is not claimed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from cephra import drivers
from cephra.english import counted, in_words, spell_identifier
from cephra.model.results import AnyResult, PointResult
from cephra.results.run import Run
from cephra.stats import figures, iterations


def _say_how_many(some: Sequence[object], results: Sequence[PointResult]) -> str:
    return "every measurement" if len(some) == len(results) else f"{len(some)} of {len(results)} measurements"


def _keep_measured_here(results: Iterable[AnyResult]) -> list[AnyResult]:
    return [result for result in results if result.valid and not result.reused_from]


def describe_baselines(run: Run) -> Iterator[str]:
    """Describe the valid baselines that this run measured itself."""
    drives = {(result.host, result.path) for result in _keep_measured_here([*run.drives, *run.sync_writes])}
    paths = {(result.source, result.target) for result in _keep_measured_here([*run.network, *run.all_at_once])}
    osds = {result.osd for result in _keep_measured_here(run.osd_bench)}
    measured = []
    if drives:
        measured.append(f"{counted(len(drives), 'bare drive')} with fio")
    if paths:
        measured.append(f"{counted(len(paths), 'network path')} with iperf3")
    if osds:
        measured.append(f"{counted(len(osds), 'OSD')} singly")
    if measured:
        yield f"The baselines measured {in_words(measured)}."

    writes = [result for result in _keep_measured_here(run.drives) if result.write]
    if not writes:
        return
    count = len([result for result in writes if result.preconditioning_iops])
    if count:
        yield f"Rounds of preconditioning came before {count} of the {len(writes)} write tests of bare drives."
    else:
        yield "No preconditioning came before the write tests of the bare drives."


def describe_repetitions(results: Sequence[PointResult]) -> Iterator[str]:
    """Say how many valid iterations the points have."""
    counts = [len(group) for group in iterations.group_by_point(results).values()]
    if min(counts) == max(counts):
        yield f"Each point that was measured has {counted(counts[0], 'valid iteration')}."
    else:
        yield f"The points that were measured have {min(counts)} to {max(counts)} valid iterations."


def describe_caches(results: Sequence[PointResult], hosts: Sequence[str]) -> Iterator[str]:
    """Say when the OSDs' caches and the page caches were dropped. `hosts` are the OSD hosts and the load hosts."""
    unrecorded = [result for result in results if result.osd_caches_dropped is None]
    if len(unrecorded) == len(results):
        yield "The run did not record the state of the caches."
        return
    if unrecorded:
        yield f"The run did not record the state of the caches before {_say_how_many(unrecorded, results)}."

    osd_drops = [result for result in results if result.osd_caches_dropped]
    page_cache_drops = [result.page_caches_dropped for result in results if result.page_caches_dropped]
    if not osd_drops and not page_cache_drops:
        yield "Before the others, none was dropped." if unrecorded else "No cache was dropped."
        return
    if osd_drops:
        yield f"The OSDs' caches were dropped before {_say_how_many(osd_drops, results)}."
    else:
        yield "The OSDs' caches were not dropped."
    if page_cache_drops:
        always_dropped = set(hosts).intersection(*page_cache_drops)
        where = f"{len(always_dropped)} of {counted(len(hosts), 'OSD and load host')}"
        yield f"The page cache was dropped on {where} before {_say_how_many(page_cache_drops, results)}."
    else:
        yield "No host's page cache was dropped."


def describe_background_work(results: Sequence[PointResult]) -> Iterator[str]:
    """Say when Ceph's own work was turned off, and whether it scrubbed all the same."""
    turned_off = [result for result in results if result.held_still is True]
    if turned_off:
        yield f"Scrubbing, the balancer and the autoscaler were turned off for {_say_how_many(turned_off, results)}."
    left_on = [result for result in results if result.held_still is False]
    if left_on:
        yield f"Scrubbing, the balancer and the autoscaler were left as found for {_say_how_many(left_on, results)}."
    scrubbed = [result for result in results if any(check.name == "scrubbing" for check in result.checks)]
    if scrubbed:
        yield f"Scrubbing went on during {_say_how_many(scrubbed, results)}."


def describe_images(results: Sequence[PointResult]) -> Iterator[str]:
    """Say whether the images were filled. A point fails unless they are, so a valid result shows that they were."""
    on_filled = []
    on_empty = []
    for result in results:
        driver = drivers.DRIVERS.get(result.point.tool)
        is_vouched_for = result.held_still is not None  # a result that is older than this field did not check
        if not driver or driver.works_on != "images" or not is_vouched_for:
            continue
        if driver.derived_image(result.point.options) == "thin":
            on_empty.append(result)
        else:
            on_filled.append(result)
    if on_filled:
        yield "The test images were written in full beforehand, by this run or an earlier one."
    if on_empty:
        yield f"New, empty images were used for {_say_how_many(on_empty, results)}."


def describe_timing(results: Sequence[PointResult]) -> Iterator[str]:
    """Say how closely the tools started together, and whether a ramp came first."""
    skews = [result.start_skew_s for result in results if result.start_skew_s is not None]
    if len(skews) == len(results):
        yield f"The load tools of a measurement were started within {figures.format_latency(max(skews))} of each other."
    with_ramp = [result for result in results if result.point.ramp_s]
    if with_ramp:
        yield f"A ramp came before {_say_how_many(with_ramp, results)}, and is not counted."
    without_ramp = [result for result in results if not result.point.ramp_s]
    if without_ramp:
        yield f"For {_say_how_many(without_ramp, results)}, there was no ramp, so the first seconds count."


def describe_arithmetic(results: Sequence[PointResult]) -> Iterator[str]:
    """Say how the clients' figures were added up, and from when latency counts."""
    yield "Rates are summed over the clients."
    statements = (
        (_has_percentiles, "percentiles come from the clients' merged histograms"),
        (lambda result: not _has_percentiles(result), "the tool gave no percentiles"),
        (_counts_from_due, "the rate was fixed, and latency counts from when each I/O was due"),
        (lambda result: not _counts_from_due(result), "latency counts from when each I/O was issued"),
        (lambda result: result.lateness_sampled, "the percentiles are estimated from a sample of how late I/Os began"),
    )
    for holds_for, statement in statements:
        matching = list(filter(holds_for, results))
        if matching:
            yield f"For {_say_how_many(matching, results)}, {statement}."


def _has_percentiles(result: PointResult) -> bool:
    return any(rates.get("lat_p99_s") for rates in result.directions.values())


def _counts_from_due(result: PointResult) -> bool:
    """Say whether latency counts from when an I/O was due.

    Before results said so, only one of this kind kept the tool's own latency as a part.
    """
    if result.latency_from:
        return result.latency_from == "due"
    return any(part.endswith("_once_issued") for part in result.parts)


def describe_checks(results: Sequence[PointResult]) -> Iterator[str]:
    """Name the checks that the measurements passed."""
    passed = []
    for result in results:
        passed.append({spell_identifier(check.name) for check in result.checks if check.passed})
    by_all = set.intersection(*passed)
    by_some = set.union(*passed) - by_all
    if by_all:
        yield f"Every valid measurement passed these checks: {', '.join(sorted(by_all))}."
    if by_some:
        yield f"Only some measurements had and passed these checks: {', '.join(sorted(by_some))}."
