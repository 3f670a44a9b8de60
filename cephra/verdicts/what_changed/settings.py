"""Those of cephra's own settings that may bear on a run's figures."""

from __future__ import annotations

from collections.abc import Collection

from cephra.ra.tree import flatten
from cephra.results.run import Run
from cephra.verdicts.what_changed import topics
from cephra.verdicts.what_changed.topics import WHOLE, Facts

IGNORED = (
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
"""The settings that change no figure. In place of the roles and the described hardware, what was found is compared."""
OF_THE_VERDICT = ("benchmark.against", "benchmark.min_effect")
"""These say how a run is judged. A night has them, and its baseline has not."""
WORKLOADS = "benchmark.workloads."


def list_settings(run: Run) -> dict[str, object]:
    """Give a run's settings by their dotted keys."""
    sections = {key: value for key, value in run.settings.document.items() if key not in IGNORED}
    return {key: value for key, value in flatten(sections) if key not in OF_THE_VERDICT}


def list_workloads(run: Run) -> set[str]:
    """List the workloads that a run has planned, by their names in its settings."""
    return {point.workload.rpartition("/")[2] for point in run.plan.points}  # an experiment puts `variant/` first


def read_facts(run: Run, workloads: Collection[str]) -> Facts:
    """Read a run's settings. Of its workloads only those named count, since the others have nothing to differ from."""
    wanted = tuple(f"{WORKLOADS}{name}." for name in workloads)
    values = {}
    for key, value in list_settings(run).items():
        is_of_other_workload = key.startswith(WORKLOADS) and not key.startswith(wanted)
        if value is not None and value != [] and not is_of_other_workload:
            values[key] = _format_value(value)
    return {topics.SETTING: {WHOLE: values}}


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)
