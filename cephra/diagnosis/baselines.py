"""A run's valid baselines, in groups of the drives or paths that had the same test."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.results import iterations
from cephra.results.folder import Shown
from cephra.results.types import Result
from cephra.tools.results import FigureKey, Rates


@dataclass(frozen=True)
class Group:
    results: list[Result]

    @property
    def rates(self) -> list[float]:
        return sorted(map(rate_of, self.results))

    @property
    def median(self) -> float:
        return statistics.median(self.rates)

    @property
    def slowest(self) -> Result:
        return min(self.results, key=rate_of)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.rates)

    @property
    def round_trips(self) -> list[float]:
        return [seconds for path in self.results if (seconds := path.get("rtt_s"))]

    def mean_of(self, key: FigureKey) -> float | None:
        """Per drive. None unless every drive has the figure."""
        known = [value for result in self.results if (value := _flow(result).get(key)) is not None]
        return statistics.fmean(known) if len(known) == len(self.results) else None


def _flow(result: Result) -> Rates:
    return result["read"] or result["write"] or {}


def rate_of(result: Result) -> float:
    """Bits a second of a path, or IOPS of a drive."""
    return float(result.get("bits_per_s") or _flow(result)["iops"])


def whole(run: Shown) -> Shown:
    """With all tests of drives under `drives`, and all of the network under `network`."""
    drives, network = run["drives"] + run.get("sync_writes", []), run["network"] + run.get("all_at_once", [])
    return {**run, "drives": drives, "network": network, "sync_writes": [], "all_at_once": []}


def by_drive_test(results: Sequence[Result]) -> dict[str, list[Result]]:
    return iterations.grouped(results, lambda each: each["name"].replace(f" {each['host']} {each['path']}", ""))


def drives(run: Shown) -> dict[str, Group]:
    return {name: Group(own) for name, own in by_drive_test(iterations.valid(whole(run)["drives"])).items()}


def network(run: Shown) -> dict[str, Group]:
    groups = iterations.grouped(iterations.valid(whole(run)["network"]), lambda path: path["workload"])
    return {name: Group(own) for name, own in groups.items()}


def osds(run: Shown) -> dict[str, Group]:
    groups = iterations.grouped(iterations.valid(run.get("osd_bench", [])), lambda test: test["workload"])
    return {name: Group(own) for name, own in groups.items()}


def recorded_in(run: Shown) -> list[str]:
    """The earlier runs whose figures stand for baselines that this one did not measure."""
    results = (*run["drives"], *run["network"], *run.get("osd_bench", ()))
    return sorted({result["reused_from"] for result in results if "reused_from" in result})
