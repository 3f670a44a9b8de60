"""The time and the size of the report of a run as large as Micron's, with made-up figures.

.venv/bin/python benchmarks/report.py
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import made_up
import targets
from targets import Row


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="cephra-") as folder:
        run = made_up.run(Path(folder))
        started = time.monotonic()
        page = subprocess.check_output([Path(sys.executable).parent / "cephra", "report", run.folder], text=True)
        return targets.report(
            Row("results in the run", len(run.results)),
            Row("cephra report (s)", time.monotonic() - started, most=10),
            Row("its size (MB)", Path(page.strip()).stat().st_size / 1e6, most=10),
        )


if __name__ == "__main__":
    sys.exit(main())
