"""Runs a host's load tools together: released at an agreed time, sampled each second, ended by a deadline."""

from __future__ import annotations

import base64
import resource
import subprocess
import threading
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from cephra.node import client, tasks
from cephra.tools import command
from cephra.tools.results import add_rates

MAX_MESSAGES = 200


def pack(text: str) -> str:
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpack(packed: str) -> str:
    return zlib.decompress(base64.b64decode(packed)).decode()


class _Running:
    def __init__(self, task: tasks.Task) -> None:
        self.task = task
        self.started = self.ended = time.time()
        self.messages: list[str] = []
        self.process = command.spawn(task.argv, client.ENV, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.threads = [
            threading.Thread(target=self._follow, args=pipe, daemon=True)
            for pipe in ((self.process.stdout, task.reader.feed), (self.process.stderr, self._note))
        ]
        for thread in self.threads:
            thread.start()

    def _follow(self, pipe: IO[bytes], take: Callable[[str], None]) -> None:
        with pipe:
            for line in pipe:
                take(line.decode(errors="replace"))
        self.ended = time.time()

    def _note(self, line: str) -> None:
        self.messages = [*self.messages[-MAX_MESSAGES:], line]

    def report(self, cut_short: str | None) -> dict[str, Any]:
        running = self.process.poll() is None
        command.kill(self.process)
        for thread in self.threads:
            thread.join(5)
        return {
            "name": self.task.name,
            "argv": self.task.argv,
            "status": self.process.returncode,
            "cut_short": cut_short if running else None,
            "started": self.started,
            "ended": self.ended,
            "output": pack(self.task.reader.output()),
            "messages": "".join(self.messages),
        }


def run(
    requests: Sequence[Mapping[str, Any]],
    start_at: float,
    seconds: float,
    stop_file: Path,
    sample: Callable[[dict[str, Any]], object],
) -> list[dict[str, Any]]:
    """Run all requests until they end, one fails, `seconds` pass or `stop_file` appears. Nothing outlives this."""
    # Each client has a socket to each OSD.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    prepared = [tasks.prepare(request) for request in requests]
    running: list[_Running] = []
    try:
        running.extend(_Running(task) for task in prepared if task.is_server)
        time.sleep(max(0, start_at - time.time()))
        running.extend(_Running(task) for task in prepared if not task.is_server)
        cut_short = _watch(running, time.monotonic() + seconds, stop_file, sample)
        return [each.report(cut_short) for each in running]
    finally:
        for each in running:
            command.kill(each.process)
        stop_file.unlink(missing_ok=True)


def _watch(
    running: list[_Running], deadline: float, stop_file: Path, sample: Callable[[dict[str, Any]], object]
) -> str | None:
    next_sample = time.monotonic() + 1
    while live := [each for each in running if each.process.poll() is None]:
        if any(each.process.returncode for each in running):
            return "stopped, as another tool on this host failed"
        if stop_file.exists():
            return "stopped by the master"
        if time.monotonic() > deadline:
            return "hung, and was killed at its deadline"
        if time.monotonic() >= next_sample:
            next_sample = max(next_sample + 1, time.monotonic() + 0.5)
            if rates := add_rates([each.task.reader.rates for each in live]):
                sample(rates)
        time.sleep(0.05)
    return None
