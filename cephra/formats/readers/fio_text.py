"""Reads fio's normal output, by turning it into the documents that its JSON would have had."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cephra.formats.readers import fio
from cephra.formats.readers.fio_figures import FLOW_LINE, JsonObject, add_figures, parse_totals
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import NoResult, plausible

_JOB_HEADING = re.compile(
    r"\(groupid=(?P<group>\d+), *jobs=(?P<count>\d+)\): *err= *(?P<error>-?\d+)"
    r"(?:.{0,400}?pid=(?P<pid>\d+): *(?P<date>.{0,40}))?"
)
_JOB_OPTIONS = re.compile(r"\s*(?:<\S+> )?(?P<name>.*): \(g=(?P<group>\d+)\): rw=(?P<pattern>\w+)")
_GROUP_TOTALS = re.compile(r"(READ|WRITE): (bw|io)=")
_BREAK_WITHIN_TOTALS = re.compile(r"\n(?=(\(\S+/s\))?\(\S+/\d+msec\))")

MIN_JOB_LINES = 3
"""A job without totals that has fewer lines than this was cut short, or filtered."""
MAX_DATE_SPREAD_S = 1
"""The dates of one report's jobs differ by at most this."""
ALL_CLIENTS = "All clients"
NO_HEADINGS_NOTE = "fio's lines that name the jobs are missing, so whether they ran together cannot be known"
NO_END_NOTE = "fio's text ends before its `Run status`, so jobs may be missing"

Patterns = dict[tuple[str, int], str]
"""The `rw` option of each job, by its name and group."""


def read(text: str) -> list[Measurement]:
    """Return a measurement for each set of jobs that ran together."""
    text = _BREAK_WITHIN_TOTALS.sub(" ", text)
    with plausible("fio"):
        documents = _resolve_client_totals(list(_parse_reports(text)))
    if documents:
        return fio.read_documents(documents)
    if _GROUP_TOTALS.search(text):
        raise NoResult("of fio's text it has only the groups' totals, which lack the IOPS. Keep the jobs' lines too")
    raise NoResult("fio's text has no job's figures")


def _resolve_client_totals(reports: list[JsonObject]) -> list[JsonObject]:
    """Keep either the servers' reports or their sum, with which `fio --client` ends.

    The sum is left out, unless the text lacks some of the servers' jobs.
    """
    kept: list[JsonObject] = []
    since_total: list[JsonObject] = []
    for report in reports:
        total = next((job for job in report["jobs"] if job["jobname"] == ALL_CLIENTS), None)
        report["jobs"] = [job for job in report["jobs"] if job is not total]
        if report["jobs"]:
            since_total.append(report)
        if not total:
            continue
        if total["count"] > _count_jobs(since_total):
            total["jobname"] = "all clients"
            notes = ["the text lacks some of fio's servers, so the figures are those of its `All clients`"]
            kept.append({**report, "jobs": [total], "notes": notes})
        else:
            kept += since_total
        since_total = []
    return kept + since_total


def _count_jobs(reports: list[JsonObject]) -> int:
    return sum(job["count"] for report in reports for job in report["jobs"])


@dataclass
class _Block:
    """One job's lines."""

    heading: re.Match[str] | None
    """The job's first line, or None where grep left only the figures."""
    lines: list[str] = field(default_factory=list)
    runtimes: dict[str, int] = field(default_factory=dict)
    """The job's runtime by direction, in milliseconds."""
    is_last: bool = False
    """Whether the `Run status` follows, which ends a report."""


def _split_into_blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    for line in text.splitlines():
        heading = _JOB_HEADING.search(line)
        flow_line = FLOW_LINE.search(line)
        if heading:
            blocks.append(_Block(heading))
        elif flow_line:
            direction = flow_line["direction"].lower()
            runtime_ms = parse_totals(line)["runtime"]
            if not blocks or not _belongs_to_job(blocks[-1], direction, runtime_ms):
                blocks.append(_Block(heading=None))
            blocks[-1].runtimes[direction] = runtime_ms
        if not blocks:
            continue
        if "Run status group" in line:
            blocks[-1].is_last = True
        if not blocks[-1].is_last:
            blocks[-1].lines.append(line)
    return blocks


def _belongs_to_job(block: _Block, direction: str, runtime_ms: int) -> bool:
    """Tell whether a line of totals is this job's. A job prints each direction once, and its reads first."""
    if block.is_last or direction in block.runtimes or (direction == "read" and block.runtimes):
        return False
    return bool(block.heading) or runtime_ms in block.runtimes.values()


def _parse_reports(text: str) -> Iterator[JsonObject]:
    """Yield a document for each set of jobs that fio printed at one moment."""
    patterns: Patterns = {}
    for line in text.splitlines():
        options = _JOB_OPTIONS.match(line)
        if options:
            patterns[options["name"], int(options["group"])] = options["pattern"]
    report: list[_Block] = []
    for block in _split_into_blocks(text):
        if report and not _belongs_to_report(block, report):
            yield _make_document(report, patterns)
            report = []
        report.append(block)
    if report:
        yield _make_document(report, patterns)


def _belongs_to_report(block: _Block, report: list[_Block]) -> bool:
    """Tell whether fio printed a job together with the jobs before it.

    People leave out the `Run status` between two runs. But all jobs of one report have its date.
    """
    first = report[0].heading
    last = report[-1].heading
    if report[-1].is_last or not block.heading or not first or not last:
        return False
    if _get_job_name(block.heading) == ALL_CLIENTS:
        return True
    time = _parse_local_time(block.heading)
    first_time = _parse_local_time(first)
    if time is None or first_time is None or abs(time - first_time) > MAX_DATE_SPREAD_S:
        return False
    return int(block.heading["group"]) >= int(last["group"]) and block.heading["pid"] != first["pid"]


def _get_job_name(heading: re.Match[str]) -> str:
    before_match = heading.string[: heading.start()]
    return before_match.strip().removesuffix(":")


def _parse_local_time(heading: re.Match[str]) -> float | None:
    """Return the date in a job's heading as a timestamp. It has no time zone, and is counted as if it were UTC."""
    date = heading["date"] or ""
    try:
        time = datetime.datetime.strptime(date.strip(), "%a %b %d %H:%M:%S %Y")
    except ValueError:
        return None
    return time.replace(tzinfo=datetime.timezone.utc).timestamp()


def _make_document(report: list[_Block], patterns: Patterns) -> JsonObject:
    jobs = [_make_job(block, patterns) for block in report]
    document: JsonObject = {"jobs": jobs, "is_text": True}
    if not report[0].heading:
        document["notes"] = [NO_HEADINGS_NOTE]
        return document
    document["local_time"] = _parse_local_time(report[0].heading)
    if not report[-1].is_last and jobs[-1]["jobname"] != ALL_CLIENTS:
        document["notes"] = [NO_END_NOTE]
    return document


def _make_job(block: _Block, patterns: Patterns) -> JsonObject:
    job: JsonObject = {"jobname": "fio", "groupid": 0, "count": 0, "error": 0, "pid": None}
    if block.heading:
        name = _get_job_name(block.heading)
        group = int(block.heading["group"])
        job = {
            "jobname": name,
            "groupid": group,
            "count": int(block.heading["count"]),
            "error": int(block.heading["error"]),
            "pid": block.heading["pid"],
            "job options": {"rw": patterns.get((name, group), "")},
        }
    if not block.runtimes and not job["error"] and len(block.lines) < MIN_JOB_LINES:
        raise NoResult(f"fio's job {job['jobname']} lacks its lines `read:` and `write:`")
    add_figures(job, block.lines)
    return job
