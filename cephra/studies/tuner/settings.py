"""The settings of orch.tune: what to make better, for which load, and which settings may change."""

from __future__ import annotations

from dataclasses import dataclass

from cephra import services
from cephra.model import setting
from cephra.model.setting import (
    Checked,
    Count,
    ListOf,
    MapOf,
    Name,
    Nested,
    OptionValue,
    Seconds,
    Share,
    Sweep,
    Text,
    Time,
    key,
)
from cephra.studies.search.limit import LatencyLimit

# The goals.
IOPS = "iops"
THROUGHPUT = "throughput"
IOPS_WITHIN_LATENCY = "iops_within_latency"
IOPS_PER_CORE = "iops_per_core"

TUNABLE_SECTIONS = ("ceph.config", "layout", "os", "pools", *services.SECTIONS)
MOST_VALUES = 48
"""The space may have this many values, since the model has an effect for each pair of them."""


def _require_tunable(dotted_key: str) -> str:
    prefixes = tuple(f"{section}." for section in TUNABLE_SECTIONS)
    if not dotted_key.lower().startswith(prefixes) or "=" in dotted_key:
        raise ValueError(f"{dotted_key!r} should be a dotted key under {', '.join(TUNABLE_SECTIONS)}")
    return dotted_key


def _weigh_equally(written: object) -> object:
    """Accept one name, or a list of names, in place of a map of weights."""
    if isinstance(written, str):
        return {written: 1}
    if isinstance(written, list):
        return {str(name): 1 for name in written}
    return written


@dataclass(frozen=True)
class Dimension:
    """One thing that the tuner may change."""

    keys: tuple[str, ...] = key(
        ListOf(Checked(Text(), after=_require_tunable), least=1, most=32),
        "Dotted, as for `--set`. Several all get the same value. `pools.*` stands for every pool.",
        name="key",
    )
    values: tuple[str, ...] = key(
        Sweep(OptionValue(), most=8),
        "To try beside the site's own. For `pg_num`, `x4` is four times the planned number.",
    )
    default: str | None = key(
        OptionValue(),
        "Ceph's own value, which is not tried again on a site that leaves the option alone.",
        default=None,
    )
    causes: tuple[str, ...] = key(
        ListOf(Name()), "The findings of the diagnosis for which this is tried first.", default=()
    )
    source: str | None = key(Text(), "Who found that it matters.", default=None)


@dataclass(frozen=True)
class Tune:
    """The search for better settings."""

    goal: str = key(
        setting.Choice((IOPS, THROUGHPUT, IOPS_WITHIN_LATENCY, IOPS_PER_CORE)),
        "What is to be as high as possible. `iops_per_core` counts the CPU that the OSD hosts use.",
        default=IOPS,
    )
    latency_limit: LatencyLimit | None = key(
        Nested(LatencyLimit), "For `iops_within_latency`. Its `probes` do not count.", default=None
    )
    workloads: dict[str, float] = key(
        Checked(MapOf(Name(), Share(), most=8), before=_weigh_equally),
        "A workload's name, or each one's weight in a mix. Each runs at its last point. By default, the first.",
        default={},
    )
    budget: float = key(Time(least=60), "For the search, the confirmation and the way back.", default=4 * 3600)
    trials: int = key(Count(least=2, most=200), "The most configurations that the search measures.", default=30)
    rounds: int = key(
        Count(least=3, most=100),
        "How often the confirmation measures both the winner and the site's own settings.",
        default=6,
    )
    ramp: int = key(Seconds(least=0), "Of each point, unless its workload has less.", default=15)
    runtime: int = key(Seconds(), "Of each point, unless its workload has less.", default=60)
    space: dict[str, Dimension] = key(
        MapOf(Name(), Nested(Dimension), most=20),
        "By name. cephra ships [one](../how-to/tuning-ceph.md#the-space), to which a site adds; `null` takes one out.",
        default={},
    )
    only: tuple[str, ...] | None = key(
        ListOf(Name(), least=1), "Changes these of the `space` and no others.", default=None
    )

    def __post_init__(self) -> None:
        if (self.goal == IOPS_WITHIN_LATENCY) != bool(self.latency_limit):
            raise ValueError("`latency_limit` goes with the goal iops_within_latency, and with no other")
        if sum(len(dimension.values) for dimension in self.dimensions.values()) > MOST_VALUES:
            raise ValueError(f"the space has more than {MOST_VALUES} values; name some of it in `only`")

    @property
    def dimensions(self) -> dict[str, Dimension]:
        """The part of the space that `only` leaves."""
        return {name: dimension for name, dimension in self.space.items() if not self.only or name in self.only}
