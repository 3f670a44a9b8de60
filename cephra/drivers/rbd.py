"""fio's rbd engine: one job, and so one librbd client, on an image of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial

from cephra.drivers.data import Chore, Clients, DataSet, Fill, LoadHosts, Room, Script
from cephra.drivers.driver import USER, Driver
from cephra.drivers.point import Point, spread
from cephra.drivers.task import Request, Requests, Task
from cephra.tools import fio
from cephra.tools.results import Client


class Rbd(Driver):
    title = "fio on RBD"
    modes = ("read", "write", "randread", "randwrite", "randrw", "rw")
    has_ramp = has_rate = has_percentiles = is_threaded = True
    works_on = "images"

    def task(self, request: Request) -> Task:
        test, images = request["test"], [image_name(number) for number in request["clients"]]
        argv = fio.on_images(test, USER, request["pool"], images)
        return Task(request["name"], argv, fio.Reader(), ramp_s=test.get("ramp_s", 0))

    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        return fio.parse(output)

    def data_set(self, hosts: LoadHosts, room: Room) -> DataSet:
        return Images(hosts, room)

    def fill_load(self, room: Room) -> tuple[int, int]:
        return room.images, fio.FILL_DEPTH * fio.FILL_BLOCK


class Images(DataSet):
    """They are filled once, and stay for later runs."""

    def __init__(self, hosts: LoadHosts, room: Room) -> None:
        super().__init__(hosts, room)
        self._filled: set[str] = set()

    def requests(self, point: Point) -> Requests:
        if point.pool not in self._filled:
            self._fill(point.pool)
            self._filled.add(point.pool)
        return _on_images(self.room.image_pools[point.pool], asdict(point), spread(point.clients, self.hosts.names))

    def recheck(self) -> None:
        """A killed client may have left its image locked."""
        self._filled.clear()

    def _fill(self, pool: str) -> None:
        """An image that was never written reads back as zeros, at a speed that no drive has."""
        home = self.room.image_pools[pool]
        if not (unfilled := {host: own for host, own in self.hosts.do(self._making(pool)).items() if own}):
            return
        requests, fault = _on_images(home, fio.FILL, unfilled), partial(self._shortfall, unfilled)
        emptying = replace(self._making(pool), doing="emptying the unfinished images")
        self.hosts.fill(Fill("filling images", f"fill images in {pool}", requests, fio.parse, fault, emptying))
        arguments = {"pool": home, "size": self.room.image_size, "clients": unfilled}
        self.hosts.do(Chore("filling images", "cephra_load.mark_filled", arguments, unfilled, deadline_s=600))

    def _making(self, pool: str) -> Chore:
        home, size = self.room.image_pools[pool], self.room.image_size
        clients, data_pool = spread(self.room.images, self.hosts.names), None if home == pool else pool
        commands = {host: [creation(home, each, size, data_pool) for each in own] for host, own in clients.items()}
        script = Script(f"make images in {pool}", "An image for each client of this host.", commands)
        arguments = {"pool": home, "size": size, "clients": clients, "data_pool": data_pool}
        return Chore("making images", "cephra_load.make_images", arguments, clients, script)

    def _shortfall(self, unfilled: Clients, jobs: list[Client]) -> str | None:
        whole = [job for job in jobs if job.write and job.write.size >= self.room.image_size]
        if len(whole) != sum(map(len, unfilled.values())):
            return f"fio filled only {len(whole)} of the images completely"
        return None


def image_name(client: int) -> str:
    return f"cephra-{client}"


def creation_options(size: int, data_pool: str | None) -> list[str]:
    return [f"--size={size // 2**20}M", *([f"--data-pool={data_pool}"] if data_pool else [])]


def creation(pool: str, client: int, size: int, data_pool: str | None) -> list[str]:
    """The command that makes a client's image."""
    return ["rbd", f"--id={USER}", f"--pool={pool}", "create", *creation_options(size, data_pool), image_name(client)]


def _on_images(pool: str, test: Mapping[str, object], clients: Clients) -> Requests:
    return {
        host: [{"kind": "rbd", "name": "fio", "pool": pool, "clients": own, "test": test}]
        for host, own in clients.items()
    }
