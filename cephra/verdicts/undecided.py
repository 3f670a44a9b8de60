"""Which points a baseline leaves undecided, and whether more iterations could settle them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

from cephra.stats import iterations
from cephra.stats.decision import Evidence
from cephra.studies.against.allowance import MOST_ITERATIONS
from cephra.studies.bench import Undecided
from cephra.verdicts.judgement import Judgement

RISK_SHARE = 0.5
"""Each look at the results is another chance to err, so one look takes only this share of the gate's risks.

benchmarks/until_decided.py measures that the risks of a whole night then stay within the gate's promises.
"""
LEAST_CHANCE = 0.1
"""A point is repeated while all the iterations that it may still get would decide it with this chance."""
FUTURES = 20
"""So many equally likely results of those iterations are tried."""


class Chances(NamedTuple):
    """How likely a figure is to end as met, and as missed."""

    met: float
    missed: float


def list_undecided(judgements: Sequence[Judgement]) -> list[Undecided]:
    """List the points in which no figure is missed, and not every figure is met."""
    undecided = []
    for name, of_point in iterations.group_by(judgements, lambda judgement: judgement.point).items():
        if any(judgement.verdict.met is False for judgement in of_point):
            continue
        chances = [_estimate_chances(judgement) for judgement in of_point if judgement.verdict.met is None]
        if not chances:
            continue
        # A point is met once all its figures are, and missed once any is.
        chance = min(figure.met for figure in chances) + max(figure.missed for figure in chances)
        undecided.append(Undecided(name, may_be_settled=chance >= LEAST_CHANCE))
    return undecided


def _estimate_chances(judgement: Judgement) -> Chances:
    if judgement.needs_more_ios:
        return Chances(met=1, missed=0)
    if judgement.evidence is None:
        return Chances(met=0, missed=0)
    remedy = judgement.remedy
    if remedy and remedy.iterations and not remedy.baseline_runs:
        # The gate asks for iterations alone. It also does so where the noise is unknown, and nothing can be foreseen.
        return Chances(met=1, missed=0)
    return look_ahead(judgement.evidence)


def look_ahead(evidence: Evidence) -> Chances:
    """Estimate how a figure ends if its point gets all the iterations that it may.

    They narrow the noise within this run, and move its mean. The drift between runs and the baseline's noise stay.
    """
    most = max(evidence.iterations, MOST_ITERATIONS)
    movement = math.sqrt(evidence.iteration_variance * (1 / evidence.iterations - 1 / most))
    verdicts = []
    for number in range(FUTURES):
        slowdown = evidence.slowdown + movement * NormalDist().inv_cdf((number + 0.5) / FUTURES)
        verdicts.append(replace(evidence, slowdown=slowdown, iterations=most).decide())
    return Chances(met=verdicts.count(True) / FUTURES, missed=verdicts.count(False) / FUTURES)
