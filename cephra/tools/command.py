"""Runs commands: argument lists with a deadline, never a shell."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cephra.errors import CephraError

SHOWN_LINES = 8
SHOWN_COMMAND = 160


class CommandError(CephraError):
    """A command was missing, failed or passed its deadline."""


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str


def describe(argv: Sequence[str]) -> str:
    text = shlex.join(argv)
    return text if len(text) <= SHOWN_COMMAND else text[:SHOWN_COMMAND] + " ..."


def last_lines(text: str) -> str:
    return "\n".join([line for line in text.splitlines() if line.strip()][-SHOWN_LINES:])


def spawn(argv: Sequence[str], env: Mapping[str, str] | None = None, **options: Any) -> subprocess.Popen[bytes]:
    """Start a command in a process group of its own, so that `kill` reaches its children too."""
    options.setdefault("stdin", subprocess.DEVNULL)
    environment = {**os.environ, "LC_ALL": "C.UTF-8", **(env or {})}
    try:
        return subprocess.Popen(list(argv), env=environment, start_new_session=True, **options)
    except FileNotFoundError as error:
        raise CommandError(f"{argv[0]} is not installed") from error


def kill(process: subprocess.Popen[bytes]) -> None:
    """End a process from `spawn` and its group, by id."""
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        # A process stuck on a dead drive cannot die, and must not hold up the error that says so.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)


def reap(process: subprocess.Popen[bytes]) -> None:
    """Collect a process that has closed its output, and so is about to end."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    kill(process)


def run(
    argv: Sequence[str],
    *,
    timeout: float = 60,
    stdin: str = "",
    check: bool = True,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run a command to its end. Secrets go in `stdin`, which no error repeats."""
    process = spawn(argv, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        out, err = process.communicate(stdin.encode(), timeout)
    except subprocess.TimeoutExpired as error:
        raise CommandError(f"`{describe(argv)}` did not end within {timeout:.0f} s") from error
    finally:
        kill(process)
    finished = Finished(process.returncode, out.decode(errors="replace"), err.decode(errors="replace"))
    if check and finished.status != 0:
        reason = last_lines(finished.stderr) or last_lines(finished.stdout)
        raise CommandError(f"`{describe(argv)}` exited with {finished.status}: {reason}")
    return finished


def wait_until(pending: Callable[[], str | None], timeout: float, interval: float = 1.0) -> str | None:
    """Poll until `pending` has nothing to report. Returns its last complaint if time runs out first."""
    deadline = time.monotonic() + timeout
    while (complaint := pending()) and time.monotonic() < deadline:
        time.sleep(interval)
    return complaint or None
