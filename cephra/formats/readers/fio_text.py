"""fio's normal output, turned into the documents that its JSON would have had."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cephra.formats.readers import fio
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import NoResult, plausible

WAYS = ("read", "write", "trim")
NANOSECONDS = {"nsec": 1, "usec": 1000, "msec": 10**6, "sec": 10**9}
_JOB = re.compile(r"\(groupid=(\d+), *jobs=(\d+)\): *err= *(-?\d+)(?:.{0,400}?pid=(\d+): *(.{0,40}))?")
_HEADER = re.compile(r"\s*(?:<\S+> )?(?P<name>.*): \(g=(?P<group>\d+)\): rw=(?P<pattern>\w+)")
_FLOW = re.compile(r"\b(read|write|trim|mixed) *: *(?=IOPS=|io=.{0,60}iops=)", re.IGNORECASE)
_BROKEN_LINE = re.compile(r"\n(?=(\(\S+/s\))?\(\S+/\d+msec\))")
_FIO_3 = re.compile(r"IOPS=(?P<iops>[\d.]+[kKM]?),.{0,80}\((?P<size>[\d.]+ ?\w+)/(?P<ms>\d+)msec\)")
_FIO_2 = re.compile(r"io= *(?P<size>[\d.]+ ?\w+) *,.{0,40}iops= *(?P<iops>[\d.]+[kKM]?) *, *runt= *(?P<ms>\d+)msec")
_LATENCY = re.compile(r"\s*(lat|clat|sync) \((\w+)\): min=.{0,40}avg= *([\d.]+),")
_PERCENTILES = re.compile(r"\s*(\w+) percentiles \((\w+)\)")
_ISSUED = re.compile(r"\s*issued.{0,10}total=(?:r=)?(\d+)[,/](?:w=)?(\d+)(?:[,/](?:d=)?(\d+))?(?:,(\d+))?")

ALL_CLIENTS = "All clients"
NO_JOB = "fio's lines that name the jobs are missing, so whether they ran together cannot be known"
NO_END = "fio's text ends before its `Run status`, so jobs may be missing"

Document = dict[str, Any]


def read(text: str) -> list[Measurement]:
    text = _BROKEN_LINE.sub(" ", text)
    with plausible("fio"):
        found = _with_total_checked(list(_reports(text)))
    if found:
        return fio.of_documents(found)
    if re.search(r"(READ|WRITE): (bw|io)=", text):
        raise NoResult("of fio's text it has only the groups' totals, which lack the IOPS. Keep the jobs' lines too")
    raise NoResult("fio's text has no job's figures")


def _with_total_checked(reports: list[Document]) -> list[Document]:
    """A client ends with the sum of its servers. That is left out, unless the text lacks some of their jobs."""
    checked: list[Document] = []
    since_total: list[Document] = []
    for report in reports:
        total = next((job for job in report["jobs"] if job["jobname"] == ALL_CLIENTS), None)
        report["jobs"] = [job for job in report["jobs"] if job is not total]
        if report["jobs"]:
            since_total.append(report)
        if not total:
            continue
        if total["count"] > sum(job["count"] for each in since_total for job in each["jobs"]):
            notes = ["the text lacks some of fio's servers, so the figures are those of its `All clients`"]
            since_total = [{**report, "jobs": [{**total, "jobname": "all clients"}], "notes": notes}]
        checked += since_total
        since_total = []
    return checked + since_total


def flow_document(size: float = 0, ios: int = 0, runtime_ms: int = 0) -> Document:
    return {"io_bytes": round(size), "total_ios": ios, "runtime": runtime_ms, "lat_ns": {"mean": 0}, "clat_ns": {}}


@dataclass
class _Block:
    """One job's lines."""

    head: re.Match[str] | None
    """None where grep left only the figures."""
    lines: list[str] = field(default_factory=list)
    runtimes: dict[str, int] = field(default_factory=dict)
    """By direction, in milliseconds."""
    is_last: bool = False
    """Whether the `Run status` follows, which ends a report."""


def _blocks(text: str) -> list[_Block]:
    blocks: list[_Block] = []
    for line in text.splitlines():
        head, flow = _JOB.search(line), _FLOW.search(line)
        if head:
            blocks.append(_Block(head))
        elif flow:
            way, runtime_ms = flow[1].lower(), _totals(line)["runtime"]
            if not blocks or not _is_of_job(blocks[-1], way, runtime_ms):
                blocks.append(_Block(None))
            blocks[-1].runtimes[way] = runtime_ms
        if blocks and "Run status group" in line:
            blocks[-1].is_last = True
        if blocks and not blocks[-1].is_last:
            blocks[-1].lines.append(line)
    return blocks


def _is_of_job(block: _Block, way: str, runtime_ms: int) -> bool:
    """A job prints each direction once, and its reads first."""
    if block.is_last or way in block.runtimes or (way == "read" and block.runtimes):
        return False
    return bool(block.head) or runtime_ms in block.runtimes.values()


def _reports(text: str) -> Iterator[Document]:
    """Return a document for each set of jobs that fio printed at one moment."""
    patterns: dict[tuple[str, int], str] = {}
    for header in filter(None, map(_HEADER.match, text.splitlines())):
        patterns[header["name"], int(header["group"])] = header["pattern"]
    report: list[_Block] = []
    for block in _blocks(text):
        if report and not _is_of_report(block, report):
            yield _document(report, patterns)
            report = []
        report.append(block)
    if report:
        yield _document(report, patterns)


def _is_of_report(block: _Block, report: list[_Block]) -> bool:
    """People leave out the `Run status` between two runs. But all jobs of one report have its date."""
    first, last = report[0].head, report[-1].head
    if report[-1].is_last or not block.head or not first or not last:
        return False
    if _name(block.head) == ALL_CLIENTS:
        return True
    time, first_time = _time(block.head), _time(first)
    if time is None or first_time is None or abs(time - first_time) > 1:
        return False
    return int(block.head[1]) >= int(last[1]) and block.head[4] != first[4]


def _name(head: re.Match[str]) -> str:
    return head.string[: head.start()].strip().removesuffix(":")


def _time(head: re.Match[str]) -> float | None:
    try:
        time = datetime.datetime.strptime((head[5] or "").strip(), "%a %b %d %H:%M:%S %Y")
    except ValueError:
        return None
    return time.replace(tzinfo=datetime.timezone.utc).timestamp()


def _document(report: list[_Block], patterns: dict[tuple[str, int], str]) -> Document:
    jobs = [_job(block, patterns) for block in report]
    document: Document = {"jobs": jobs, "is_text": True}
    if not report[0].head:
        document["notes"] = [NO_JOB]
        return document
    document["local_time"] = _time(report[0].head)
    if not report[-1].is_last and jobs[-1]["jobname"] != ALL_CLIENTS:
        document["notes"] = [NO_END]
    return document


def _job(block: _Block, patterns: dict[tuple[str, int], str]) -> Document:
    job: Document = {"jobname": "fio", "groupid": 0, "count": 0, "error": 0, "pid": None}
    head = block.head
    if head:
        job = {"jobname": _name(head), "groupid": int(head[1]), "count": int(head[2]), "error": int(head[3])}
        job["pid"] = head[4]
        job["job options"] = {"rw": patterns.get((job["jobname"], job["groupid"]), "")}
    if not block.runtimes and not job["error"] and len(block.lines) < 3:
        raise NoResult(f"fio's job {job['jobname']} lacks its lines `read:` and `write:`")
    job |= {"read": flow_document(), "write": flow_document()}
    _add_figures(job, block.lines)
    return job


def _add_figures(job: Document, lines: list[str]) -> None:
    flow, percentiles, unit = flow_document(), dict[str, int](), 1
    for line in lines:
        if way := _FLOW.search(line):
            if way[1].lower() == "mixed" and not (job["read"]["runtime"] or job["write"]["runtime"]):
                raise NoResult("fio blended reads and writes (unified_rw_reporting)")
            flow = job[way[1].lower()] = _totals(line)
        elif (latency := _LATENCY.match(line)) and latency[1] != "clat":
            own = job.setdefault("sync", {}) if latency[1] == "sync" else flow
            own["lat_ns"] = {"mean": float(latency[3]) * NANOSECONDS[latency[2]]}
        elif heading := _PERCENTILES.match(line):
            percentiles, unit = {}, NANOSECONDS[heading[2]]
            if heading[1] in ("lat", "clat"):
                flow["clat_ns"]["percentile"] = percentiles
        elif line.lstrip().startswith("|"):
            percentiles |= {at: int(value) * unit for at, value in re.findall(r"([\d.]{1,9})th=\[ *(\d+)\]", line)}
        elif issued := _ISSUED.match(line):
            for name, count in zip(WAYS, issued.groups(), strict=False):
                if name in job and count:
                    _sharpen(job[name], int(count))
            job.setdefault("sync", {})["total_ios"] = int(issued[4] or 0)


def _totals(line: str) -> Document:
    if not (found := _FIO_3.search(line) or _FIO_2.search(line)):
        raise ValueError(f"`{line.strip()[:100]}`")
    number, unit = re.split(r"(?<=[\d.]) ?(?=[A-Za-z])", found["size"], maxsplit=1)
    # fio 2 means KiB by KB. fio 3 puts decimal units here only with kb_base=1000.
    base = 1000 if "IOPS=" in line and "i" not in unit else 1024
    size = float(number) * base ** "BKMGTP".index(unit[0].upper())
    iops = float(found["iops"].rstrip("kKM")) * {"k": 1e3, "K": 1e3, "M": 1e6}.get(found["iops"][-1], 1)
    return flow_document(size, max(round(iops * int(found["ms"]) / 1000), 1), int(found["ms"]))


def _sharpen(flow: Document, issued: int) -> None:
    """The rates have three or four digits. The count of I/Os is exact, and with it their size if they have one."""
    if not issued or abs(issued - flow["total_ios"]) > 0.01 * issued + flow["runtime"] / 1000:
        return
    flow["total_ios"], block = issued, round(flow["io_bytes"] / issued / 512) * 512
    if abs(block * issued - flow["io_bytes"]) < 0.005 * flow["io_bytes"] and not block & (block - 1):
        flow["io_bytes"] = block * issued
