"""The data of all tools together."""

from __future__ import annotations

from cephra import drivers
from cephra.drivers.data import DataBudget, LoadHosts
from cephra.drivers.task import Requests, at_once
from cephra.model.point import Point


class AllData:
    def __init__(self, hosts: LoadHosts, room: DataBudget) -> None:
        self._by_tool = {tool: driver.data_set(hosts, room) for tool, driver in drivers.DRIVERS.items()}
        self._in_use: set[str] = set()

    def requests(self, point: Point) -> Requests:
        for tool in self._rivals(point):
            self._by_tool[tool].step_aside()
            self._in_use.remove(tool)
        self._in_use |= {load.tool for load in point.loads}
        return at_once({load.workload: self._by_tool[load.tool].requests(load) for load in point.loads})

    def would_lose_objects(self, point: Point) -> bool:
        return bool(self._rivals(point)) or any(self._by_tool[load.tool].would_be_lost(load) for load in point.loads)

    def expect_leftovers(self, point: Point) -> None:
        for load in point.loads:
            self._by_tool[load.tool].expect_leftovers(load.pool)

    def recheck(self) -> None:
        for data in self._by_tool.values():
            data.recheck()

    def clean(self) -> None:
        for data in self._by_tool.values():
            data.clean()

    def _rivals(self, point: Point) -> list[str]:
        """The other tools that have the images, or the room for objects, which this point needs."""
        tools = {load.tool for load in point.loads}
        needed = {drivers.named(tool).works_on for tool in tools} - {None}
        return sorted(tool for tool in self._in_use - tools if drivers.named(tool).works_on in needed)
