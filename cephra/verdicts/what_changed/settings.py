"""Those of cephra's own settings that may bear on a run's figures."""

from __future__ import annotations

from typing import NamedTuple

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
NAMED_BY_THE_SITE = ("ceph.config.", "os.")
"""Under these, a key that is missing was not set. Elsewhere it may be one that the run's release did not have."""


class Shared(NamedTuple):
    """The settings in which two runs can be compared."""

    workloads: set[str]
    """Those that both have planned. The others have nothing to differ from."""
    unknown: set[str]
    """The keys that the release of one run did not have."""


def list_settings(run: Run) -> dict[str, object]:
    """Give a run's settings by their dotted keys."""
    sections = {key: value for key, value in run.settings.document.items() if key not in IGNORED}
    return {key: value for key, value in flatten(sections) if key not in OF_THE_VERDICT}


def find_shared(earlier: Run, later: Run) -> Shared:
    """Find the settings in which two runs can be compared."""
    unknown = set()
    is_same_release = earlier.settings.document.keys() == later.settings.document.keys()
    if not is_same_release:
        unshared = list_settings(earlier).keys() ^ list_settings(later).keys()
        unknown = {key for key in unshared if not key.startswith(NAMED_BY_THE_SITE)}
    return Shared(_list_workloads(earlier) & _list_workloads(later), unknown)


def _list_workloads(run: Run) -> set[str]:
    return {point.workload.rpartition("/")[2] for point in run.plan.points}  # an experiment puts `variant/` first


def read_facts(run: Run, shared: Shared) -> Facts:
    """Read those of a run's settings that are shared."""
    wanted = tuple(f"{WORKLOADS}{name}." for name in shared.workloads)
    values = {}
    for key, value in list_settings(run).items():
        is_of_other_workload = key.startswith(WORKLOADS) and not key.startswith(wanted)
        if value not in (None, []) and not is_of_other_workload and key not in shared.unknown:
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
