"""What `cephra trend --json` prints."""

from __future__ import annotations

from typing import Literal, TypedDict

from cephra.model.figures import Compared
from cephra.results.nights import Skipped
from cephra.verdicts.what_changed import WhatChanged


class FollowedPoint(TypedDict):
    """The settings of the point at which a workload is followed."""

    name: str
    """That of the search, if the point is the answer of one."""
    workload: str
    tool: str
    mode: str
    read_percent: int | None
    block_size: int
    clients: int
    queue_depth: int
    rate_iops: int | None
    search: str | None
    options: dict[str, object]
    pool: str


class Mark(TypedDict):
    """One run's figure."""

    run: str
    started: float
    labels: dict[str, str]
    mean: float
    ci95: float | None
    """How far the mean's 95% interval reaches within its run."""
    level: float
    """The figure without its noise: the mean of the runs between two shifts, or its place on a slope."""


class Shift(TypedDict):
    """A change in a figure's level."""

    run: str
    """The first run that has left the old level."""
    until: str | None
    """The last run of a slow change. None for a sudden one."""
    since: str
    """The last run at the old level."""
    before: float
    after: float
    change: float
    verdict: str
    lasts: bool
    """False if later runs have undone the change, or if it only ends a passing one."""
    settings: dict[str, list[object]]
    """The labels and settings that differ between the runs on its two sides."""
    what_changed: WhatChanged | None
    """What else tells those two runs apart. None for the oldest shifts of a trend that has many."""


class SmallestSeen(TypedDict):
    """The smallest sudden changes for the worse that would be marked nine times in ten, as shares like `change`."""

    in_newest_run: float
    lasting: float
    """For one that has lasted through half of the runs since the last shift."""


class Series(TypedDict):
    """One figure of one workload over the runs."""

    workload: str
    point: FollowedPoint
    figure: Compared
    unit: str
    """The unit in which the point's rate is shown, such as `IOPS` or `MiB/s`."""
    per_operation: float
    """How much of that unit one operation a second makes. The rates here are operations a second."""
    marks: list[Mark]
    shifts: list[Shift]
    smallest_seen: SmallestSeen | None
    """None if nothing is known of the figure's noise, so that no change could be found."""


class Gap(TypedDict):
    """A point that did no I/O in a run, or a followed point that lacks a figure there."""

    run: str
    point: str
    reason: str


class BlindSpot(TypedDict):
    """A reason why a trend cannot vouch for its newest run."""

    kind: Literal["unproven", "skipped", "gap", "disturbed", "missing", "unknown_noise", "noisy"]
    subject: str
    """The workload, or the run or point if it was skipped or has a gap."""


TrendVerdict = Literal["worse", "cannot be judged", "no loss"]


class Trend(TypedDict):
    """Each workload over many runs."""

    ra: str
    runs: list[str]
    verdict: TrendVerdict
    blind_spots: list[BlindSpot]
    series: list[Series]
    gaps: list[Gap]
    skipped: list[Skipped]
