"""What the plan's clients need of each load host. docs/reference/check.md says where the figures come from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from cephra import drivers
from cephra.english import some_of
from cephra.node.inventory.types import Limits
from cephra.plan.build import Plan
from cephra.plan.cluster.options import MEMORY_SHARE
from cephra.plan.points import Point, spread
from cephra.plan.survey import Survey
from cephra.ra.schema import Settings
from cephra.units import size_text

FILES_EACH, THREADS_EACH, MEMORY_EACH = 16, 20, 24 * 2**20
"""Of one client, besides a socket to each OSD and its I/Os in flight."""
MEMORY_A_SOCKET = 32 * 2**10
COPIES = 2
"""Of a block in flight: the tool's, and the library's."""
SPARE_FILES, SPARE_THREADS = 64, 200
UNIT = "with `systemctl edit salt-minion`, and restart the minion"


class Demand(NamedTuple):
    files: int
    threads: int
    memory: int


def demand(tool: str, clients: int, osds: int, bytes_in_flight: int) -> Demand:
    """Of so many clients on one host."""
    sharing = clients if drivers.named(tool).is_threaded else min(clients, 1)
    return Demand(
        files=sharing * (osds + FILES_EACH) + SPARE_FILES,
        threads=clients * THREADS_EACH + SPARE_THREADS,
        memory=clients * (MEMORY_EACH + osds * MEMORY_A_SOCKET + COPIES * bytes_in_flight),
    )


def problems(plan: Plan, survey: Survey) -> Iterator[str]:
    if not plan.points:
        return
    hosts, faults = survey.hosts("client"), defaultdict(list)
    loads = {_load(point) for point in plan.points}
    loads |= {(tool, *drivers.named(tool).fill_load(plan.room)) for tool, _, _ in loads}
    by_tool = [(tool, spread(clients, hosts), in_flight) for tool, clients, in_flight in loads]
    for host in hosts:
        each = [demand(tool, len(by_host.get(host, ())), plan.osds, size) for tool, by_host, size in by_tool]
        most = Demand(*map(max, zip(*each, strict=True)))
        for fault in _shortfalls(most, survey.inventory[host].get("limits"), _memory_left(plan, survey, host)):
            faults[fault].append(host)
        for fault in _lacking(plan.settings, survey.inventory[host].get("kernel_clients")):
            faults[fault].append(host)
    yield from (f"{some_of(names)}: its clients need {fault}" for fault, names in faults.items())


def _load(point: Point) -> tuple[str, int, int]:
    """The tool, the jobs, and the bytes that each has in flight. Those beside it count as its own."""
    jobs = sum(load.jobs for load in point.loads)
    held = (load.jobs * load.queue_depth * drivers.named(load.tool).buffer_size(load) for load in point.loads)
    return point.tool, jobs, sum(held) // jobs


def _lacking(settings: Settings, found: list[str] | None) -> Iterator[str]:
    is_fuse = settings.cephfs.client == "fuse"
    for module, is_needed, mend in (
        ("rbd", settings.uses("krbd"), "Install the kernel's modules, or use tool rbd"),
        ("ceph", settings.uses("cephfs") and not is_fuse, "Install the kernel's modules, or set cephfs.client to fuse"),
        ("fuse", settings.uses("cephfs") and is_fuse, "Install the kernel's modules"),
    ):
        if is_needed and found is not None and module not in found:
            yield f"the kernel's module {module}, which it lacks. {mend}"


def _shortfalls(need: Demand, limits: Limits | None, memory: int) -> Iterator[str]:
    if limits and (files := limits.get("open_files")) and need.files > files:
        yield f"{need.files:,} open files, and may have {files:,}. Raise LimitNOFILE {UNIT}"
    if limits and (allowed := limits.get("threads")) and need.threads > allowed:
        yield f"{need.threads:,} threads, and may have {allowed:,}. Raise TasksMax {UNIT}"
    if need.memory > memory:
        mend = "Add load hosts, or set cephra.benchmark.limits"
        yield f"{size_text(need.memory)} of memory, and it has {size_text(memory)} for them. {mend}"


def _memory_left(plan: Plan, survey: Survey, host: str) -> int:
    """Beside what OSDs on the load host are told to take."""
    memory, target = int(survey.inventory[host]["memory"]), plan.config.get("osd", {}).get("osd_memory_target", "")
    of_osds = len(survey.drives(host)) * plan.layout.osds_per_drive * int(target) if target.isdigit() else 0
    return memory - min(of_osds, int(memory * MEMORY_SHARE))
