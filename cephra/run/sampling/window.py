"""The hosts' use during one measurement, added up as the samples arrive so that none need be kept."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from cephra.node.bench.usage import Usage

LATE_S = 5
"""A busy host skips a sample, and its next one covers that second too."""


class Window:
    def __init__(self, begun: float, first: float, last: float, hosts: Iterable[str] = ()) -> None:
        """Samples from `begun` on go to its file, and those from `first` to `last` into its means."""
        self.begun, self.first, self.last = begun, first, last
        self.name = f"{begun * 1000:.0f}"
        self.file = f"samples/{self.name}.jsonl.gz"
        self.label = ""
        """Of its load, if evidence of that is gathered."""
        self.batch_s = 1
        """How many seconds of samples the hosts send at once."""
        self.flapped: set[str] = set()
        """Links that went down or came up."""
        self.sampled: dict[str, list[float]] = {host: [] for host in hosts}
        """When each of the watched `hosts` took a sample, from `first` to just after `last`."""
        self._sums: dict[str, dict[str, float]] = {}

    @property
    def evidence_file(self) -> str:
        return f"evidence/{self.name}.jsonl.gz"

    def add(self, host: str, sample: Usage, at: float) -> None:
        """A sample covers the second before `at`."""
        if self.first < at <= self.last + LATE_S:
            self.sampled.setdefault(host, []).append(at)
        if self.first < at <= self.last + 1:
            self.flapped.update(f"{host} {name}" for name in sample["flapped"])
        if self.first + 0.5 < at <= self.last:
            _add(self._sums.setdefault(host, {}), {"samples": 1, **totals(sample)})

    def means(self) -> dict[str, dict[str, float]]:
        return {
            host: {name: value if name == "samples" else value / sums["samples"] for name, value in sums.items()}
            for host, sums in sorted(self._sums.items())
        }


def totals(sample: Usage) -> dict[str, float]:
    """A host's drives added up, and its NICs."""
    found = {"cpu": sample["cpu"], "memory_bytes": sample["memory_bytes"]}
    found |= {"watts": sample["watts"]} if "watts" in sample else {}
    for rates in sample["drives"].values():
        _add(found, {f"drive_{name}": value for name, value in rates.items() if name != "busy"})
        found["drive_busy"] = max(found.get("drive_busy", 0), rates["busy"])
    for rates in sample["nics"].values():
        _add(found, rates)
    return found


def _add(sums: dict[str, float], values: Mapping[str, float]) -> None:
    for name, value in values.items():
        sums[name] = sums.get(name, 0) + value
