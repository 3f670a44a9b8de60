"""Sets runs beside the first of them: what differs in their settings, and in their results."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TypedDict

from cephra.errors import CephraError
from cephra.report.model.analysis import Analysis
from cephra.results import iterations, ranking, significance
from cephra.results.record import Run
from cephra.results.types import Compared, Result

SMALLEST_EFFECT = 0.03
IDLE = (
    "experiments",
    "experiment",
    "ceph_salt",
    "influxdb",
    "grafana",
    "run",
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

COMPARED: tuple[Compared, ...] = ("iops", "lat_mean_s", "lat_p99_s")
FIGURES = {key: partial(ranking.figure, key=key) for key in COMPARED}

Tests = dict[iterations.Identity, list[Result]]


class Difference(TypedDict):
    """One figure of one point, in `run` against the first run."""

    run: str
    point: str
    figure: Compared
    before: float
    after: float
    change: float
    p: float | None


class Judged(Difference):
    p_adjusted: float | None
    verdict: str


class Comparison(TypedDict):
    runs: list[str]
    smallest_effect: float
    settings: dict[str, list[object]]
    changes: list[Judged]
    unmatched: dict[str, list[str]]


def compare(runs: Sequence[Run], smallest_effect: float = SMALLEST_EFFECT) -> Comparison:
    if len(runs) < 2:
        raise CephraError("Name two runs or more; `cephra runs` lists them.")
    analyses = list(map(Analysis, runs))
    base, *others = (_tests(analysis) for analysis in analyses)
    changes = [change for run, other in zip(runs[1:], others, strict=True) for change in _changes(base, other, run.id)]
    judged: list[Judged] = [
        {**change, "p_adjusted": adjusted, "verdict": _verdict(change, adjusted, smallest_effect)}
        for change, adjusted in zip(changes, significance.holm([change["p"] for change in changes]), strict=True)
    ]
    facts = [dict(_facts(analysis)) for analysis in analyses]
    keys = dict.fromkeys(key for each in facts for key in each)
    everywhere = set(base).intersection(*others)
    return {
        "runs": [run.id for run in runs],
        "smallest_effect": smallest_effect,
        "settings": {
            key: values for key in keys if len(set(map(str, values := [each.get(key) for each in facts]))) > 1
        },
        "changes": judged,
        "unmatched": {
            run.id: names
            for run, tests in zip(runs, (base, *others), strict=True)
            if (names := [group[0]["name"] for test, group in tests.items() if test not in everywhere])
        },
    }


def _tests(analysis: Analysis) -> Tests:
    return iterations.grouped(iterations.valid(analysis.run["points"]), iterations.same_test)


def _changes(base: Tests, other: Tests, run: str) -> Iterator[Difference]:
    shared = [test for test in base if test in other]
    for workload in dict.fromkeys(base[test][0]["workload"] for test in shared):
        for name, figure in FIGURES.items():
            pairs = {
                test: pair
                for test in shared
                if base[test][0]["workload"] == workload
                and all(pair := tuple(list(filter(None, map(figure, tests[test]))) for tests in (base, other)))
            }
            values = significance.p_values([(before, after) for before, after in pairs.values()])
            for (test, pair), p in zip(pairs.items(), values, strict=True):
                before, after = map(statistics.fmean, pair)
                yield {
                    "run": run,
                    "point": base[test][0]["name"],
                    "figure": name,
                    "before": before,
                    "after": after,
                    "change": after / before - 1,
                    "p": p,
                }


def _verdict(change: Difference, p: float | None, smallest_effect: float) -> str:
    if p is None:
        return "unknown"
    if p >= significance.LEVEL:
        return "noise"
    if abs(change["change"]) < smallest_effect:
        return "small"
    return "better" if (change["change"] > 0) == (change["figure"] == "iops") else "worse"


def _facts(analysis: Analysis) -> Iterator[tuple[str, object]]:
    yield from _flat({key: value for key, value in analysis.settings.items() if key not in IDLE})
    plan, run = analysis.plan, analysis.run
    found = {key: plan.get(key) for key in ("hosts", "drives", "osds", "data")}
    for key in ("cpu", "kernel", "os"):
        found[key] = sorted({str(facts.get(key)) for facts in analysis.survey.inventory.values()})
    drives = [drive for host in analysis.survey.hosts("osd") for drive in analysis.survey.drives(host)]
    found["drive_models"] = sorted({f"{drive['model']} {drive['firmware']}".strip() for drive in drives})
    if cluster := run.get("cluster"):
        found["ceph"] = sorted(cluster["versions"]["overall"])
    yield from _flat(found, "found.")


def _flat(data: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in data.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]
