"""The schema of a site's acceptance: its thresholds, and the test of a new cluster."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from cephra.model.point import Point
from cephra.ra.sections.fields import Amount, AnyCase, Count, Name, Section, Share, Size, Text, Time

SELECTORS = ("workload", "block_size", "clients", "queue_depth")


class Threshold(Section):
    """Holds for every point that fits the keys given, over its valid iterations."""

    workload: Name | None = None
    """Holds only for this workload. By default, for all but failure tests."""
    block_size: Size | None = None
    """Holds only for points of this block size."""
    clients: Count | None = None
    """Holds only for points with so many clients."""
    queue_depth: Count | None = None
    """Holds only for points of this depth."""
    best: bool = False
    """Holds only for the fastest of those points in each workload."""

    allow_cache: bool = False
    """Lets reads that came from a cache count toward its limits, as for a workload that is meant to have a hot set."""

    min_iops: Amount | None = None
    """The least IOPS, of reads and writes together."""
    min_bytes_per_s: Size | None = None
    """The least throughput, of reads and writes together."""
    max_lat_mean_s: Time | None = None
    """Mean latency, of each direction."""
    max_lat_p95_s: Time | None = None
    """95th percentile, of each direction."""
    max_lat_p99_s: Time | None = None
    """99th percentile, of each direction."""
    max_lat_p999_s: Time | None = None
    """99.9th percentile, of each direction."""
    max_lat_p9999_s: Time | None = None
    """99.99th percentile, of each direction."""
    min_percent_of_paper: Share | None = None
    """The least share of the paper's figure, for the points that the paper has too."""
    per: Annotated[Literal["cluster", "osd_host", "drive"], AnyCase] = "cluster"
    """What the paper's figure and this run's are each divided by."""
    min_percent_of_run: Share | None = None
    """The least share of the same point of `run`. Twice the allowed loss must also be ruled out.
    A point that `run` lacks cannot be judged."""
    run: Text | None = None
    """An earlier run: its id or the start of that, its folder, `previous` or `label:KEY=VALUE`."""

    @property
    def limits(self) -> dict[str, float]:
        """The limits that it sets, by their key."""
        return {key: value for key, value in self if key.startswith(("min_", "max_")) and value is not None}

    def selects(self, point: Point) -> bool:
        """Tell whether a point fits all the keys that the threshold gives."""
        return all(getattr(self, key) in (None, getattr(point, key)) for key in SELECTORS)

    @model_validator(mode="after")
    def _check_across_keys(self) -> Threshold:
        if not self.limits:
            raise ValueError("each threshold needs a limit, such as min_iops or min_percent_of_paper")
        if (self.run is None) != (self.min_percent_of_run is None):
            raise ValueError("`min_percent_of_run` and `run` go together")
        if (self.run or "").lower() == "latest":
            raise ValueError("`run` should name one run; `latest` would be the one that is judged")
        return self


class Accept(Section):
    budget: Annotated[Time, Field(ge=120)] = 3600
    """How long orch.accept may take in all, whatever the number of hosts. At least two minutes."""
