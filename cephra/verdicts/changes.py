"""What changed between runs. `cephra compare`, `cephra check` and acceptance all judge a regression here."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from cephra import drivers
from cephra.errors import CephraError
from cephra.results import iterations, no_io, ranking, significance
from cephra.results.types import Compared, Result, Test
from cephra.tools.results import by_direction

SMALLEST_EFFECT = 0.03
LARGEST_EFFECT = 10
COMPARED: tuple[Compared, ...] = ("iops", "lat_mean_s", "lat_p99_s")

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


class Incomparable(TypedDict):
    """A figure of a point that both runs measured, and that still cannot be compared."""

    run: str
    point: str
    figure: Compared
    reason: str


class _Difference(NamedTuple):
    run: str
    point: str
    figure: Compared
    pair: significance.Pair
    step: significance.Step | None
    has_zero: bool = False
    """An iteration of the later run did no I/O. That is worse, whatever the noise."""


def require_effect(smallest_effect: float) -> None:
    """Refuse a value of --min-effect, given as a fraction, that no change could be compared with."""
    if not 0 <= smallest_effect <= LARGEST_EFFECT:
        raise CephraError(f"--min-effect: should be a number from 0 to {100 * LARGEST_EFFECT:,}")


def by_test(results: Sequence[Result]) -> Tests:
    """The iterations of each test: the valid ones, and those that did no I/O."""
    marked = map(no_io.marked, results)
    return iterations.grouped((each for each in marked if each["valid"] or "no_io" in each), iterations.same_test)


def values(results: Sequence[Result], figure: Compared) -> list[float]:
    """The figure of each iteration that has it."""
    found = [ranking.figure(result, figure) for result in results]
    return [value for value in found if value is not None]


def is_given(test: Test, figure: Compared) -> bool:
    """Whether the test's tool is known to give this figure."""
    if figure in ("iops", "lat_mean_s"):
        return True
    driver = drivers.DRIVERS.get(test.get("tool", ""))
    return driver is not None and driver.has_percentiles


def latency_from(result: Result) -> str:
    """`due` or `issue`: from when its latencies count. Older results show it only by their parts."""
    if "latency_from" in result:
        return result["latency_from"]
    return "due" if any(part.endswith("_once_issued") for part in result.get("parts", ())) else "issue"


def depends_on_latency(test: Test, figure: Compared) -> bool:
    """The IOPS that a search finds follow from its latencies."""
    return figure != "iops" or bool(test.get("search"))


def obstacle(before: Sequence[Result], after: Sequence[Result], figure: Compared) -> str | None:
    """Why this figure of one test cannot be compared between two runs. None if it can, or if the tool gives none."""
    if not values([*before, *after], figure) and not is_given(before[0], figure):
        return None
    for result in no_io.among(before):
        return f"in the earlier run, {no_io.describe(result)}"
    if figure == "iops" and any(map(no_io.is_zero, after)):
        return None
    for result in no_io.among(after):
        return no_io.describe(result)
    for which, results in (("the earlier run", before), ("this run", after)):
        if len(values(results, figure)) < len(results):
            return f"{which} lacks this figure"
    if figure != "iops" and _directions(before) != _directions(after):
        return "one of the runs has no figures for its reads or its writes"
    if depends_on_latency(before[0], figure) and len({latency_from(each) for each in (*before, *after)}) > 1:
        return "latency counts from when an I/O was due in some results, and from when it was issued in others"
    return None


def _directions(results: Sequence[Result]) -> set[str]:
    return {direction for result in results for direction in by_direction(result)}


def incomparable(base: Tests, others: Sequence[tuple[str, Tests]]) -> list[Incomparable]:
    """The figures that `between` has to leave out."""
    found: list[Incomparable] = []
    for run, other in others:
        for test in (test for test in base if test in other):
            for figure in COMPARED:
                reason = obstacle(base[test], other[test], figure)
                if reason:
                    found.append({"run": run, "point": base[test][0]["name"], "figure": figure, "reason": reason})
    return found


def between(base: Tests, others: Sequence[tuple[str, Tests]], smallest_effect: float) -> list[Judged]:
    """`others` have the ids of their runs. A point has the name that it has in `base`."""
    found = [each for run, other in others for each in _differences(base, other, run)]
    adjusted = significance.holm([each.step.p if each.step else None for each in found])
    return [_judged(each, p, smallest_effect) for each, p in zip(found, adjusted, strict=True)]


def _differences(base: Tests, other: Tests, run: str) -> Iterator[_Difference]:
    shared = iterations.grouped((test for test in base if test in other), lambda test: base[test][0]["workload"])
    for tests in shared.values():
        for figure in COMPARED:
            pairs = {}
            for test in tests:
                before, after = values(base[test], figure), values(other[test], figure)
                if not before or obstacle(base[test], other[test], figure):
                    continue
                point = base[test][0]["name"]
                if any(map(no_io.is_zero, other[test])):
                    yield _Difference(run, point, figure, (before, after), None, has_zero=True)
                else:
                    pairs[point] = before, after
            for (point, pair), step in zip(pairs.items(), significance.steps([*pairs.values()]), strict=True):
                yield _Difference(run, point, figure, pair, step)


def _judged(found: _Difference, adjusted: float | None, smallest_effect: float) -> Judged:
    before, after = map(statistics.fmean, found.pair)
    change, step = after / before - 1, found.step
    low = high = None
    if found.has_zero:
        verdict = "worse"
    elif step is None or adjusted is None:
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
