"""fio: its arguments and its live figures."""

from __future__ import annotations

import functools
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cephra.tools.fio_json import parse
from cephra.tools.results import DIRECTIONS, Flows, Rates, add_rates

__all__ = ["COMMON", "FILL", "SIGNALLED", "Reader", "on_drive", "on_images", "parse", "rates_of"]

COMMON = (
    *("--output-format=json+", "--status-interval=1", "--eta=never", "--direct=1", "--lat_percentiles=1"),
    # Otherwise every run visits the same offsets, and finds them cached.
    *("--randrepeat=0", "--norandommap"),
)
SIGNALLED = 128
"""Its exit status after SIGTERM, on which it ends its jobs and prints their results."""
FILL_BLOCK, FILL_DEPTH = 2**20, 8
FILL = {"mode": "write", "block_size": FILL_BLOCK, "queue_depth": FILL_DEPTH}
"""Writes everything once, from start to end."""


def rates_of(test: Mapping[str, Any]) -> list[int]:
    """What each job is held to: one rate, or that of its reads and that of its writes."""
    if not (rate := test.get("rate_iops")):
        return []
    reads = max(round(rate * (test.get("read_percent") or 100) / 100), 1)
    return [reads, max(rate - reads, 1)] if test.get("read_percent") else [rate]


def _pattern(test: Mapping[str, Any]) -> list[str]:
    options = [f"--rw={test['mode']}", f"--bs={test['block_size']}", f"--iodepth={test['queue_depth']}"]
    if test.get("read_percent") is not None:
        options.append(f"--rwmixread={test['read_percent']}")
    if test.get("sync"):
        options.append("--sync=1")
    if rates := rates_of(test):
        options.append(f"--rate_iops={','.join(map(str, rates))}")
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
        # As processes, its jobs would outlive a killed fio.
        "--thread",
        *_pattern(test),
        "--name=drive",
        f"--numjobs={jobs}",
        *target,
    ]


class Reader:
    """Follows fio's output. It holds one cumulative document a second; the last is the result."""

    def __init__(self) -> None:
        self._messages = self._document = self._rest = ""
        self._before: dict[tuple[int, str, int], Totals] = {}
        self.rates: Flows = {}
        self.measured_s = 0.0

    def feed(self, text: str) -> None:
        *whole, self._rest = (self._rest + text).split("\n}\n")
        for piece in whole:
            start = f"\n{piece}".find("\n{\n")
            self._messages += piece[:start] if start >= 0 else f"{piece}\n}}\n"
            self._document = f"{piece[start:]}\n}}\n" if start >= 0 else self._document
        if whole:
            self._update()

    def output(self) -> str:
        return self._messages + self._document + self._rest

    def _update(self) -> None:
        try:
            jobs = json.loads(self._document)["jobs"]
            # `job_start` moves when the ramp ends.
            now = {
                (n, way, job.get("job_start", 0)): _totals(job[way]) for n, job in enumerate(jobs) for way in DIRECTIONS
            }
        except (ValueError, KeyError):
            return
        each = [(key[1], _since(self._before.get(key, NOTHING), new)) for key, new in now.items()]
        self.rates = add_rates([{"read": rates} if way == "read" else {"write": rates} for way, rates in each])
        self._before = now
        # In the ramp fio counts I/Os and time, but no latency.
        spans = [max(job[way]["runtime"] * bool(job[way]["lat_ns"]["mean"]) for way in DIRECTIONS) for job in jobs]
        self.measured_s = min(spans, default=0) / 1000


class Totals(NamedTuple):
    ios: int
    size: int
    seconds: float
    waited_s: float
    bins: Mapping[str, int]


NOTHING = Totals(0, 0, 0, 0, {})


def _totals(figures: Mapping[str, Any]) -> Totals:
    ios, latency = figures["total_ios"], figures["lat_ns"]
    bins = latency.get("bins") or figures["clat_ns"].get("bins") or {}
    return Totals(ios, figures["io_bytes"], figures["runtime"] / 1000, ios * latency["mean"] / 1e9, bins)


@functools.cache
def _coarse(nanoseconds: str) -> str:
    """The middle of one of eight bins to each doubling, where fio has 64."""
    spare = max(int(nanoseconds).bit_length() - 4, 0)
    return str((int(nanoseconds) >> spare << spare) + (1 << spare) // 2)


def _since(old: Totals, new: Totals) -> Rates | None:
    # fio starts counting anew when the ramp ends.
    if new.ios < old.ios or new.seconds < old.seconds:
        old = NOTHING
    ios, size, seconds, waited = (
        new.ios - old.ios,
        new.size - old.size,
        new.seconds - old.seconds,
        new.waited_s - old.waited_s,
    )
    # A sliver of a second, as around the ramp's end, would give a wild rate.
    if not new.ios or seconds < 0.2:
        return None
    histogram: Counter[str] = Counter()
    for latency, count in new.bins.items() - old.bins.items():
        histogram[_coarse(latency)] += count - old.bins.get(latency, 0)
    mean = waited / ios if ios and waited > 0 else None
    return {"iops": ios / seconds, "bytes_per_s": size / seconds, "lat_mean_s": mean, "histogram": histogram}
