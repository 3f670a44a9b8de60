"""Runs a host's load tools together: released at an agreed time, sampled each second, ended by a deadline."""

from __future__ import annotations

import base64
import codecs
import contextlib
import lzma
import math
import os
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from cephra import drivers, files
from cephra.drivers.load_host import ENV
from cephra.drivers.task import Request
from cephra.node.bench import tasks
from cephra.node.bench.control import Ended
from cephra.node.bench.gate import Gate
from cephra.node.inventory import limits
from cephra.node.sysfs import read
from cephra.tools import command
from cephra.tools.generator.job import PROGRAM
from cephra.tools.results import add_rates, by_direction

MAX_MESSAGES = 16_000
LATE = "was not started, as the order came late"
FINISHED = "finished"
LOOK_S = 0.2
FAREWELL_S = 3
"""Asked to end, fio gives up its images' locks. Killed, it leaves them for the next client to wait on."""
FINISHING_S = 60
"""For a tool whose result is wanted, and which first waits for its I/Os in flight."""
FOLLOWER_S = 20
"""For the follower of a tool's log to write its result, once the tool has ended."""
RUN_MAIN = "import importlib, sys; sys.path.insert(0, sys.argv.pop(1)); importlib.import_module(sys.argv.pop(1)).main()"


def _own_program(module: str, *arguments: str) -> list[str]:
    """The command that runs a module's `main`. A minion has cephra only as code that Salt has synced."""
    return [sys.executable, "-I", "-c", RUN_MAIN, str(Path(__file__).parents[3]), module, *arguments]


GENERATOR = _own_program("cephra.tools.generator.__main__")


def pack(text: str) -> str:
    """A job's return crosses Salt's event buses, which limit its size. zlib would give twice the size."""
    return base64.b64encode(lzma.compress(text.encode(), preset=0)).decode()


def unpack(packed: str) -> str:
    return lzma.decompress(base64.b64decode(packed)).decode()


class Report(TypedDict):
    """How one tool ran. Times are by this host's clock."""

    name: str
    argv: list[str]
    status: int | None
    cut_short: str | None
    """Why it was ended without a result."""
    late: bool
    """The order came after the agreed start, so nothing was started."""
    finished: bool
    """It was told to end early, with a result."""
    ready: float
    started: float
    ended: float
    stalled_s: float
    output: str
    """For `unpack`."""
    messages: str


class _Running:
    def __init__(self, task: tasks.Task, gate: Gate, pipes: selectors.BaseSelector, folder: Path) -> None:
        self.task, self._folder = task, folder
        folder.mkdir()
        for path in task.attached:
            drivers.require_attached(path)
        self._argv = task.io_log.prepare(task.argv, folder) if task.io_log else task.argv
        self._follower: subprocess.Popen[bytes] | None = None
        if task.io_log and task.io_log.follower:
            self._follower = gate.spawn(_own_program(*task.io_log.follower), {}, wait=False, cwd=folder)
        argv = [*GENERATOR, *self._argv[1:]] if self._argv[0] == PROGRAM else self._argv
        self.process = gate.spawn(argv, {**ENV, **task.environment}, wait=not task.is_server, cwd=folder)
        self.ready = self.started = self.ended = time.time()
        self.messages = ""
        self.cut_short: str | None = None
        self.finished = False
        self.open_pipes = 2
        self.progressed: float | None = None
        self.stalled_s = 0.0
        for pipe, take in ((self.process.stdout, self._read), (self.process.stderr, self._note)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, (self, take, codecs.getincrementaldecoder("utf-8")("replace")))

    def _read(self, text: str) -> None:
        reader, before = self.task.reader, self.task.reader.rates
        reader.feed(text)
        if reader.rates is not before and any(rate["iops"] for rate in by_direction(reader.rates).values()):
            self.note_progress()

    def note_progress(self) -> None:
        now = time.time()
        if self.progressed:
            paused_s = now - max(self.progressed, self.started + self.task.ramp_s)
            # The ramp begins once all clients have connected, which takes many of them seconds.
            measured_s = self.task.reader.measured_s if self.task.ramp_s else math.inf
            self.stalled_s = max(self.stalled_s, min(paused_s, measured_s))
        self.progressed = now

    def _note(self, text: str) -> None:
        self.messages = (self.messages + text)[-MAX_MESSAGES:]

    def kill(self) -> None:
        command.kill(self.process)
        if self._follower:
            command.kill(self._follower)

    def _output(self) -> str:
        """What the tool printed, and the figures from its log if it ended with a result."""
        output = self.task.reader.output()
        has_result = not self.cut_short and (self.finished or not self.process.returncode)
        if not self.task.io_log or not has_result:
            return output
        if self._follower:
            with contextlib.suppress(subprocess.TimeoutExpired):
                _, complaints = self._follower.communicate(timeout=FOLLOWER_S)
                self._note(complaints.decode(errors="replace"))
        return self.task.io_log.added_to(output, self._folder)

    def report(self, late: bool) -> Report:
        output = self._output()
        return {
            "name": self.task.name,
            "argv": self._argv,
            "status": self.process.returncode,
            "cut_short": self.cut_short,
            "late": late,
            "finished": self.finished,
            "ready": self.ready,
            "started": self.started,
            "ended": self.ended,
            "stalled_s": self.stalled_s,
            "output": pack(output),
            "messages": self.messages,
        }


def finish(stop_file: Path, after_s: float) -> None:
    """Have the `run` with this file end its tools in good order, so long after their start."""
    files.write_text(_finish_file(stop_file), str(float(after_s)))


def _finish_file(stop_file: Path) -> Path:
    return stop_file.with_name(f"{stop_file.name}.finish")


def run(
    requests: Sequence[Request],
    start_at: float,
    seconds: float,
    stop_file: Path,
    sample: Callable[[Mapping[str, object]], object],
    ended: Ended = lambda: None,
    punctual: bool = False,
    spawned: Callable[[list[int]], object] = lambda pids: None,
) -> list[Report]:
    """Run all requests until they end, one fails, `seconds` pass, `stop_file` appears or `ended` says so.

    Nothing outlives this. If `punctual`, nothing is started after `start_at`.
    """
    limits.raise_open_files()  # each client has a socket to each OSD
    running: list[_Running] = []
    cleanup = contextlib.ExitStack()
    gate, pipes = Gate(), selectors.DefaultSelector()
    scratch = tempfile.TemporaryDirectory(prefix="cephra-load-", dir=stop_file.parent)

    def stopped() -> str | None:
        return "stopped by the master" if stop_file.exists() else ended()

    try:
        prepared = cleanup.enter_context(tasks.prepared(requests))
        running.extend(_Running(task, gate, pipes, Path(scratch.name, str(n))) for n, task in enumerate(prepared))
        spawned([each.process.pid for each in running])
        with _urgently():
            late = punctual and time.time() > start_at
            if not (reason := LATE if late else _await(start_at, stopped)):
                for each in running:
                    each.started = time.time()
                gate.open()
        reason = reason or _watch(running, pipes, seconds, stopped, sample, _finish_file(stop_file))
        _end(running, pipes, reason)
        return [each.report(late) for each in running]
    finally:
        for each in running:
            each.kill()
        gate.open()
        pipes.close()
        scratch.cleanup()
        stop_file.unlink(missing_ok=True)
        _finish_file(stop_file).unlink(missing_ok=True)
        cleanup.close()


@contextlib.contextmanager
def _urgently() -> Iterator[None]:
    """To wake on time on a busy host. The tools are forked by now, and do not inherit this."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, *before)


def _await(start_at: float, stopped: Ended) -> str | None:
    while not (reason := stopped()):
        if (left := start_at - time.time()) <= LOOK_S:
            time.sleep(max(left, 0))
            break
        time.sleep(LOOK_S / 2)
    return reason


def _drain(pipes: selectors.BaseSelector, wait_s: float) -> None:
    for key, _ in pipes.select(wait_s):
        each, take, decoder = key.data
        if data := os.read(key.fd, 2**20):
            take(decoder.decode(data))
            continue
        pipes.unregister(key.fileobj)
        each.open_pipes -= 1
        if not each.open_pipes:
            each.ended = time.time()
            each.note_progress()
            command.reap(each.process)


def _watch(
    running: list[_Running],
    pipes: selectors.BaseSelector,
    seconds: float,
    stopped: Ended,
    sample: Callable[[Mapping[str, object]], object],
    finish_file: Path,
) -> str | None:
    began, finish_s = time.monotonic(), math.inf
    sampled = looked = 0.0
    while live := [each for each in running if each.process.returncode is None]:
        if any(each.process.returncode for each in running):
            return "stopped, as another tool on this host failed"
        if (elapsed := time.monotonic() - began) > seconds:
            return "hung, and was killed at its deadline"
        if elapsed - looked > LOOK_S:
            looked = elapsed
            if reason := stopped():
                return reason
            finish_s = float(read(finish_file) or math.inf)
        if elapsed >= finish_s:
            return FINISHED
        # Also without figures: it tells the conductor that this job lives.
        if int(elapsed) > sampled:
            sampled = int(elapsed)
            fresh = [each for each in live if time.time() - (each.progressed or 0) < 2 and not each.task.is_beside]
            times = {"second": sampled, "measured_s": min(each.task.reader.measured_s for each in live)}
            sample({**add_rates([each.task.reader.rates for each in fresh]), **times})
        _drain(pipes, min(1 - elapsed % 1, 2.5 * LOOK_S, finish_s - elapsed))
    return None


def _end(running: list[_Running], pipes: selectors.BaseSelector, reason: str | None) -> None:
    live = [each for each in running if each.process.poll() is None]
    for each in live:
        each.cut_short, each.finished = (None, True) if reason == FINISHED else (reason, False)
        with contextlib.suppress(ProcessLookupError):
            each.process.terminate()
    deadline = time.monotonic() + (FINISHING_S if reason == FINISHED else FAREWELL_S)
    while pipes.get_map() and time.monotonic() < deadline:
        _drain(pipes, LOOK_S)
    for each in live:
        command.kill(each.process)
        if each.open_pipes:
            each.ended = time.time()
