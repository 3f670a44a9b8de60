"""Whether a part stands out from those that should be like it."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

MANY = 8
"""With so many parts, their spread tells what is usual."""
SPREADS = 6
"""In robust standard deviations."""

Part = TypeVar("Part")


class Gap(NamedTuple):
    value: float
    usual: float
    """Of its siblings."""

    @property
    def ratio(self) -> float:
        """At least 1."""
        low, high = sorted((self.value, self.usual))
        return high / low if low else float("inf")


def above(values: Mapping[Part, float], ratio: float, among_many: float | None = None) -> Iterator[tuple[Part, Gap]]:
    """Among a few parts, only one that is `ratio` times the next: three healthy ones can be far apart.

    Among many, all that are `among_many` times the median, and far outside the others' spread.
    """
    ordered = sorted(values, key=lambda part: -values[part])
    if len(ordered) >= MANY:
        middle = statistics.median(values.values())
        spread = 1.4826 * statistics.median(abs(value - middle) for value in values.values())
        least = max(middle * (among_many or ratio), middle + SPREADS * spread)
        yield from ((part, Gap(values[part], middle)) for part in ordered if values[part] > least > 0)
    elif len(ordered) > 1 and values[ordered[0]] >= ratio * values[ordered[1]] > 0:
        yield ordered[0], Gap(values[ordered[0]], statistics.median(values[part] for part in ordered[1:]))


def below(values: Mapping[Part, float], ratio: float, among_many: float | None = None) -> Iterator[tuple[Part, Gap]]:
    """The same for rates, of which less is worse."""
    for part, gap in above({part: 1 / max(value, 1e-9) for part, value in values.items()}, ratio, among_many):
        yield part, Gap(values[part], 1 / gap.usual)
