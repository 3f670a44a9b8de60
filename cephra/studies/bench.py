"""What a study is given to work with.

A study does no I/O itself. It reaches the cluster and the run folder through these protocols, which
`cephra.run.studies` implements, and its section of the report reads a run through `RunResults`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from cephra.errors import CephraError
from cephra.model.failure import Failure
from cephra.model.point import Point
from cephra.model.results import CephResult, FailureResult, Labels, PointResult
from cephra.studies.need import Need

Task = tuple[Point, int]
"""A point and the number of the iteration to measure."""
NO_LABELS = Labels()

Planned_contra = TypeVar("Planned_contra", contravariant=True)
"""The settings and the plan of a variant. A study only hands them back to the bench."""


@dataclass(frozen=True)
class Agenda:
    """What the plan asks of the benchmark step."""

    points: Sequence[Point]
    iterations: int
    budget_s: float | None
    estimate_s: Callable[[Point, int], float]
    """Estimates the time for so many iterations of a point, by the study that planned it."""
    is_measured_as_planned: Callable[[Point], bool]
    """Tells whether a point gets results under its own name, one for each iteration."""
    against: str | None = None
    """The baseline that the run is held to, as `benchmark.against` names it."""
    with_threshold: frozenset[str] = frozenset()
    """The names of the points that an acceptance threshold judges."""


class Estimate(NamedTuple):
    """How long an agenda takes, without early ends and whatever its budget is."""

    least_s: float
    most_s: float


class Undecided(NamedTuple):
    """A point that is shown neither to keep up with the run's baseline nor to fall behind it."""

    name: str
    may_be_settled: bool
    """Whether more iterations have a fair chance to decide it."""


class StoredResults(Protocol):
    """A run, as far as it holds the studies' own results. `ResultKey.read` gives one with its type."""

    @property
    def folder(self) -> Path:
        """The run's folder."""

    @property
    def study_results(self) -> Mapping[str, object]:
        """The studies' own results as JSON, by their key."""


class OpenRun(StoredResults, Protocol):
    """The run that is being recorded. A study can look at it before the cluster is held still for measuring."""

    @property
    def agenda(self) -> Agenda:
        """What the command is to measure."""

    @property
    def step_started(self) -> float:
        """When the step began, in seconds since 1970."""

    def now(self) -> float:
        """Tell the time, in seconds since 1970."""

    def results(self) -> list[CephResult]:
        """List the valid measurements of steady loads, also those from before the run was resumed."""

    def failure_results(self) -> list[FailureResult]:
        """List the valid measurements under a failure."""

    def paper_iops(self, point: Point) -> float:
        """Give the paper's IOPS for a point, or zero if it has none."""

    def has_threshold(self, point: Point) -> bool:
        """Tell whether an acceptance threshold judges a point."""

    def require_osds(self, point: Point, failure: Failure) -> None:
        """Raise an error if the cluster lacks the OSD or the host that a failure names."""

    def keep_study_result(self, key: str, stored: object) -> None:
        """Write a study's own result into the run folder. `ResultKey.keep` calls this."""

    def keep_left_out(self, tasks: Sequence[Task]) -> None:
        """Record the planned iterations that were left out on purpose, so that the run does not lack them."""

    def say(self, text: str, colour: str = "") -> None:
        """Show a line of progress."""

    def warn(self, text: str) -> None:
        """Show a warning when the step ends."""


class Bench(OpenRun, Protocol):
    """The cluster while it is observed and held still."""

    @property
    def later_s(self) -> float:
        """The estimate for the step's parts that come after the one at work."""

    def measure(self, tasks: Sequence[Task], labels: Labels = NO_LABELS, rest_s: float = 0) -> list[str]:
        """Measure steady loads, and say why any was given up.

        `labels` are noted on each result. `rest_s` is the estimate for what the caller measures after these.
        """

    def measure_failure(self, point: Point, failure: Failure, iteration: int) -> list[str]:
        """Measure a load while OSDs fail and recover, and say why it was given up, if it was."""

    def list_undecided(self) -> list[Undecided]:
        """Hold the results so far to the baseline of `benchmark.against`, and list the points that are undecided."""


class VariantBench(OpenRun, Protocol[Planned_contra]):
    """A cluster whose settings a study may change. It returns to the site's own when the study ends."""

    def need_for(self, planned: Planned_contra) -> Need:
        """Tell what it takes to get to a variant from the cluster as it is now."""

    def switch_to(self, variant: str, planned: Planned_contra, least: Need = Need.NOTHING) -> None:
        """Bring the cluster to a variant. `least` forces a restart or a rebuild that the settings do not call for."""

    def measure_all(self, tasks: Sequence[Task], labels: Labels) -> None:
        """Measure exactly these tasks on the current variant. Raises an error if any is given up."""

    def variant_results(self, variant: str, iteration: int) -> list[CephResult]:
        """List the valid measurements of one visit to a variant, with what the hosts used for them."""

    def expect_later(self, seconds: float) -> None:
        """Tell the progress line how long the study takes after the next measurements."""

    def record_release(self, variant: str) -> None:
        """Record which versions of Ceph the current variant runs, unless the run has them."""

    def diagnose(self) -> list[str]:
        """Name the causes that hold back what has been measured so far."""

    def describe_fault(self, error: CephraError) -> str | None:
        """Word an error for the run folder, without secrets. None if no other variant could fare better."""

    def write_settings(self, file_name: str, settings: Mapping[str, object]) -> None:
        """Write settings into the run folder, as a file that a site can merge."""


class Release(Protocol):
    """The versions of Ceph that a variant ran."""

    @property
    def variant(self) -> str:
        """The variant's name."""

    @property
    def versions(self) -> Sequence[str]:
        """Each version that one of its daemons ran."""


class LeftOut(Protocol):
    """An iteration of a point that was left out on purpose."""

    @property
    def name(self) -> str:
        """The point's name."""


class RunResults(StoredResults, Protocol):
    """A run as its report sees it. It may still be at work."""

    @property
    def status(self) -> str:
        """How the run stands, such as `running` or `complete`."""

    @property
    def points(self) -> Sequence[CephResult]:
        """The last attempt at each steady load, without the tuner's trials and a search's probes."""

    @property
    def steps(self) -> Sequence[CephResult]:
        """The valid measurements that have the label `search`."""

    @property
    def failures(self) -> Sequence[FailureResult]:
        """The results of its failure tests."""

    @property
    def releases(self) -> Sequence[Release]:
        """The versions of Ceph that each variant ran."""

    @property
    def spared(self) -> Sequence[LeftOut]:
        """The iterations that were left out on purpose."""


def list_missing(points: Sequence[Point], iterations: int, results: Sequence[PointResult]) -> list[Task]:
    """List the iterations of these points that have no result yet, point by point."""
    measured = {(result.name, result.iteration) for result in results}
    tasks = [(point, iteration) for point in points for iteration in range(1, iterations + 1)]
    return [(point, iteration) for point, iteration in tasks if (point.name, iteration) not in measured]
