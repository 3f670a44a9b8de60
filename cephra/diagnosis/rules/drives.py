"""Drives that are slow under Ceph."""

from __future__ import annotations

from collections.abc import Iterator

from cephra.diagnosis import siblings
from cephra.diagnosis.case import Case, Observed, figure
from cephra.diagnosis.rule import PRACTICE, Rule, Sign, blog
from cephra.diagnosis.siblings import Gap
from cephra.results.figures import latency, throughput

TIMES_SLOWER, LEAST_COST, FEWEST_OPS = 3, 0.05, 2
WAITS = {
    "drive_read_lat_s": ("a read", ("reads_per_s",)),
    "drive_write_lat_s": ("a write", ("writes_per_s", "replica_writes_per_s")),
    "flush_lat_s": ("a flush", ("writes_per_s", "replica_writes_per_s")),
}
OTHER_IO_BYTES_PER_S = 10 * 2**20

SLOW = Rule(
    "slow_drive",
    "A drive is slower than its siblings",
    "Compare its firmware and `nvme smart-log` with its siblings', look for a limit on its I/O, and else replace it.",
    blog("2023/reef-freeze-rbd-performance"),
    test="`salt-run state.orchestrate orch.osds` has each OSD write to its drive, without clients or network.",
    yields_to=("debug_logging", "too_few_pgs"),
    always_yields_to=("osd_short_of_cpu", "other_io", "drive_overheated"),
)


@SLOW.in_point
def _waits_for_its_drive(case: Case, point: Observed) -> Iterator[Sign]:
    """As BlueStore sees it, which takes in the queues above the kernel's own counters."""
    signs: dict[str, Sign] = {}
    for key, (what, rates) in WAITS.items():
        counts = [figure(point.osds, rate) for rate in rates]
        ops = {osd: sum(count.get(osd, 0) for count in counts) for osd in point.osds}
        waits = {osd: wait for osd, wait in figure(point.osds, key).items() if ops[osd] >= FEWEST_OPS}
        for osd, gap in siblings.above(waits, TIMES_SLOWER):
            queued_s = point.osds[osd].get("queue_lat_s", 0) * (1 - 1 / gap.ratio)
            cost = point.share_of_waiting((gap.value - gap.usual + queued_s) * ops[osd])
            if cost >= max(LEAST_COST, (osd in signs and signs[osd].cost) or 0):
                said = (
                    f"{osd} waits {latency(gap.value)} for {what} of its drive, and its siblings {latency(gap.usual)}"
                )
                signs[osd] = Sign(point.place(osd), said, gap, cost, *point.drive_of(osd))
    yield from signs.values()


OTHER_IO = Rule(
    "other_io",
    "Something besides its OSDs uses a drive",
    "Find it with `pidstat -d` or `iotop` on that host, and stop it or move it.",
    PRACTICE,
    test="Measure again while `pidstat -d 1` runs on that host.",
    lasting=True,
)


@OTHER_IO.in_point
def _more_than_its_osds_do(case: Case, point: Observed) -> Iterator[Sign]:
    for host, own in point.hosts.items():
        for name, drive in own.get("drives", {}).items():
            osds = point.osds_on(host, name)
            asked = sum(point.osd_processes.get(osd, {}).get("io_bytes_per_s", 0) for osd in osds)
            done = drive.get("read_bytes_per_s", 0) + drive.get("write_bytes_per_s", 0)
            if asked and done > max(2 * asked, asked + OTHER_IO_BYTES_PER_S):
                said = f"{drive['path']} moves {throughput(done)}, of which {throughput(asked)} is its OSDs'"
                yield Sign((host, *osds), said, Gap(done, asked), None, *point.drive_of(osds[0]))


OVERHEATED = Rule(
    "drive_overheated",
    "A drive slows itself down to cool",
    "See to that bay's airflow: blanks in empty bays, and the fans' profile in the BMC.",
    PRACTICE,
)


@OVERHEATED.in_run
def _throttled(case: Case) -> Iterator[Sign]:
    for point in (*case.bare, *case.points):
        for host, own in point.hosts.items():
            heat = figure(own.get("health", {}), "celsius")
            for name, log in own.get("health", {}).items():
                if log.get("throttled_s") or log.get("throttlings"):
                    others = sorted(value for other, value in heat.items() if other != name)
                    said = f"it throttled for {log.get('throttled_s', 0):.0f} s of {point.result['workload']}"
                    said += f", at {heat[name]:.0f} °C" if name in heat else ""
                    said += f"; its host's others are at {others[0]:.0f} to {others[-1]:.0f} °C" if others else ""
                    part = f"drive {own.get('drives', {}).get(name, {}).get('path', name)}"
                    yield Sign((host, *point.osds_on(host, name)), said, part=part, serial=name)
