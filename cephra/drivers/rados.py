"""rados bench: one process for each client."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from cephra.drivers.data import FILL_S, DataBudget, DataSet, Fill, LoadHosts, SaltCall, Script
from cephra.drivers.driver import USER, Driver
from cephra.drivers.task import Request, Requests, Task
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.tools import rados
from cephra.tools.results import Client

FILL_DEPTH = 16


class Rados(Driver):
    title = "rados bench"
    modes = tuple(rados.MODES)
    works_on = "objects"

    def task(self, request: Request) -> Task:
        test = request["test"]
        return Task(request["name"], rados.bench(test, USER, request["pool"], request["client"]), rados.Reader(test))

    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        return [rados.parse_ended(output, asdict(point)) if was_ended else rados.parse(output)]

    def data_set(self, hosts: LoadHosts, room: DataBudget) -> DataSet:
        return Objects(hosts, room)

    def removal(self, pool: str, hosts: Sequence[str]) -> list[SaltCall]:
        return [_removal(pool, hosts[0])]

    def early_end(self, point: Point, short: Sequence[Client], room: DataBudget) -> str | None:
        after = f"after {min(client.seconds for client in short):.1f} of {point.runtime_s} s"
        if point.mode == "read":
            return f"ran out of objects {after}"
        if point.mode == "write" and all(each.write and each.write.ios >= room.most_writes(point) for each in short):
            return f"stopped {after}, before the cluster was too full"
        if point.mode == "write" and all(each.write and each.write.ios >= rados.MOST_OBJECTS for each in short):
            return f"stopped {after}, at the most objects that rados bench can count"
        return None


class Objects(DataSet):
    """They last only while points read them."""

    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        super().__init__(hosts, room)
        self._readable: tuple[str, int, int] | None = None
        self._pools_used: set[str] = set()

    def requests(self, point: Point) -> Requests:
        if point.mode == "write":
            self._begin_anew(point.pool)
            return self.one_for_each_client(point, {**asdict(point), "max_objects": self.room.most_writes(point)})
        if self._readable != _objects_of(point):
            self._begin_anew(point.pool)
            writes = self.one_for_each_client(point, to_read(point, self.room))
            self.hosts.fill(Fill("writing objects to read", "write objects to read", writes, rados.parts))
            self._readable = _objects_of(point)
        return self.one_for_each_client(point, asdict(point))

    def would_be_lost(self, point: Point) -> bool:
        return self._readable is not None and (point.mode == "write" or self._readable != _objects_of(point))

    def expect_leftovers(self, pool: str) -> None:
        self._pools_used.add(pool)

    def clean(self) -> None:
        self._readable = None
        for pool in sorted(self._pools_used):
            self.hosts.do(_removal(pool, self.hosts.names[0]))
            self._pools_used.remove(pool)

    def _begin_anew(self, pool: str) -> None:
        self.clean()
        self._pools_used.add(pool)


def to_read(point: Point, room: DataBudget) -> dict[str, object]:
    """The test that writes the objects which a point reads."""
    each = max(room.objects_size // point.clients // point.block_size, 1)
    if each > rados.MOST_OBJECTS:
        raise CephraError(
            f"{point.workload}: each client would read {each:,} objects, and rados bench can count "
            f"{rados.MOST_OBJECTS:,}. Use more clients, larger objects or a smaller `objects_size`"
        )
    depth = min(point.queue_depth, FILL_DEPTH, each)
    return {**asdict(point), "mode": "write", "queue_depth": depth, "runtime_s": FILL_S, "max_objects": each}


def _removal(pool: str, host: str) -> SaltCall:
    script = Script("remove objects", "Removes the objects of all hosts.", {host: [rados.cleanup(USER, pool)]})
    function = "cephra_load.remove_objects"
    return SaltCall("removing objects", function, {"pool": pool}, {host: []}, script, changes_data=True)


def _objects_of(point: Point) -> tuple[str, int, int]:
    return point.pool, point.block_size, point.clients
