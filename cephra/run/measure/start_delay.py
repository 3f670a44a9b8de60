"""How long before its start an order for load must be published."""

from __future__ import annotations

import collections

FIRST_S = 0.6
"""The delay until an order of its kind has been timed."""
SPARE_FACTOR = 1.25
SPARE_S = 0.03
REMEMBERED_ORDERS = 5


class StartDelay:
    """Follows the slowest of the last few orders of each kind. It may be tight, as a late order is given again."""

    def __init__(self) -> None:
        self._taken: dict[str, collections.deque[float]] = {}

    def seconds(self, kind: str) -> float:
        """Return the delay for the next order of this kind."""
        if kind not in self._taken:
            return FIRST_S
        return SPARE_FACTOR * max(self._taken[kind]) + SPARE_S

    def learn(self, kind: str, taken_s: float) -> None:
        """Note how long it took from publishing an order until the last tool was ready to start."""
        self._taken.setdefault(kind, collections.deque(maxlen=REMEMBERED_ORDERS)).append(max(taken_s, 0))
