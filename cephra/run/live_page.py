"""The process that keeps a run's report current, apart from the conductor so that drawing delays no point."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from pathlib import Path

from cephra.node.sysfs import read
from cephra.tools import command

LAST_PAGE_S = 15
LOG = "live-page.log"


class LivePage:
    def __init__(self, folder: Path) -> None:
        argv, self._log = [sys.executable, "-m", "cephra.report.html.follow", str(folder)], folder / LOG
        with self._log.open("w") as log:
            self._process = command.spawn(argv, stdout=subprocess.DEVNULL, stderr=log)

    def stop(self) -> None:
        command.kill(self._process)

    def close(self) -> None:
        """Once its run has ended, it writes the page a last time and ends too."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(LAST_PAGE_S)
        self.stop()
        if not read(self._log):
            self._log.unlink(missing_ok=True)

    def warnings(self) -> list[str]:
        said = read(self._log).splitlines()
        return [f"The live page was not always current: {said[-1]}. See {self._log}"] if said else []
