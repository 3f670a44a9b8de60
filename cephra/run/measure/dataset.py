"""Has the load hosts make and remove the data that each tool's points work on."""

from __future__ import annotations

import collections
from dataclasses import replace
from typing import Any

from cephra import drivers
from cephra.drivers.all_data import AllData
from cephra.drivers.data import FILL_S, Clients, DataBudget, Fill, SaltCall
from cephra.drivers.driver import Counts
from cephra.drivers.task import Requests
from cephra.errors import Problems
from cephra.model.point import READING, Point
from cephra.plan.cluster.services import find_targets
from cephra.run.measure import endpoint_space, load
from cephra.run.measure.guard import Guard
from cephra.run.measure.neighbours import Neighbours
from cephra.run.measure.space import SpaceWatch
from cephra.run.session import Session


class DataSet(AllData):
    """It is also the `LoadHosts` of each tool's data."""

    def __init__(self, session: Session, room: DataBudget, neighbours: Neighbours) -> None:
        self.targets = find_targets(session.survey)
        self.data_changed = False
        """Since this was last reset."""
        self._session, self._neighbours = session, neighbours
        self._granted, self._writable = room.writable, dict(room.writable)
        self.room = replace(room, writable=self._writable)
        self._has_stock_at_endpoint = False
        super().__init__(self, self.room)
        for point in session.plan.points:
            self.expect_leftovers(point)

    def requests(self, point: Point) -> Requests:
        """Before anything is written through an `s3_endpoint`, its room is counted anew."""
        has_stock = self._has_stock_at_endpoint and not self.would_lose_objects(point)
        self._has_stock_at_endpoint = False
        self._writable.update(self._granted)
        for each in point.loads:
            if drivers.named(each.tool).uses_endpoint(self.room.site):
                is_reading = each.mode in READING
                if not (is_reading and has_stock):
                    self.clean()
                    free = endpoint_space.grant(self._session, each, self.room.objects_size)
                    self._writable[each.pool] = min(self._granted[each.pool], free)
                has_stock = is_reading
        requests = super().requests(point)
        self._has_stock_at_endpoint = has_stock
        return requests

    def read_server_counters(self, point: Point) -> dict[str, Counts]:
        """By workload, what the daemons that serve it have counted so far."""
        counts = {}
        for each in point.loads:
            if calls := drivers.named(each.tool).read_server_counters(each, self.room, self.targets):
                answers = [answer for call in calls for answer in self._ask(call).values()]
                counts[each.workload] = dict(collections.ChainMap(*answers))
        return counts

    def do(self, chore: SaltCall) -> Clients:
        self.data_changed |= chore.changes_data
        self._session.progress.doing(chore.doing)
        answers = self._ask(chore)
        warnings = self._session.warnings
        warnings += [warning for warning in chore.warnings(answers) if warning not in warnings]
        return answers

    def _ask(self, chore: SaltCall[Any]) -> dict[str, Any]:
        return self._session.fleet.call(chore.hosts, chore.call, chore.deadline_s)

    def fill(self, fill: Fill) -> None:
        self.data_changed = True
        assert self._session.telemetry
        self._neighbours.raise_if_stopped()
        guard = Guard(self._neighbours, SpaceWatch(self._session.telemetry.cluster))
        filled = load.run(self._session, fill.doing, fill.requests, FILL_S, 0, guard.reason_to_stop)
        if guard.is_too_full and fill.undo:
            self.do(fill.undo)
        guard.raise_if_stopped()
        clients, problems = filled.clients(fill.parse)
        if problems:
            raise Problems(problems)
        if fault := fill.fault(clients):
            raise Problems([fault])
