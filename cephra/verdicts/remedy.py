"""What would settle a figure that is neither shown to be within its limit, nor shown to be a loss."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cephra.results.record import MOST_BASELINE_RUNS
from cephra.stats.decision import Evidence
from cephra.stats.drift import Difference
from cephra.stats.noise import ASSUMED_FREEDOM

MOST_ITERATIONS = 10
FEWEST_TO_SHOW_NOISE = 3
RUNS_TO_SHOW_DRIFT = ASSUMED_FREEDOM + 1


@dataclass(frozen=True)
class Remedy:
    """What to measure more of. Each amount is a total, and None if the present one will do."""

    iterations: int | None = None
    runtime_s: int | None = None
    baseline_runs: int | None = None
    advice: str | None = None
    """What to do where measuring more of these does not help."""

    def describe(self) -> str:
        """Say it as an instruction, without a capital or a full stop."""
        amounts = []
        if self.iterations:
            amounts.append(f"{self.iterations} iterations")
        if self.runtime_s:
            amounts.append(f"points of {self.runtime_s:,} s")
        steps = []
        if amounts:
            steps.append(f"measure with {' and '.join(amounts)}")
        if self.baseline_runs:
            steps.append(f"give the baseline {self.baseline_runs} runs with one label")
        if self.advice:
            steps.append(self.advice)
        return ", and ".join(steps)


def combine(remedies: Sequence[Remedy]) -> Remedy:
    """Give the remedy that covers all of these. Of their advice it keeps the first."""
    return Remedy(
        iterations=max((remedy.iterations or 0 for remedy in remedies), default=0) or None,
        runtime_s=max((remedy.runtime_s or 0 for remedy in remedies), default=0) or None,
        baseline_runs=max((remedy.baseline_runs or 0 for remedy in remedies), default=0) or None,
        advice=next((remedy.advice for remedy in remedies if remedy.advice), None),
    )


def find_remedy(evidence: Evidence, difference: Difference, runtime_s: int) -> Remedy:
    """Find the least further measuring that would decide a figure, if its change stayed as it is.

    Failing that, find what would let an unchanged cluster pass.
    """
    if difference.scatter.is_noise_assumed:
        return Remedy(iterations=FEWEST_TO_SHOW_NOISE)
    if evidence.slowdown <= evidence.limit and evidence.is_behind_newest:
        return Remedy(advice="measure the baseline again, as its newest run is faster than the others")
    options = _list_options(evidence, difference, runtime_s)
    for remedy, projected in options:
        if projected.decide() is not None:
            return remedy
    if difference.is_uneven:
        return Remedy(advice="find out why this run is far less even than the baseline")
    if difference.scatter.is_drift_assumed:
        return Remedy(baseline_runs=RUNS_TO_SHOW_DRIFT)
    if evidence.excluded <= 0 or _would_pass_unchanged(evidence):
        return Remedy(advice="measure another run, as drift between runs could explain this one")
    for remedy, projected in options:
        if _would_pass_unchanged(projected):
            return remedy
    drift = math.sqrt(difference.scatter.drift_variance)
    return Remedy(advice=f"allow a greater loss or steady the baseline, as its runs drift by {drift:.1%}")


def _list_options(evidence: Evidence, difference: Difference, runtime_s: int) -> list[tuple[Remedy, Evidence]]:
    """List what could be measured, the cheapest first, each with the evidence that it would give."""
    by_baseline = [(Remedy(), evidence)]
    for runs in (RUNS_TO_SHOW_DRIFT, MOST_BASELINE_RUNS):
        # What more runs would show of a drift that is only assumed cannot be foretold.
        if runs > len(difference.history.current) and not difference.scatter.is_drift_assumed:
            fixed = difference.project_baseline(runs)
            projected = replace(evidence, fixed_variance=fixed.variance, freedom=fixed.freedom)
            by_baseline.append((Remedy(baseline_runs=runs), projected))
    options = []
    for remedy, projected in by_baseline:
        options.append((remedy, projected))
        for count in range(evidence.iterations + 1, MOST_ITERATIONS + 1):
            if difference.later.source == "search":
                # Repeats of a search's answer do not move it. Longer steps do.
                longer = replace(remedy, runtime_s=count * runtime_s)
            else:
                longer = replace(remedy, iterations=count)
            options.append((longer, replace(projected, iterations=count)))
    return options[1:]


def _would_pass_unchanged(evidence: Evidence) -> bool:
    """Tell whether a run would pass that is slower than the baseline by one standard error, as one in six is."""
    return replace(evidence, slowdown=evidence.error, newest_lead=0).decide() is True
