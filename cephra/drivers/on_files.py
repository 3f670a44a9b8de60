"""What the drivers share that work on cephra's file system: data with fio, and metadata with `cephra-load`."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial

from cephra.calls import Call
from cephra.drivers import on_fio, on_generator
from cephra.drivers.base import GENERATOR, Program
from cephra.drivers.data import (
    Clients,
    DataBudget,
    DataSet,
    Fill,
    LoadHosts,
    SaltCall,
    Targets,
    size_largest_object,
)
from cephra.drivers.driver import InCounters, Verdict
from cephra.drivers.task import Request, Requests, Task
from cephra.model.point import Point, spread_clients
from cephra.model.setting import Choice, Setting
from cephra.services import file_layout
from cephra.services.file_layout import DATA, NAMES
from cephra.services.mds import mds_await_purge
from cephra.services.service import Counts, count_between
from cephra.tools import fio
from cephra.tools.generator import output as generator_output
from cephra.tools.results import Client

METADATA_MODES = ("create", "stat", "delete")
METADATA_RATES = {"create": "files created/s", "stat": "stats/s", "delete": "files deleted/s"}
FILL_DEPTH = 8
"""How many empty files each client makes at a time, before a point that needs them."""
MIB = 2**20

DIRECTORY = Setting(
    "directory",
    Choice(("private", file_layout.SHARED)),
    "For tools on files: whether each client has a directory of its own, which is the default, or all use one.",
)


class OnFiles(on_fio.OnFio):
    """A tool that reaches cephra's file system. Every path that a subclass gets is from the root of that."""

    modes = (*on_fio.BLOCK_MODES, *METADATA_MODES)
    reading_modes = ("read", "randread", "stat")
    single_passes = ("stat", "delete")
    sizeless_modes = METADATA_MODES
    options = (*on_fio.PATTERNS, DIRECTORY)
    pool_suffix = "-fs"  # the monitors allow no RBD image in a pool of CephFS
    works_on = "objects"
    divides_data_once = True
    generator_target: str
    fill_depth = fio.FILL_DEPTH
    """How many writes each client has in flight while its file is filled."""

    @abc.abstractmethod
    def build_data_task(self, request: Request, files: dict[int, str]) -> Task:
        """On a load host: make the task of fio, given each client's file."""

    @abc.abstractmethod
    def build_metadata_task(self, request: Request, folder: str) -> Task:
        """On a load host: make one client's task of `cephra-load`."""

    @abc.abstractmethod
    def list_folder_calls(self, pool: str, kind: str, names: list[str], targets: Targets) -> list[SaltCall[None]]:
        """List the calls that make /POOL/KIND, with its data in `pool`, and the clients' folders in it."""

    @abc.abstractmethod
    def remove_files(self, pools: list[str], kinds: list[str], hosts: list[str]) -> Call[list[str]]:
        """Return the call with which these load hosts remove the test's files. It names what others put there."""

    def list_mounting_calls(self, targets: Targets) -> list[SaltCall[None]]:
        """List the calls that mount the file system anew, with nothing in the clients' caches."""
        return []

    def list_unmounting_calls(self, targets: Targets) -> list[SaltCall[object]]:
        """List the calls that undo the mounting."""
        return []

    def task(self, request: Request) -> Task:
        pool = request["pool"]
        directory = request["directory"]
        if _is_for_metadata(request):
            return self.build_metadata_task(request, _locate_folder(pool, NAMES, directory, request["client"]))
        files = {
            client: f"{_locate_folder(pool, DATA, directory, client)}/{client}.data" for client in request["clients"]
        }
        return self.build_data_task(request, files)

    def program(self, request: Request) -> Program:
        return GENERATOR if _is_for_metadata(request) else super().program(request)

    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        if point.mode in METADATA_MODES:
            return generator_output.parse(output)
        return super().parse(output, point, was_ended)

    def validate(self, point: Point) -> str | None:
        has_pattern = any(option.name in point.options for option in on_fio.PATTERNS)
        if point.mode in METADATA_MODES and (point.block_size or has_pattern):
            return f"{point.mode} works on empty files, and takes no `block_size` and no pattern"
        return super().validate(point)

    def name_rate(self, point: Point) -> str:
        return METADATA_RATES.get(point.mode, super().name_rate(point))

    def needs_objects(self, point: Point) -> bool:
        return point.mode not in METADATA_MODES

    def makes_clients_contend(self, point: Point) -> bool:
        return _get_directory(point) == file_layout.SHARED

    def least_data(self, loads: Sequence[Point]) -> int:
        """All points share one set of files, which has one for each client of the largest."""
        on_data = [load for load in loads if self.needs_objects(load)]
        return _count_data_files(on_data) * _find_least_file_size(on_data)

    def data_set(self, hosts: LoadHosts, budget: DataBudget) -> DataSet:
        return Files(self, hosts, budget)

    def list_removal_calls(self, pool: str, targets: Targets) -> list[SaltCall[object]]:
        return [*self.list_file_removal_calls([pool], [DATA, NAMES], targets), *self.list_unmounting_calls(targets)]

    def list_file_removal_calls(self, pools: list[str], kinds: list[str], targets: Targets) -> list[SaltCall[object]]:
        """List the calls that remove the test's files of these kinds, and wait until their space is free."""
        hosts = list(targets.load_hosts)
        removal = self.remove_files(pools, kinds, hosts)
        return [
            SaltCall("removing files", removal, hosts, changes_data=True, names_foreign=True),
            SaltCall("freeing their space", mds_await_purge(targets.fsid), [targets.admin]),
        ]

    def in_counters(self, point: Point, budget: DataBudget) -> InCounters:
        return "not at all" if point.mode in METADATA_MODES else "at least"

    def early_end(self, point: Point, short: Sequence[Client], budget: DataBudget) -> str | None:
        return on_generator.explain_early_end(self, point, short)


def compare_with_mds(point: Point, clients: Sequence[Client], before: Counts, after: Counts) -> Verdict:
    """Check that the metadata servers had at least as many requests as the clients of a metadata point count."""
    sent = sum(client.requests for client in clients)
    served = count_between(before, after, point.mode)
    detail = f"the clients count {sent:,} times {point.mode}, and the MDS {served:,}; no fewer would pass"
    return Verdict("mds", served >= sent, detail)


class Files(DataSet):
    """One tool's files. Filled ones last while points use them, and empty ones for one point."""

    def __init__(self, driver: OnFiles, hosts: LoadHosts, budget: DataBudget) -> None:
        super().__init__(hosts, budget)
        self._driver = driver
        self._filled: tuple[str, str] | None = None
        """The pool and the `directory` of the filled files."""
        self._kinds_that_may_exist: set[str] = set()
        self._pools: set[str] = set()
        self._is_mounted = False

    def requests(self, point: Point) -> Requests:
        if not self._is_mounted:
            self._mount_anew()
        if point.mode in METADATA_MODES:
            return self._request_metadata(point)
        return self._request_data(point)

    def recheck(self) -> None:
        self._is_mounted = False

    def expect_leftovers(self, pool: str) -> None:
        self._pools.add(pool)
        self._kinds_that_may_exist = {DATA, NAMES}

    def clean(self) -> None:
        if self._kinds_that_may_exist:
            try:
                self._remove(DATA, NAMES)
            finally:
                for unmounting in self._driver.list_unmounting_calls(self.hosts.targets):
                    self.hosts.do(unmounting)
        self._is_mounted = False

    def _request_data(self, point: Point) -> Requests:
        """All of the tool's points on data share one set of files, among which `objects_size` is divided."""
        sharing = [load for load in self.budget.loads if load.tool == point.tool and load.block_size]
        count = _count_data_files(sharing)
        size = max(self.budget.objects_size // count // MIB * MIB, _find_least_file_size(sharing))
        directory = _get_directory(point)
        request = partial(on_fio.request_each_host, point.tool, pool=point.pool, directory=directory, size=size)
        if self._filled != (point.pool, directory):
            clients = spread_clients(count, self.load_hosts)
            self._make_empty_folders(point, DATA, clients)
            test = {**on_fio.describe_fill(self.budget), "queue_depth": self._driver.fill_depth}
            writes = request(test, clients, fills=True)
            fault = partial(on_fio.find_shortfall, "files", size, clients)
            self.hosts.fill(Fill("filling files", f"fill files in {point.pool}", writes, fio.parse, fault))
            self._filled = (point.pool, directory)
        return request(on_fio.describe_test(point), point.clients_on(self.load_hosts))

    def _request_metadata(self, point: Point) -> Requests:
        request = partial(self.request_each_client, point, directory=_get_directory(point))
        self._make_empty_folders(point, NAMES, point.clients_on(self.load_hosts))
        job = on_generator.build_job(self._driver.generator_target, point, {point.mode: 1})
        if point.mode == "create":
            return request(asdict(replace(job, most_new=self.budget.most_writes(point))))
        count = max(self.budget.site.empty_files // point.clients, 1)
        making = replace(job, mix={"create": 1}, depth=FILL_DEPTH, most_new=count)
        creates = request(on_generator.describe_untimed(making))
        fault = partial(on_generator.find_shortfall, count)
        self.hosts.fill(Fill("making files", "make files", creates, generator_output.parse, fault))
        self._mount_anew()  # a new mount has nothing in its cache
        return request(asdict(replace(job, stock=count)))

    def _mount_anew(self) -> None:
        self._is_mounted = False
        for mounting in self._driver.list_mounting_calls(self.hosts.targets):
            self.hosts.do(mounting)
        self._is_mounted = True

    def _make_empty_folders(self, point: Point, kind: str, clients: Clients) -> None:
        self._remove(kind)
        self._pools.add(point.pool)
        self._kinds_that_may_exist.add(kind)
        directory = _get_directory(point)
        numbers = [client for on_host in clients.values() for client in on_host]
        names = sorted({file_layout.name_client_folder(directory, client) for client in numbers})
        for making in self._driver.list_folder_calls(point.pool, kind, names, self.hosts.targets):
            self.hosts.do(making)

    def _remove(self, *kinds: str) -> None:
        if DATA in kinds:
            self._filled = None
        existing = [kind for kind in kinds if kind in self._kinds_that_may_exist]
        if existing:
            for removal in self._driver.list_file_removal_calls(sorted(self._pools), existing, self.hosts.targets):
                self.hosts.do(removal)
        self._kinds_that_may_exist -= set(kinds)


def _is_for_metadata(request: Request) -> bool:
    """Tell a request for one client's `cephra-load` from one for fio, which runs all of a host's `clients`."""
    return "client" in request


def _count_data_files(loads: Sequence[Point]) -> int:
    return max((load.clients for load in loads), default=0)


def _find_least_file_size(loads: Sequence[Point]) -> int:
    """A file holds whole MiB, and at least the largest block of any of these loads."""
    return math.ceil(max(map(size_largest_object, loads), default=1) / MIB) * MIB


def _locate_folder(pool: str, kind: str, directory: str, client: int) -> str:
    return f"/{pool}/{kind}/{file_layout.name_client_folder(directory, client)}"


def _get_directory(point: Point) -> str:
    return DIRECTORY.read(point.options) or "private"
