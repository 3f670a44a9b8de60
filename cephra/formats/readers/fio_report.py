"""One of fio's reports: the jobs that it printed at one moment, and their options."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cephra.tools import fio_json
from cephra.tools.fio_json import Job
from cephra.tools.results import require_measurement

DIRECTIONS = ("read", "write", "trim")
SLACK_S = 2
"""Times may disagree by this much, because fio gives some of them in whole seconds."""
STATUS_RUNTIME_SHARE = 0.95
"""A row that ran for less than this share of its job's last row is from a status report."""

Document = Mapping[str, Any]
"""fio's JSON. One that is made from its text also has `is_text`, a `local_time`, and each job's `pid` and `count`."""


@dataclass(frozen=True)
class Report:
    """A document, and the jobs in it that count."""

    document: Document
    jobs: Sequence[Job]
    elapsed_s: float
    """The time since fio began, or 0 if the report does not say."""
    time: float | None
    """The document's timestamp, in seconds since the epoch."""
    is_continuation: bool = False
    """Whether it supersedes an earlier status report of the same run."""

    @property
    def is_from_client(self) -> bool:
        """Whether `fio --client` printed it."""
        return "client_stats" in self.document


def get_option(document: Document, job: Job, *names: str) -> str | None:
    """Return the value of the first of these options that is set and not 0. It is empty for a switch that is on."""
    options = {**_get_global_options(document), **(job.get("job options") or {})}
    for name in names:
        value = str(options.get(name, 0))
        if value != "0":
            return value
    return None


def has_group_reporting(document: Document, job: Job) -> bool:
    """Tell whether the job's row holds the sum of its whole group."""
    return get_option(document, job, "group_reporting") is not None


def _get_global_options(document: Document) -> Mapping[str, object]:
    options = document.get("global options") or {}
    # In client mode, fio prints an empty list for no options, and may print a list with each server's.
    if not isinstance(options, list):
        return options
    shared = {}
    for name, value in options[0].items():
        if all(server.get(name) == value for server in options):
            shared[name] = value
    return shared


def parse_report(document: Document) -> Report:
    """Pick a document's jobs and its times."""
    jobs = fio_json.list_jobs(document)
    if "client_stats" in document:
        jobs = _select_final_rows(document, jobs)
    elapsed_s = max(require_measurement(job.get("elapsed", 0)) for job in jobs)
    stamp = document.get("timestamp_ms", 0) / 1000 or document.get("timestamp") or document.get("local_time")
    time = require_measurement(stamp) if stamp else None
    return Report(document, jobs, elapsed_s, time)


def _select_final_rows(document: Document, all_rows: Sequence[Job]) -> list[Job]:
    """Return each job's last row.

    A client puts every status report of its servers into one list. Each row has the totals so far.
    """
    rows_by_job: dict[str, list[Job]] = {}
    for row in all_rows:
        job_key = str([row.get(key) for key in ("hostname", "port", "jobname", "groupid")])
        rows_by_job.setdefault(job_key, []).append(row)
    final_rows = []
    for rows in rows_by_job.values():
        rows_per_report = 1
        if not has_group_reporting(document, rows[-1]):
            rows_per_report = int(get_option(document, rows[-1], "numjobs") or 1)
        if get_runtime_s(rows[0]) < STATUS_RUNTIME_SHARE * get_runtime_s(rows[-1]):
            final_rows += rows[-rows_per_report:]
        else:
            final_rows += rows
    return sorted(final_rows, key=lambda job: job["groupid"])


def get_runtime_s(job: Job) -> float:
    """Return how long a job ran, in the direction that took longest."""
    runtimes_ms = [require_measurement(job[direction]["runtime"]) for direction in DIRECTIONS if direction in job]
    return max(runtimes_ms) / 1000


def get_longest_runtime_s(jobs: Iterable[Job]) -> float:
    return max(get_runtime_s(job) for job in jobs)


def split_into_groups(jobs: Iterable[Job]) -> list[list[Job]]:
    """Return the jobs by fio's reporting group, in their order."""
    return [list(group) for _, group in itertools.groupby(jobs, lambda job: job["groupid"])]
