"""The data that a tool's points work on. A run has the load hosts make it; an export writes the same steps as files."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple, Protocol

from cephra.drivers.task import Request, Requests
from cephra.model.point import Point
from cephra.tools.results import Client

DELETION_S = 6 * 3600
FILL_S = 48 * 3600
SMALLEST = 4096
"""What BlueStore gives to the smallest object."""

Clients = Mapping[str, list[int]]
"""The numbers of each load host's clients."""


@dataclass(frozen=True)
class DataBudget:
    """What the plan grants to test data."""

    images: int
    image_size: int
    image_pools: Mapping[str, str]
    """For each pool, the one that holds its images' headers."""
    objects_size: int
    writable: Mapping[str, float]
    """For each pool, the bytes that the clients of one point may add to it."""
    image_options: Sequence[str] = ()
    """For `rbd create`."""
    compressible: int = 0
    """In percent, of what images and files are filled with."""
    data_files: int = 0
    """Among how many files on CephFS `objects_size` is divided."""
    empty_files: int = 0
    is_own_s3: bool = True
    """Whether cephra placed the gateways, and so knows their pools and counters."""
    least_file_size: int = 2**20
    """Of each of the `data_files`."""

    def most_writes(self, point: Point) -> int:
        """How many objects each client may write before the cluster would be too full."""
        writable = int(self.writable[point.pool])
        writable -= chance_excess(point, writable)
        return max(writable // point.clients // max(point.block_size, SMALLEST), 1)


def largest_object(point: Point) -> int:
    """The room that the largest of a point's objects takes."""
    return max(SMALLEST, point.block_size, *map(int, point.options.get("sizes", ())))


def chance_excess(point: Point, size: int) -> int:
    """By how much objects that are meant to hold `size` bytes can exceed that, as each draws its size from `sizes`."""
    mean, largest = max(point.block_size, SMALLEST), largest_object(point)
    if largest == mean or size <= 0:
        return 0
    # The variance of their sum is under size * largest. This is four standard deviations.
    by_chance = 4 * math.sqrt(size * largest)
    if_all_are_largest = size / mean * (largest - mean)
    return int(min(by_chance, if_all_are_largest))


class Script(NamedTuple):
    name: str
    about: str
    commands: Mapping[str, Sequence[list[str]]]
    """By host."""
    stop_on_error: bool = True


@dataclass(frozen=True)
class SaltCall:
    """A Salt function that load hosts run between points."""

    doing: str
    function: str
    arguments: Mapping[str, object]
    clients: Clients
    """The hosts that run it, and for which of their clients."""
    script: Script | None = None
    """The same without Salt, for an export."""
    deadline_s: float = DELETION_S
    changes_data: bool = False
    """If so, the drives must come to rest before the next point."""
    role: str | None = None
    """`admin` or `rgw`, for one that those hosts run in place of load hosts. It is also given the cluster's `fsid`."""
    names_foreign: bool = False
    """If so, each host answers with what it did not remove, because someone else made it."""
    even_after_failure: bool = False
    """If so, it is done though an earlier chore of the same removal has failed."""

    def warnings(self, answers: Mapping[str, Sequence[str]]) -> list[str]:
        """Say what this chore left in place, given each host's answer."""
        if not self.names_foreign:
            return []
        return [f"cephra did not make {what}, so that stays." for host in sorted(answers) for what in answers[host]]


@dataclass(frozen=True)
class Fill:
    """Load that writes data, for as long as that takes."""

    doing: str
    name: str
    """Of its file in an export."""
    requests: Requests
    parse: Callable[[str], list[Client]]
    fault: Callable[[list[Client]], str | None] = lambda clients: None
    undo: SaltCall | None = None
    """Gives the space back, should it be stopped because the cluster is too full."""


class LoadHosts(Protocol):
    names: list[str]

    def do(self, chore: SaltCall) -> Clients:
        """For a chore that makes data, the answer has the clients whose data is still to be filled."""

    def fill(self, fill: Fill) -> None: ...


class DataSet:
    """Lasts for one measuring step. As it stands here it has no data, and each client is a process."""

    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        self.hosts, self.room = hosts, room

    def requests(self, point: Point) -> Requests:
        """Put the point's data in place, and say what each load host is to run on it."""
        return self.one_for_each_client(point, asdict(point))

    def would_be_lost(self, point: Point) -> bool:
        """Whether this point does away with data that earlier points need, if they are to be tried again."""
        return False

    def recheck(self) -> None:
        """After a fault, take nothing for granted that a killed client can have spoilt."""

    def expect_leftovers(self, pool: str) -> None:
        """A run that was cut off may have left data in this pool."""

    def clean(self) -> None:
        """Remove the data that must not stay."""

    def step_aside(self) -> None:
        """Another tool needs the same images, or the same room."""
        self.clean()

    def one_for_each_client(self, point: Point, test: Mapping[str, object]) -> Requests:
        def request(client: int) -> Request:
            name = f"{point.tool}{client}"
            return {"kind": point.tool, "name": name, "pool": point.pool, "client": client, "test": test}

        return {host: list(map(request, own)) for host, own in point.clients_on(self.hosts.names).items()}
