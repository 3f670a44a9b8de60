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


def follow(folder: Path) -> None:
    # Before the imports, which take a second: the master may share its processors with the load.
    with contextlib.suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        Path("/proc/self/autogroup").write_text("19")  # the kernel may share processors by session first
    # Whatever it prints, the conductor shows as a fault.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    from cephra.report.html.page import REFRESH_S, Page
    from cephra.results.record import Run

    page, running, faults = Page(run := Run(folder)), True, set()
    while running:
        running, began = run.is_held(), time.process_time()
        try:
            if (folder / "run.json").exists():
                page.write()
        except Exception as error:  # the next result may well be drawn
            if repr(error) not in faults:
                faults.add(repr(error))
                traceback.print_exc()
        # A small share of a core, and smaller still on a busy machine; but once a minute in any case.
        share = 1 / 300 if _is_busy() else 1 / 30
        due = time.monotonic() + min(max(REFRESH_S, (time.process_time() - began) / share), 60)
        while run.is_held() and time.monotonic() < due:
            time.sleep(0.5)


def _is_busy() -> bool:
    return os.getloadavg()[0] > len(os.sched_getaffinity(0))


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
