"""Reads fio's JSON, from fio 2.1 on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from cephra.tools.results import PERCENTILES, Client, Flow, NoResult, find_documents, plausible, require_measurement

START = re.compile(r'\{\s*"(fio version|client_stats|disk_util|global options|jobs|time|timestamp|timestamp_ms)"\s*:')
"""fio begins with its version, but other programs sort the keys."""

Job = Mapping[str, Any]


def parse(text: str) -> list[Client]:
    """The jobs of the last JSON document in `text`, which may have messages around it."""
    with plausible("fio"):
        return [read_client(job) for job in list_jobs(find_fio_documents(text)[-1])]


def find_fio_documents(text: str) -> list[Any]:
    if fio_documents := [
        document
        for document in find_documents(text, START)
        if document.keys() & {"fio version", "jobs", "client_stats"}
    ]:
        return fio_documents
    raise NoResult("fio printed no JSON")


def list_jobs(document: Mapping[str, Any]) -> list[Job]:
    """List a document's jobs, without the row with their sum that fio adds in client and server mode."""
    rows = document["client_stats"] if "client_stats" in document else document["jobs"]
    jobs = [job for job in rows if job["jobname"] != "All clients"]
    if not jobs:
        raise NoResult("fio ran no job")
    for job in jobs:
        if job["error"]:
            raise NoResult(f"fio's job {job['jobname']} ended with error {job['error']}")
        if "mixed" in job and "read" not in job:
            raise NoResult("fio blended reads and writes (unified_rw_reporting)")
    return jobs


def read_client(job: Job) -> Client:
    started = require_measurement(job["job_start"]) / 1000 if job.get("job_start") else None
    return Client(str(job["jobname"]), read_flow(job["read"]), read_flow(job["write"]), started)


def read_flow(figures: Mapping[str, Any]) -> Flow | None:
    seconds = figures["runtime"] / 1000
    ios = figures["total_ios"] if "total_ios" in figures else round(figures["iops"] * seconds)
    if not ios or not seconds:
        return None
    # fio 2 counts in microseconds, and its bins are numbered, not timed. Until 2.21, its `io_bytes` are KiB.
    modern = "lat_ns" in figures
    total = figures["lat_ns" if modern else "lat"]
    completion = figures["clat_ns" if modern else "clat"]
    bytes_per_unit = 1 if modern or "io_kbytes" in figures else 1024
    per_second = 1e9 if modern else 1e6
    bins = (total.get("bins") or completion.get("bins") or {}) if modern else {}
    listed = total.get("percentile") or completion.get("percentile") or {}
    printed = {float(percent): value / per_second for percent, value in listed.items() if value}
    wanted = {key: float(fraction * 100) for key, fraction in PERCENTILES.items()}
    return Flow(
        ios=ios,
        size=figures["io_bytes"] * bytes_per_unit,
        seconds=seconds,
        lat_mean_s=total["mean"] / per_second or None,
        histogram={int(latency): int(count) for latency, count in bins.items()},
        percentiles={key: printed[percent] for key, percent in wanted.items() if percent in printed},
    )
