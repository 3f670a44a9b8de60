"""CephFS through one mount on each load host: data with fio, and metadata with `cephra-load`."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from cephra.drivers import on_fio, on_generator
from cephra.drivers.data import Clients, DataBudget, DataSet, Fill, LoadHosts, SaltCall, Script, largest_object
from cephra.drivers.driver import Counts, InCounters, Verdict
from cephra.drivers.task import Request, Requests, Task
from cephra.model.point import Point, spread
from cephra.tools import fio
from cephra.tools.generator import output
from cephra.tools.results import Client

MOUNT = "/run/cephra/fs"
METADATA = ("create", "stat", "delete")
DATA, NAMES = "data", "names"
"""The folders in each pool's, for files that are filled and for empty ones."""
FILL_DEPTH = 8
MIB = 2**20
_NUMBER = r"(0|[1-9]\d*)"
_CLIENT_FOLDER = rf"({_NUMBER}|shared)"
_TEST_FILE = re.compile(
    rf"/[^/]+/{DATA}/{_CLIENT_FOLDER}/{_NUMBER}\.data|/[^/]+/{NAMES}/{_CLIENT_FOLDER}/{_NUMBER}\.{_NUMBER}"
)


class CephFs(on_fio.OnFio):
    title = "fio and cephra-load on CephFS"
    modes = (*on_fio.BLOCK_MODES, *METADATA)
    options = (*on_fio.PATTERNS, "directory")
    single_passes = ("stat", "delete")
    without_data = METADATA
    pool_suffix = "-fs"  # the monitors allow no RBD image in a pool of CephFS
    works_on = "objects"

    def task(self, request: Request) -> Task:
        if "client" in request:
            return on_generator.task(request, folder(request["pool"], NAMES, request["directory"], request["client"]))
        place = partial(folder, request["pool"], DATA, request["directory"])
        paths = {f"cephra-{number}": f"{place(number)}/{number}.data" for number in request["clients"]}
        argv = fio.on_files(request["test"], paths, request["size"], may_create=request.get("fills", False))
        return on_fio.task(request, argv, list(paths.values()))

    def parse(self, text: str, point: Point, was_ended: bool) -> list[Client]:
        return output.parse(text) if point.mode in METADATA else super().parse(text, point, was_ended)

    def data_set(self, hosts: LoadHosts, room: DataBudget) -> DataSet:
        return Files(hosts, room)

    def validate(self, point: Point) -> str | None:
        if point.mode in METADATA and (point.block_size or point.options.keys() & on_fio.PATTERNS):
            return f"{point.mode} works on empty files, and takes no `block_size` and no pattern"
        return super().validate(point)

    def needs_objects(self, point: Point) -> bool:
        return point.mode not in METADATA

    def least_data(self, loads: Sequence[Point]) -> int:
        """All points share one set of files, which has one for each client of the largest."""
        on_data = [load for load in loads if self.needs_objects(load)]
        return max((load.clients for load in on_data), default=0) * least_file_size(on_data)

    def removal(self, pool: str, hosts: Sequence[str]) -> list[SaltCall]:
        return [*_removal(hosts, [pool], [DATA, NAMES]), _unmounting(hosts)]

    def in_counters(self, point: Point, room: DataBudget) -> InCounters:
        return "not at all" if point.mode in METADATA else "at least"

    def read_server_counters(self, point: Point, room: DataBudget) -> SaltCall | None:
        return SaltCall("counting", "cephra_fs.counters", {}, {}, deadline_s=120, role="admin")

    def cross_check(self, point: Point, clients: Sequence[Client], before: Counts, after: Counts) -> list[Verdict]:
        if restarted := on_generator.restarted(before, after):
            return [Verdict("mds", False, restarted)]
        if point.mode not in METADATA:
            return [Verdict("mds", True, "every active MDS stayed up")]
        sent, served = sum(client.requests for client in clients), on_generator.served(before, after, point.mode)
        detail = f"the clients count {sent:,} times {point.mode}, and the MDS {served:,}; no fewer would pass"
        return [Verdict("mds", served >= sent, detail)]

    def early_end(self, point: Point, short: Sequence[Client], room: DataBudget) -> str | None:
        return on_generator.early_end(point, short, "files")


class Files(DataSet):
    """Filled files last while points use them, and empty ones for one point."""

    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        super().__init__(hosts, room)
        self._filled: tuple[str, str] | None = None
        self._may_exist: set[str] = set()
        self._pools: set[str] = set()
        self._is_mounted = False

    def requests(self, point: Point) -> Requests:
        return self._on_names(point) if point.mode in METADATA else self._on_data(point)

    def recheck(self) -> None:
        self._is_mounted = False

    def expect_leftovers(self, pool: str) -> None:
        self._pools.add(pool)
        self._may_exist = {DATA, NAMES}

    def clean(self) -> None:
        if self._may_exist:
            try:
                self._remove(DATA, NAMES)
            finally:
                self.hosts.do(_unmounting(self.hosts.names))
        self._is_mounted = False

    def _on_data(self, point: Point) -> Requests:
        directory, share = _directory(point), self.room.objects_size // self.room.data_files // MIB * MIB
        size = max(share, self.room.least_file_size)
        on_files = partial(on_fio.requests, point.tool, pool=point.pool, directory=directory, size=size)
        self._mount()
        if self._filled != (point.pool, directory):
            clients = spread(self.room.data_files, self.hosts.names)
            self._begin_anew(point, DATA, clients)
            requests = on_files(on_fio.filling(self.room), clients, fills=True)
            fault = partial(on_fio.shortfall, "files", size, clients)
            self.hosts.fill(Fill("filling files", f"fill files in {point.pool}", requests, fio.parse, fault))
            self._filled = point.pool, directory
        return on_files(on_fio.test_of(point), point.clients_on(self.hosts.names))

    def _on_names(self, point: Point) -> Requests:
        def each(test: dict[str, object]) -> Requests:
            requests = self.one_for_each_client(point, test).items()
            return {host: [{**request, "directory": _directory(point)} for request in own] for host, own in requests}

        self._mount()
        self._begin_anew(point, NAMES, point.clients_on(self.hosts.names))
        job = on_generator.job("files", point, {point.mode: 1})
        if point.mode == "create":
            return each(asdict(replace(job, most_new=self.room.most_writes(point))))
        count = max(self.room.empty_files // point.clients, 1)
        making = each(on_generator.untimed(replace(job, mix={"create": 1}, depth=FILL_DEPTH, most_new=count)))
        fault = partial(on_generator.shortfall, count)
        self.hosts.fill(Fill("making files", "make files", making, output.parse, fault))
        self._is_mounted = False  # a new mount has nothing in its cache
        self._mount()
        return each(asdict(replace(job, stock=count)))

    def _mount(self) -> None:
        if not self._is_mounted:
            everyone: Clients = {host: [] for host in self.hosts.names}
            script = Script("mount", f"By hand: mount CephFS anew at {MOUNT}.", {host: [] for host in everyone})
            self.hosts.do(SaltCall("mounting CephFS", "cephra_fs.mount", {}, everyone, script, deadline_s=900))
            self._is_mounted = True

    def _begin_anew(self, point: Point, kind: str, clients: Clients) -> None:
        self._remove(kind)
        self._pools.add(point.pool)
        self._may_exist.add(kind)
        folders = sorted({folder(point.pool, kind, _directory(point), n) for own in clients.values() for n in own})
        first = self.hosts.names[0]
        script = Script("make folders", "They must be empty.", {first: [["mkdir", "-p", *folders]]})
        arguments = {"pool": point.pool, "kind": kind, "names": [path.rpartition("/")[2] for path in folders]}
        self.hosts.do(SaltCall("making folders", "cephra_fs.make_folders", arguments, {first: []}, script))

    def _remove(self, *kinds: str) -> None:
        self._filled = None if DATA in kinds else self._filled
        found = [kind for kind in kinds if kind in self._may_exist]
        for chore in _removal(self.hosts.names, sorted(self._pools), found) if found else ():
            self.hosts.do(chore)
        self._may_exist -= set(kinds)


def least_file_size(loads: Sequence[Point]) -> int:
    """A file holds whole MiB, and at least the largest block of any of these loads."""
    return math.ceil(max(map(largest_object, loads), default=1) / MIB) * MIB


def folder(pool: str, kind: str, directory: str, client: int) -> str:
    return f"{MOUNT}/{pool}/{kind}/{'shared' if directory == 'shared' else client}"


def own_folders_pattern(pools: Sequence[str]) -> str:
    """Return a regular expression for the folders that the test makes for these pools, as seen from the root."""
    any_pool = "|".join(map(re.escape, pools))
    return rf"/({any_pool})(/({DATA}|{NAMES})(/{_CLIENT_FOLDER})?)?"


def is_test_file(path: str) -> bool:
    """Tell whether a file in one of the test's folders has a name that the test gives. `path` is from the root."""
    return bool(_TEST_FILE.fullmatch(path))


def _directory(point: Point) -> str:
    return point.options.get("directory", "private")


def _removal(hosts: Sequence[str], pools: list[str], kinds: list[str]) -> list[SaltCall]:
    arguments = {"pools": pools, "kinds": kinds, "hosts": list(hosts)}
    everyone: Clients = {host: [] for host in hosts}
    return [
        SaltCall(
            "removing files", "cephra_fs.remove_files", arguments, everyone, changes_data=True, names_foreign=True
        ),
        SaltCall("freeing their space", "cephra_fs.await_purge", {}, {}, role="admin"),
    ]


def _unmounting(hosts: Sequence[str]) -> SaltCall:
    everyone: Clients = {host: [] for host in hosts}
    return SaltCall("unmounting CephFS", "cephra_fs.unmount", {}, everyone, deadline_s=900, even_after_failure=True)
