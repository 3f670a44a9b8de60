"""The time of `orch.cluster` over that of the same cephadm commands from a script, in turns, each in a new lab.

    .venv/bin/python benchmarks/cluster.py [PAIRS]

It replaces a running lab, and takes the last one down.
"""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable

import by_hand as manual
import in_lab
from targets import Row, report


def by_hand() -> None:
    manual.hosts()
    manual.daemons()
    manual.storage("cephra")


def by_cephra() -> None:
    in_lab.carry_out(in_lab.orchestration("cluster"))


def timed(build: Callable[[], None]) -> float:
    in_lab.anew()
    in_lab.carry_out(in_lab.orchestration("prepare"))
    started = time.monotonic()
    build()
    print(f"{build.__name__}: {(seconds := time.monotonic() - started):.1f} s", flush=True)
    return seconds


def main(pairs: int) -> int:
    try:
        theirs, ours = map(sum, zip(*((timed(by_hand), timed(by_cephra)) for _ in range(pairs)), strict=True))
    finally:
        subprocess.run([in_lab.CEPHRA, "lab", "down"], check=False)
    return report(Row("orch.cluster over the same commands by hand", ours / theirs, most=1))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
