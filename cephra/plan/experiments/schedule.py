"""The order in which an experiment visits its variants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Visit:
    """One variant measures each point once."""

    variant: str
    round: int
    build: int
    fresh: bool = False
    """Its pools or its cluster are made anew first, even if the visit before had the same."""


def visits(groups: Sequence[Sequence[str]], rounds: int, builds: int) -> list[Visit]:
    """The variants of a group share a cluster and pools, so they take turns. Groups take turns build by build.

    Every other turn goes backwards, so that a steady drift favours no variant.
    """
    builds = min(builds, rounds) if len(groups) > 1 else 1
    each, found = math.ceil(rounds / builds), []
    for build in range(builds):
        for place, group in enumerate(_turned(groups, build)):
            for number in range(build * each, (build + 1) * each):
                for turn, variant in enumerate(_turned(group, number)):
                    fresh = build > 0 and place == turn == number % each == 0
                    found.append(Visit(variant, number + 1, build + 1, fresh))
    return found


def _turned(items: Sequence[T], number: int) -> Sequence[T]:
    return items[::-1] if number % 2 else items
