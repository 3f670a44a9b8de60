"""The process that keeps a run's report current. It is apart from the conductor, so that drawing delays no point."""

from __future__ import annotations

import contextlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cephra.master.access import Master
from cephra.tools import command
from cephra.tools.sysfs import read

LAST_PAGE_S = 15
"""How long the process may take to write the page of a run that has ended."""
LOG = "live-page.log"


@dataclass(frozen=True)
class LivePage:
    process: subprocess.Popen[Any]
    log: Path

    def stop(self) -> None:
        command.kill(self.process)

    def close(self) -> None:
        """Wait for the process, which writes the page a last time once its run has ended."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(LAST_PAGE_S)
        self.stop()
        if not read(self.log):
            self.log.unlink(missing_ok=True)

    def warnings(self) -> list[str]:
        errors = read(self.log).splitlines()
        if not errors:
            return []
        return [f"The live page was not always current: {errors[-1]}. See {self.log}"]


def start(master: Master, run_folder: Path) -> LivePage:
    """Start the process for a run."""
    log = run_folder / LOG
    with log.open("w") as stream:
        process = master.start_program([sys.executable, "-m", "cephra.report.follow", str(run_folder)], stream)
    return LivePage(process, log)
