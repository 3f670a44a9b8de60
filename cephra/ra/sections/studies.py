"""The schema of the ways to measure a point other than for a fixed time."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from cephra.model.faults import FAULTS
from cephra.ra.sections.fields import AnyCase, Count, Percent, Runtime, Section, Size, Sweep, Text, Time, Whole, one_of


class UntilSteady(Section):
    """Ends a point before its `runtime` once it is steady, and leaves out iterations once they agree."""

    min_runtime: Annotated[Runtime, Field(ge=10)]
    """No point is measured for less. At least 10 s."""
    precision: Annotated[Percent, Field(le=50)] = 2
    """In percent: how wide, to each side, the 95% confidence interval of a point's throughput may be."""
    min_iterations: Annotated[Count, Field(ge=2, le=100)] = 2
    """No iteration is left out before so many are done."""
    min_written: Size | None = None
    """No point that writes ends before its clients have written this much. Make it more than the drives' caches."""
    pilot: Annotated[Literal["writes", "all", "none"], AnyCase] = "writes"
    """Which workloads begin with their heaviest point at full length, to learn how long the others must run."""


Latency = Annotated[Time, Field(gt=0)]


class LatencyLimit(Section):
    """Searches for the most IOPS at which reads and writes each stay within all the latencies given."""

    mean: Latency | None = None
    """The limit on mean latency, such as `2ms`. rados bench gives no other figure."""
    p50: Latency | None = None
    """The limit on the median."""
    p95: Latency | None = None
    """The limit on the 95th percentile."""
    p99: Latency | None = None
    """The limit on the 99th percentile."""
    p999: Latency | None = None
    """The limit on the 99.9th percentile."""
    p9999: Latency | None = None
    """The limit on the 99.99th percentile."""
    probes: Annotated[Count, Field(ge=3, le=30)] = 8
    """The most points that are measured before the answer is confirmed."""

    @property
    def limits(self) -> dict[str, float]:
        """By the key that each has in a result."""
        return {f"lat_{key}_s": value for key, value in self if key != "probes" and value}

    @model_validator(mode="after")
    def _has_a_limit(self) -> LatencyLimit:
        if not self.limits:
            raise ValueError("needs a limit, such as `p99: 5ms` or `mean: 1ms`")
        return self


MclockProfile = Literal["high_client_ops", "balanced", "high_recovery_ops"]


def _osd_number(value: object) -> object:
    return value.strip().lower().removeprefix("osd.") if isinstance(value, str) else value


class Failure(Section):
    """Stops OSDs in the middle of each point, and keeps up the load until the cluster has recovered."""

    stop: Annotated[str, AnyCase, one_of(FAULTS)] = Field(json_schema_extra={"enum": list(FAULTS)})
    """One OSD, or all OSDs of one host."""
    osd: Annotated[Whole, BeforeValidator(_osd_number)] | None = None
    """The OSD to stop, as `3` or `osd.3`. By default, the highest on `host`."""
    host: Text | None = None
    """The minion on which to stop them. By default, the last OSD host."""
    down: Annotated[Runtime, Field(ge=10)] | None = None
    """How long they stay stopped, at least 10 s. By default, the workload's `runtime`."""
    max_recovery: Annotated[Runtime, Field(ge=10)] = 1800
    """The longest that the load waits for the cluster to become clean, once they are started or marked out."""
    kill: bool = False
    """Kills their processes outright, as a crash would. By default they are shut down in good order."""
    rebuild: bool = False
    """After `down`, marks them out in place of starting them, so that Ceph rebuilds their data on the other OSDs."""
    mclock_profile: Sweep[Annotated[MclockProfile, AnyCase]] | None = None
    """Of all OSDs during the test. A list is swept. By default, the cluster's own."""

    @model_validator(mode="after")
    def _consistent(self) -> Failure:
        if self.osd is not None and (FAULTS[self.stop].hits_whole_host or self.host):
            raise ValueError("`osd` names one OSD; it goes with neither `host` nor `stop: host`")
        return self
