"""Has the load hosts make and remove the data that each tool's points work on."""

from __future__ import annotations

import collections
from typing import Any

from cephra import drivers
from cephra.drivers.all_data import AllData
from cephra.drivers.data import FILL_S, Chore, Clients, Fill, Room
from cephra.drivers.driver import Counts
from cephra.drivers.point import Point
from cephra.errors import Problems
from cephra.run.measure import load
from cephra.run.measure.space import Guard
from cephra.run.session import Session


class DataSet(AllData):
    """It is also the `LoadHosts` of each tool's data."""

    def __init__(self, session: Session, room: Room | None = None) -> None:
        self.names = session.survey.hosts("client")
        self.data_changed = False
        """Since this was last reset."""
        self._session, self.room = session, room or session.plan.room
        super().__init__(self, self.room)
        for point in session.plan.points:
            self.expect_leftovers(point)

    @property
    def stirred(self) -> bool:
        """The old name of `data_changed`."""
        return self.data_changed

    @stirred.setter
    def stirred(self, value: bool) -> None:
        self.data_changed = value

    def witness(self, point: Point) -> dict[str, Counts]:
        """By workload, what the daemons that serve it have counted so far."""
        chores = {each.workload: drivers.named(each.tool).witness(each, self.room) for each in point.loads}
        answers = {name: self._ask(chore) for name, chore in chores.items() if chore}
        return {name: dict(collections.ChainMap(*own.values())) for name, own in answers.items()}

    def write_limit(self, point: Point) -> int:
        return self.room.most_writes(point)

    def do(self, chore: Chore) -> Clients:
        self.data_changed |= chore.changes_data
        self._session.progress.doing(chore.doing)
        answers = self._ask(chore)
        warnings = self._session.warnings
        warnings += [warning for warning in chore.warnings(answers) if warning not in warnings]
        return answers

    def _ask(self, chore: Chore) -> dict[str, Any]:
        survey, fleet = self._session.survey, self._session.fleet
        if not chore.role:
            return fleet.call(list(chore.clients), chore.function, chore.deadline_s, **chore.arguments)
        hosts = survey.gateway_hosts if chore.role == "rgw" else [survey.admin]
        return fleet.call(hosts, chore.function, chore.deadline_s, fsid=survey.fsid, **chore.arguments)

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
