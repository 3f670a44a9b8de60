"""The hosts' use during one measurement, added up as the samples arrive so that none need be kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any


class Window:
    def __init__(self, begun: float, first: float, last: float) -> None:
        """Samples from `begun` on go to its file, and those from `first` to `last` into its means."""
        self.begun, self.first, self.last = begun, first, last
        self.file = f"samples/{begun * 1000:.0f}.jsonl.gz"
        self.flapped: set[str] = set()
        """Links that went down or came up."""
        self._sums: dict[str, Counter[str]] = {}

    def add(self, host: str, sample: Mapping[str, Any], at: float) -> None:
        """A sample covers the second before `at`."""
        if self.first < at <= self.last + 1:
            self.flapped.update(f"{host} {name}" for name in sample["flapped"])
        if self.first + 0.5 < at <= self.last:
            self._sums.setdefault(host, Counter()).update({"samples": 1, **totals(sample)})

    def means(self) -> dict[str, dict[str, float]]:
        return {
            host: {name: value if name == "samples" else value / sums["samples"] for name, value in sums.items()}
            for host, sums in sorted(self._sums.items())
        }


def totals(sample: Mapping[str, Any]) -> dict[str, Any]:
    """A host's drives added up, and its NICs."""
    found: Counter[str] = Counter({"cpu": sample["cpu"], "memory_bytes": sample["memory_bytes"]})
    for rates in sample["drives"].values():
        found.update({f"drive_{name}": value for name, value in rates.items() if name != "busy"})
        found["drive_busy"] = max(found["drive_busy"], rates["busy"])
    for rates in sample["nics"].values():
        found.update(rates)
    return found
