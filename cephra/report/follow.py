"""Keeps a run's page current until the run has ended. The conductor starts this as a process of its own."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
import time
import traceback
import warnings
from pathlib import Path

SHARE_OF_A_CORE = 1 / 30
SHARE_ON_A_BUSY_MACHINE = 1 / 300
LONGEST_PAUSE_S = 60
POLL_S = 0.5
GREATEST_NICENESS = "19"


def follow(folder: Path) -> None:
    """Write the page again and again, and once more after the run has ended."""
    # This comes before the imports, which take a second: the master may share its processors with the load.
    _lower_priority()
    # Whatever this process prints, the conductor shows as a fault.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    from cephra.report.live_page import LivePage
    from cephra.report.views import REFRESH_S
    from cephra.results.run import Run

    run = Run(folder)
    page = LivePage(folder)
    printed_errors = set()
    is_running = True
    while is_running:
        is_running = run.is_held()
        began = time.process_time()
        try:
            if (folder / "run.json").exists():
                page.write()
        except Exception as error:  # the next result may well be drawn
            if repr(error) not in printed_errors:
                printed_errors.add(repr(error))
                traceback.print_exc()
        share = SHARE_ON_A_BUSY_MACHINE if _is_busy() else SHARE_OF_A_CORE
        pause_s = max(REFRESH_S, (time.process_time() - began) / share)
        due = time.monotonic() + min(pause_s, LONGEST_PAUSE_S)
        while run.is_held() and time.monotonic() < due:
            time.sleep(POLL_S)


def _lower_priority() -> None:
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        Path("/proc/self/autogroup").write_text(GREATEST_NICENESS)  # the kernel may share processors by session first


def _is_busy() -> bool:
    return os.getloadavg()[0] > len(os.sched_getaffinity(0))


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
