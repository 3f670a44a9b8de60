"""fio's normal and terse output, turned into the documents that its JSON would have had."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Iterator
from typing import Any

from cephra.readers import fio
from cephra.readers.measurement import Measurement
from cephra.tools.results import NoResult, plausible

MARKS = re.compile(r"\(groupid=\d+, *jobs=\d+\)|^[345];fio-\d", re.MULTILINE)
WAYS = ("read", "write", "trim")
NANOSECONDS = {"nsec": 1, "usec": 1000, "msec": 10**6, "sec": 10**9}
_JOB = re.compile(r"\(groupid=(\d+), *jobs=(\d+)\): *err= *(-?\d+)(?:.{0,400}?pid=(\d+): *(.{0,40}))?")
_FLOW = re.compile(r"\s*(read|write|trim|mixed) *: *(?=IOPS=|io=)", re.IGNORECASE)
_FIO_3 = re.compile(r"IOPS=(?P<iops>[\d.]+[kKM]?),.{0,80}\((?P<size>[\d.]+ ?\w+)/(?P<ms>\d+)msec\)")
_FIO_2 = re.compile(r"io= *(?P<size>[\d.]+ ?\w+) *,.{0,40}iops= *(?P<iops>[\d.]+[kKM]?) *, *runt= *(?P<ms>\d+)msec")
_LATENCY = re.compile(r"\s*(lat|clat|sync) \((\w+)\): min=.{0,40}avg= *([\d.]+),")
_PERCENTILES = re.compile(r"\s*(\w+) percentiles \((\w+)\)")
_ISSUED = re.compile(r"\s*issued.{0,10}total=(?:r=)?(\d+)[,/](?:w=)?(\d+)(?:[,/](?:d=)?(\d+))?(?:,(\d+))?")

Document = dict[str, Any]


def read(text: str) -> list[Measurement]:
    with plausible("fio"):
        found = list(_normal(text)) or list(_terse(text))
    if not found:
        raise NoResult("fio's text has no job's figures")
    return fio.of_documents(found)


def _flow(size: float = 0, ios: int = 0, runtime_ms: int = 0) -> Document:
    return {"io_bytes": round(size), "total_ios": ios, "runtime": runtime_ms, "lat_ns": {"mean": 0}, "clat_ns": {}}


def _normal(text: str) -> Iterator[Document]:
    """A report ends with the status of its groups."""
    document: Document = {"jobs": []}
    lines: list[str] | None = None
    for line in (*text.splitlines(), None):
        head = _JOB.search(line) if line else None
        ends = line is None or "Run status group" in line
        if lines is not None and (head or ends):
            _add_figures(document["jobs"][-1], lines)
            lines = None
        if line and head:
            name, lines = line[: head.start()].strip().removesuffix(":"), []
            job = {"jobname": name, "groupid": int(head[1]), "count": int(head[2]), "error": int(head[3])}
            document["jobs"].append({**job, "pid": head[4], "read": _flow(), "write": _flow()})
            with contextlib.suppress(ValueError):
                at = datetime.datetime.strptime((head[5] or "").strip(), "%a %b %d %H:%M:%S %Y")
                document["local_time"] = at.replace(tzinfo=datetime.timezone.utc).timestamp()
        elif ends and document["jobs"]:
            if line is None and all(job["jobname"] != "All clients" for job in document["jobs"]):
                document["notes"] = ["fio's text ends before its `Run status`, so jobs may be missing"]
            yield document
            document = {"jobs": []}
        elif line and lines is not None:
            lines.append(line)


def _add_figures(job: Document, lines: list[str]) -> None:
    flow, percentiles, unit = _flow(), dict[str, int](), 1
    for line in lines:
        if way := _FLOW.match(line):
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
    return _flow(size, max(round(iops * int(found["ms"]) / 1000), 1), int(found["ms"]))


def _sharpen(flow: Document, issued: int) -> None:
    """The rates have three or four digits. The count of I/Os is exact, and with it their size if they have one."""
    if not issued or abs(issued - flow["total_ios"]) > 0.01 * issued + flow["runtime"] / 1000:
        return
    flow["total_ios"], block = issued, round(flow["io_bytes"] / issued / 512) * 512
    if abs(block * issued - flow["io_bytes"]) < 0.005 * flow["io_bytes"] and not block & (block - 1):
        flow["io_bytes"] = block * issued


def _terse(text: str) -> Iterator[Document]:
    """Versions 3 to 5. They have no times, and nothing between two reports."""
    rows = [line.split(";") for line in text.splitlines() if re.match(r"[345];fio-\d", line)]
    jobs: list[Document] = []
    for row in rows:
        if jobs and int(row[3]) < jobs[-1]["groupid"]:
            yield _terse_document(jobs)
            jobs = []
        width, ways = 47 if row[0] == "5" else 41, WAYS[: 2 if row[0] == "3" else 3]
        if len(row) <= 5 + width * len(ways):
            raise ValueError(f"a terse line has only {len(row)} fields")
        flows = {way: _terse_flow(row[5 + width * number :]) for number, way in enumerate(ways)}
        jobs.append({"jobname": row[2], "groupid": int(row[3]), "error": int(row[4]), **flows})
    if jobs:
        yield _terse_document(jobs)


def _terse_flow(fields: list[str]) -> Document:
    flow = _flow(int(fields[0]) * 1024, round(int(fields[2]) * int(fields[3]) / 1000), int(fields[3]))
    flow["lat_ns"]["mean"] = float(fields[34]) * 1000
    flow["clat_ns"]["percentile"] = {at: int(value) * 1000 for at, value in (f.split("%=") for f in fields[12:32])}
    return flow


def _terse_document(jobs: list[Document]) -> Document:
    lengths: dict[tuple[str, int], list[int]] = {}
    for job in jobs:
        lengths.setdefault((job["jobname"], job["groupid"]), []).append(max(job[way]["runtime"] for way in WAYS[:2]))
    if any(min(own) < 0.9 * max(own) for own in lengths.values()):
        raise NoResult("fio's terse lines do not tell status reports from jobs. Run it with --output-format=json+")
    is_sum = len({job["groupid"] for job in jobs}) < len(jobs)
    unknown = "terse lines do not say when they ran, so whether they ran together cannot be known; they are added up"
    return {"jobs": jobs, "notes": [unknown] * is_sum}
