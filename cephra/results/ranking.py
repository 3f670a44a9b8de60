"""Which variants of an experiment differ by more than chance. docs/design/statistics.md gives the method."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence

from cephra.results import no_io
from cephra.results.folder import Change, Design, Experiment, PointChange, Rank
from cephra.results.types import Compared, Result
from cephra.tools.results import both_ways, by_direction

LEVEL = 0.04
"""The chance of even one false alarm in an experiment: half for the ranking, and half for the single points.
What is promised is 5%. The rest is for noise that is not as the tests assume."""
FIGURES: tuple[Compared, ...] = ("iops", "lat_p99_s")
"""Compared point by point, with the one that ranks."""
SHOWN = ("better", "worse")

Series = Mapping[tuple[int, int], float]
"""The logarithm of a figure, by build and round."""


def figure(point: Result, key: Compared) -> float | None:
    """Of reads and writes together: IOPS add up, mean latency goes by I/Os, and a percentile is the worse one.

    None if a direction lacks the figure. IOPS can be zero, so do not test the answer for truth.
    """
    values = [flow.get(key) for flow in by_direction(point).values()]
    known = [value for value in values if value is not None]
    if not values or len(known) < len(values) or point.get("no_io") == "missing":
        return None
    if key == "iops":
        return float(sum(known))
    if no_io.is_zero(point) or min(known) == 0:
        return None
    return both_ways(point)[key] if key == "lat_mean_s" else float(max(known))


def judge(design: Design, points: Sequence[Result]) -> Experiment:
    """`design` is the plan's `experiment`. Returns it with its verdict.

    A variant is not ranked if one of its results did no I/O or lacks the figure. Its other rounds would flatter it.
    """
    names, rank_by = list(design["variants"]), design["rank_by"]
    keys = dict.fromkeys((rank_by, *FIGURES))
    points = [no_io.marked(point) for point in points]
    series: dict[tuple[str, str, Compared], dict[tuple[int, int], float]] = {}
    gaps: dict[tuple[str, str, Compared], list[Result]] = {}
    for point, key in itertools.product(points, keys):
        if not point["valid"] and "no_io" not in point:
            continue
        case = point["variant"], point["name"].removeprefix(f"{point['variant']}/"), key
        value = figure(point, key)
        if point["valid"] and value is not None:
            series.setdefault(case, {})[point["build"], point["iteration"]] = math.log(value)
        else:
            gaps.setdefault(case, []).append(point)
    # A figure that no variant has is one that the tool does not give. But every tool gives IOPS.
    measured = {(test, key) for _, test, key in series} | {(test, key) for _, test, key in gaps if key == "iops"}
    cases = [case for case in itertools.product(design["tests"], keys) if case in measured]
    ranked = [test for test, key in cases if key == rank_by]

    faulty = {}
    for name in names:
        lacking = [point for test in ranked for point in gaps.get((name, test, rank_by), ())]
        faulty[name] = no_io.among(point for point in points if point.get("variant") == name) or lacking
    scores = {name: _overall([series.get((name, test, rank_by), {}) for test in ranked]) for name in names}
    level = LEVEL / 2 / math.comb(len(names), 2)
    pairs = []
    for a, b in itertools.combinations(names, 2):
        if faulty[a] or faulty[b]:
            pairs.append(_with_gaps(a, b, faulty[a], faulty[b], is_measured=bool(scores[b if faulty[a] else a])))
        else:
            pairs.append(_change(design, a, b, scores[a], scores[b], rank_by, level))

    first, level = names[0], LEVEL / 2 / max(len(cases) * (len(names) - 1), 1)
    comparisons: list[PointChange] = []
    for (test, key), name in itertools.product(cases, names[1:]):
        before, after = series.get((first, test, key), {}), series.get((name, test, key), {})
        gaps_before, gaps_after = gaps.get((first, test, key), []), gaps.get((name, test, key), [])
        if gaps_before or gaps_after:
            change = _with_gaps(first, name, gaps_before, gaps_after, bool(after if gaps_before else before))
        elif before and after:
            change = _change(design, first, name, before, after, key, level)
        else:
            continue
        comparisons.append({**change, "test": test, "figure": key})
    differs = any(each["verdict"] in SHOWN for each in (*pairs, *comparisons))
    return {
        **design,
        "ranking": _ranks({name: scores[name] for name in names if not faulty[name]}, pairs, rank_by),
        "unranked": {name: _why_unranked(results[0], rank_by) for name, results in faulty.items() if results},
        "pairs": pairs,
        "comparisons": comparisons,
        "differs": differs,
    }


def _why_unranked(result: Result, key: Compared) -> str:
    problem = result["problems"][0] if "no_io" in result else f"it has no {key}"
    return f"{result['name']}, round {result['iteration']}: {problem}"


def _unknown(a: str, b: str) -> Change:
    return {
        "variant": b,
        "against": a,
        "before": None,
        "after": None,
        "change": None,
        "low": None,
        "high": None,
        "verdict": "unknown",
    }


def _with_gaps(a: str, b: str, gaps_of_a: list[Result], gaps_of_b: list[Result], is_measured: bool) -> Change:
    """How `b` differs from `a` where results lack their figure. `is_measured` is about the variant without gaps.

    A variant that did no I/O loses to one that was measured without a gap. Nothing else can be said.
    """
    found = _unknown(a, b)
    if is_measured and not gaps_of_a and any(map(no_io.is_zero, gaps_of_b)):
        found["verdict"] = "worse"
    elif is_measured and not gaps_of_b and any(map(no_io.is_zero, gaps_of_a)):
        found["verdict"] = "better"
    return found


def _overall(tests: Sequence[Series]) -> Series:
    """Of the rounds that have every point."""
    rounds = set.intersection(*map(set, tests)) if tests else ()
    return {key: statistics.fmean(test[key] for test in tests) for key in sorted(rounds)}


def _ranks(scores: Mapping[str, Series], pairs: Sequence[Change], key: str) -> list[Rank]:
    """Best first. A variant's rank is one more than the number of those that are shown to be better."""
    means = {name: statistics.fmean(series.values()) for name, series in scores.items() if series}
    losers = [p["against"] if p["verdict"] == "better" else p["variant"] for p in pairs if p["verdict"] in SHOWN]
    return [
        {"variant": name, "rank": 1 + losers.count(name), "mean": math.exp(means[name]), "rounds": len(scores[name])}
        for name in sorted(means, key=means.__getitem__, reverse=key == "iops")
    ]


def _change(design: Design, a: str, b: str, before: Series, after: Series, key: str, level: float) -> Change:
    """How much `b` differs from `a`, with the interval that misses the truth with a chance of `level`."""
    from scipy.special import stdtrit  # a third of a second, which most commands need not spend

    together = any(a in group and b in group for group in design["groups"])
    found = _unknown(a, b)
    if together:
        before, after = ({k: series[k] for k in before.keys() & after.keys()} for series in (before, after))
    if not before or not after:
        return found
    samples = [list(series.values()) if together else _by_build(series) for series in (before, after)]
    means = [statistics.fmean(sample) for sample in samples]
    step = means[1] - means[0]
    found |= {"before": math.exp(means[0]), "after": math.exp(means[1]), "change": math.expm1(step)}
    if together:
        parts = [_of_mean([after[k] - before[k] for k in before])]
    elif design["builds"] > 1:
        parts = list(map(_of_mean, samples))
    else:
        assumed = 2 * math.log1p(design["rebuild_spread"] / 100) ** 2, math.inf
        parts = [assumed, *(_of_mean(list(series.values())) for series in (before, after))]
    if not all(freedom for _, freedom in parts):
        return found
    variance = sum(part for part, _ in parts)
    # Welch and Satterthwaite's degrees of freedom.
    freedom = variance**2 / max(sum(part**2 / freedom for part, freedom in parts), 1e-300) if variance else 1
    half = min(float(stdtrit(min(freedom, 1e6), 1 - level / 2)) * math.sqrt(variance), 20)
    verdict = "no difference shown" if abs(step) <= half else "better" if (step > 0) == (key == "iops") else "worse"
    return found | {"low": math.expm1(step - half), "high": math.expm1(step + half), "verdict": verdict}


def _by_build(series: Series) -> list[float]:
    builds = sorted({build for build, _ in series})
    return [statistics.fmean(value for (build, _), value in series.items() if build == each) for each in builds]


def _of_mean(values: Sequence[float]) -> tuple[float, float]:
    """The variance of their mean, and its degrees of freedom."""
    return (statistics.variance(values) / len(values), len(values) - 1) if len(values) > 1 else (0, 0)
