"""The schema of an experiment: variants of the settings, and how often each is measured."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import Field

from cephra.ra.sections.fields import AnyCase, Count, Name, Percent, Section, Text

MAY_VARY = ("layout", "os", "ceph", "pools", "s3", "cephfs", "benchmark", "allow_risky", "cephadm")
"""Of `cephadm`, only the image."""
VERBATIM = ("variants", "common")
"""Their nulls are meant for the settings below, so a later layer replaces these whole."""


class Experiment(Section):
    title: Text | None = None
    """The question that it asks."""
    variants: Annotated[dict[Name, dict[str, Any]], Field(min_length=2, max_length=32)]
    """By name, settings under `layout`, `os`, `ceph`, `pools`, `s3`, `cephfs`, `benchmark`, `allow_risky` or
    `cephadm.image`. The first is the reference for the others, and an empty one is the site as it is."""
    common: dict[str, Any] = {}
    """Settings of the same kinds for all variants, such as a shorter test plan."""
    rounds: Annotated[Count, Field(ge=2, le=100)] = 6
    """How often each variant measures each point. It stands in for `benchmark.iterations`."""
    builds: Annotated[Count, Field(le=20)] = 3
    """Where variants need other pools or a rebuild: how often each is made anew. The rounds are shared among these."""
    rebuild_spread: Percent = 5
    """With one build only, the standard deviation between two alike cannot be measured, and is taken to be this."""
    rank_by: Annotated[Literal["iops", "lat_mean_s", "lat_p99_s", "lat_p9999_s"], AnyCase] = "iops"
    """The figure that ranks the variants, by its geometric mean over the points."""
