"""Applies `until_steady` to a sweep: which measurement is a pilot, when one ends, and which iterations are left out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cephra.model.point import Point
from cephra.results import stopping
from cephra.results.types import Result, Steady
from cephra.run.measure.load import NOTICE_S, Second
from cephra.tools.results import Rates, both_ways

LEAST_HEARD = 0.8
"""The bus can lose seconds. With more of them gone, the rest prove nothing."""

Task = tuple[Point, int]


class Watch:
    """Follows one measurement. A pilot is only followed, and never ended."""

    def __init__(self, point: Point, least: stopping.Least, is_pilot: bool) -> None:
        assert point.until_steady
        self._point, self._least, self._is_pilot = point, least, is_pilot
        self._precision = point.until_steady.precision
        self._rule = stopping.Rule(self._precision, least, point.runtime_s)
        self._first: float | None = None
        self._whole = self._ended = False

    def enough(self, second: Second) -> bool:
        if self._ended or not (second.measured_s or self._first):
            return self._ended
        self._first = self._first or second.at
        total = both_ways(second.rates)
        iops = total.get("iops", 0)
        # At a fixed rate, throughput is steady whatever the cluster does.
        steady = self._rule.add((total.get("lat_mean_s") or 0) if self._point.rate_iops else iops, iops)
        self._whole = len(self._rule.series) >= LEAST_HEARD * (second.at - self._first)
        in_time = self._least.seconds - NOTICE_S <= second.measured_s < self._point.runtime_s - 2 * NOTICE_S
        self._ended = steady and in_time and self._whole and not self._is_pilot
        return self._ended

    def as_result(self, finished: bool, ios: int) -> Steady:
        series, full_s = self._rule.series, self._point.runtime_s
        found = stopping.estimate(series, full_s)
        held = self._least.seconds >= full_s - 2 * NOTICE_S or ios < self._least.ios
        settled = stopping.settled_s(series, self._precision) if self._whole else full_s
        return {
            "outcome": "pilot" if self._is_pilot else "steady" if finished else "held" if held else "unsteady",
            "ci95": found.ci95 if found else None,
            "min_s": self._least.seconds,
            "settled_s": settled if self._is_pilot else None,
        }


class _Known(NamedTuple):
    """What is kept of a valid iteration."""

    group: tuple[str, int]
    steady: Steady
    rates: Rates


class Shortener:
    def __init__(self, results: Iterable[Result], variant: object = None) -> None:
        """`results` are the run's so far. Of those, a pilot of another `variant` says nothing about this one."""
        self._variant = variant
        self._known: dict[str, dict[int, _Known]] = {}
        for result in results:
            self.learn(result)

    def learn(self, result: Result) -> None:
        if (steady := result.get("steady")) and result.get("variant") == self._variant:
            own = self._known.setdefault(result["name"], {})
            own.pop(result["iteration"], None)
            if result["valid"]:
                own[result["iteration"]] = _Known((result["workload"], result["block_size"]), steady, both_ways(result))

    def ordered(self, todo: Sequence[Task]) -> list[Task]:
        """Where a pilot is due, the heaviest point goes first: it meets a cliff soonest."""
        tasks = list(todo)
        for group in {_group(point) for point, _ in todo if self._lacks_pilot(point)}:
            places = [place for place, (point, _) in enumerate(tasks) if _group(point) == group]
            heaviest = max(places, key=lambda place: tasks[place][0].clients * tasks[place][0].queue_depth)
            tasks.insert(places[0], tasks.pop(heaviest))
        return tasks

    def watch(self, point: Point) -> Watch | None:
        if not (rule := point.until_steady):
            return None
        written = point.block_size * (1 - (point.read_percent or 0) / 100)
        least = stopping.Least(rule.min_runtime_s, rule.min_written / written if rule.min_written else 0)
        if pilot := self._pilot(point):
            least = stopping.after_pilot(least, pilot.steady["settled_s"] or 0, pilot.rates["iops"])
        return Watch(point, least, self._lacks_pilot(point))

    def agree(self, point: Point) -> bool:
        """Whether the point's iterations so far make more of them needless."""
        if not (rule := point.until_steady):
            return False
        known = [each.rates for each in self._known.get(point.name, {}).values()]
        values = [(rates["lat_mean_s"] or 0) if point.rate_iops else rates["iops"] for rates in known]
        return len(values) >= rule.min_iterations and stopping.agree(values, rule.precision)

    def _pilot(self, point: Point) -> _Known | None:
        known = (each for own in self._known.values() for each in own.values() if each.steady["outcome"] == "pilot")
        return next((each for each in known if each.group == _group(point)), None)

    def _lacks_pilot(self, point: Point) -> bool:
        return bool(point.until_steady and point.until_steady.pilot and not self._pilot(point))


def _group(point: Point) -> tuple[str, int]:
    return point.workload, point.block_size
