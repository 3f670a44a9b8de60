"""Latency from when each I/O was due. A stalled fio issues nothing, so its own figures hold few of the late I/Os."""

from __future__ import annotations

import contextlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cephra.tools.fio_json import documents_in
from cephra.tools.results import DIRECTIONS, NoResult, Tally

OPTIONS = ("--write_lat_log=due", "--disable_slat=1")
KEY = "cephra_due"
MOST_IOS = 10_000_000
"""Of one host in one point. fio keeps its log in memory until it ends."""
GRAIN_NS = 10**6
"""The log's times are whole milliseconds, so less lateness than this does not show."""
LATENCY_BITS = 44


def added_to(output: str, folder: Path, rates: Mapping[str, int]) -> str:
    """fio's output, with what its logs in this folder say under a key of each job. `rates` are by direction."""
    with contextlib.suppress(NoResult, OSError, ValueError, KeyError):  # whoever parses the output names the fault
        document = documents_in(output)[-1]
        for number, job in enumerate(document["jobs"], 1):
            with (folder / f"due_lat.{number}.log").open() as log:
                job[KEY] = {way: vars(tally) for way, tally in of_log(log, rates).items()}
        return json.dumps(document, indent=1)
    return output


def of_log(lines: Iterable[str], rates: Mapping[str, int]) -> dict[str, Tally]:
    """A line has the millisecond of an I/O's end, its latency in nanoseconds, and its direction."""
    issued: tuple[list[int], list[int]] = [], []
    for line in lines:
        ended_ms, latency_ns, way = map(int, line.split(",", 3)[:3])
        # Those that were issued in the ramp have no place in the schedule.
        if way < len(issued) and (at_ns := (ended_ms + 1) * GRAIN_NS - latency_ns) > 0:
            issued[way].append(at_ns << LATENCY_BITS | latency_ns)
    for own in issued:
        own.sort()
    return {way: _late(own, rates[way]) for way, own in zip(DIRECTIONS, issued, strict=True) if own}


def _late(issued: Sequence[int], rate: int) -> Tally:
    """The schedule is laid by the most punctual I/O so far: fio begins it anew after its ramp, in mid-step."""
    tally, step_ns, start_ns = Tally(), 1e9 / rate, math.inf
    for number, each in enumerate(issued):
        offset_ns = (each >> LATENCY_BITS) - number * step_ns
        start_ns = min(start_ns, offset_ns)
        tally.add(each % 2**LATENCY_BITS + max(int(offset_ns - start_ns) - GRAIN_NS, 0))
    return tally
