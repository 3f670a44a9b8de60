"""Times `make demo` and a second converge against their targets. Run it as root in a fresh clone.

    python3 benchmarks/demo.py

It removes any lab and the cached image first, and takes the lab down at its end.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

from targets import Row, report

ROOT = Path(__file__).resolve().parents[1]
CEPHRA = str(ROOT / ".venv/bin/cephra")
ORCHESTRATE = [str(ROOT / ".venv/bin/salt-run"), "state.orchestrate"]
GIB = 2**30


def available() -> int:
    line = next(line for line in Path("/proc/meminfo").read_text().splitlines() if line.startswith("MemAvailable"))
    return int(line.split()[1]) * 1024


def timed(*commands: list[str]) -> float:
    started = time.monotonic()
    for command in commands:
        subprocess.run(command, cwd=ROOT, check=True)
    return time.monotonic() - started


def start_afresh(*down: str) -> None:
    timed(["make", "setup"], [CEPHRA, "lab", "down", *down])
    shutil.rmtree(ROOT / ".venv")


def main() -> int:
    start_afresh("--purge")
    at_rest = lowest = available()

    def watch() -> None:
        nonlocal lowest
        while True:
            lowest = min(lowest, available())
            time.sleep(0.5)

    threading.Thread(target=watch, daemon=True).start()
    cold = timed(["make", "demo"])
    again = timed([*ORCHESTRATE, "orch.prepare"], [*ORCHESTRATE, "orch.cluster"])
    start_afresh()
    cached = timed(["make", "demo"])
    timed([CEPHRA, "lab", "down"])

    return report(
        Row("make demo, building the image (s)", cold, most=720),
        Row("make demo, image cached (s)", cached, most=360),
        Row("orch.prepare and orch.cluster again (s)", again, most=30),
        Row("peak memory (GiB)", (at_rest - lowest) / GIB, most=8),
    )


if __name__ == "__main__":
    sys.exit(main())
