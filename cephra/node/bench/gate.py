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

WAITING = ("sh", "-c", 'read -r _; exec "$@" </dev/null', "gate")
PR_SET_PDEATHSIG = 1


class Gate:
    """Closing a pipe wakes all its readers. A process also dies with the job that started it, however that ends."""

    def __init__(self) -> None:
        self._waiting, self._holding = os.pipe()
        self._open = False
        self._prctl = ctypes.CDLL(None).prctl

    def spawn(
        self, argv: Sequence[str], env: Mapping[str, str], wait: bool = True, cwd: Path | None = None
    ) -> subprocess.Popen[bytes]:
        if not shutil.which(argv[0]):
            raise command.CommandError(f"{argv[0]} is not installed")
        return command.spawn(
            [*WAITING, *argv],
            env,
            stdin=self._waiting if wait else subprocess.DEVNULL,
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: self._prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )

    def open(self) -> None:
        if not self._open:
            self._open = True
            os.close(self._holding)
            os.close(self._waiting)
