"""What changed between runs. `cephra compare`, `cephra check` and acceptance all judge a regression here."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypedDict

from cephra.results import iterations, ranking, significance
from cephra.results.types import Compared, Result

SMALLEST_EFFECT = 0.03
COMPARED: tuple[Compared, ...] = ("iops", "lat_mean_s", "lat_p99_s")
FIGURES = {key: partial(ranking.figure, key=key) for key in COMPARED}

Tests = dict[iterations.Identity, list[Result]]


class Judged(TypedDict):
    """One figure of one point, in `run` against the first run."""

    run: str
    point: str
    figure: Compared
    before: float
    after: float
    change: float
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    verdict: str


class _Difference(NamedTuple):
    run: str
    point: str
    figure: Compared
    pair: significance.Pair
    step: significance.Step | None


def by_test(results: Sequence[Result]) -> Tests:
    return iterations.grouped(iterations.valid(results), iterations.same_test)


def between(base: Tests, others: Sequence[tuple[str, Tests]], smallest_effect: float) -> list[Judged]:
    """`others` have the ids of their runs. A point has the name that it has in `base`."""
    found = [each for run, other in others for each in _differences(base, other, run)]
    adjusted = significance.holm([each.step.p if each.step else None for each in found])
    return [_judged(each, p, smallest_effect) for each, p in zip(found, adjusted, strict=True)]


def _differences(base: Tests, other: Tests, run: str) -> Iterator[_Difference]:
    shared = iterations.grouped((test for test in base if test in other), lambda test: base[test][0]["workload"])
    for tests in shared.values():
        for name, figure in FIGURES.items():
            both = {
                base[test][0]["name"]: (
                    list(filter(None, map(figure, base[test]))),
                    list(filter(None, map(figure, other[test]))),
                )
                for test in tests
            }
            pairs = {point: pair for point, pair in both.items() if all(pair)}
            for (point, pair), step in zip(pairs.items(), significance.steps([*pairs.values()]), strict=True):
                yield _Difference(run, point, name, pair, step)


def _judged(found: _Difference, adjusted: float | None, smallest_effect: float) -> Judged:
    before, after = map(statistics.fmean, found.pair)
    change, step = after / before - 1, found.step
    low = high = None
    if step is None or adjusted is None:
        verdict = "unknown"
    else:
        # Widened as much as its p was, so that the interval and the verdict agree.
        low, high = step.interval(significance.LEVEL * (step.p / adjusted if adjusted else 1))
        verdict = "better" if (change > 0) == (found.figure == "iops") else "worse"
        if adjusted >= significance.LEVEL:
            verdict = "noise"
        elif abs(change) < smallest_effect:
            verdict = "small"
    return {
        "run": found.run,
        "point": found.point,
        "figure": found.figure,
        "before": before,
        "after": after,
        "change": change,
        "low": low,
        "high": high,
        "p": step.p if step else None,
        "p_adjusted": adjusted,
        "verdict": verdict,
    }
