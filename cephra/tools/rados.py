"""rados bench: its arguments, its result and its live figures."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from cephra.tools.results import Client, Flow, NoResult

NAMESPACE = "cephra"
"""cephra's objects live apart from all else in a pool, so cleaning up can reach nothing else."""
PREFIX = "benchmark_data"
MODES = {"write": "write", "read": "seq", "randread": "rand"}
_TICK = re.compile(r"\s*(\d+)\s+\d+\s+\d+\s+(\d+)\s+\S+\s+\S+\s+\S+\s+([\d.e+-]+)\s*")


def _base(user: str, pool: str) -> list[str]:
    return ["rados", f"--id={user}", f"--pool={pool}", f"--namespace={NAMESPACE}"]


def bench(test: Mapping[str, Any], user: str, pool: str, client: int) -> list[str]:
    """Reads find the objects that the same client wrote on the same host."""
    argv = [*_base(user, pool), "bench", str(test["runtime_s"]), MODES[test["mode"]]]
    argv += ["-t", str(test["queue_depth"]), "--run-name", f"{PREFIX}_run{client}"]
    if test["mode"] == "write":
        argv += ["-b", str(test["block_size"]), "--no-cleanup", "--max-objects", str(test["max_objects"])]
    return argv


def cleanup(user: str, pool: str) -> list[str]:
    return [*_base(user, pool), "cleanup", "--prefix", PREFIX, "-t", "64"]


def parse(text: str, name: str = "rados") -> Client:
    """The summary of rados bench's text output. Its own IOPS figure is rounded, so the totals are used."""

    def figure(label: str) -> float:
        if not (match := re.search(rf"^{label}:\s+([\d.e+-]+)\s*$", text, re.MULTILINE)):
            raise NoResult("rados bench printed no summary")
        return float(match[1])

    direction = "write" if "Total writes made" in text else "read"
    ios, seconds = int(figure(f"Total {direction}s made")), figure("Total time run")
    if not ios or not seconds:
        raise NoResult("rados bench completed no operation")
    size = ios * int(figure(f"{direction.title()} size"))
    return Client(name, **{direction: Flow(ios, size, seconds, figure(r"Average Latency\(s\)"))})


class Reader:
    """Follows the line that rados bench prints each second."""

    def __init__(self, test: Mapping[str, Any]) -> None:
        self._direction = "write" if test["mode"] == "write" else "read"
        self._size = test["block_size"]
        self._lines: list[str] = []
        self._before = (0, 0, 0.0)
        self.rates: dict[str, Any] = {}

    def feed(self, line: str) -> None:
        self._lines.append(line)
        if not (tick := _TICK.fullmatch(line)):
            return
        now = int(tick[1]), int(tick[2]), int(tick[2]) * float(tick[3])
        seconds, ios, waited = (new - old for new, old in zip(now, self._before, strict=True))
        if seconds > 0:
            self._before = now
            rate = {"iops": ios / seconds, "bytes_per_s": ios * self._size / seconds}
            self.rates = {self._direction: {**rate, "lat_mean_s": max(waited, 0) / ios if ios else None}}

    def output(self) -> str:
        return "".join(self._lines)
