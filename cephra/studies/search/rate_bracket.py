"""Chooses the next load of a latency search with a tool that can hold a rate.

A client that only keeps its queue full issues nothing during a stall, so its percentiles hide the stall. Such an
unthrottled load therefore only shows how many IOPS there are to be had. Every load that can become the answer is held
to a rate, where latency counts from when an I/O was due.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cephra.studies.search.bracket import FOUND, PROBE, UNREACHED, Bracket, Load, Step, Trial, interpolate_limit

HEAVIEST_SHARE = 0.95
"""No rate is above this share of the unthrottled IOPS, because at all of them no backlog drains."""
LIGHTER_SHARES = (0.8, 0.4, 0.1, 0.02)
"""These shares of the unthrottled IOPS are tried in turn until one meets the limit."""
LOWEST_RATE = 2
"""A mixed load needs one read and one write a second."""
FAR_OVER_LIMIT = 10
"""Latency is capped at this many times the limit. At a rate that is not reached it grows with the run time."""


@dataclass(frozen=True)
class RateBracket(Bracket):
    """Searches among rates at the greatest queue depth. Its first trial is unthrottled."""

    def next_step(self, trials: Sequence[Trial]) -> Step:
        if not trials:
            return Step(PROBE, Load(self.deepest))
        unthrottled = trials[0]
        heaviest = self._hold_to(HEAVIEST_SHARE * unthrottled.iops)
        comparable = self._make_comparable(trials)
        if unthrottled.meets_limit and len(comparable) == 1:
            return Step(PROBE, heaviest)
        step = super().next_step(comparable)
        if step.what == FOUND and step.load == heaviest and unthrottled.meets_limit:
            return Step(UNREACHED, step.load)
        return step

    def _make_comparable(self, trials: Sequence[Trial]) -> list[Trial]:
        """Count the unthrottled load as over the limit, and as no better than any load that was held to a rate.

        A run of an earlier release may have steps at other depths. They are left out.
        """
        unthrottled = trials[0]
        held = [
            trial._replace(share_of_limit=min(trial.share_of_limit, FAR_OVER_LIMIT))
            for trial in trials
            if trial.load.depth == self.deepest and trial.load.rate < math.inf
        ]
        just_over_limit = math.nextafter(1, 2)
        worst_share = max(
            min(unthrottled.share_of_limit, FAR_OVER_LIMIT),
            just_over_limit,
            *(trial.share_of_limit for trial in held),
        )
        return [unthrottled._replace(share_of_limit=worst_share), *held]

    def _choose_lighter(self, curve: Sequence[Trial], trials: Sequence[Trial]) -> Load | None:
        for share in LIGHTER_SHARES:
            load = self._hold_to(share * trials[0].iops)
            if load < curve[0].load:
                return load
        return None

    def _choose_between(self, low: Trial, high: Trial, most_iops: float, trials: Sequence[Trial]) -> Load | None:
        fraction = interpolate_limit(low, high) if high.share_of_limit < FAR_OVER_LIMIT else 0.5
        iops = low.iops + fraction * (high.iops - low.iops)
        load = self._hold_to(min(iops, most_iops, HEAVIEST_SHARE * trials[0].iops))
        return load if low.load < load < high.load else None

    def _hold_to(self, total_iops: float) -> Load:
        return Load(self.deepest, max(round(total_iops / self.clients), LOWEST_RATE))
