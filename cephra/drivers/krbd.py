"""fio on the kernel's RBD: on each client's image as a device, or on one file in a file system on it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from cephra.drivers import on_fio, rbd
from cephra.drivers.data import Clients, DataBudget, DataSet, Fill, LoadHosts, SaltCall, Script
from cephra.drivers.task import Request, Requests, Task
from cephra.model.point import Point, placed
from cephra.tools import fio

LINKS, MOUNTS = "/run/cephra/rbd", "/run/cephra/rbd-mounts"
MKFS = {"xfs": ("mkfs.xfs", "-f", "-K"), "ext4": ("mkfs.ext4", "-F", "-E", "nodiscard,lazy_itable_init=0")}
"""Without discards, which would empty the image, and with nothing left to do in the background."""
FILE_SHARE, RESERVED = 0.9, 160 * 2**20
"""Of an image: the rest is the file system's."""


class Krbd(rbd.Rbd):
    title = "fio on kernel RBD"
    options = (*rbd.Rbd.options, "filesystem", "map_options")
    engine = "libaio"
    has_block_layer = True

    def task(self, request: Request) -> Task:
        pool, size, is_file = request["pool"], request["size"], request.get("is_file", False)
        images = [rbd.image_name(number, request.get("image")) for number in request["clients"]]
        paths = {image: f"{MOUNTS}/{pool}/{image}/data" if is_file else f"{LINKS}/{pool}/{image}" for image in images}
        argv = fio.on_files(request["test"], paths, size, may_create=request.get("fills", False))
        return on_fio.task(request, argv, list(paths.values()))

    def data_set(self, hosts: LoadHosts, room: DataBudget) -> DataSet:
        return Mapped(hosts, room)

    def validate(self, point: Point) -> str | None:
        if "filesystem" in point.options and ("image" in point.options or point.mode in fio.DISCARDS):
            return "`filesystem` goes with neither `image` nor discards"
        return super().validate(point)

    def leaves_data(self, point: Point) -> bool:
        return True

    def removal(self, pool: str, hosts: Sequence[str]) -> list[SaltCall]:
        unmapping = SaltCall("unmapping images", "cephra_load.unmap_images", {}, {host: [] for host in hosts})
        return [unmapping, *super().removal(pool, hosts)]


class Mapped(rbd.Images):
    """An image stays mapped while point after point wants it the same way."""

    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        super().__init__(hosts, room)
        self._mapped: dict[int, tuple[object, ...]] = {}
        self._is_shaken = False

    def requests(self, point: Point) -> Requests:
        if self._is_shaken:
            self._unmap(list(self._mapped))
            self._is_shaken = False
        requests = super().requests(point)
        if "filesystem" not in point.options:
            return requests
        return self._on_files(point, on_fio.test_of(point), point.clients_on(self.hosts.names))

    def prepare(self, point: Point) -> None:
        options, clients = point.options, range(point.first_client, point.first_client + point.clients)
        wanted = point.pool, options.get("image"), options.get("filesystem"), options.get("map_options")
        stale = [n for n in clients if not self.is_ready(point) or self._mapped.get(n) != wanted]
        self._unmap([number for number in stale if number in self._mapped])
        super().prepare(point)
        if stale:
            self._mapped |= dict.fromkeys(stale, ())
            self._map(point, placed(stale, self.hosts.names))
            self._mapped |= dict.fromkeys(stale, wanted)

    def recheck(self) -> None:
        super().recheck()
        self._is_shaken = True

    def clean(self) -> None:
        self._unmap(list(self._mapped))
        super().clean()

    def _on_files(self, point: Point, test: dict[str, object], clients: Clients, fills: bool = False) -> Requests:
        home, size = self.room.image_pools[point.pool], file_size(self.room.image_size)
        return on_fio.requests(point.tool, test, clients, pool=home, size=size, is_file=True, fills=fills)

    def _map(self, point: Point, clients: Clients) -> None:
        home, kind = self.room.image_pools[point.pool], point.options.get("image")
        filesystem, options = point.options.get("filesystem"), point.options.get("map_options", [])
        images = {host: [rbd.image_name(number, kind) for number in own] for host, own in clients.items()}
        by_hand = partial(_by_hand, home, options, filesystem)
        commands = {host: [argv for image in own for argv in by_hand(image)] for host, own in images.items()}
        script = Script(
            f"map images of {point.pool}", "It needs the links that ceph-common's udev rule makes.", commands
        )
        arguments = {"pool": home, "images": images, "options": options, "filesystem": filesystem}
        self.hosts.do(SaltCall("mapping images", "cephra_load.map_images", arguments, clients, script))
        if filesystem:
            requests = self._on_files(point, on_fio.filling(self.room), clients, fills=True)
            fault = partial(on_fio.shortfall, "files", file_size(self.room.image_size), clients)
            self.hosts.fill(Fill("filling files", f"fill files in {point.pool}", requests, fio.parse, fault))

    def _unmap(self, numbers: list[int]) -> None:
        if clients := placed(numbers, self.hosts.names):
            commands = {host: [c for n in own for c in self._undoing(n)] for host, own in clients.items()}
            script = Script("unmap images", "Those that an earlier step mapped.", commands)
            self.hosts.do(
                SaltCall("unmapping images", "cephra_load.unmap_images", {"clients": clients}, clients, script)
            )
        for number in numbers:
            del self._mapped[number]

    def _undoing(self, number: int) -> list[list[str]]:
        """By hand."""
        if not self._mapped[number]:
            return []
        pool, kind, filesystem, _ = self._mapped[number]
        home, image = self.room.image_pools[str(pool)], rbd.image_name(number, str(kind))
        unmounting = [["umount", f"{MOUNTS}/{home}/{image}"]] if filesystem else []
        return [*unmounting, rbd.command(home, "unmap", image), ["rm", f"{LINKS}/{home}/{image}"]]


def file_size(image_size: int) -> int:
    return max(min(int(image_size * FILE_SHARE), image_size - RESERVED) // 2**20, 1) * 2**20


def mapping(pool: str, image: str, options: Sequence[str]) -> list[str]:
    return rbd.command(pool, "map", *([f"--options={','.join(options)}"] if options else []), image)


def _by_hand(pool: str, options: Sequence[str], filesystem: str | None, image: str) -> list[list[str]]:
    link, folder = f"{LINKS}/{pool}/{image}", f"{MOUNTS}/{pool}/{image}"
    linking = [["mkdir", "-p", f"{LINKS}/{pool}"], ["ln", "-sfn", f"/dev/rbd/{pool}/{image}", link]]
    mounting = [[*MKFS[filesystem], link], ["mkdir", "-p", folder], ["mount", link, folder]] if filesystem else []
    return [mapping(pool, image, options), *linking, *mounting]
