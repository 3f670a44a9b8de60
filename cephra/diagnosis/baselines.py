"""A run's baselines, and their groups of the drives, OSDs or paths that had the same test."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cephra.model.figures import FigureKey
from cephra.model.results import DriveResult, NetworkResult, OsdResult, Result
from cephra.results.run import Run
from cephra.stats import iterations

Baseline = TypeVar("Baseline", bound=DriveResult | OsdResult | NetworkResult, covariant=True)


@dataclass(frozen=True)
class AllBaselines:
    """The baselines that hold for a run, invalid ones included."""

    drives: list[DriveResult]
    paths: list[NetworkResult]
    osds: list[OsdResult]

    @property
    def results(self) -> list[Result]:
        return [*self.drives, *self.paths, *self.osds]


def collect_own(run: Run) -> AllBaselines:
    """Collect the baselines that are among a run's own results."""
    return AllBaselines([*run.drives, *run.sync_writes], [*run.network, *run.all_at_once], list(run.osd_bench))


def collect(run: Run) -> AllBaselines:
    """Collect a run's baselines, with an earlier run's of each kind that it did not measure."""
    measured = collect_own(run)
    earlier = run.earlier_baselines
    return AllBaselines(
        drives=earlier.drives or measured.drives,
        paths=earlier.network or measured.paths,
        osds=earlier.osd_bench or measured.osds,
    )


@dataclass(frozen=True)
class Group(Generic[Baseline]):
    """The valid results of one test, one for each part."""

    results: Sequence[Baseline]

    @property
    def rates(self) -> list[float]:
        """The rate of each part, the slowest first."""
        return sorted(map(get_rate, self.results))

    @property
    def median(self) -> float:
        return statistics.median(self.rates)

    @property
    def mean(self) -> float:
        return statistics.fmean(self.rates)

    @property
    def slowest(self) -> Baseline:
        return min(self.results, key=get_rate)

    @property
    def round_trips(self) -> list[float]:
        """The round trip of each path that has one, in seconds."""
        return [path.rtt_s for path in self.results if isinstance(path, NetworkResult) and path.rtt_s]

    def average(self, key: FigureKey) -> float | None:
        """Average one figure over the drives. None unless every drive has it."""
        values = []
        for result in self.results:
            if not isinstance(result, DriveResult | OsdResult):
                return None
            rates = result.read or result.write or {}
            value = rates.get(key)
            if value is None:
                return None
            values.append(value)
        return statistics.fmean(values)


def get_rate(result: DriveResult | OsdResult | NetworkResult) -> float:
    """Give the bits a second of a path, or the IOPS of a drive or an OSD."""
    if isinstance(result, NetworkResult):
        return float(result.bits_per_s or 0)
    return result.total_iops


def name_drive_test(result: DriveResult) -> str:
    """Give a result's name without its drive, which leaves the test's name and perhaps `alone`."""
    return result.name.replace(f" {result.host} {result.path}", "")


def group_drives(results: Iterable[DriveResult]) -> dict[str, Group[DriveResult]]:
    """Group the valid results of drives by their test."""
    groups = iterations.group_by(iterations.select_valid(results), name_drive_test)
    return {name: Group(group) for name, group in groups.items()}


def group_paths(results: Iterable[NetworkResult]) -> dict[str, Group[NetworkResult]]:
    """Group the valid results of paths by their network, or by their ring if all hosts sent at once."""
    groups = iterations.group_by(iterations.select_valid(results), lambda path: path.workload)
    return {name: Group(group) for name, group in groups.items()}


def group_osds(results: Iterable[OsdResult]) -> dict[str, Group[OsdResult]]:
    """Group the valid results of OSDs by their test."""
    groups = iterations.group_by(iterations.select_valid(results), lambda result: result.workload)
    return {name: Group(group) for name, group in groups.items()}


def find_sources(results: Iterable[Result]) -> list[str]:
    """Name the earlier runs that measured some of these results."""
    return sorted({result.reused_from for result in results if result.reused_from})
