"""The CPU time in which `cephra --help` and `cephra runs` answer.

.venv/bin/python benchmarks/startup.py
"""

from __future__ import annotations

import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import made_up
import targets
from targets import Row

REPEATS = 9
RUNS = 5
MOST_S = 0.5


def read_children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure_cpu_s(folder: Path, *arguments: str) -> float:
    """Return the command's median CPU time. Unlike the time on the clock, it hardly grows on a busy machine."""
    argv = [str(Path(sys.executable).with_name("cephra")), *arguments]
    times = []
    for _ in range(REPEATS):
        before = read_children_cpu_s()
        subprocess.run(argv, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        times.append(read_children_cpu_s() - before)
    return statistics.median(times)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="cephra-") as name:
        folder = Path(name)
        for seed in range(RUNS):
            made_up.run(folder / "runs", seed)
        return targets.report(
            Row("cephra --help (CPU s)", measure_cpu_s(folder, "--help"), most=MOST_S),
            Row(f"cephra runs, of {RUNS} as large as Micron's (CPU s)", measure_cpu_s(folder, "runs"), most=MOST_S),
        )


if __name__ == "__main__":
    sys.exit(main())
