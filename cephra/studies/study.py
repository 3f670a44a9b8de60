"""What a study is: its settings, its points, its estimate of time, its result and its section of the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec

from cephra.blocks import Answer, Block
from cephra.errors import CephraError
from cephra.model.paper import Deviation
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.model.setting import Setting
from cephra.studies.bench import Agenda, Bench, Estimate, OpenRun, RunResults, StoredResults

OVERHEAD_S = 1.5
"""Each measurement takes about this long to start the tools and collect their output."""
MOST_CHARTS = 40
"""A study draws at most this many charts. Its later parts have only their tables."""

Stored = TypeVar("Stored")
Stored_co = TypeVar("Stored_co", covariant=True)


class Workload(Protocol):
    """A validated workload. `read_setting` gives a study's own key of it."""

    @property
    def tool(self) -> str:
        """The name of its driver, such as `rbd`."""

    @property
    def mode(self) -> str:
        """Its kind of I/O, such as `randread`."""

    @property
    def rate_iops(self) -> int | None:
        """Its fixed rate. None if it runs as fast as it can."""

    @property
    def beside(self) -> Sequence[str] | None:
        """The names of the workloads that run at the same time."""

    @property
    def until_steady(self) -> object:
        """Its rule for ending a point early, if it has one."""


def read_setting(setting: Setting[Stored], workload: Workload) -> Stored:
    """Give a study's own key of a workload that asks for that study."""
    value = setting.read_from(workload)
    if value is None:
        raise KeyError(setting.name)
    return value


class Permission(NamedTuple):
    """Something that a study may do to an existing cluster only if the site allows it."""

    action: str
    """What the study would do, such as `stop OSDs`."""
    name: str
    """The word for it in `existing.allow`."""


class Part(NamedTuple):
    """A piece of a study's work."""

    seconds: float
    """An estimate, for the progress line and the time budget."""
    measure: Callable[[Bench], list[str]]
    """Does the work, and says why any measurement was given up."""


@dataclass(frozen=True)
class ResultKey(Generic[Stored_co]):
    """Where a run keeps a study's own result, and the type of that result."""

    name: str
    """Its key in the file and in `cephra show --json`."""
    kind: type[Stored_co]
    file_name: str = "run.json"

    def read(self, run: StoredResults) -> Stored_co | None:
        """Give the result that a run has, if any. Raises an error if it is damaged."""
        stored = run.study_results.get(self.name)
        if stored is None:
            return None
        try:
            return msgspec.convert(stored, self.kind)
        except msgspec.ValidationError as error:
            path = run.folder / self.file_name
            raise CephraError(f"{path} is not as cephra writes it: in `{self.name}`: {error}") from None

    def keep(self: ResultKey[Stored], run: OpenRun, result: Stored) -> None:
        """Write the result into the run folder, in place of what it had."""
        run.keep_study_result(self.name, msgspec.to_builtins(result))


class Study:
    """A way to decide which points to measure, and to say what their results amount to.

    A study overrides what it needs. By default it has no setting, measures nothing and reports nothing.
    """

    setting: Setting[object] | None = None
    """The key with which a workload asks for this study. Its planned points have the same key in `Point.study`."""
    planned_kind: type[object] = object
    """The type of what a planned point has under that key. A stored point is held to it when it is read."""
    result_key: ResultKey[object] | None = None
    """Where it keeps a result of its own, if it has one."""
    measures_as_planned = True
    """Whether each planned point gets results under its own name, one for each iteration."""
    injects_fault = False
    """Whether it breaks the cluster on purpose, so that its figures are not those of a healthy one."""
    varies_settings = False
    """Whether it measures under several sets of settings, so that its run describes no one cluster."""
    replaces_results = False
    """Whether its chapters take the place of the best figures, the curves and the diagnosis in a run's report."""

    # Planning: these are asked only about the workloads and points that have the study's setting.

    def validate(self, workload: Workload) -> None:
        """Raise ValueError if the study does not go with the workload's other keys."""

    def queue_depths(self, depths: Sequence[int]) -> list[int]:
        """Choose those of a workload's queue depths that get a point."""
        return list(depths)

    def points_per_load(self, workload: Workload) -> int:
        """Count the points that `plan_points` makes of one load."""
        return 1

    def plan_points(self, workload: Workload, point: Point, label: str) -> list[Point]:
        """Turn one load of a workload into the study's points. `label` is the point's name without its depth."""
        return [point]

    def estimate_s(self, point: Point, iterations: int) -> float:
        """Estimate how long the study takes for a point, without early ends."""
        return iterations * (point.seconds + OVERHEAD_S)

    def describe(self, point: Point) -> list[str]:
        """Say in a few words, for `cephra plan`, what the study does with a point."""
        return []

    def permissions(self, point: Point) -> list[Permission]:
        """List what the study does to a cluster besides putting load on it."""
        return []

    # Measuring: these are asked about every plan.

    def fit_points(self, points: list[Point], agenda: Agenda, deviations: list[Deviation]) -> list[Point]:
        """Adjust all planned points to the agenda, and add to `deviations` what that changes."""
        return points

    def estimate_agenda(self, agenda: Agenda) -> Estimate | None:
        """Estimate the whole agenda, if the study has the points measured more or less often than is planned."""
        return None

    def select_points(self, points: Sequence[Point], agenda: Agenda) -> list[Point]:
        """Select the points that the study measures, among those that no study before it in the registry has."""
        if self.setting is None:
            return []
        return [point for point in points if self.setting.name in point.study]

    def rations_time(self, agenda: Agenda) -> bool:
        """Tell whether the study keeps the step within less time than the plan needs. Others then do one iteration."""
        return False

    def parts(self, run: OpenRun, points: Sequence[Point], iterations: int) -> list[Part]:
        """Lay out the work on the points that the study selected, less what a resumed run has already.

        All studies are asked before anything is measured, so an error here costs no time.
        """
        return []

    def follow_up(self, run: OpenRun, points: Sequence[Point]) -> list[Part]:
        """Lay out further work on the selected points, which needs the results of the other studies.

        It comes after the parts of all studies, except those that inject a fault.
        """
        return []

    def add_figures(self, result: CephResult) -> CephResult:
        """Add the study's own figures to a result of one of its points, before that is stored."""
        return result

    # Reporting: these are asked about every run.

    def list_answers(self, run: StoredResults) -> list[str]:
        """Name those of the study's steps that count among the run's points. A step has the label `search`."""
        return []

    def json_view(self, run: RunResults) -> dict[str, object]:
        """Give the study's keys of `cephra show --json`."""
        if self.result_key is None or self.result_key.read(run) is None:
            return {}
        return {self.result_key.name: run.study_results[self.result_key.name]}

    def chapters(self, run: RunResults) -> list[Block]:
        """Give the study's chapters of the report. They are the same for the terminal, Markdown and HTML."""
        return []

    def answer(self, run: RunResults) -> Answer | None:
        """Say in one line what the study found, for the top of the report. What is wrong with the run goes first."""
        return None

    def alerts(self, run: RunResults) -> list[str]:
        """List what a reader of the front page alone must not miss."""
        return []

    def list_unjudged(self, run: RunResults) -> list[str]:
        """List the study's questions that the run leaves without an answer. A gate cannot judge such a run."""
        return []

    def findings(self, run: RunResults) -> list[Block]:
        """Give a line or two for the chapter Findings."""
        return []

    def headline(self, run: RunResults) -> list[Block]:
        """Give what the front page shows in place of each workload's best figure."""
        return []

    def describe_scope(self, run: RunResults) -> str | None:
        """Give a sentence for the front page's account of what was tested."""
        return None

    def title(self, run: RunResults) -> str | None:
        """Give the report's title, if it should not be that of the reference architecture."""
        return None
