"""What cephra asks of a load tool."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Literal

from cephra.drivers.data import Chore, DataSet, LoadHosts, Room
from cephra.drivers.point import Point
from cephra.drivers.task import Request, Task
from cephra.tools.results import Client

USER = "cephra"
"""The Ceph user as which the tools run."""


class Driver(abc.ABC):
    title: str
    """How messages and reports name the tool."""
    modes: Sequence[str]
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

    def data_set(self, hosts: LoadHosts, room: Room) -> DataSet:
        return DataSet(hosts, room)

    def removal(self, pool: str, host: str) -> Chore | None:
        """What removes the data that must not stay in a pool. It is also done after a crash."""
        return None

    def fill_load(self, room: Room) -> tuple[int, int]:
        """How many clients write its data, and the bytes that each has in flight, if that can exceed a point's."""
        return 0, 0

    def early_end(self, point: Point, short: Sequence[Client], room: Room) -> str | None:
        """Why these clients ended before their time, if that is no fault."""
        return None
