"""The process that keeps a run's report current, apart from the conductor so that drawing delays no point."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from pathlib import Path

from cephra.tools import command

LAST_PAGE_S = 15


class LivePage:
    def __init__(self, folder: Path) -> None:
        argv = [sys.executable, "-m", "cephra.report.follow", str(folder)]
        self._process = command.spawn(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def stop(self) -> None:
        command.kill(self._process)

    def close(self) -> None:
        """Once its run has ended, it writes the page a last time and ends too."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(LAST_PAGE_S)
        self.stop()
