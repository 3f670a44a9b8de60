"""The search for a latency limit with a tool that can hold a rate.

A client that only keeps its queue full issues nothing during a stall, so its percentiles hide the stall. Such a load
therefore only shows how many IOPS there are to be had. Every load that can become the answer is held to a rate,
where latency counts from when an I/O was due.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.run.studies.bracket import FOUND, PROBE, UNREACHED, Bracket, Load, Step, Trial, share_of_the_way

HEAVIEST = 0.95
"""The share of the most IOPS that is tried if even the unheld load met the limit. At all of them, no backlog drains."""
LIGHTER = (0.8, 0.4, 0.1, 0.02)
"""The shares of the most IOPS that are tried in turn until one meets the limit."""
LOWEST_RATE = 2
"""A mix needs one read and one write."""
MOST_STRAIN = 10
"""A rate that is not reached gives a latency that grows with the run time. That says no more than "far over"."""


@dataclass(frozen=True)
class RateBracket(Bracket):
    def step(self, trials: Sequence[Trial]) -> Step:
        if not trials:
            return Step(PROBE, Load(self.deepest))
        unheld = trials[0]
        heaviest = self._share_of(unheld, HEAVIEST)
        compared = self.comparable(trials)
        if unheld.strain <= 1 and len(compared) == 1:
            return Step(PROBE, heaviest)
        step = super().step(compared)
        if step.what == FOUND and step.load == heaviest and unheld.strain <= 1:
            return Step(UNREACHED, step.load)
        return step

    def comparable(self, trials: Sequence[Trial]) -> list[Trial]:
        """The unheld load counts as over the limit, and as no better than any held one.

        A run of an earlier release may have steps at other depths. They are left out.
        """
        held = [
            trial._replace(strain=min(trial.strain, MOST_STRAIN))
            for trial in trials
            if trial.load.depth == self.deepest and trial.load.rate < math.inf
        ]
        strain = max(min(trials[0].strain, MOST_STRAIN), math.nextafter(1, 2), *(trial.strain for trial in held))
        return [trials[0]._replace(strain=strain), *held]

    def _lighter(self, known: Sequence[Trial], trials: Sequence[Trial]) -> Load | None:
        loads = (self._share_of(trials[0], share) for share in LIGHTER)
        return next((load for load in loads if load < known[0].load), None)

    def _between(self, low: Trial, high: Trial, most_iops: float, trials: Sequence[Trial]) -> Load | None:
        share = share_of_the_way(low, high) if high.strain < MOST_STRAIN else 0.5
        iops = min(low.iops + share * (high.iops - low.iops), most_iops)
        load = min(self._held_to(iops), self._share_of(trials[0], HEAVIEST))
        return load if low.load < load < high.load else None

    def _share_of(self, unheld: Trial, share: float) -> Load:
        return self._held_to(share * unheld.iops)

    def _held_to(self, iops: float) -> Load:
        return Load(self.deepest, max(round(iops / self.clients), LOWEST_RATE))
