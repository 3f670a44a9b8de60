"""The studies, and what the schema, the planner, the conductor and the report ask of them.

A study decides which points to measure, and says what their results amount to. No code outside this package names a
study: it calls the functions here. docs/contributing.md shows how to add one.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from cephra.blocks import Answer, Block
from cephra.model.paper import Deviation
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.model.setting import Setting
from cephra.studies.against.study import UntilDecided
from cephra.studies.bench import Agenda, Estimate, OpenRun, RunResults, StoredResults
from cephra.studies.budget.study import TimeBudget, find_deadline
from cephra.studies.experiment.study import ExperimentStudy
from cephra.studies.failure.study import FailureTest
from cephra.studies.search.study import LatencySearch
from cephra.studies.study import OVERHEAD_S as OVERHEAD_S
from cephra.studies.study import Part, Permission, Study, Workload
from cephra.studies.sweep.study import Sweep
from cephra.studies.tuner.study import TunerStudy

_SWEEP = Sweep()

STUDIES: list[Study] = [
    ExperimentStudy(),
    TunerStudy(),
    UntilDecided(),
    TimeBudget(),
    _SWEEP,
    LatencySearch(),
    FailureTest(),
]
"""They measure and report in this order. Failure tests stay last, because they leave OSDs with cold caches."""


# For the schema.


def list_workload_settings() -> list[Setting[object]]:
    """List the keys that studies add to a workload."""
    return [study.setting for study in STUDIES if study.setting]


def validate_workload(workload: Workload) -> None:
    """Raise ValueError if a workload asks for several ways to measure, or for a study that does not suit it."""
    keys = ["until_steady"] if workload.until_steady else []
    keys += [setting.name for setting in list_workload_settings() if setting.read_from(workload)]
    if len(keys) > 1:
        raise ValueError(f"`{keys[0]}` and `{keys[1]}` do not go together; make a workload for each")
    find_for_workload(workload).validate(workload)


# For the planner.


def find_for_workload(workload: Workload) -> Study:
    """Find the study that a workload asks for. Without one, it is swept."""
    for study in STUDIES:
        if study.setting and study.setting.read_from(workload):
            return study
    return _SWEEP


def find_for_point(point: Point) -> Study:
    """Find the study that planned a point. Without one, it is swept."""
    for study in STUDIES:
        if study.setting and study.setting.name in point.study:
            return study
    return _SWEEP


def get_workload_key(point: Point) -> str:
    """Give the workload's key that asked for a point's study. The point must have one."""
    return next(iter(point.study))


def estimate_s(point: Point, iterations: int) -> float:
    """Estimate how long a planned point takes, without early ends."""
    return find_for_point(point).estimate_s(point, iterations)


def describe(point: Point) -> list[str]:
    """Say in a few words what a point's study does with it."""
    return find_for_point(point).describe(point)


def list_permissions(point: Point) -> list[Permission]:
    """List what a point's study does to a cluster besides putting load on it."""
    return find_for_point(point).permissions(point)


def is_measured_as_planned(point: Point) -> bool:
    """Tell whether a planned point gets results under its own name, one for each iteration."""
    return find_for_point(point).measures_as_planned


def injects_fault(point: Point) -> bool:
    """Tell whether the cluster is broken on purpose while a point is measured."""
    return find_for_point(point).injects_fault


def estimate_agenda(agenda: Agenda) -> Estimate:
    """Estimate how long all points of an agenda take, whatever its budget is."""
    for study in STUDIES:
        estimate = study.estimate_agenda(agenda)
        if estimate:
            return estimate
    seconds = sum(estimate_s(point, agenda.iterations) for point in agenda.points)
    return Estimate(seconds, seconds)


def fit_points(points: list[Point], agenda: Agenda, deviations: list[Deviation]) -> list[Point]:
    """Let each study adjust all planned points to the agenda, and add to `deviations` what that changes."""
    for study in STUDIES:
        points = study.fit_points(points, agenda, deviations)
    return points


# For the conductor.


def is_rationed(agenda: Agenda) -> bool:
    """Tell whether a study keeps the benchmark within less time than the whole plan needs."""
    return any(study.rations_time(agenda) for study in STUDIES)


def find_budget_end(run: OpenRun) -> float:
    """Give the time at which `benchmark.budget` is spent, or infinity. Ask before the step measures anything."""
    budget_s = run.agenda.budget_s
    return find_deadline(run, budget_s) if budget_s else math.inf


def lay_out_parts(run: OpenRun, iterations: int) -> list[Part]:
    """Lay out the studies' work on a run, in the order in which it is done."""
    first: list[Part] = []
    follow_ups: list[Part] = []
    with_faults: list[Part] = []
    for study, points in _assign_points(run.agenda):
        if study.injects_fault:
            with_faults += study.parts(run, points, iterations)
        else:
            first += study.parts(run, points, iterations)
        follow_ups += study.follow_up(run, points)
    return [*first, *follow_ups, *with_faults]


def _assign_points(agenda: Agenda) -> list[tuple[Study, list[Point]]]:
    """Give each planned point to the first study that takes it. The studies come in the order in which they run."""
    assigned = []
    unassigned: Sequence[Point] = agenda.points
    for study in STUDIES:
        taken = study.select_points(unassigned, agenda)
        if taken:
            assigned.append((study, taken))
        taken_names = {point.name for point in taken}
        unassigned = [point for point in unassigned if point.name not in taken_names]
    return assigned


def add_figures(result: CephResult) -> CephResult:
    """Add to a new result the figures that its point's study wants, such as how near a limit it came."""
    return find_for_point(result.point).add_figures(result)


# For the run folder and the report.


def list_planned_kinds() -> dict[str, type[object]]:
    """Give the keys that studies add to a stored point, each with the type of its value."""
    return {study.setting.name: study.planned_kind for study in STUDIES if study.setting}


def list_result_keys() -> list[str]:
    """List the keys under which studies keep results of their own."""
    return [study.result_key.name for study in STUDIES if study.result_key]


def has_variants(run: RunResults) -> bool:
    """Tell whether a run measured under several sets of settings, so that it describes no one cluster."""
    return any(study.varies_settings for study in _list_with_result(run))


def replaces_results(run: RunResults) -> bool:
    """Tell whether a study's chapters take the place of the best figures, the curves and the diagnosis."""
    return any(study.replaces_results for study in _list_with_result(run))


def _list_with_result(run: RunResults) -> list[Study]:
    return [study for study in STUDIES if study.result_key and study.result_key.name in run.study_results]


def validate_results(run: StoredResults) -> None:
    """Raise an error if a study's result in a run is damaged."""
    for study in STUDIES:
        if study.result_key:
            study.result_key.read(run)


def list_answers(run: StoredResults) -> set[str]:
    """Name the steps that count among a run's points. The other steps only led to them."""
    return {name for study in STUDIES for name in study.list_answers(run)}


def build_json_view(run: RunResults) -> dict[str, object]:
    """Give the studies' keys of `cephra show --json`. Raises an error if a study's result is damaged."""
    view: dict[str, object] = {}
    for study in STUDIES:
        view.update(study.json_view(run))
    return view


def gather_chapters(run: RunResults) -> list[Block]:
    """Give the studies' chapters of the report."""
    return [block for study in STUDIES for block in study.chapters(run)]


def gather_answers(run: RunResults) -> list[Answer]:
    """List what each study has found in one line, if it has such a line."""
    answers = [study.answer(run) for study in STUDIES]
    return [answer for answer in answers if answer]


def gather_alerts(run: RunResults) -> list[str]:
    """List what the studies found that a reader of the front page alone must not miss."""
    return [alert for study in STUDIES for alert in study.alerts(run)]


def list_unjudged(run: RunResults) -> list[str]:
    """List the studies' questions that a run leaves without an answer. A gate cannot judge such a run."""
    return [question for study in STUDIES for question in study.list_unjudged(run)]


def gather_findings(run: RunResults) -> list[Block]:
    """Give the studies' lines for the chapter Findings."""
    return [block for study in STUDIES for block in study.findings(run)]


def gather_headlines(run: RunResults) -> list[Block]:
    """Give what the front page shows in place of each workload's best figure, if a study has something."""
    return [block for study in STUDIES for block in study.headline(run)]


def describe_scope(run: RunResults) -> str:
    """Give the studies' sentences for the front page's account of what was tested."""
    sentences = [study.describe_scope(run) for study in STUDIES]
    return " ".join(sentence for sentence in sentences if sentence)


def find_title(run: RunResults) -> str | None:
    """Give the title that a study has for the whole report, if any."""
    for study in STUDIES:
        own_title = study.title(run)
        if own_title:
            return own_title
    return None
