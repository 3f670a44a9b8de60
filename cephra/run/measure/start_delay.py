"""How long before its start an order for load must be published."""

from __future__ import annotations

import collections

FIRST_S, SPARE_S = 0.6, 0.03


class StartDelay:
    """Follows the slowest of the last few orders of each kind. It may be tight: a late one is given again."""

    def __init__(self) -> None:
        self._taken: dict[str, collections.deque[float]] = {}

    def seconds(self, kind: str) -> float:
        return 1.25 * max(self._taken[kind]) + SPARE_S if kind in self._taken else FIRST_S

    def learn(self, kind: str, taken_s: float) -> None:
        self._taken.setdefault(kind, collections.deque(maxlen=5)).append(max(taken_s, 0))
