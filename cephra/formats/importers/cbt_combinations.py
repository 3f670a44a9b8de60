"""Expands the lists in a section of a CBT job. CBT runs every combination of their values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from cephra.errors import CephraError
from cephra.formats.importers.section import Section
from cephra.plan.points import MAX_POINTS
from cephra.ra.tree import Map

MAX_COMBINATIONS = 2 * MAX_POINTS
"""The limit for a whole job, in which a benchmark's combinations and those of its workloads both count."""
MAX_SETTINGS = 1_000_000
"""The most keys that all combinations of a job may have together."""


class Combination(Section):
    """A section with one value in the place of each list. A workload's also has the keys of its benchmark.

    A key that is read here counts as read in the section and in the benchmark.
    """

    def __init__(self, section: Section, values: Map, benchmark: Section | None) -> None:
        super().__init__(None, section.where)
        inherited = benchmark.data if benchmark else {}
        self.data = inherited | section.data | values
        self.spellings = section.spellings
        self._section = section
        self._benchmark = benchmark

    def locate(self, key: str) -> str:
        """Return the path of a key in the section, or in the benchmark if the section lacks it."""
        if self._benchmark and key not in self._section.data:
            return self._benchmark.locate(key)
        return self._section.locate(key)

    def mark_read(self, key: str) -> None:
        """Mark a key as read in the section and in the benchmark."""
        self._section.mark_read(key)
        if self._benchmark:
            self._benchmark.mark_read(key)


class Expander:
    """Expands the sections of one job, and refuses the job once they give too many combinations."""

    def __init__(self) -> None:
        self._combination_count = 0
        self._setting_count = 0

    def expand(self, section: Section, benchmark: Section | None = None) -> Iterator[Combination]:
        """Yield every combination of a section's lists. For a workload, pass the benchmark that it is in."""
        lists = {key: value for key, value in section.data.items() if isinstance(value, list) and key != "acceptable"}
        count = math.prod(len(values) for values in lists.values())
        key_count = len(section.data)
        if benchmark:
            key_count += len(benchmark.data)
        self._combination_count += count
        self._setting_count += max(count, 1) * key_count
        if count > MAX_POINTS or self._combination_count > MAX_COMBINATIONS or self._setting_count > MAX_SETTINGS:
            raise CephraError(f"{section.where}: its lists give too many combinations; the limit is {MAX_POINTS:,}")
        for key, values in lists.items():
            if not values:
                raise CephraError(f"{section.locate(key)}: is an empty list, with which CBT runs nothing")
        for chosen in itertools.product(*lists.values()):
            yield Combination(section, dict(zip(lists, chosen, strict=True)), benchmark)
