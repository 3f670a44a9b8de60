"""What cephra asks of a load tool that a workload can name."""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from cephra import services
from cephra.drivers.base import BaseDriver, Host
from cephra.drivers.data import DataBudget, DataSet, LoadHosts, SaltCall, Targets, size_largest_object
from cephra.drivers.needs import Needs
from cephra.drivers.options import COMPRESSIBLE, SIZES, get_size_shares
from cephra.drivers.task import Request, Task
from cephra.model.point import Point
from cephra.model.setting import Setting
from cephra.services.service import Counts as Counts
from cephra.services.site import Secrets, Site
from cephra.tools.admin_socket import SocketCounters
from cephra.tools.generator.job import Job, Target
from cephra.tools.results import Client

COUNTING_S = 120
"""How long a service may take to give its counters."""

InCounters = Literal["exactly", "at least", "as operations", "not at all"]
"""How a point's bytes show in its pool's counters. A gateway, a file system or a clone adds I/O of its own."""
Options = Mapping[str, object]
"""The keys of a workload that its driver declares, as JSON. `Setting.read` gives one with its type."""


class Verdict(NamedTuple):
    """The outcome of one of a driver's own checks of a point."""

    name: str
    passed: bool | None
    """None for a note, which leaves the point valid."""
    detail: str


class Units(NamedTuple):
    """What a tool's figures count."""

    client: str = "one process"
    """What a workload's `clients` count, in the singular."""
    operation: str = "a read or a write"
    """What IOPS count, in the singular."""
    items: str = "objects"
    """What a mode can run out of, in the plural."""


class Driver(BaseDriver):
    """One load tool. Only `title`, `modes`, `task` and `parse` have no default."""

    title: str
    """How messages and reports name the tool."""
    units = Units()

    modes: Sequence[str]
    reading_modes: Sequence[str] = ("read", "randread")
    """The modes that write nothing."""
    single_passes: Sequence[str] = ()
    """The modes that touch each object or block once. They have no ramp, and may end before their time."""
    sizeless_modes: Sequence[str] = ()
    """The modes that move no data, and so need no `block_size`."""
    blockless_modes: Sequence[str] = ()
    """The modes that have a `block_size`, although not every operation moves a block."""

    options: Sequence[Setting[object]] = ()
    """The keys that it adds to a workload."""
    site_settings: Sequence[Setting[object]] = ()
    """The keys that it adds to the pillar, for a site to set."""
    may_need = Needs()
    """All that it needs under any settings. `find_needs` picks from this."""

    works_on: Literal["images", "objects"] | None = None
    """The data for which the plan must leave space. Files count as objects."""
    divides_data_once = False
    """Whether `objects_size` is divided among the clients of its largest point, so that fewer clients read less."""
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
    uses_librados = False
    """Whether each client is one of librados, which limits what it has in flight."""
    uses_librbd = False
    """Whether librbd's options and its exclusive lock act on its clients."""
    through_gateway = False
    """Whether its data passes through a daemon on its way to the OSDs."""
    endpoint_application: str | None = None
    """If it can use someone else's gateways: the application of the pools that those write to."""
    generator_target: str | None = None
    """If it runs `cephra-load`: the `target` of its jobs."""
    attaches_under: Sequence[str] = ()
    """The folders of a load host below which it maps devices or mounts file systems."""
    client_counters: SocketCounters | None = None
    """If its clients have admin sockets: which of their counters tell of its I/Os."""
    client_socket_folder: Path | None = None
    """Where those sockets are, unless its tasks make them in their working folders with `socket_option`."""

    # Planning, on the master.

    def validate(self, point: Point) -> str | None:
        """Say what is wrong with a workload, where the schema cannot tell."""
        return None

    def complete_options(self, options: Options, block_size: int, site: Site) -> dict[str, object]:
        """Add to a workload's options what the site sets for all workloads."""
        completed = dict(options)
        if site.compressible and block_size and COMPRESSIBLE in self.options:
            completed.setdefault(COMPRESSIBLE.name, site.compressible)
        return completed

    def find_needs(self, site: Site, options: Options) -> Needs:
        """Return what a workload with these options needs."""
        return self.may_need

    def client_access(self, site: Site, secrets: Secrets) -> dict[str, object]:
        """Return its own entries in the load hosts' clients.json. Its services add theirs."""
        return {}

    def uses_endpoint(self, site: Site) -> bool:
        """Tell whether its data goes through someone else's gateways, into pools that are not cephra's."""
        return False

    def needs_objects(self, point: Point) -> bool:
        """Tell whether `objects_size` is written before this point, for it to read."""
        return self.works_on == "objects" and point.mode != "write"

    def adds_objects(self, point: Point) -> bool:
        """Tell whether the point itself makes new objects or files, for as long as it runs."""
        return self.works_on == "objects" and not self.needs_objects(point)

    def least_data(self, loads: Sequence[Point]) -> int:
        """Return the bytes that these loads need to read, however small `objects_size` is: an object a client."""
        return max((load.clients * size_largest_object(load) for load in loads if self.needs_objects(load)), default=0)

    def derived_image(self, options: Options) -> str | None:
        """Name the kind of image that each point gets anew, if it does not work on the filled one."""
        return None

    def block_sizes(self, point: Point) -> list[int]:
        """List the sizes that a point's I/Os have."""
        return list(get_size_shares(point))

    def moves_whole_blocks(self, point: Point) -> bool:
        """Tell whether a point's throughput is its IOPS times its block size."""
        return bool(point.block_size) and point.mode not in self.blockless_modes

    def bytes_per_io(self, point: Point) -> int:
        """Return the bytes that one I/O moves."""
        return point.block_size

    def is_one_for_one(self, point: Point) -> bool:
        """Tell whether each small I/O of the same size is one operation of an OSD, as far as the options tell."""
        return SIZES.name not in point.options

    def makes_clients_contend(self, point: Point) -> bool:
        """Tell whether the workload itself has its clients wait for each other in a service, as for a lock."""
        return False

    def buffer_size(self, point: Point) -> int:
        """Return how many bytes the tool holds in memory for each I/O in flight."""
        return max(self.block_sizes(point))

    def fill_load(self, budget: DataBudget) -> tuple[int, int]:
        """Return how many clients write its data and the bytes that each has in flight, if that can top a point."""
        return 0, 0

    # Views.

    def describe(self, site: Site) -> str | None:
        """Say in a few words what serves it, for `cephra plan`."""
        return None

    def name_rate(self, point: Point) -> str:
        """Name the unit of a point's operations a second."""
        return "IOPS"

    def describe_units(self) -> str:
        """Say in a sentence what its clients and its IOPS count."""
        return f"With {self.title}, a client is {self.units.client}, and an I/O is {self.units.operation}."

    def list_method_notes(self, stored_settings: Mapping[str, object]) -> list[str]:
        """List what a report's reader must know of how it was set up, given a run's settings.json."""
        return []

    # Its data, from the master.

    def data_set(self, hosts: LoadHosts, budget: DataBudget) -> DataSet:
        """Make the object that keeps track of its data during one measuring step."""
        return DataSet(hosts, budget)

    def leaves_data(self, point: Point) -> bool:
        """Tell whether a point leaves something that must be removed."""
        return self.works_on == "objects"

    def list_removal_calls(self, pool: str, targets: Targets) -> list[SaltCall[object]]:
        """List the calls that take away what its points leave in a pool. They are also made after a crash."""
        return []

    # On a load host.

    @abc.abstractmethod
    def task(self, request: Request) -> Task:
        """Build the command for one of its data set's requests."""

    def prepare(self, request: Request, host: Host) -> Task:
        return self.task(request)

    def open_generator_target(self, job: Job, clients_file: Path) -> Target:
        """In `cephra-load`: open what a job with its `generator_target` works on."""
        raise NotImplementedError

    def require_attached(self, path: str) -> None:
        """Raise unless this path, which lies in one of `attaches_under`, leads to what cephra has attached there."""
        raise NotImplementedError

    def detach(self) -> None:
        """Unmap or unmount all that it has attached."""

    # Judging a point, on the master.

    @abc.abstractmethod
    def parse(self, output: str, point: Point, was_ended: bool) -> list[Client]:
        """Read what one command measured, or raise NoResult. `was_ended` says that cephra ended it by SIGTERM."""

    def in_counters(self, point: Point, budget: DataBudget) -> InCounters:
        """Say how the point's bytes show in its pool's counters."""
        return "exactly"

    def read_server_counters(self, point: Point, budget: DataBudget, targets: Targets) -> list[SaltCall[Counts]]:
        """List the calls that read the counters of its services. They are made before and after each point."""
        calls = []
        needs = self.find_needs(budget.site, point.options)
        for service in services.include_required(needs.services):
            hosts = [targets.admin] if service.counts_on_admin else targets.service_hosts[service.role]
            calls.append(SaltCall("counting", service.read_counters(targets.fsid), hosts, deadline_s=COUNTING_S))
        return calls

    def cross_check(self, point: Point, clients: Sequence[Client], before: Counts, after: Counts) -> list[Verdict]:
        """Set what its services counted during a point against the clients' own counts."""
        return []

    def check_clients(self, point: Point, clients: Sequence[Client], budget: DataBudget) -> list[Verdict]:
        """Judge what only this tool's clients can tell of a point."""
        return []

    def why_queues_not_full(self, point: Point) -> str | None:
        """Say why this point's queues are not meant to stay full, if they are not."""
        return None

    def early_end(self, point: Point, short: Sequence[Client], budget: DataBudget) -> str | None:
        """Say why these clients ended before their time, if that is no fault."""
        return None


def describe_duration(point: Point, short: Sequence[Client]) -> str:
    """Say when the first of these clients ended, as in `after 2.5 of 60 s`."""
    return f"after {min(client.seconds for client in short):.1f} of {point.runtime_s} s"
