"""Sets runs beside the first of them: how their figures differ, and what has changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TypedDict

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.ra.tree import flatten
from cephra.results.run import Run
from cephra.stats import rate
from cephra.verdicts import baseline, changes, effects, measured
from cephra.verdicts.changes import SMALLEST_EFFECT, Incomparable, Judged
from cephra.verdicts.what_changed import WhatChanged, explain_change
from cephra.verdicts.what_changed.settings import list_settings


class AboutPoint(TypedDict):
    """A point's workload, and the unit in which its client gives the figure `iops`."""

    workload: str
    unit: str
    per_operation: float
    """How much of the unit one operation a second makes."""


class Comparison(TypedDict):
    """What `cephra compare --json` prints, after its verdict."""

    runs: list[str]
    baseline: list[str]
    """The first run, and the older runs of its label that are pooled with it."""
    notes: list[str]
    """Which runs of that label were left out, and why."""
    labels: dict[str, dict[str, str]]
    smallest_effect: float
    what_changed: list[WhatChanged]
    """One for each run after the first."""
    settings: dict[str, list[object]]
    points: dict[str, AboutPoint]
    changes: list[Judged]
    incomparable: list[Incomparable]
    unmatched: dict[str, list[str]]
    """By run, its points that some other run lacks."""


def compare_runs(
    analyses: Sequence[Analysis], smallest_effect: float = SMALLEST_EFFECT, peers: Sequence[Run] = ()
) -> Comparison:
    """Compare each later run with the first. `peers` are older runs with the first one's label, newest first."""
    changes.require_effect(smallest_effect)
    if len(analyses) < 2:
        raise CephraError("Name two runs or more; `cephra runs` lists them.")
    first = analyses[0]
    others = list({analysis.run.id: analysis for analysis in analyses[1:]}.values())
    pooled = baseline.Baseline([first.run], [])
    if peers and not first.has_variants:
        pooled = baseline.select([first.run, *peers])
    older = pooled.runs[1:]
    compared = effects.judge_changes(first.run, [analysis.run for analysis in others], smallest_effect, older)

    baselines = [first, *map(Analysis, older)]
    what_changed = []
    for analysis in others:
        of_this_run = [change for change in compared.changes if change["run"] == analysis.run.id]
        what_changed.append(explain_change(baselines, analysis, of_this_run))
    runs = [analysis.run for analysis in analyses]
    return {
        "runs": [run.id for run in runs],
        "baseline": [run.id for run in pooled.runs],
        "notes": pooled.notes,
        "labels": {run.id: run.head.labels for run in runs},
        "smallest_effect": smallest_effect,
        "what_changed": what_changed,
        "settings": find_differences(analyses),
        "points": _describe_points(pooled.runs),
        "changes": compared.changes,
        "incomparable": compared.incomparable,
        "unmatched": _list_unmatched(runs),
    }


def _describe_points(runs: Sequence[Run]) -> dict[str, AboutPoint]:
    points: dict[str, AboutPoint] = {}
    for run in runs:
        for test in measured.read_run(run, with_failure_tests=False).tests.values():
            unit = rate.find_rate_unit(test.point)
            about: AboutPoint = {
                "workload": test.point.workload,
                "unit": unit.name,
                "per_operation": unit.per_operation,
            }
            points.setdefault(test.name, about)
    return points


def _list_unmatched(runs: Sequence[Run]) -> dict[str, list[str]]:
    tests_by_run = {run.id: measured.read_run(run, with_failure_tests=False).tests for run in runs}
    unmatched = {}
    for run, tests in tests_by_run.items():
        names = [each.name for test, each in tests.items() if any(test not in other for other in tests_by_run.values())]
        if names:
            unmatched[run] = names
    return unmatched


def find_differences(analyses: Sequence[Analysis]) -> dict[str, list[object]]:
    """Find each label, setting and fact of the hardware that the runs do not share, with its value in each."""
    facts_by_run = [_collect_facts(analysis) for analysis in analyses]
    differences = {}
    for key in dict.fromkeys(key for facts in facts_by_run for key in facts):
        values = [facts.get(key) for facts in facts_by_run]
        if len(set(map(str, values))) > 1:
            differences[key] = values
    return differences


def _collect_facts(analysis: Analysis) -> dict[str, object]:
    """Collect a run's labels, its settings and what it found of its cluster, by dotted keys."""
    run = analysis.run
    cluster: dict[str, object] = {
        "hosts": run.plan.hosts,
        "drives": run.plan.drives,
        "osds": run.plan.osds,
        "data": asdict(run.plan.data),
    }
    for key in ("cpu", "kernel", "os"):
        cluster[key] = sorted({str(facts.get(key)) for facts in analysis.survey.inventory.values()})
    drives = analysis.survey.all_drives()
    cluster["drive_models"] = sorted({f"{drive['model']} {drive['firmware']}".strip() for drive in drives})
    if run.head.cluster:
        cluster["ceph"] = sorted(run.head.cluster["versions"]["overall"])
    return dict([*flatten(run.head.labels, "run.labels."), *list_settings(run).items(), *flatten(cluster, "found.")])
