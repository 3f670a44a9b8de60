"""The order in which an experiment visits its variants."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")


@dataclass(frozen=True)
class Visit:
    """In a visit, one variant measures each point once."""

    variant: str
    round: int
    build: int
    fresh: bool = False
    """Its pools or its cluster are made anew first, even if the visit before had the same."""


def order_visits(groups: Sequence[Sequence[str]], rounds: int, builds: int) -> list[Visit]:
    """List the visits in their order.

    The variants of a group share a cluster and pools, so they take turns round by round. Groups take turns build by
    build. Every other turn goes backwards, so that a steady drift favours no variant.
    """
    builds = min(builds, rounds) if len(groups) > 1 else 1
    rounds_per_build = math.ceil(rounds / builds)
    visits = []
    for build_index in range(builds):
        first_round = build_index * rounds_per_build
        # A build begins with the group that ended the one before, which would otherwise keep its cluster.
        is_fresh = build_index > 0
        for group in _reverse_if_odd(groups, build_index):
            for round_index in range(first_round, first_round + rounds_per_build):
                for variant in _reverse_if_odd(group, round_index):
                    visits.append(Visit(variant, round_index + 1, build_index + 1, is_fresh))
                    is_fresh = False
    return visits


def _reverse_if_odd(items: Sequence[Item], turn: int) -> Sequence[Item]:
    return items[::-1] if turn % 2 else items
