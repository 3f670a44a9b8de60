"""What has changed from one run to another, as plain JSON. docs/how-to/comparing.md describes each key."""

from __future__ import annotations

from typing import Literal, TypedDict

from cephra.model.figures import Compared

Side = Literal["earlier", "later"]


class Shift(TypedDict):
    """The largest change of one workload in one direction."""

    workload: str
    point: str
    figure: Compared
    before: float
    after: float
    change: float
    direction: str
    """`worse` or `better`."""
    is_shown: bool
    """Whether it exceeds the noise. Otherwise it is only too large to leave unsaid."""
    points: int
    """How many of the workload's points have changed in this way."""
    unit: str
    """The unit of the point's rate."""
    per_operation: float
    """How much of that unit one operation a second makes."""


class ValueChange(TypedDict):
    """One pair of values, and the OSDs, hosts, drives or pools that went from the one to the other."""

    before: str
    after: str
    where: list[str]


class Difference(TypedDict):
    """One option or other fact that differs, wherever it does."""

    topic: str
    name: str
    changes: list[ValueChange]
    compared: int
    """How many OSDs, hosts, drives or pools were compared."""
    default: str | None
    """Ceph's default, if it is an option."""
    dismissed: str | None
    """Why it is of no note. None if it is."""
    is_suspect: bool
    """Whether it governs a hop whose time has changed, or is named by a fault that only one run has."""


class TimeMoved(TypedDict):
    """The mean latency of one point in both runs, hop by hop."""

    point: str
    before_s: dict[str, float]
    after_s: dict[str, float]
    hops: list[str]
    """The keys that hold most of the change, the largest first."""


class CounterMoved(TypedDict):
    """A counter that has moved along with a point's figures."""

    point: str
    name: str
    unit: str
    """`s`, `share`, `bytes_per_s`, `cores`, or empty for a plain number."""
    before: float
    after: float
    """Both are medians over the parts in `where`."""
    part: str
    """The kind of those parts, such as `OSD`."""
    where: list[str]
    compared: int


class LoneFault(TypedDict):
    """A fault that the diagnosis finds in one run, and not in the other."""

    only_in: Side
    cause: str
    summary: str
    where: list[str]
    sureness: str
    settings: list[str]
    """The options that it names."""


class Unknown(TypedDict):
    """Something that cannot be compared, as it was not recorded."""

    what: str
    lacking_in: list[Side]
    """Empty if both may have it, but have no point in common in which to compare it."""
    where: list[str]
    """Empty if all of it is lacking."""


class WhatChanged(TypedDict):
    """All that tells a later run from an earlier one."""

    earlier: str
    later: str
    shifts: list[Shift]
    differences: list[Difference]
    """The suspects come first, and those of no note last."""
    mixed_baseline: list[str]
    """The names of the facts in which the baseline's own runs differ."""
    time: list[TimeMoved]
    counters: list[CounterMoved]
    faults: list[LoneFault]
    unknown: list[Unknown]
