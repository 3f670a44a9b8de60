"""What fio's documents amount to: which are status reports of one run, and which of a run's jobs ran together."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cephra.formats.readers import timing
from cephra.formats.readers.measurement import Measurement, Span, Workload
from cephra.formats.readers.workload import workload_of
from cephra.stats import figures
from cephra.tools import fio_json
from cephra.tools.fio_json import Job, client_of
from cephra.tools.results import NoResult, plausible, require_measurement

UNKNOWN_ETA = 2**31 - 1
SLACK_S = 2
"""fio gives some of its times in whole seconds."""


def read(text: str) -> list[Measurement]:
    with plausible("fio"):
        found = fio_json.documents_in(text)
    return of_documents(found)


def of_documents(documents: Sequence[Mapping[str, Any]]) -> list[Measurement]:
    with plausible("fio"):
        reports: list[Report] = []
        for report in map(Report, documents):
            if reports and report.continues(reports[-1]):
                report.is_continuation = True
                reports.pop()
            reports.append(report)
        for job in (job for report in reports for job in report.jobs if not _seconds(job)):
            raise NoResult(f"fio's job {job['jobname']} neither read nor wrote")
        found: list[Measurement] = []
        for report in reports:
            found += report.measurements()
        if found:
            return found
    raise NoResult("fio only trimmed, and trims are not read")


def _seconds(job: Job) -> float:
    return max(require_measurement(job[way]["runtime"]) for way in ("read", "write", "trim") if way in job) / 1000


def _ios(job: Job) -> int:
    return sum(flow.ios for flow in client_of(job).flows)


class Report:
    """One document. One made from fio's text has `is_text`, a `local_time`, and each job's `pid` and `count`."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        self._document = document
        self.is_continuation = False
        self.jobs = fio_json.jobs_of(document)
        if "client_stats" in document:
            self.jobs = self._final_rows()
        self._elapsed_s = max(require_measurement(job.get("elapsed", 0)) for job in self.jobs)
        stamp = document.get("timestamp_ms", 0) / 1000 or document.get("timestamp") or document.get("local_time")
        self._time = require_measurement(stamp) if stamp else None

    def _option(self, job: Job, *names: str) -> str | None:
        """A switch that is on has the value ""."""
        # In client mode, fio prints an empty list for no options, and may print a list with each server's.
        shared = self._document.get("global options") or {}
        if isinstance(shared, list):
            shared = {name: value for name, value in shared[0].items() if all(o.get(name) == value for o in shared)}
        options = {**shared, **(job.get("job options") or {})}
        return next((str(options[name]) for name in names if str(options.get(name, 0)) != "0"), None)

    def _is_group(self, job: Job) -> bool:
        return self._option(job, "group_reporting") is not None

    def _final_rows(self) -> list[Job]:
        """A client puts every status report of its servers into one list. Each row has the totals so far."""
        rows: dict[str, list[Job]] = {}
        for job in self.jobs:
            rows.setdefault(str([job.get(key) for key in ("hostname", "port", "jobname", "groupid")]), []).append(job)
        final = []
        for own in rows.values():
            each_time = 1 if self._is_group(own[-1]) else int(self._option(own[-1], "numjobs") or 1)
            final += own[-each_time:] if _seconds(own[0]) < 0.95 * _seconds(own[-1]) else own
        return sorted(final, key=lambda job: job["groupid"])

    def continues(self, earlier: Report) -> bool:
        """As with --status-interval. Two hosts with one job file, begun at one moment, come close to that."""
        pairs = list(zip(earlier.jobs, self.jobs, strict=False))
        if len(pairs) < len(earlier.jobs) or any(a["jobname"] != b["jobname"] or _ios(a) > _ios(b) for a, b in pairs):
            return False
        first, again = pairs[0]
        passed_s = self._time - earlier._time if self._time and earlier._time else None
        if "is_text" in self._document:
            is_same_process = first["pid"] and first["pid"] == again["pid"]
            return bool(is_same_process) and passed_s is not None and self._went_on_from(earlier, passed_s)
        if passed_s is not None and self._elapsed_s and abs(passed_s - self._elapsed_s + earlier._elapsed_s) > SLACK_S:
            return False
        if first.get("job_start"):
            return bool(first["job_start"] == again.get("job_start"))
        grown_s = max(_seconds(b) - _seconds(a) for a, b in pairs)
        in_step = grown_s > 0 and passed_s is not None and abs(grown_s - passed_s) < min(0.5, passed_s / 2)
        return in_step or earlier.is_continuation or any(job.get("eta") for job in earlier.jobs)

    def _went_on_from(self, earlier: Report, passed_s: float) -> bool:
        """Whether the jobs ran on for the time between the two reports. In containers, every fio has the same pid."""
        if list(map(client_of, self.jobs)) == list(map(client_of, earlier.jobs)):
            return True
        grown_s = self._running_s() - earlier._running_s()
        if len({job["groupid"] for job in self.jobs}) > 1:
            # Between two groups, no job runs. A new run would have taken all its time since the earlier report.
            return grown_s > 0 and 0 <= passed_s < max(self._running_s(), grown_s + SLACK_S)
        if abs(grown_s - passed_s) > SLACK_S:
            return False
        # Two hosts that ran together differ by a few milliseconds too, but by more I/Os than fit into those.
        ios, earlier_ios = sum(map(_ios, self.jobs)), sum(map(_ios, earlier.jobs))
        return earlier.is_continuation or (grown_s > 0.02 and ios - earlier_ios < 3 * ios * grown_s / self._running_s())

    def _running_s(self) -> float:
        groups = itertools.groupby(self.jobs, lambda job: job["groupid"])
        return sum(max(map(_seconds, jobs)) for _, jobs in groups)

    def measurements(self) -> Iterator[Measurement]:
        sets, notes = self._sets()
        notes += [f"{job['jobname']}: {trim}, which is left out" for job in self.jobs if (trim := _trim(job))]
        notes += self._document.get("notes", ())
        if self.is_continuation:
            notes.append("fio's earlier status reports are left out, as its last report has the totals")
        if any(0 < job.get("eta", 0) < UNKNOWN_ETA for job in self.jobs):
            notes.append("fio had not finished, so these are the figures up to its last report")
        for jobs, span in zip(sets, self._spans(sets), strict=True):
            if jobs := [job for job in jobs if client_of(job).flows]:
                clients, counts = list(map(client_of, jobs)), list(map(self._count, jobs))
                count = sum(filter(None, counts)) if all(counts) else None
                identity = repr((self._time, [(job.get("hostname"), job.get("pid")) for job in jobs], clients))
                own = [*notes, *filter(None, map(self._sync, jobs))]
                workloads = list(map(self._workload, jobs))
                yield Measurement(clients[0].name, identity, clients, count, span=span, notes=own, workloads=workloads)

    def _workload(self, job: Job) -> Workload:
        client = client_of(job)
        pattern = (self._option(job, "rw", "readwrite") or "").partition(":")[0].replace("readwrite", "rw")
        # A group's row has the options of its first job only, and a job that verifies reads what it wrote.
        directions = ("read" in pattern or "rw" in pattern, "write" in pattern or "rw" in pattern)
        return workload_of(client, pattern if directions == (bool(client.read), bool(client.write)) else None)

    def _count(self, job: Job) -> int | None:
        if not self._is_group(job):
            return int(job.get("count", 1)) or None
        return int(count) if (count := self._option(job, "numjobs")) else None

    def _sync(self, job: Job) -> str | None:
        sync, write = job.get("sync", {}), client_of(job).write
        if write and (mean_s := require_measurement(sync.get("lat_ns", {}).get("mean", 0)) / 1e9):
            said = f"{job['jobname']}: each sync took {figures.latency(mean_s)} more, which the latencies leave out"
            if write.lat_mean_s and sync.get("total_ios", 0) > 0.99 * write.ios:
                return f"{said}, so a durable write took {figures.latency(write.lat_mean_s + mean_s)}"
            return said
        if write and self._option(job, "fsync", "fdatasync") is not None:
            return f"{job['jobname']}: the latencies leave out its syncs, which this fio does not time"
        return None

    def _sets(self) -> tuple[list[list[Job]], list[str]]:
        """The jobs that ran together, in the order of time, and notes."""
        if all(job.get("job_start") for job in self.jobs):
            return timing.overlapping(self.jobs, _own_span), []
        groups = [list(jobs) for _, jobs in itertools.groupby(self.jobs, lambda job: job["groupid"])]
        lengths = [max(map(_seconds, group)) for group in groups]
        some_overlap = 0 < self._elapsed_s < sum(lengths) - min(SLACK_S, min(lengths) / 2)
        sets: list[list[Job]] = []
        guessed = False
        for group in groups:
            is_walled = self._option(group[0], "stonewall", "wait_for_previous") is not None
            is_beside = some_overlap or self._option(group[0], "new_group") is not None
            guessed |= bool(sets) and not is_walled and not is_beside and not self._elapsed_s
            if not sets or is_walled or not is_beside:
                sets.append([])
            for job in group:
                if sets[-1] and self._waits(job, sets[-1]):
                    sets.append([])
                sets[-1].append(job)
        needed_s = sum(max(map(_seconds, jobs)) for jobs in sets)
        if some_overlap and len(groups) > 2 and self._elapsed_s > needed_s + min(lengths):
            return sets, [
                "some groups ran together and some did not, and fio does not say which; the sum may be too high"
            ]
        return sets, ["whether the groups ran together cannot be known, so they are not added up"] * guessed

    def _waits(self, job: Job, running: Sequence[Job]) -> bool:
        """Whether it began only after most of what is running."""
        if awaited := self._option(job, "wait_for"):
            return any(each["jobname"] == awaited for each in running)
        return self._delay_s(job) - self._delay_s(running[0]) > _seconds(running[0]) * (1 - timing.TOGETHER)

    def _delay_s(self, job: Job) -> float:
        delay = re.match(r"(\d+)(ms|s|m|h)?", self._option(job, "startdelay") or "0")
        return int(delay[1]) * {"ms": 0.001, "m": 60, "h": 3600}.get(delay[2], 1) if delay else 0

    def _spans(self, sets: Sequence[Sequence[Job]]) -> list[Span | None]:
        if all(job.get("job_start") for job in self.jobs):
            spans = [Span(min(_own_span(j).start for j in jobs), max(_own_span(j).end for j in jobs)) for jobs in sets]
            # With job_start_clock_id, a job's start is not on the wall clock.
            off = self._time and self._elapsed_s and spans[0].start < self._time - self._elapsed_s - 2 * SLACK_S
            shift = (self._time or 0) - spans[-1].end if off else 0
            return [Span(span.start + shift, span.end + shift) for span in spans]
        if not self._time:
            return [None] * len(sets)
        edges = list(itertools.accumulate((max(map(_seconds, jobs)) for jobs in sets), initial=0.0))
        # A client takes the time as it begins, and a local fio as it ends.
        start = self._time - (0 if "client_stats" in self._document else edges[-1])
        return [Span(start + a, start + b, "local_time" not in self._document) for a, b in itertools.pairwise(edges)]


def _own_span(job: Job) -> Span:
    start = require_measurement(job["job_start"]) / 1000
    return Span(start, start + _seconds(job))


def _trim(job: Job) -> str | None:
    flow = fio_json.flow_of(job["trim"]) if "trim" in job else None
    return f"it did trims at {figures.count(flow.ios / flow.seconds)} IOPS" if flow else None
