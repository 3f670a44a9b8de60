"""Works out which jobs of one fio report ran together, and when."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from cephra.formats.readers import timing
from cephra.formats.readers.fio_report import (
    SLACK_S,
    Report,
    get_longest_runtime_s,
    get_option,
    get_runtime_s,
    split_into_groups,
)
from cephra.formats.readers.measurement import Span
from cephra.tools.fio_json import Job
from cephra.tools.results import require_measurement

PARTLY_TOGETHER_NOTE = "some groups ran together and some did not, and fio does not say which; the sum may be too high"
UNKNOWN_ORDER_NOTE = "whether the groups ran together cannot be known, so they are not added up"
_START_DELAY = re.compile(r"(?P<number>\d+)(?P<unit>ms|s|m|h)?")
_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def find_concurrent_jobs(report: Report) -> tuple[list[list[Job]], list[str]]:
    """Return the sets of jobs that ran together, in the order of time, and notes on what is in doubt."""
    if _has_start_times(report):
        return timing.group_overlapping(report.jobs, _get_job_span), []
    return _infer_concurrent_jobs(report)


def _infer_concurrent_jobs(report: Report) -> tuple[list[list[Job]], list[str]]:
    """Tell which jobs ran together from their options, and from the time that the whole run took."""
    elapsed_s = report.elapsed_s
    groups = split_into_groups(report.jobs)
    runtimes_s = [get_longest_runtime_s(group) for group in groups]
    shortest_s = min(runtimes_s)
    some_overlap = 0 < elapsed_s < sum(runtimes_s) - min(SLACK_S, shortest_s / 2)
    job_sets: list[list[Job]] = []
    notes = []
    for group in groups:
        has_stonewall = get_option(report.document, group[0], "stonewall", "wait_for_previous") is not None
        is_concurrent = some_overlap or get_option(report.document, group[0], "new_group") is not None
        if not job_sets or has_stonewall:
            job_sets.append([])
        elif not is_concurrent:
            job_sets.append([])
            if not elapsed_s:
                notes = [UNKNOWN_ORDER_NOTE]
        for job in group:
            if job_sets[-1] and _starts_after(report, job, job_sets[-1]):
                job_sets.append([])
            job_sets[-1].append(job)
    needed_s = sum(get_longest_runtime_s(jobs) for jobs in job_sets)
    if some_overlap and len(groups) > 2 and elapsed_s > needed_s + shortest_s:
        notes = [PARTLY_TOGETHER_NOTE]
    return job_sets, notes


def _starts_after(report: Report, job: Job, running: Sequence[Job]) -> bool:
    """Tell whether a job began only when the running jobs had done most of their work."""
    awaited_name = get_option(report.document, job, "wait_for")
    if awaited_name:
        return any(other["jobname"] == awaited_name for other in running)
    later_by_s = _get_start_delay_s(report, job) - _get_start_delay_s(report, running[0])
    return later_by_s > get_runtime_s(running[0]) * (1 - timing.MIN_OVERLAP)


def _get_start_delay_s(report: Report, job: Job) -> float:
    delay = _START_DELAY.match(get_option(report.document, job, "startdelay") or "0")
    if not delay:
        return 0
    return int(delay["number"]) * _SECONDS_PER_UNIT[delay["unit"] or "s"]


def find_spans(report: Report, job_sets: Sequence[Sequence[Job]]) -> Sequence[Span | None]:
    """Return when each set of jobs ran, or None for each if the report has no time."""
    if _has_start_times(report):
        return _move_to_wall_clock(report, [_get_set_span(jobs) for jobs in job_sets])
    if not report.time:
        return [None] * len(job_sets)
    runtimes_s = [get_longest_runtime_s(jobs) for jobs in job_sets]
    offsets_s = list(itertools.accumulate(runtimes_s, initial=0.0))
    # A client takes the time as it begins, and a local fio as it ends.
    start = report.time if report.is_from_client else report.time - offsets_s[-1]
    is_utc = "local_time" not in report.document
    return [Span(start + from_s, start + to_s, is_utc) for from_s, to_s in itertools.pairwise(offsets_s)]


def _move_to_wall_clock(report: Report, spans: list[Span]) -> list[Span]:
    """Move spans that begin before fio did, so that they end at the report's time.

    With job_start_clock_id, a job's start is not on the wall clock.
    """
    if not report.time or not report.elapsed_s:
        return spans
    earliest_start = report.time - report.elapsed_s - 2 * SLACK_S
    if spans[0].start >= earliest_start:
        return spans
    shift_s = report.time - spans[-1].end
    return [Span(span.start + shift_s, span.end + shift_s) for span in spans]


def _has_start_times(report: Report) -> bool:
    return all(job.get("job_start") for job in report.jobs)


def _get_set_span(jobs: Sequence[Job]) -> Span:
    spans = [_get_job_span(job) for job in jobs]
    return Span(min(span.start for span in spans), max(span.end for span in spans))


def _get_job_span(job: Job) -> Span:
    start = require_measurement(job["job_start"]) / 1000
    return Span(start, start + get_runtime_s(job))
