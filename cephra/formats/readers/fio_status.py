"""Tells the status reports of one fio run (--status-interval) from the reports of separate runs.

Each status report has the totals so far, so only the last counts. Two hosts that begin one job file at the same moment
print reports that look much like that, and both of those count.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cephra.formats.readers.fio_report import SLACK_S, Report, get_longest_runtime_s, get_runtime_s, split_into_groups
from cephra.tools.fio_json import Job, read_client

MAX_DRIFT_S = 0.5
"""Between two status reports, a job's runtime grows by the time that passed, give or take this."""
MIN_GROWTH_S = 0.02
"""A runtime that is longer by no more than this may be that of another host."""
MAX_RATE_FACTOR = 3
"""Between two status reports, a run does I/O at less than this multiple of its mean rate."""


def keep_last_reports(reports: Iterable[Report]) -> list[Report]:
    """Return the last report of each run."""
    last_reports: list[Report] = []
    for report in reports:
        if last_reports and _is_same_run(last_reports[-1], report):
            last_reports[-1] = replace(report, is_continuation=True)
        else:
            last_reports.append(report)
    return last_reports


def _is_same_run(earlier: Report, later: Report) -> bool:
    if len(later.jobs) < len(earlier.jobs):
        return False
    for before, after in zip(earlier.jobs, later.jobs, strict=False):
        if before["jobname"] != after["jobname"] or _count_ios([before]) > _count_ios([after]):
            return False
    passed_s = None
    if earlier.time and later.time:
        passed_s = later.time - earlier.time
    if "is_text" in later.document:
        return _is_same_run_in_text(earlier, later, passed_s)
    return _is_same_run_in_json(earlier, later, passed_s)


def _is_same_run_in_json(earlier: Report, later: Report, passed_s: float | None) -> bool:
    if passed_s is not None and later.elapsed_s and abs(passed_s - later.elapsed_s + earlier.elapsed_s) > SLACK_S:
        return False
    job_start = earlier.jobs[0].get("job_start")
    if job_start:
        return bool(job_start == later.jobs[0].get("job_start"))
    job_pairs = zip(earlier.jobs, later.jobs, strict=False)
    grown_s = max(get_runtime_s(after) - get_runtime_s(before) for before, after in job_pairs)
    if grown_s > 0 and passed_s is not None and abs(grown_s - passed_s) < min(MAX_DRIFT_S, passed_s / 2):
        return True
    return earlier.is_continuation or any(job.get("eta") for job in earlier.jobs)


def _is_same_run_in_text(earlier: Report, later: Report, passed_s: float | None) -> bool:
    """Tell whether one process ran on for the time between the two reports.

    The pid alone does not tell: in containers, every fio has the same pid.
    """
    pid = earlier.jobs[0]["pid"]
    if not pid or pid != later.jobs[0]["pid"] or passed_s is None:
        return False
    if list(map(read_client, later.jobs)) == list(map(read_client, earlier.jobs)):
        return True
    runtime_s = _add_group_runtimes(later)
    grown_s = runtime_s - _add_group_runtimes(earlier)
    if len({job["groupid"] for job in later.jobs}) > 1:
        # Between two groups, no job runs. A new run would have taken all its time since the earlier report.
        return grown_s > 0 and 0 <= passed_s < max(runtime_s, grown_s + SLACK_S)
    if abs(grown_s - passed_s) > SLACK_S:
        return False
    if earlier.is_continuation:
        return True
    # Two hosts that ran together differ by a few milliseconds too, but by more I/Os than fit into those.
    ios = _count_ios(later.jobs)
    added_ios = ios - _count_ios(earlier.jobs)
    return grown_s > MIN_GROWTH_S and added_ios < MAX_RATE_FACTOR * ios * grown_s / runtime_s


def _add_group_runtimes(report: Report) -> float:
    """Return the seconds that the report's groups take, one after the other."""
    return sum(get_longest_runtime_s(group) for group in split_into_groups(report.jobs))


def _count_ios(jobs: Sequence[Job]) -> int:
    ios = 0
    for job in jobs:
        ios += sum(flow.ios for flow in read_client(job).flows)
    return ios
