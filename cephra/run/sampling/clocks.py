"""How far each host's clock is from the others', judged by the events that it sends."""

from __future__ import annotations

import collections
import statistics

BEYOND_DOUBT_S = 0.1
ENOUGH = 3


class Clocks:
    def __init__(self) -> None:
        self._readings: dict[str, collections.deque[float]] = {}

    def read(self, host: str, sent: float, received: float) -> None:
        self._readings.setdefault(host, collections.deque(maxlen=60)).append(sent - received)

    def offsets(self) -> dict[str, float]:
        """From the median host. The quickest event tells most; the delay that all hosts share cancels out."""
        best = {host: max(readings) for host, readings in self._readings.items()}
        middle = statistics.median_low(best.values()) if best else 0
        return {host: offset - middle for host, offset in best.items()}

    def corrections(self) -> dict[str, float]:
        """Smaller offsets could be the network's doing, and chrony knows better."""
        return {
            host: offset
            for host, offset in self.offsets().items()
            if abs(offset) > BEYOND_DOUBT_S and min(map(len, self._readings.values())) >= ENOUGH
        }
