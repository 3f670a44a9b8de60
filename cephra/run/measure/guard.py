"""The hook that ends a load which would harm the cluster: by filling it, or at the cost of its other clients."""

from __future__ import annotations

from cephra.run.measure.neighbours import Neighbours
from cephra.run.measure.order import LoadHook
from cephra.run.measure.space_watch import SpaceWatch


class Guard(LoadHook):
    """Guards one load. A load that it has stopped for harm is not tried again."""

    def __init__(self, neighbours: Neighbours, space: SpaceWatch) -> None:
        self._neighbours = neighbours
        self._space = space

    @property
    def is_too_full(self) -> bool:
        return self._space.too_full is not None

    def reason_to_stop(self, start: float) -> str | None:
        # Both are asked every time, as each remembers what it has found.
        lack_of_space = self._space.reason_to_stop()
        harm_to_others = self._neighbours.reason_to_stop_load()
        return str(harm_to_others) if harm_to_others else lack_of_space

    def raise_if_stopped(self) -> None:
        self._neighbours.raise_if_stopped()
        if self._space.too_full:
            raise self._space.too_full
