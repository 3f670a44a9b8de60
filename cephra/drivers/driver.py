"""What cephra asks of a load tool."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from cephra.drivers.data import DataBudget, DataSet, LoadHosts, SaltCall, largest_object
from cephra.drivers.task import Request, Task
from cephra.model.point import Point
from cephra.tools.results import Client

USER = "cephra"
"""The Ceph user as which the tools run."""

InCounters = Literal["exactly", "at least", "as operations", "not at all"]
"""How a point's bytes show in its pool's counters. A gateway, a file system or a clone adds I/O of its own."""
Counts = Mapping[str, Mapping[str, float]]
"""By daemon: its `requests` so far, and what else it tells."""


class Verdict(NamedTuple):
    name: str
    passed: bool | None
    detail: str


class Driver(abc.ABC):
    title: str
    """How messages and reports name the tool."""
    modes: Sequence[str]
    options: Sequence[str] = ()
    """The keys of `Options` that it takes."""
    single_passes: Sequence[str] = ()
    """The modes that meet each object or block once. They have no ramp, and may end before their time."""
    without_data: Sequence[str] = ()
    """The modes that move no data, and so need no `block_size`."""
    pool_suffix = ""
    """For a tool that cannot share a pool: it gets a twin of the workload's, whose name ends so."""
    takes_any_size = False
    """Whether `block_size` need not be whole sectors."""
    has_ramp = False
    has_rate = False
    """Whether a client can be held to a number of IOPS."""
    has_percentiles = False
    """Whether it gives a histogram of latency, at the end and each second."""
    is_threaded = False
    """Whether a host's clients are one process, and so share its limit on open files."""
    works_on: Literal["images", "objects"] | None = None
    """The data for which the plan must leave room."""

    @abc.abstractmethod
    def task(self, request: Request) -> Task:
        """On a load host: the command for one of its data set's requests."""

    @abc.abstractmethod
    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        """What one command measured. Raises NoResult. `was_ended` if cephra ended it before its time, by SIGTERM."""

    def data_set(self, hosts: LoadHosts, room: DataBudget) -> DataSet:
        return DataSet(hosts, room)

    def validate(self, point: Point) -> str | None:
        """What is wrong with a workload that the schema cannot tell."""
        return None

    def needs_objects(self, point: Point) -> bool:
        """Whether `objects_size` is written before it."""
        return self.works_on == "objects" and point.mode != "write"

    def adds_objects(self, point: Point) -> bool:
        """Whether the point itself makes new objects or files, for as long as it runs."""
        if self.works_on != "objects":
            return False
        return not self.needs_objects(point) or "put" in point.options.get("mix", {})

    def least_data(self, loads: Sequence[Point]) -> int:
        """The bytes that are written for these loads to read, however small `objects_size` is: an object a client."""
        return max((load.clients * largest_object(load) for load in loads if self.needs_objects(load)), default=0)

    def uses_endpoint(self, room: DataBudget) -> bool:
        """Whether its data goes through someone's gateways, into pools that are not cephra's."""
        return False

    def leaves_data(self, point: Point) -> bool:
        return self.works_on == "objects"

    def removal(self, pool: str, hosts: Sequence[str]) -> list[SaltCall]:
        """What takes away all that a point `leaves_data` of. It is also done after a crash."""
        return []

    def in_counters(self, point: Point, room: DataBudget) -> InCounters:
        return "exactly"

    def read_server_counters(self, point: Point, room: DataBudget) -> SaltCall | None:
        """Reads the counters of the daemons that serve it, before and after a point."""
        return None

    def cross_check(self, point: Point, clients: Sequence[Client], before: Counts, after: Counts) -> list[Verdict]:
        """Sets what the `read_server_counters` read against the clients' own counts."""
        return []

    def check_clients(self, point: Point, clients: Sequence[Client], room: DataBudget) -> list[Verdict]:
        """Judge what only this tool's clients can tell of a point."""
        return []

    def why_queues_not_full(self, point: Point) -> str | None:
        """Why its queues are not meant to stay full."""
        return None

    def buffer_size(self, point: Point) -> int:
        """What the tool holds in memory for each I/O in flight."""
        return max(map(int, point.options.get("sizes", [point.block_size])))

    def fill_load(self, room: DataBudget) -> tuple[int, int]:
        """How many clients write its data, and the bytes that each has in flight, if that can exceed a point's."""
        return 0, 0

    def early_end(self, point: Point, short: Sequence[Client], room: DataBudget) -> str | None:
        """Why these clients ended before their time, if that is no fault."""
        return None
