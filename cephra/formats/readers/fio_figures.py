"""Parses the figures in one job's lines of fio's normal output, into the keys that its JSON would have had."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from cephra.formats.readers.fio_report import DIRECTIONS
from cephra.tools.results import NoResult

NANOSECONDS_PER_UNIT = {"nsec": 1, "usec": 1000, "msec": 10**6, "sec": 10**9}
IOPS_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6}
SECTOR_BYTES = 512
MAX_QUOTED_CHARACTERS = 100
IOS_TOLERANCE = 0.01
"""The I/Os that the rounded IOPS imply may be off by this share, and by one more for each second."""
SIZE_TOLERANCE = 0.005
"""The bytes that fio prints may be off by this share."""

FLOW_LINE = re.compile(r"\b(?P<direction>read|write|trim|mixed) *: *(?=IOPS=|io=.{0,60}iops=)", re.IGNORECASE)
_FIO_3_TOTALS = re.compile(r"IOPS=(?P<iops>[\d.]+[kKM]?),.{0,80}\((?P<size>[\d.]+ ?\w+)/(?P<ms>\d+)msec\)")
_FIO_2_TOTALS = re.compile(
    r"io= *(?P<size>[\d.]+ ?\w+) *,.{0,40}iops= *(?P<iops>[\d.]+[kKM]?) *, *runt= *(?P<ms>\d+)msec"
)
_BETWEEN_NUMBER_AND_UNIT = re.compile(r"(?<=[\d.]) ?(?=[A-Za-z])")
_LATENCY = re.compile(r"\s*(?P<name>lat|sync) \((?P<unit>\w+)\): min=.{0,40}avg= *(?P<mean>[\d.]+),")
_PERCENTILES_HEADING = re.compile(r"\s*(?P<name>\w+) percentiles \((?P<unit>\w+)\)")
_PERCENTILE = re.compile(r"(?P<percent>[\d.]{1,9})th=\[ *(?P<latency>\d+)\]")
_ISSUED = re.compile(
    r"\s*issued.{0,10}total=(?:r=)?(?P<read>\d+)[,/](?:w=)?(?P<write>\d+)"
    r"(?:[,/](?:d=)?(?P<trim>\d+))?(?:,(?P<sync>\d+))?"
)

JsonObject = dict[str, Any]
"""A document, a job, or one direction of a job, in the form of fio's JSON."""


def make_flow_document(size: float = 0, ios: int = 0, runtime_ms: int = 0) -> JsonObject:
    """Return one direction of a job, so far without latencies."""
    return {"io_bytes": round(size), "total_ios": ios, "runtime": runtime_ms, "lat_ns": {"mean": 0}, "clat_ns": {}}


def add_figures(job: JsonObject, lines: Sequence[str]) -> None:
    """Add to a job the totals and latencies in its lines. A latency belongs to the direction above it."""
    job["read"] = make_flow_document()
    job["write"] = make_flow_document()
    flow = make_flow_document()
    percentiles: dict[str, int] = {}
    unit_ns = 1
    for line in lines:
        if flow_line := FLOW_LINE.search(line):
            direction = flow_line["direction"].lower()
            if direction == "mixed" and not (job["read"]["runtime"] or job["write"]["runtime"]):
                raise NoResult("fio blended reads and writes (unified_rw_reporting)")
            flow = parse_totals(line)
            job[direction] = flow
        elif latency := _LATENCY.match(line):
            target = job.setdefault("sync", {}) if latency["name"] == "sync" else flow
            target["lat_ns"] = {"mean": float(latency["mean"]) * NANOSECONDS_PER_UNIT[latency["unit"]]}
        elif heading := _PERCENTILES_HEADING.match(line):
            # The rows below fill this table. That of the syncs is filled too, but is not kept.
            percentiles = {}
            unit_ns = NANOSECONDS_PER_UNIT[heading["unit"]]
            if heading["name"] in ("lat", "clat"):
                flow["clat_ns"]["percentile"] = percentiles
        elif line.lstrip().startswith("|"):
            for percentile in _PERCENTILE.finditer(line):
                percentiles[percentile["percent"]] = int(percentile["latency"]) * unit_ns
        elif issued := _ISSUED.match(line):
            _add_issued_counts(job, issued)


def parse_totals(line: str) -> JsonObject:
    """Parse a line such as `read: IOPS=12.3k, BW=48.0MiB/s (50.3MB/s)(2880MiB/60001msec)`."""
    totals = _FIO_3_TOTALS.search(line) or _FIO_2_TOTALS.search(line)
    if not totals:
        raise ValueError(f"`{line.strip()[:MAX_QUOTED_CHARACTERS]}`")
    number, unit = _BETWEEN_NUMBER_AND_UNIT.split(totals["size"], maxsplit=1)
    # fio 2 means KiB by KB. fio 3 puts decimal units here only with kb_base=1000.
    base = 1000 if "IOPS=" in line and "i" not in unit else 1024
    size = float(number) * base ** "BKMGTP".index(unit[0].upper())
    multiplier = IOPS_MULTIPLIERS.get(totals["iops"][-1], 1)
    iops = float(totals["iops"].rstrip("kKM")) * multiplier
    runtime_ms = int(totals["ms"])
    ios = max(round(iops * runtime_ms / 1000), 1)
    return make_flow_document(size, ios, runtime_ms)


def _add_issued_counts(job: JsonObject, issued: re.Match[str]) -> None:
    for direction in DIRECTIONS:
        if direction in job and issued[direction]:
            _use_exact_count(job[direction], int(issued[direction]))
    sync = job.setdefault("sync", {})
    sync["total_ios"] = int(issued["sync"] or 0)


def _use_exact_count(flow: JsonObject, issued_ios: int) -> None:
    """Replace a flow's rounded totals by those that its count of issued I/Os gives, if the two agree.

    The rates have three or four digits. The count of I/Os is exact, and with it their bytes if they have one size.
    """
    tolerated_ios = IOS_TOLERANCE * issued_ios + flow["runtime"] / 1000
    if not issued_ios or abs(issued_ios - flow["total_ios"]) > tolerated_ios:
        return
    flow["total_ios"] = issued_ios
    block_size = round(flow["io_bytes"] / issued_ios / SECTOR_BYTES) * SECTOR_BYTES
    exact_bytes = block_size * issued_ios
    is_power_of_two = block_size.bit_count() == 1
    if is_power_of_two and abs(exact_bytes - flow["io_bytes"]) < SIZE_TOLERANCE * flow["io_bytes"]:
        flow["io_bytes"] = exact_bytes
