"""The tuner's result, which is `tuning` in `run.json`. The tuner fills it in as it goes, and resumes from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from cephra.studies.study import ResultKey

# The verdicts.
SEARCHING = "searching"
GAIN = "gain"
NO_GAIN = "no gain shown"

OVERRIDE_FILE = "tuned.sls"
"""This file in the run folder holds the winner's settings, if there is a gain."""

Choice = Mapping[str, str]
"""A configuration: the value of each dimension that differs from the site's own, by the dimension's name."""


@dataclass
class Trial:
    """One configuration that the tuner tried. It is stored before it is measured."""

    choice: dict[str, str]
    figure: float | None = None
    fault: str | None = None
    need: str = ""
    """The name of the `Need` that changing to it took. It is empty if the configuration could not be planned."""
    change_s: float | None = None
    measure_s: float | None = None

    @property
    def was_cut_off(self) -> bool:
        return not (self.figure or self.fault)


@dataclass(frozen=True)
class Contribution:
    """What one of the winner's changes adds to the others, by the model of all trials. Changes are relative."""

    name: str
    value: str
    change: float
    low: float
    high: float
    source: str | None


@dataclass(frozen=True)
class Confirmation:
    """The site's figure and the winner's in fresh rounds, and the relative change with its 95% interval."""

    before: float
    after: float
    change: float
    low: float
    high: float


@dataclass
class Tuning:
    """All that the tuner has tried and found so far."""

    goal: str
    workloads: dict[str, float]
    """The weight of each workload in the goal."""
    limit: dict[str, float] | None
    verdict: str = SEARCHING
    spent_s: float = 0
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each `name=value` of the space could not be tried."""
    causes: list[str] | None = None
    """The diagnosis of the first trial."""
    trials: list[Trial] = field(default_factory=list)
    winner: dict[str, str] | None = None
    """It is None until the search has ended, and empty if the site's own settings won."""
    contributions: list[Contribution] = field(default_factory=list)
    rounds: int = 0
    confirmed: Confirmation | None = None
    override: dict[str, object] | None = None
    """What to put under `cephra` in the site. It is None unless there is a gain."""


TUNING = ResultKey("tuning", Tuning)
