"""Ends a load that would harm the cluster: by filling it, or at the cost of its other clients."""

from __future__ import annotations

from cephra.run.measure.neighbours import Neighbours
from cephra.run.measure.space import SpaceWatch


class Guard:
    """Of one load."""

    def __init__(self, neighbours: Neighbours, space: SpaceWatch) -> None:
        self._neighbours, self._space = neighbours, space

    @property
    def is_too_full(self) -> bool:
        return self._space.too_full is not None

    def reason_to_stop(self, start: float) -> str | None:
        """For `load.run`, which asks each second."""
        lack_of_space = self._space.reason_to_stop()
        stop = self._neighbours.reason_to_stop_load()
        return str(stop) if stop else lack_of_space

    def raise_if_stopped(self) -> None:
        """After the load. What it raises is not tried again."""
        self._neighbours.raise_if_stopped()
        if self._space.too_full:
            raise self._space.too_full
