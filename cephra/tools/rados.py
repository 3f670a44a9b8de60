"""rados bench: its arguments, its result and its live figures."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from cephra.tools.results import Client, Flow, Flows, NoResult, Rates, plausible

NAMESPACE = "cephra"
"""cephra's objects live apart from all else in a pool, so cleaning up can reach nothing else."""
PREFIX = "benchmark_data"
MODES = {"write": "write", "read": "seq", "randread": "rand"}
MOST_OBJECTS = 2_000_000_000
"""rados bench counts objects in a signed 32-bit number. Given 2**31 or more, it may stop after its first writes."""
_TICK = re.compile(r"\s*(\d+)\s+\d+\s+\d+\s+(\d+)\s+(\S+)\s+\S+\s+\S+\s+([\d.e+-]+)\s*")

SUMMARY = re.compile(r'total[ _]time[ _]run"?[ \t]*:[ \t]*"?\d', re.IGNORECASE)
"""With its figure, as a remark may have the words alone."""


def _base(user: str, pool: str) -> list[str]:
    return ["rados", f"--id={user}", f"--pool={pool}", f"--namespace={NAMESPACE}"]


def bench(test: Mapping[str, Any], user: str, pool: str, client: int) -> list[str]:
    """Reads find the objects that the same client wrote on the same host."""
    argv = [*_base(user, pool), "bench", str(test["runtime_s"]), MODES[test["mode"]]]
    argv += ["-t", str(test["queue_depth"]), "--run-name", f"{PREFIX}_run{client}"]
    if test["mode"] == "write":
        most_objects = min(test["max_objects"], MOST_OBJECTS)
        argv += ["-b", str(test["block_size"]), "--no-cleanup", "--max-objects", str(most_objects)]
    return argv


def cleanup(user: str, pool: str) -> list[str]:
    return [*_base(user, pool), "cleanup", "--prefix", PREFIX, "-t", "64"]


def parse(text: str, name: str = "rados") -> Client:
    """The last summary in rados bench's output."""
    return parts(text, name)[-1]


def parts(text: str, name: str = "rados") -> list[Client]:
    """Every summary, as text or as JSON. The JSON is not decoded: rados bench prints other lines into it."""
    starts = [match.start() for match in SUMMARY.finditer(text)]
    if not starts:
        errors = [line.strip() for line in text.splitlines() if re.match(r"\s*(error|must)", line, re.IGNORECASE)]
        raise NoResult("rados bench printed no summary" + (f". It said: {errors[0][:200]}" if errors else ""))
    with plausible("rados bench"):
        return [_summary(text[start:end], name) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _summary(text: str, name: str) -> Client:
    """Its own IOPS and bandwidth are rounded, so the totals are used."""

    def given(label: str) -> float | None:
        # What must follow the number shows that it was not cut off.
        pattern = label.replace(" ", "[ _]") + r'(?:\(s\))?"?\s*:\s*"?([\d.e+-]+)["\s,}]'
        return float(match[1]) if (match := re.search(pattern, text, re.IGNORECASE)) else None

    def figure(label: str) -> float:
        if (value := given(label)) is None:
            raise NoResult(f"rados bench's summary lacks its {label}")
        return value

    direction = "write" if re.search(r'total[ _]writes[ _]made"?\s*:', text, re.IGNORECASE) else "read"
    ios, seconds = int(figure(f"total {direction}s made")), figure("total time run")
    if not ios or not seconds:
        raise NoResult("rados bench completed no operation")
    flow = Flow(ios, ios * int(figure(f"{direction} size")), seconds, given("average latency"))
    return Client(name, write=flow) if direction == "write" else Client(name, read=flow)


def parse_ended(text: str, test: Mapping[str, Any], name: str = "rados") -> Client:
    """A signal ends rados bench without a summary, but the line of each second has its totals so far."""
    if SUMMARY.search(text):
        return parse(text, name)
    ticks = [tick for line in text.split("\n")[:-1] if (tick := _TICK.fullmatch(line)) and int(tick[2])]
    if not ticks:
        raise NoResult("rados bench completed no operation")
    with plausible("rados bench"):
        ios, size = int(ticks[-1][2]), int(ticks[-1][2]) * test["block_size"]
        # Its first column counts lines, which come a little less often than each second.
        flow = Flow(ios, size, size / 2**20 / (float(ticks[-1][3]) or math.nan), float(ticks[-1][4]))
    return Client(name, write=flow) if test["mode"] == "write" else Client(name, read=flow)


class Reader:
    """Follows the line that rados bench prints each second."""

    def __init__(self, test: Mapping[str, Any]) -> None:
        self._writes = test["mode"] == "write"
        self._size = test["block_size"]
        self._lines: list[str] = []
        self._rest = ""
        self._before = (0, 0, 0.0)
        self.rates: Flows = {}
        self.measured_s = 0.0

    def feed(self, text: str) -> None:
        *whole, self._rest = (self._rest + text).split("\n")
        for line in whole:
            self._take(f"{line}\n")

    def _take(self, line: str) -> None:
        self._lines.append(line)
        if not (tick := _TICK.fullmatch(line)):
            return
        now = int(tick[1]), int(tick[2]), int(tick[2]) * float(tick[4])
        seconds, ios, waited = (new - old for new, old in zip(now, self._before, strict=True))
        if seconds > 0:
            self._before, self.measured_s = now, now[0]
            mean = max(waited, 0) / ios if ios else None
            rate = Rates(iops=ios / seconds, bytes_per_s=ios * self._size / seconds, lat_mean_s=mean)
            self.rates = {"write": rate} if self._writes else {"read": rate}

    def output(self) -> str:
        return "".join(self._lines) + self._rest
