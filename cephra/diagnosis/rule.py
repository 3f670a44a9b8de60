"""What a rule is: one cause of slowness, the signs by which it shows, and what to do about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from cephra.diagnosis.case import Case, Observed
from cephra.diagnosis.siblings import Gap

Sureness = Literal["certain", "likely", "possible"]
PLAIN = 10
"""A part that is so many times worse than its siblings is no side effect of another fault, and no fluke."""


@dataclass(frozen=True)
class Sign:
    where: tuple[str, ...]
    """Minions and OSDs. Empty for the whole cluster."""
    evidence: str
    gap: Gap | None = None
    """The figure that tells most, beside its siblings' or what it should be."""
    cost: float | None = None
    """An estimate of the share of throughput that is lost."""
    part: str | None = None
    serial: str | None = None
    figures: Mapping[str, float] = field(default_factory=dict)
    seen_in: int | None = None
    """The number of the point, from 1. None for a sign that holds for the whole run."""

    @property
    def is_plain(self) -> bool:
        return bool(self.gap and self.gap.ratio >= PLAIN)


@dataclass(frozen=True)
class Rule:
    cause: str
    """Users script against it, so it never changes."""
    summary: str
    advice: str
    source: str
    test: str | None = None
    """What would settle it. A rule without one reads the cause itself, and is certain."""
    yields_to: tuple[str, ...] = ()
    """The causes that give the same signs in the same place, though hardly plain ones."""
    always_yields_to: tuple[str, ...] = ()
    lasting: bool = False
    """It counts only if it shows in half of the points."""
    looks: list[Callable[[Case], Iterable[Sign]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        RULES[self.cause] = self

    def in_run(self, look: Callable[[Case], Iterable[Sign]]) -> Callable[[Case], Iterable[Sign]]:
        """Decorates a function that looks at the run as a whole."""
        self.looks.append(look)
        return look

    def in_point(self, look: Callable[[Case, Observed], Iterable[Sign]]) -> Callable[[Case, Observed], Iterable[Sign]]:
        """Decorates a function that looks at one point."""

        def in_each(case: Case) -> Iterator[Sign]:
            for number, point in enumerate(case.points, 1):
                yield from (replace(sign, seen_in=number) for sign in look(case, point))

        self.looks.append(in_each)
        return look


RULES: dict[str, Rule] = {}


def blog(folder: str) -> str:
    return f"https://ceph.io/en/news/blog/{folder}/"


ONE_TIB = blog("2024/ceph-a-journey-to-1tibps")
PRACTICE = "common practice"
