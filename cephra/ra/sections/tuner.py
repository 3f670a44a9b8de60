"""The schema of orch.tune: what to make better, for which load, and with which settings."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cephra.ra.sections.fields import (
    AnyCase,
    Count,
    Name,
    Ramp,
    Runtime,
    Section,
    Several,
    Share,
    Sweep,
    Text,
    Time,
    Value,
)
from cephra.ra.sections.studies import LatencyLimit

MAY_TUNE = ("ceph.config", "layout", "os", "pools", "s3", "cephfs")
MOST_VALUES = 48
"""The model has an effect for each pair of them."""
Goal = Literal["iops", "throughput", "iops_within_latency", "iops_per_core"]


def _tunable(key: str) -> str:
    if not key.lower().startswith(tuple(f"{section}." for section in MAY_TUNE)) or "=" in key:
        raise ValueError(f"{key!r} should be a dotted key under {', '.join(MAY_TUNE)}")
    return key


def _weighted(value: object) -> object:
    names = [value] if isinstance(value, str) else value
    return dict.fromkeys(map(str, names), 1) if isinstance(names, list) else value


class Dimension(Section):
    """One thing that the tuner may change."""

    key: Annotated[Several[Annotated[Text, AfterValidator(_tunable)]], Field(min_length=1, max_length=32)]
    """Dotted, as for `--set`. Several all get the same value. `pools.*` stands for every pool."""
    values: Annotated[Sweep[Value], Field(max_length=8)]
    """To try beside the site's own. For `pg_num`, `x4` is four times the planned number."""
    default: Value | None = None
    """Ceph's own value, which is not tried again on a site that leaves the option alone."""
    causes: Several[Name] = []
    """The findings of the diagnosis for which this is tried first."""
    source: Text | None = None
    """Who found that it matters."""


class Tune(Section):
    goal: Annotated[Goal, AnyCase] = "iops"
    """What is to be as high as possible. `iops_per_core` counts the CPU that the OSD hosts use."""
    latency_limit: LatencyLimit | None = None
    """For `iops_within_latency`. Its `probes` do not count."""
    workloads: Annotated[dict[Name, Share], BeforeValidator(_weighted), Field(max_length=8)] = {}
    """A workload's name, or each one's weight in a mix. Each runs at its last point. By default, the first."""
    budget: Annotated[Time, Field(ge=60)] = 4 * 3600
    """For the search, the confirmation and the way back."""
    trials: Annotated[Count, Field(ge=2, le=200)] = 30
    """The most configurations that the search measures."""
    rounds: Annotated[Count, Field(ge=3, le=100)] = 6
    """How often the confirmation measures both the winner and the site's own settings."""
    ramp: Ramp = 15
    """Of each point, unless its workload has less."""
    runtime: Runtime = 60
    """Of each point, unless its workload has less."""
    space: Annotated[dict[Name, Dimension], Field(max_length=20)] = {}
    """By name. cephra ships [one](../how-to/tuning-ceph.md#the-space), to which a site adds; `null` takes one out."""
    only: Annotated[Several[Name], Field(min_length=1)] | None = None
    """Changes these of the `space` and no others."""

    @model_validator(mode="after")
    def _consistent(self) -> Tune:
        if (self.goal == "iops_within_latency") != bool(self.latency_limit):
            raise ValueError("`latency_limit` goes with the goal iops_within_latency, and with no other")
        if sum(len(each.values) for name, each in self.space.items() if name in (self.only or [name])) > MOST_VALUES:
            raise ValueError(f"the space has more than {MOST_VALUES} values; name some of it in `only`")
        return self
