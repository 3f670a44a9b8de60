"""The settings of an experiment: variants of the site's settings, and how often each is measured."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from cephra import services
from cephra.model.figures import Compared
from cephra.model.setting import Anything, Choice, Count, MapOf, Name, Percent, RawText, Text, key

MAY_VARY = ("layout", "os", "ceph", "pools", *services.SECTIONS, "benchmark", "allow_risky", "cephadm")
"""A variant may set these sections. In `cephadm` it may set only the image."""
VERBATIM = ("variants", "common")
"""A later layer replaces these keys whole, because their nulls are meant for the settings that a variant changes."""

_SECTIONS_IN_WORDS = ", ".join(f"`{section}`" for section in MAY_VARY if section != "cephadm")
_LAYER = MapOf(RawText(), Anything())
"""A layer of settings. It is validated once it is merged with the site's."""


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Variants of the settings that are measured in turn and ranked."""

    title: str | None = key(Text(), "The question that it asks.", default=None)
    variants: Mapping[str, Mapping[str, object]] = key(
        MapOf(Name(), _LAYER, least=2, most=32),
        f"By name, settings under {_SECTIONS_IN_WORDS} or\n"
        "`cephadm.image`. The first is the reference for the others, and an empty one is the site as it is.",
    )
    common: Mapping[str, object] = key(
        _LAYER, "Settings of the same kinds for all variants, such as a shorter test plan.", default={}
    )
    rounds: int = key(
        Count(least=2, most=100),
        "How often each variant measures each point. It stands in for `benchmark.iterations`.",
        default=6,
    )
    builds: int = key(
        Count(most=20),
        "Where variants need other pools or a rebuild: how often each is made anew. The rounds are shared among these.",
        default=3,
    )
    rebuild_spread: float = key(
        Percent(),
        "With one build only, the standard deviation between two alike cannot be measured, and is taken to be this.",
        default=5,
    )
    rank_by: Compared = key(
        Choice(get_args(Compared)),
        "The figure that ranks the variants, by its geometric mean over the points.",
        default="iops",
    )
