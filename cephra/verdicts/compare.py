"""Sets runs beside the first of them: what differs in their settings, and in their results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import TypedDict

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.ra.tree import flatten
from cephra.verdicts import changes, effects
from cephra.verdicts.changes import SMALLEST_EFFECT, Incomparable, Judged
from cephra.verdicts.what_changed.settings import list_settings


class Comparison(TypedDict):
    """What `cephra compare --json` prints."""

    runs: list[str]
    smallest_effect: float
    settings: dict[str, list[object]]
    changes: list[Judged]
    incomparable: list[Incomparable]
    unmatched: dict[str, list[str]]
    """By run, its points that some other run lacks."""


def compare_runs(analyses: Sequence[Analysis], smallest_effect: float = SMALLEST_EFFECT) -> Comparison:
    """Compare each later run with the first."""
    changes.require_effect(smallest_effect)
    if len(analyses) < 2:
        raise CephraError("Name two runs or more; `cephra runs` lists them.")
    runs = [(analysis.run.id, changes.group_by_test(analysis.run.points)) for analysis in analyses]
    (_, base), *others = runs
    compared = effects.judge_changes(analyses[0].run, [analysis.run for analysis in analyses[1:]], smallest_effect)
    in_all_runs = set(base).intersection(*(tests for _, tests in others))
    unmatched = {}
    for run, tests in runs:
        names = [results[0].name for test, results in tests.items() if test not in in_all_runs]
        if names:
            unmatched[run] = names
    return {
        "runs": [run for run, _ in runs],
        "smallest_effect": smallest_effect,
        "settings": find_differences(analyses),
        "changes": compared.changes,
        "incomparable": compared.incomparable,
        "unmatched": unmatched,
    }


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
