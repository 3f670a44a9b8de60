"""The schema of the ways to measure a point other than for a fixed time."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from cephra.ra.sections.fields import Count, Section, Time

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
