"""Has the load hosts make and remove the data that each tool's points work on."""

from __future__ import annotations

from cephra import drivers
from cephra.drivers.data import FILL_S, Chore, Clients, Fill, Room
from cephra.drivers.point import Point
from cephra.drivers.task import Requests
from cephra.errors import Problems
from cephra.run.measure import load
from cephra.run.measure.space import Guard
from cephra.run.session import Session


class DataSet:
    """The data of all tools together. It is also the `LoadHosts` of each."""

    def __init__(self, session: Session, room: Room | None = None) -> None:
        self.names = session.survey.hosts("client")
        self.data_changed = False
        """Since this was last reset."""
        self._session, self.room = session, room or session.plan.room
        self._by_tool = {tool: driver.data_set(self, self.room) for tool, driver in drivers.DRIVERS.items()}
        for point in session.plan.points:
            self._by_tool[point.tool].expect_leftovers(point.pool)

    @property
    def stirred(self) -> bool:
        """The old name of `data_changed`."""
        return self.data_changed

    @stirred.setter
    def stirred(self, value: bool) -> None:
        self.data_changed = value

    def requests(self, point: Point) -> Requests:
        return self._by_tool[point.tool].requests(point)

    def would_lose_objects(self, point: Point) -> bool:
        return self._by_tool[point.tool].would_be_lost(point)

    def write_limit(self, point: Point) -> int:
        return self.room.most_writes(point)

    def recheck(self) -> None:
        for data in self._by_tool.values():
            data.recheck()

    def clean(self) -> None:
        for data in self._by_tool.values():
            data.clean()

    def do(self, chore: Chore) -> Clients:
        self.data_changed |= chore.changes_data
        self._session.progress.doing(chore.doing)
        return self._session.fleet.call(list(chore.clients), chore.function, chore.deadline_s, **chore.arguments)

    def fill(self, fill: Fill) -> None:
        self.data_changed = True
        assert self._session.telemetry
        guard = Guard(self._session.telemetry.cluster)
        filled = load.run(self._session, fill.doing, fill.requests, FILL_S, 0, guard.reason_to_stop)
        if guard.too_full:
            if fill.undo:
                self.do(fill.undo)
            raise guard.too_full
        clients, problems = filled.clients(fill.parse)
        if problems:
            raise Problems(problems)
        if fault := fill.fault(clients):
            raise Problems([fault])
