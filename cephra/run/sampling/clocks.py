"""How far each host's clock is from the others', judged by the events that it sends."""

from __future__ import annotations

import collections
import statistics

BEYOND_DOUBT_S = 0.1
FEWEST_READINGS = 3
KEPT_READINGS = 60


class Clocks:
    """The offsets of the hosts' clocks."""

    def __init__(self) -> None:
        self._readings: dict[str, collections.deque[float]] = {}

    def read(self, host: str, sent: float, received: float) -> None:
        """Note when an event was sent, by the host's clock, and when it was received, by the master's."""
        self._readings.setdefault(host, collections.deque(maxlen=KEPT_READINGS)).append(sent - received)

    def offsets(self) -> dict[str, float]:
        """Return how far each clock is ahead of the median host's.

        A host's quickest event tells most, and the delay that all hosts share cancels out.
        """
        if not self._readings:
            return {}
        quickest = {host: max(readings) for host, readings in self._readings.items()}
        median = statistics.median_low(quickest.values())
        return {host: offset - median for host, offset in quickest.items()}

    def corrections(self) -> dict[str, float]:
        """Return the offsets that are beyond doubt. Smaller ones could be the network's, and chrony knows better."""
        if any(len(readings) < FEWEST_READINGS for readings in self._readings.values()):
            return {}
        return {host: offset for host, offset in self.offsets().items() if abs(offset) > BEYOND_DOUBT_S}
