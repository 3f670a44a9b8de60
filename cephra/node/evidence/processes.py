"""Who used a host's processors, and who had to wait for them: Ceph's daemons, the load tools, and all else."""

from __future__ import annotations

import collections
import os
import re
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from cephra.node import programs
from cephra.node.evidence.counting import known
from cephra.node.evidence.types import Evidence, Program
from cephra.node.sysfs import read

PROC = Path("/proc")
LOAD, KERNEL, SALT = "load", "kernel threads", "salt-minion"
GATEWAYS, MDS = "rgw", "mds"
SERVICES = {"radosgw": GATEWAYS, "ceph-mds": MDS, "ceph-fuse": LOAD}
"""A host's daemons of one kind count together."""
IS_KERNEL_THREAD = 0x00200000
OTHERS_KEPT = 5
OSD_NUMBER = re.compile(r"\0(?:(?:-n|--name)[\0=]osd\.|(?:-i|--id)[\0=])(\d+)")


class Process(NamedTuple):
    name: str
    """Its program if that is Ceph's, and otherwise the kernel's 15 letters. A command line may hold a secret."""
    ran_s: float
    ceph_program: str | None = None


class Thread(NamedTuple):
    name: str
    ran_s: float
    waited_s: float


class ProcessReading:
    def __init__(self, load: Collection[int]) -> None:
        self._began, self._processes = time.monotonic(), _processes()
        self._own = {pid: name for pid, each in self._processes.items() if (name := _role(pid, each, load))}
        self._threads = {pid: _threads(pid) for pid in self._own}
        self._moved = {pid: _moved(pid) for pid in self._own}

    def since(self) -> Iterator[Evidence]:
        seconds, processes = time.monotonic() - self._began, _processes()
        threads, moved = collections.defaultdict[str, list[Thread]](list), collections.defaultdict[str, float](float)
        others, everyone = collections.defaultdict[str, float](float), 0.0
        for pid, process in processes.items():
            ran_s = max(process.ran_s - self._processes.get(pid, Process("", 0)).ran_s, 0)
            everyone += ran_s
            if role := self._own.get(pid):
                threads[role] += _since(self._threads[pid], _threads(pid))
                moved[role] += max(_moved(pid) - self._moved[pid], 0)
            elif ran_s:
                others[SALT if process.name == processes[os.getpid()].name else process.name] += ran_s
        busiest = sorted(others, key=lambda name: -others[name])[:OTHERS_KEPT]
        yield {
            "own": {role: _program(own, moved[role], seconds) for role, own in threads.items() if own},
            "others": {name: known(cores=others[name] / seconds) for name in busiest},
            "all_cores": round(everyone / seconds, 3),
        }


def _processes() -> dict[int, Process]:
    found, tick_s = {}, 1 / os.sysconf("SC_CLK_TCK")
    for entry in PROC.iterdir():
        if entry.name.isdigit() and (text := read(entry / "stat")):
            name, _, rest = text.partition("(")[2].rpartition(")")
            fields = rest.split()
            ran_s = (int(fields[11]) + int(fields[12])) * tick_s
            if int(fields[6]) & IS_KERNEL_THREAD:
                found[int(entry.name)] = Process(KERNEL, ran_s)
            else:
                program = programs.ceph_program(entry)
                found[int(entry.name)] = Process(program or "".join(filter(str.isprintable, name)), ran_s, program)
    return found


def _role(pid: int, process: Process, load: Collection[int]) -> str | None:
    if process.ceph_program == programs.OSD and (number := OSD_NUMBER.search(read(PROC / str(pid) / "cmdline"))):
        return f"osd.{number[1]}"
    return LOAD if pid in load else SERVICES.get(process.ceph_program or "")


def _threads(pid: int) -> dict[str, Thread]:
    """Waiting includes the time for which a cgroup's quota holds a thread back."""
    found = {}
    try:
        entries = list((PROC / str(pid) / "task").iterdir())
    except OSError:  # it has ended
        return {}
    for entry in entries:
        if times := read(entry / "schedstat").split():
            found[entry.name] = Thread(read(entry / "comm"), int(times[0]) / 1e9, int(times[1]) / 1e9)
    return found


def _moved(pid: int) -> int:
    return sum(map(int, re.findall(r"^(?:read|write)_bytes: (\d+)", read(PROC / str(pid) / "io"), re.MULTILINE)))


def _since(before: dict[str, Thread], after: dict[str, Thread]) -> Iterator[Thread]:
    for number, now in after.items():
        then = before.get(number, Thread("", 0, 0))
        yield Thread(now.name, max(now.ran_s - then.ran_s, 0), max(now.waited_s - then.waited_s, 0))


def _program(threads: list[Thread], moved: float, seconds: float) -> Program:
    busiest = max(threads, key=lambda thread: thread.ran_s)
    found: Program = known(
        cores=sum(thread.ran_s for thread in threads) / seconds,
        waiting_cores=sum(thread.waited_s for thread in threads) / seconds,
        busiest_thread=busiest.name,
        busiest_thread_share=busiest.ran_s / seconds,
        logging_cores=sum(thread.ran_s for thread in threads if thread.name == "log") / seconds,
        io_bytes_per_s=moved / seconds,
    )
    return found
