"""The gap between points, the skew of their starts, and cephra's CPU on a load host. Run it after `make demo`.

.venv/bin/python benchmarks/points.py
"""

from __future__ import annotations

import itertools
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import in_lab
from targets import Row, report

from cephra.lab import groups
from cephra.node.inventory.host import read
from cephra.tools import fio
from cephra.tools.command import wait_until

HOST, WATCHED_S = "node3", 45


def gaps_and_skews() -> list[Row]:
    workload = {"mode": "randwrite", "clients": 3, "queue_depth": list(range(1, 22))}
    in_lab.carry_out(in_lab.sweep(workload, {"ramp": 0, "runtime": 3}))
    run = in_lab.latest()
    points = run["points"]
    gaps = [b["started"] - a["ended"] - b["settle_s"] - b["drop_caches_s"] for a, b in itertools.pairwise(points)]
    jobs = [[job for name in p["raw"] for job in fio.parse(Path(run["folder"], name).read_text())] for p in points]
    idle = [
        min(job.started or 0 for job in later) - max((job.started or 0) + job.seconds for job in earlier)
        for earlier, later in itertools.pairwise(jobs)
    ]
    return [
        Row("gap between points, median (s)", statistics.median(gaps), most=1.5),
        Row("gap between points, longest (s)", max(gaps), most=1.5),
        Row("last I/O to first I/O, with fio's own start, median (s)", statistics.median(idle)),
        Row("skew in releasing the clients, median (ms)", 1000 * statistics.median(p["start_skew_s"] for p in points)),
        Row("skew in releasing the clients, largest (ms)", 1000 * max(p["start_skew_s"] for p in points), most=10),
    ]


def fio_processes() -> list[int]:
    return [pid for pid in groups.processes(HOST) if read(Path(f"/proc/{pid}/comm")) == "fio"]


def minion_seconds(tool: int) -> float:
    """CPU time of the minion's whole service, with the jobs that have come and gone, less that of fio."""
    service = next(groups.folders(HOST)[0].glob("**/salt-minion.service/cpu.stat"))
    user, system = map(int, read(Path(f"/proc/{tool}/stat")).rpartition(")")[2].split()[11:13])
    return int(read(service).split()[1]) / 1e6 - (user + system) / os.sysconf("SC_CLK_TCK")


def cpu() -> list[Row]:
    workload = {"mode": "randrw", "read_percent": 70, "clients": 10, "queue_depth": 8}
    plan = {"ramp": 0, "runtime": WATCHED_S + 15, "images": {"size": "16MiB"}}
    conductor = subprocess.Popen(in_lab.sweep(workload, plan, roles={"client": [HOST]}), stdout=subprocess.DEVNULL)

    def timed() -> list[int]:
        return [pid for pid in fio_processes() if "--time_based" in read(Path(f"/proc/{pid}/cmdline"))]

    if complaint := wait_until(lambda: None if timed() else "the point did not start", 300):
        sys.exit(complaint)
    time.sleep(5)
    (tool,) = timed()
    before = minion_seconds(tool)
    time.sleep(WATCHED_S)
    used = minion_seconds(tool) - before
    if conductor.wait():
        sys.exit("the run failed")
    return [Row("CPU on a load host with ten jobs (% of a core)", 100 * used / WATCHED_S, most=5)]


if __name__ == "__main__":
    sys.exit(report(*gaps_and_skews(), *cpu()))
