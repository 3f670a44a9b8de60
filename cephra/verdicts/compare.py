"""Sets runs beside the first of them: what differs in their settings, and in their results."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypedDict

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.ra.tree import flat
from cephra.results.record import Run
from cephra.verdicts import changes
from cephra.verdicts.changes import SMALLEST_EFFECT, Incomparable, Judged

IDLE = (
    "experiments",
    "experiment",
    "tune",
    "ceph_salt",
    "influxdb",
    "grafana",
    "run",
    "report",
    "confirm",
    "acceptance",
    "about",
    "published",
    "hardware",
    "own_hardware",
    "time",
    "roles",
)
"""Settings that change no figure. What stands for the roles and the paper's hardware is what was found."""


class Comparison(TypedDict):
    runs: list[str]
    smallest_effect: float
    settings: dict[str, list[object]]
    changes: list[Judged]
    incomparable: list[Incomparable]
    unmatched: dict[str, list[str]]


def compare(runs: Sequence[Run], smallest_effect: float = SMALLEST_EFFECT) -> Comparison:
    return of_analyses(list(map(Analysis, runs)), smallest_effect)


def of_analyses(analyses: Sequence[Analysis], smallest_effect: float) -> Comparison:
    changes.require_effect(smallest_effect)
    if len(analyses) < 2:
        raise CephraError("Name two runs or more; `cephra runs` lists them.")
    runs = [(analysis.run["id"], changes.by_test(analysis.run["points"])) for analysis in analyses]
    everywhere = set.intersection(*(set(tests) for _, tests in runs))
    return {
        "runs": [run for run, _ in runs],
        "smallest_effect": smallest_effect,
        "settings": differing(analyses),
        "changes": changes.between(runs[0][1], runs[1:], smallest_effect),
        "incomparable": changes.incomparable(runs[0][1], runs[1:]),
        "unmatched": {
            run: names
            for run, tests in runs
            if (names := [group[0]["name"] for test, group in tests.items() if test not in everywhere])
        },
    }


def differing(analyses: Sequence[Analysis]) -> dict[str, list[object]]:
    """Each label, setting and fact of the hardware that the runs do not share, with its value in each."""
    facts = [dict(_facts(analysis)) for analysis in analyses]
    keys = dict.fromkeys(key for each in facts for key in each)
    return {key: values for key in keys if len(set(map(str, values := [each.get(key) for each in facts]))) > 1}


def _facts(analysis: Analysis) -> Iterator[tuple[str, object]]:
    yield from flat(analysis.run.get("labels", {}), "run.labels.")
    yield from flat({key: value for key, value in analysis.settings.items() if key not in IDLE})
    plan, run = analysis.plan, analysis.run
    found = {key: plan.get(key) for key in ("hosts", "drives", "osds", "data")}
    for key in ("cpu", "kernel", "os"):
        found[key] = sorted({str(facts.get(key)) for facts in analysis.survey.inventory.values()})
    drives = analysis.survey.all_drives()
    found["drive_models"] = sorted({f"{drive['model']} {drive['firmware']}".strip() for drive in drives})
    if cluster := run.get("cluster"):
        found["ceph"] = sorted(cluster["versions"]["overall"])
    yield from flat(found, "found.")
