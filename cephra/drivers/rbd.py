"""fio's rbd engine: each client has an image of its own, and each job on it is one librbd client."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from cephra.drivers import on_fio
from cephra.drivers.data import Clients, DataBudget, DataSet, Fill, LoadHosts, SaltCall, Script
from cephra.drivers.driver import USER, InCounters
from cephra.drivers.task import Request, Requests, Task
from cephra.model.point import Point, placed
from cephra.tools import fio
from cephra.tools.fio_suitability import Engine

SCRATCH, SNAPSHOT = ".cephra-scratch", "cephra"
"""The end of the name of a thin image or a clone, and the name of a snapshot. They last for one point."""
NO_MERGING = {"CEPH_ARGS": "--rbd_io_scheduler=none"}
"""librbd would send neighbouring small writes as one, and fio would count many times the cluster's operations."""


class Rbd(on_fio.OnFio):
    title = "fio on RBD"
    modes = (*on_fio.BLOCK_MODES, *fio.DISCARDS)
    options: Sequence[str] = (*on_fio.PATTERNS, "image")
    single_passes = fio.DISCARDS
    works_on = "images"
    engine: Engine = "rbd"

    def task(self, request: Request) -> Task:
        images = [image_name(number, request.get("image")) for number in request["clients"]]
        argv = fio.on_images(request["test"], USER, request["pool"], images, request.get("size", 0))
        return replace(on_fio.task(request, argv), environment=NO_MERGING)

    def data_set(self, hosts: LoadHosts, room: DataBudget) -> DataSet:
        return Images(hosts, room)

    def validate(self, point: Point) -> str | None:
        if point.options.get("image") == "thin" and point.mode not in ("write", "randwrite"):
            return "a thin image reads back zeros without asking a drive, so `image: thin` goes with writes only"
        return super().validate(point)

    def fill_load(self, room: DataBudget) -> tuple[int, int]:
        return room.images, fio.FILL_DEPTH * fio.FILL_BLOCK

    def leaves_data(self, point: Point) -> bool:
        return "image" in point.options

    def removal(self, pool: str, hosts: Sequence[str]) -> list[SaltCall]:
        return [SaltCall("removing snapshots", "cephra_load.drop_derived", {"pool": pool}, {hosts[0]: []})]

    def in_counters(self, point: Point, room: DataBudget) -> InCounters:
        if point.mode in fio.DISCARDS:
            return "as operations"
        return "at least" if point.options.keys() & {"image", "filesystem"} else "exactly"


class Images(DataSet):
    """They are filled once, and stay for later runs. What is derived from them is made anew for each point."""

    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        super().__init__(hosts, room)
        self._filled: set[tuple[str, int]] = set()
        self._derived: set[tuple[str, int]] = set()

    def requests(self, point: Point) -> Requests:
        self.prepare(point)
        clients, home = point.clients_on(self.hosts.names), self.room.image_pools[point.pool]
        image = point.options.get("image")
        return on_fio.requests(
            point.tool, on_fio.test_of(point), clients, pool=home, size=self.room.image_size, image=image
        )

    def is_ready(self, point: Point) -> bool:
        """Whether `prepare` has nothing to do."""
        own = self._images_of(point)
        is_plain = "image" not in point.options and point.mode not in fio.DISCARDS
        return is_plain and own <= self._filled and not own & self._derived

    def prepare(self, point: Point) -> None:
        own, clients = self._images_of(point), point.clients_on(self.hosts.names)
        self._drop(own & self._derived)
        if not own <= self._filled:
            self._fill(point.pool)
        if kind := point.options.get("image"):
            self._derived |= own
            self.hosts.do(self._deriving(point.pool, kind, clients))
        if point.mode in fio.DISCARDS and kind != "clone":
            self._filled -= own
            self._mark(point.pool, clients, 0)

    def recheck(self) -> None:
        """A killed client may have left its image locked."""
        self._filled.clear()

    def clean(self) -> None:
        self._drop(set(self._derived))

    def step_aside(self) -> None:
        self.clean()
        self._filled.clear()

    def _images_of(self, point: Point) -> set[tuple[str, int]]:
        return {(point.pool, point.first_client + number) for number in range(point.clients)}

    def _drop(self, images: set[tuple[str, int]]) -> None:
        for pool in sorted({pool for pool, _ in images}):
            home = self.room.image_pools[pool]
            clients = placed(sorted(number for own, number in images if own == pool), self.hosts.names)
            commands = {host: [argv for each in own for argv in dropping(home, each)] for host, own in clients.items()}
            script = Script(f"remove what was derived in {pool}", "Not each of them need exist.", commands, False)
            arguments = {"pool": home, "clients": clients}
            self.hosts.do(
                SaltCall(
                    "removing snapshots", "cephra_load.drop_derived", arguments, clients, script, changes_data=True
                )
            )
        self._derived -= images

    def _fill(self, pool: str) -> None:
        """An image that was never written reads back as zeros, at a speed that no drive has."""
        home, size = self.room.image_pools[pool], self.room.image_size
        unknown = [number for number in range(self.room.images) if (pool, number) not in self._filled]
        making = self._making(pool, placed(unknown, self.hosts.names))
        if unfilled := {host: own for host, own in self.hosts.do(making).items() if own}:
            requests = on_fio.requests("rbd", on_fio.filling(self.room), unfilled, pool=home)
            fault = partial(on_fio.shortfall, "images", size, unfilled)
            emptying = replace(making, doing="emptying the unfinished images")
            self.hosts.fill(Fill("filling images", f"fill images in {pool}", requests, fio.parse, fault, emptying))
            self._mark(pool, unfilled, size)
        self._filled |= {(pool, number) for number in unknown}

    def _mark(self, pool: str, clients: Clients, size: int) -> None:
        arguments = {"pool": self.room.image_pools[pool], "size": size, "clients": clients, **self._style()}
        self.hosts.do(SaltCall("filling images", "cephra_load.mark_filled", arguments, clients, deadline_s=600))

    def _style(self) -> dict[str, object]:
        """What an earlier run's image must also have in common with the plan's."""
        given = {"options": list(self.room.image_options), "compressible": self.room.compressible}
        return {key: value for key, value in given.items() if value}

    def _making(self, pool: str, clients: Clients) -> SaltCall:
        home, size = self.room.image_pools[pool], self.room.image_size
        data_pool, more = None if home == pool else pool, self.room.image_options
        commands = {host: [creation(home, n, size, data_pool, more) for n in own] for host, own in clients.items()}
        script = Script(f"make images in {pool}", "An image for each client of this host.", commands)
        arguments = {"pool": home, "size": size, "clients": clients, "data_pool": data_pool, **self._style()}
        return SaltCall("making images", "cephra_load.make_images", arguments, clients, script)

    def _deriving(self, pool: str, kind: str, clients: Clients) -> SaltCall:
        home, size = self.room.image_pools[pool], self.room.image_size
        options = creation_options(size, None if home == pool else pool, self.room.image_options)
        commands = {host: [c for n in own for c in derivation(home, n, kind, options)] for host, own in clients.items()}
        script = Script(f"derive images in {pool}", f"For a point on `image: {kind}`.", commands)
        arguments = {"pool": home, "clients": clients, "kind": kind, "options": options}
        return SaltCall("deriving images", "cephra_load.derive_images", arguments, clients, script)


def image_name(client: int, kind: str | None = None) -> str:
    return f"cephra-{client}" + (SCRATCH if kind in ("thin", "clone") else "")


def creation_options(size: int, data_pool: str | None, more: Sequence[str] = ()) -> list[str]:
    return [f"--size={size // 2**20}M", *([f"--data-pool={data_pool}"] if data_pool else []), *more]


def command(pool: str, *words: str) -> list[str]:
    return ["rbd", f"--id={USER}", f"--pool={pool}", *words]


def creation(pool: str, client: int, size: int, data_pool: str | None, more: Sequence[str] = ()) -> list[str]:
    """The command that makes a client's image."""
    return command(pool, "create", *creation_options(size, data_pool, more), image_name(client))


def derivation(pool: str, client: int, kind: str, options: Sequence[str]) -> list[list[str]]:
    """`options` are those of `creation_options`."""
    snapshot, scratch = f"{image_name(client)}@{SNAPSHOT}", image_name(client, kind)
    if kind == "thin":
        return [command(pool, "create", *options, scratch)]
    cloning = command(pool, "clone", "--rbd-default-clone-format=2", *options[1:], snapshot, f"{pool}/{scratch}")
    return [command(pool, "snap", "create", "--no-progress", snapshot), *([cloning] if kind == "clone" else [])]


def dropping(pool: str, client: int) -> list[list[str]]:
    name = image_name(client)
    return [command(pool, "rm", name + SCRATCH), command(pool, "snap", "rm", f"{name}@{SNAPSHOT}")]
