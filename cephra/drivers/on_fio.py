"""What the drivers share whose tool is fio."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from cephra.drivers.data import Clients, DataBudget
from cephra.drivers.driver import Driver
from cephra.drivers.task import Request, Requests, Task
from cephra.model.point import Point
from cephra.tools import fio, fio_due, fio_options, fio_suitability
from cephra.tools.results import Client

BLOCK_MODES = ("read", "write", "randread", "randwrite", "randrw", "rw")
PATTERNS = ("sizes", "skew", "flush_every", "compressible", "jobs_per_image", "fio")
SMALLEST_DISCARD = 64 * 2**10
"""RBD drops smaller ones."""


class OnFio(Driver):
    has_ramp = has_rate = has_percentiles = is_threaded = True
    engine: fio_suitability.Engine = "libaio"
    has_block_layer = False
    """Whether its I/O passes a block device of the load host."""

    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        return fio.clients_of(output, point.mode in fio.DISCARDS)

    def validate(self, point: Point) -> str | None:
        options, discards = point.options, point.mode in fio.DISCARDS
        if "sizes" in options and point.rate_iops:
            return "fio holds a rate by its smallest block, so `rate_iops` does not go with `sizes`"
        if "skew" in options and (discards or not point.mode.startswith("rand")):
            return "`skew` goes with random reads and writes"
        if "flush_every" in options and ("write" not in point.mode and point.read_percent is None):
            return "`flush_every` goes with a mode that writes"
        if discards and (point.block_size % SMALLEST_DISCARD or "sizes" in options or point.jobs > point.clients):
            return "discards take one job on each image, and one `block_size` that is a multiple of 64KiB"
        is_on_file = self.works_on != "images" or "filesystem" in options
        job = fio_suitability.Job(self.engine, is_on_file, self.has_block_layer, point.mode, options)
        return fio_suitability.objection(job)

    def why_queues_not_full(self, point: Point) -> str | None:
        pausing = [name for name in point.options.get("fio", ()) if name in fio_options.PAUSING]
        pausing += ["flush_every"] if "flush_every" in point.options else []
        return f"with {' and '.join(pausing)}, the queues do not stay full" if pausing else None

    def early_end(self, point: Point, short: Sequence[Client], room: DataBudget) -> str | None:
        if point.mode in fio.DISCARDS and all(each.write and each.write.size >= _whole(point, room) for each in short):
            return f"had discarded everything after {min(each.seconds for each in short):.1f} of {point.runtime_s} s"
        return None


def _whole(point: Point, room: DataBudget) -> int:
    return room.image_size // point.block_size * point.block_size


def task(request: Request, argv: list[str], attached: Sequence[str] = ()) -> Task:
    """At a fixed rate the task keeps a log, so that latency counts from when an I/O was due."""
    test = request["test"]
    rates = fio.rates_by_direction(test)
    io_log = None
    if rates:
        jobs = len(request["clients"]) * test.get("options", {}).get("jobs_per_image", 1)
        schedule = fio_due.Schedule(jobs, rates, test["ramp_s"], test["runtime_s"], test["queue_depth"])
        io_log = fio_due.for_schedule(schedule)
    reader = fio.Reader(test["mode"] in fio.DISCARDS)
    return Task(request["name"], argv, reader, ramp_s=test.get("ramp_s", 0), attached=attached, io_log=io_log)


def requests(kind: str, test: Mapping[str, object], clients: Clients, **more: object) -> Requests:
    """One fio on each host."""
    return {
        host: [{"kind": kind, "name": "fio", "clients": own, "test": test, **more}] for host, own in clients.items()
    }


def test_of(point: Point) -> dict[str, object]:
    return {**asdict(point), "beside": ()}


def filling(room: DataBudget) -> dict[str, object]:
    return {**fio.FILL, **({"options": {"compressible": room.compressible}} if room.compressible else {})}


def shortfall(what: str, size: int, clients: Clients, jobs: list[Client]) -> str | None:
    whole = [job for job in jobs if job.write and job.write.size >= size]
    if len(whole) != sum(map(len, clients.values())):
        return f"fio filled only {len(whole)} of the {what} completely"
    return None
