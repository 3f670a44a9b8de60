"""Keeps account of the iterations that are left out because a point's earlier ones agree."""

from __future__ import annotations

from cephra.results.head import Spared
from cephra.results.recorder import Recorder
from cephra.run.measure.measurement import Measurement


class Sparing:
    """The iterations that one sweep has left out. The run lists them, so that nobody takes them for lost."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._by_point: dict[str, dict[int, Measurement]] = {}

    def spare(self, point_name: str, iteration: int, measurement: Measurement) -> None:
        """Leave an iteration out."""
        self._by_point.setdefault(point_name, {})[iteration] = measurement
        self._record(point_name)

    def recall(self, point_name: str) -> list[Measurement]:
        """Give back all iterations of a point that were left out."""
        recalled = self._by_point.pop(point_name, {})
        if recalled:
            self._record(point_name)
        return list(recalled.values())

    def _record(self, point_name: str) -> None:
        of_other_points = [spared for spared in self._recorder.head.spared if spared.name != point_name]
        of_this_point = [Spared(point_name, iteration) for iteration in self._by_point.get(point_name, {})]
        self._recorder.set_spared([*of_other_points, *of_this_point])
