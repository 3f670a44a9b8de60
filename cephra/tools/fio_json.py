"""Reads fio's JSON, from fio 2.1 on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cephra.tools.results import PERCENTILES, Client, Flow, NoResult, documents, plausible

START = re.compile(r'\{\s*"fio version"')
UNKNOWN_ETA = 2**31 - 1

Job = Mapping[str, Any]


def parse(text: str) -> list[Client]:
    """The jobs of the last JSON document in `text`, which may have messages around it."""
    with plausible("fio"):
        return [_client(job) for job in _jobs(_documents(text)[-1])]


def parts(text: str) -> list[list[Client]]:
    """Each set of jobs that ran together. Runs appended to one file, and groups behind a stonewall, did not."""
    with plausible("fio"):
        found = _documents(text)
        final = [this for this, later in zip(found, [*found[1:], None], strict=True) if not _is_interim(this, later)]
        sets = [[_client(job) for job in jobs] for document in final for jobs in _together(_jobs(document))]
    if idle := [client.name for clients in sets for client in clients if not client.seconds]:
        said = " ".join(text[: text.index("{")].split())[:200]
        raise NoResult(f"fio's job {idle[0]} neither read nor wrote{said and f'. fio said: {said}'}")
    return sets


def _documents(text: str) -> list[Any]:
    if found := documents(text, START):
        return found
    raise NoResult("fio printed no JSON")


def _jobs(document: Mapping[str, Any]) -> list[Job]:
    """In client and server mode, fio adds a row with the sum."""
    rows = document["client_stats"] if "client_stats" in document else document["jobs"]
    if not (jobs := [job for job in rows if job["jobname"] != "All clients"]):
        raise NoResult("fio ran no job")
    for job in jobs:
        if job["error"]:
            raise NoResult(f"fio's job {job['jobname']} ended with error {job['error']}")
        if "mixed" in job and "read" not in job:
            raise NoResult("fio blended reads and writes (unified_rw_reporting)")
    return jobs


def _is_interim(document: Mapping[str, Any], later: Mapping[str, Any] | None) -> bool:
    """Whether `later` continues it, as with --status-interval."""
    if later is None:
        return False
    if any(0 < job.get("eta", 0) < UNKNOWN_ETA for job in document.get("jobs", ())):
        return True
    longest = max(job[way]["runtime"] for job in _jobs(later) for way in ("read", "write"))
    return bool(later.get("timestamp_ms", longest) - longest < document.get("timestamp_ms", 0))


def _together(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    groups: dict[int, list[Job]] = {}
    for job in jobs:
        groups.setdefault(job["groupid"], []).append(job)
    current: list[Job] = []
    for group in groups.values():
        if current and not _joins(group[0], current):
            yield current
            current = []
        current += group
    yield current


def _joins(job: Job, earlier: Sequence[Job]) -> bool:
    """Whether a new group ran beside the ones before it."""
    if all(each.get("job_start") for each in (job, *earlier)):
        halfway = max(each["job_start"] + _client(each).seconds * 500 for each in earlier)
        return bool(job["job_start"] < halfway)
    options = job.get("job options", {})
    return "new_group" in options and not {"stonewall", "wait_for_previous"} & options.keys()


def _client(job: Job) -> Client:
    started = job["job_start"] / 1000 if job.get("job_start") else None
    return Client(str(job["jobname"]), _flow(job["read"]), _flow(job["write"]), started)


def _flow(figures: Mapping[str, Any]) -> Flow | None:
    seconds = figures["runtime"] / 1000
    ios = figures["total_ios"] if "total_ios" in figures else round(figures["iops"] * seconds)
    if not ios or not seconds:
        return None
    # fio 2 counts in KiB and microseconds, and its bins are numbered, not timed.
    modern = "lat_ns" in figures
    total, completion = (figures[name + "_ns" * modern] for name in ("lat", "clat"))
    per_second = 1e9 if modern else 1e6
    bins = (total.get("bins") or completion.get("bins") or {}) if modern else {}
    listed = total.get("percentile") or completion.get("percentile") or {}
    printed = {float(share): value / per_second for share, value in listed.items() if value}
    return Flow(
        ios=ios,
        size=figures["io_bytes"] * (1 if modern else 1024),
        seconds=seconds,
        lat_mean_s=total["mean"] / per_second or None,
        histogram={int(latency): int(count) for latency, count in bins.items()},
        percentiles={key: printed[at] for key, share in PERCENTILES.items() if (at := float(share * 100)) in printed},
    )
