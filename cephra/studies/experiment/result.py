"""An experiment as it is planned, which is `experiment` in `plan.json`, and the verdict that follows from its run."""

from __future__ import annotations

from dataclasses import dataclass

from cephra.model.figures import Compared
from cephra.model.paper import Deviation
from cephra.studies.experiment.schedule import Visit
from cephra.studies.study import ResultKey

# The verdicts on a change.
BETTER = "better"
WORSE = "worse"
NO_DIFFERENCE = "no difference shown"
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Variant:
    """One variant, as far as the report shows it."""

    settings: dict[str, object]
    """What it changes, by dotted key."""
    need: str
    """In words, what it takes to get to it from the site's own settings."""
    osds: int
    drives: int
    pools: dict[str, dict[str, object]]
    deviations: list[Deviation]
    """Its deviations that not all variants have."""


@dataclass(frozen=True)
class Design:
    """An experiment as it is planned."""

    name: str
    title: str | None
    rebuild_spread: float
    rank_by: Compared
    rounds: int
    seconds: float
    builds: int
    between: str
    """In words, the most that a change from one variant to another takes."""
    variants: dict[str, Variant]
    groups: list[list[str]]
    """The variants of one group share a cluster and pools."""
    tests: list[str]
    """The names of the points, without a variant's prefix."""
    visits: list[Visit]

    @property
    def reference(self) -> str:
        """The variant against which the others are compared."""
        return next(iter(self.variants))


DESIGN = ResultKey("experiment", Design, "plan.json")


@dataclass(frozen=True)
class Change:
    """How `variant` differs from `against`. The figures are None where too little was measured."""

    variant: str
    against: str
    before: float | None = None
    after: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = UNKNOWN

    @property
    def is_shown(self) -> bool:
        """Whether the two differ by more than chance."""
        return self.verdict in (BETTER, WORSE)


@dataclass(frozen=True, kw_only=True)
class PointChange(Change):
    """A change in one figure of one point."""

    test: str
    figure: Compared


@dataclass(frozen=True)
class Rank:
    """A variant's place. Its rank is one more than the number of variants that are shown to be better."""

    variant: str
    rank: int
    mean: float
    rounds: int


@dataclass(frozen=True)
class Verdict:
    """What an experiment's results say of its variants."""

    ranking: list[Rank]
    """The best comes first."""
    unranked: dict[str, str]
    """For each variant that did no I/O or lacks a figure, where that was."""
    pairs: list[Change]
    """Each pair of variants, over all points."""
    comparisons: list[PointChange]
    """Each variant against the reference, point by point."""
    differs: bool
