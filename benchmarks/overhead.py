"""IOPS under cephra over those of the same fio jobs run bare, in turns. Run it after `make demo`.

.venv/bin/python benchmarks/overhead.py [PAIRS]
"""

from __future__ import annotations

import statistics
import subprocess
import sys
from typing import Any

import in_lab
from targets import Row, report

from cephra.node.bench import client
from cephra.results.iterations import spread
from cephra.tools import fio
from cephra.tools.results import combine

OURS = ("--output-format", "--status-interval", "--lat_percentiles")


POINTS = 5


def conducted() -> list[dict[str, Any]]:
    plan = {"ramp": 1, "runtime": 4, "iterations": POINTS}
    in_lab.carry_out(in_lab.sweep({"mode": "randread", "clients": 3, "queue_depth": 16}, plan))
    return list(in_lab.latest()["points"])


def bare(point: dict[str, Any]) -> float:
    """Without the options that are there for cephra's sake."""
    environment = [f"{key}={value}" for key, value in client.ENV.items()]
    processes = []
    for command in point["commands"]:
        argv = [*(word for word in command["argv"] if not word.startswith(OURS)), "--output-format=json"]
        started = in_lab.on(command["host"], "env", *environment, *argv)
        # A session each, as on separate hosts and under cephra: the kernel shares the cores out by session.
        processes.append(subprocess.Popen(started, stdout=subprocess.PIPE, text=True, start_new_session=True))
    jobs = [job for process in processes for job in fio.parse(process.communicate()[0])]
    return float(combine(jobs)["read"]["iops"])


def main(pairs: int) -> int:
    ratios = []
    for _ in range(pairs):
        points = conducted()
        ours = statistics.fmean(point["read"]["iops"] for point in points)
        theirs = statistics.fmean(map(bare, points))
        ratios.append(ours / theirs)
        print(f"{ours:8.0f} IOPS under cephra, {theirs:8.0f} bare", flush=True)
    found = spread(ratios)
    assert found and found["mean"] and found["ci95"]
    return report(
        Row("IOPS under cephra over bare, mean", found["mean"], least=0.97),
        Row("half of its 95% confidence interval", found["ci95"]),
    )


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 6))
