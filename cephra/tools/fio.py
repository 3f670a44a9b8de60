"""fio: its arguments, its result and its live figures."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from cephra.tools.results import DIRECTIONS, Client, Flow, NoResult, add_rates

COMMON = (
    *("--output-format=json+", "--status-interval=1", "--eta=never", "--direct=1", "--lat_percentiles=1"),
    # Otherwise every run visits the same offsets, and finds them cached.
    *("--randrepeat=0", "--norandommap"),
)
FILL = {"mode": "write", "block_size": 2**20, "queue_depth": 8}
"""Writes everything once, from start to end."""


def _pattern(test: Mapping[str, Any]) -> list[str]:
    options = [f"--rw={test['mode']}", f"--bs={test['block_size']}", f"--iodepth={test['queue_depth']}"]
    if test.get("read_percent") is not None:
        options.append(f"--rwmixread={test['read_percent']}")
    if test.get("runtime_s"):
        options += ["--time_based", f"--runtime={test['runtime_s']}", f"--ramp_time={test['ramp_s']}"]
    return options


def on_images(test: Mapping[str, Any], user: str, pool: str, images: Sequence[str]) -> list[str]:
    """One job, and so one librbd client, on each image."""
    jobs = [option for image in images for option in (f"--name={image}", f"--rbdname={image}")]
    return [
        "fio",
        *COMMON,
        "--ioengine=rbd",
        f"--clientname={user}",
        f"--pool={pool}",
        *_pattern(test),
        *jobs,
    ]


def on_drive(test: Mapping[str, Any], path: str, offset: int, size: int) -> list[str]:
    """`jobs` jobs within one region of a drive. Sequential jobs get a part of it each."""
    jobs = test.get("jobs", 1)
    region = [f"--offset={offset}", f"--size={size}"]
    if not test["mode"].startswith("rand"):
        part = size // jobs // test["block_size"] * test["block_size"]
        region = [f"--offset={offset}", f"--size={part}", f"--offset_increment={part}"]
    target = ["--filename=" + path.replace(":", r"\:"), "--allow_file_create=0", *region]
    return [
        "fio",
        *COMMON,
        "--ioengine=libaio",
        *_pattern(test),
        "--name=drive",
        f"--numjobs={jobs}",
        *target,
    ]


def parse(text: str) -> list[Client]:
    """The jobs of the last JSON document in `text`, which may have messages around it."""
    starts = [match.start() for match in re.finditer(r'\{\s*"fio version"', text)]
    if not starts:
        raise NoResult("fio printed no JSON")
    try:
        jobs = json.JSONDecoder().raw_decode(text, starts[-1])[0]["jobs"]
        for job in jobs:
            if job["error"]:
                raise NoResult(f"fio's job {job['jobname']} ended with error {job['error']}")
        return [Client(job["jobname"], _flow(job["read"]), _flow(job["write"])) for job in jobs]
    except (ValueError, KeyError) as error:
        raise NoResult(f"fio's JSON is cut short or not of fio 3: {error}") from error


def _flow(figures: Mapping[str, Any]) -> Flow | None:
    if not figures["total_ios"] or not figures["runtime"]:
        return None
    bins = figures["lat_ns"].get("bins") or figures["clat_ns"].get("bins") or {}
    return Flow(
        ios=figures["total_ios"],
        size=figures["io_bytes"],
        seconds=figures["runtime"] / 1000,
        lat_mean_s=figures["lat_ns"]["mean"] / 1e9,
        histogram={int(latency): count for latency, count in bins.items()},
    )


class Reader:
    """Follows fio's output line by line. It holds one cumulative document a second; the last is the result."""

    def __init__(self) -> None:
        self._messages: list[str] = []
        self._lines: list[str] = []
        self._document = ""
        self._before: list[Client] = []
        self.rates: dict[str, Any] = {}

    def feed(self, line: str) -> None:
        if self._lines or line == "{\n":
            self._lines.append(line)
        else:
            self._messages.append(line)
        if line == "}\n" and self._lines:
            self._document, self._lines = "".join(self._lines), []
            self._update()

    def output(self) -> str:
        return "".join([*self._messages, self._document, *self._lines])

    def _update(self) -> None:
        try:
            clients = parse(self._document)
        except NoResult:
            return
        before = self._before if len(self._before) == len(clients) else [Client("")] * len(clients)
        self.rates = add_rates(
            [
                {way: _since(getattr(old, way), getattr(new, way)) for way in DIRECTIONS}
                for old, new in zip(before, clients, strict=True)
            ]
        )
        self._before = clients


def _since(old: Flow | None, new: Flow | None) -> dict[str, Any] | None:
    if new is None:
        return None
    # fio starts counting anew when the ramp ends.
    if old is None or new.ios < old.ios or new.seconds < old.seconds:
        old = Flow(0, 0, 0, 0)
    ios, seconds = new.ios - old.ios, new.seconds - old.seconds
    if seconds <= 0:
        return None
    waited = new.lat_mean_s * new.ios - old.lat_mean_s * old.ios
    return {
        "iops": ios / seconds,
        "bytes_per_s": (new.size - old.size) / seconds,
        "lat_mean_s": waited / ios if ios else None,
    }
