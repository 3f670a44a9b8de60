"""Processes that wait, already forked, until all are let go at one instant."""

from __future__ import annotations

import ctypes
import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from cephra.tools import command

WAIT_THEN_EXEC = ("sh", "-c", 'read -r _; exec "$@" </dev/null', "gate")
"""A shell that reads its standard input to the end, and then becomes the command that follows."""
PR_SET_PDEATHSIG = 1


class Gate:
    """Holds processes back on one pipe, since closing a pipe wakes all its readers at once.

    Each process also dies with the job that started it, however that job ends.
    """

    def __init__(self) -> None:
        self._read_end, self._write_end = os.pipe()
        self._is_open = False
        self._prctl = ctypes.CDLL(None).prctl

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], wait: bool = True, cwd: Path | None = None
    ) -> subprocess.Popen[bytes]:
        """Fork a command. With `wait`, it runs only once the gate is open."""
        if not shutil.which(argv[0]):
            raise command.CommandError(f"{argv[0]} is not installed")
        return command.spawn(
            [*WAIT_THEN_EXEC, *argv],
            env,
            stdin=self._read_end if wait else subprocess.DEVNULL,
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: self._prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )

    def open(self) -> None:
        """Let all waiting processes go. A second call does nothing."""
        if not self._is_open:
            self._is_open = True
            os.close(self._write_end)
            os.close(self._read_end)
