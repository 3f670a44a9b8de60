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

    rows = [
        ("make demo, building the image (s)", cold, 720),
        ("make demo, image cached (s)", cached, 360),
        ("orch.prepare and orch.cluster again (s)", again, 30),
        ("peak memory (GiB)", (at_rest - lowest) / GIB, 8),
    ]
    for name, value, target in rows:
        print(f"{name:42}{value:7.1f}   target {target:<4}{'' if value <= target else 'MISSED'}")
    return int(any(value > target for _, value, target in rows))


if __name__ == "__main__":
    sys.exit(main())
