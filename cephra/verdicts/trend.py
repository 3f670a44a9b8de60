"""Each workload over many runs: where it changed, what changed with it, and what the runs cannot show."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from cephra.diagnosis.analysis import Analysis
from cephra.diagnosis.curves import CurvePoint
from cephra.model.figures import Compared
from cephra.results.nights import Nights
from cephra.results.run import Run
from cephra.stats import iterations, no_io, noise, significance
from cephra.stats.rate import find_rate_unit
from cephra.verdicts import changes, compare, measured
from cephra.verdicts.measured import MeasuredTest
from cephra.verdicts.trend_series import (
    Followed,
    Night,
    NightFigures,
    make_series,
    measure_unproven_loss,
    select_readings,
)
from cephra.verdicts.trend_types import BlindSpot, FollowedPoint, Gap, Series, Shift, Trend, TrendVerdict
from cephra.verdicts.what_changed import explain_change

MOST_EXPLAINED = 12
"""So many pairs of runs are searched for what has changed, since that takes the diagnosis of both."""
MOST_HIDDEN_LOSS = 0.1
"""A trend vouches for its newest run only if it would show this loss there, or twice the smallest effect."""


def summarise_night(run: Run) -> Night:
    """Take from a run what a trend charts. The result holds no reference to the run, so that its memory is freed."""
    faults: dict[str, str] = {}
    for result in no_io.select_marked(run.points):
        faults.setdefault(result.name, no_io.describe(result))
    best = {headline.label: _follow_point(headline.ours) for headline in Analysis(run).headlines}
    best_tests = {followed.test for followed in best.values()}
    tests = {}
    for key, test in measured.read_run(run, with_failure_tests=False).tests.items():
        if test.crossing and test.crossing.is_upper_bound:
            faults[test.name] = "no load met its limit"
        # Reading the seconds of every point would take too long for a year of runs.
        tests[key] = _collect_figures(test if key in best_tests else replace(test, read_seconds=dict))
    return Night(run.id, run.head.started, run.head.labels, best, tests, faults)


def _follow_point(best: CurvePoint) -> Followed:
    test = best.test
    point: FollowedPoint = {
        "name": best.search or test.name,
        "workload": test.workload,
        "tool": test.tool,
        "mode": test.mode,
        "read_percent": test.read_percent,
        "block_size": test.block_size,
        "clients": test.clients,
        "queue_depth": test.queue_depth,
        "rate_iops": test.rate_iops,
        "search": best.search,
        "options": test.options,
        "pool": test.pool,
    }
    return Followed(iterations.make_test_key(test, best.search), point, find_rate_unit(test))


def _collect_figures(test: MeasuredTest) -> NightFigures:
    is_disturbed = bool(test.disturbances)
    if test.crossing:
        samples: dict[Compared, noise.Sample] = {"iops": test.make_sample("iops")}
        return NightFigures(samples, test.crossing.is_upper_bound, is_disturbed, test.crossing.latency_from)
    has_fault = bool(no_io.select_marked(test.results))
    samples = {}
    for figure in test.figures:
        values = test.list_values(figure)
        if len(values) < len(test.results):
            continue
        if has_fault:
            samples[figure] = noise.make_sample(test.run, [sum(values) / len(values)])
        else:
            samples[figure] = test.make_sample(figure)
    return NightFigures(samples, has_fault, is_disturbed, changes.get_latency_origin(test.results[0]))


def find_trend(nights: Nights[Night], smallest_effect: float, load_run: Callable[[str], Run]) -> Trend:
    """Follow each workload at one point, and find where its figures changed.

    `load_run` gives a run by its id. The two runs around a shift are loaded again to tell them apart, since keeping
    every run would take too much memory.
    """
    changes.require_effect(smallest_effect)
    gaps: list[Gap] = []
    for night in nights.runs:
        gaps += [{"run": night.run_id, "point": point, "reason": reason} for point, reason in night.faults.items()]

    followed_by_label = _choose_points(nights.runs)
    charted = []
    for label, followed in followed_by_label.items():
        for figure in _choose_figures(followed.point):
            readings, lacking = select_readings(nights.runs, followed, figure)
            gaps += lacking
            if readings:
                charted.append((label, followed, figure, readings))
    false_alarm_level = significance.LEVEL / max(len(charted), 1)
    series = [make_series(*chart, smallest_effect, false_alarm_level) for chart in charted]
    _explain_shifts(series, load_run)

    most_hidden_loss = max(MOST_HIDDEN_LOSS, 2 * smallest_effect)
    blind_spots = [
        *_find_unproven_losses(series, most_hidden_loss),
        *_find_flaws_of_newest_run(nights, followed_by_label, gaps),
        *_find_noisy_workloads(series, most_hidden_loss),
    ]
    return {
        "ra": nights.ra,
        "runs": [night.run_id for night in nights.runs],
        "verdict": _judge(series, blind_spots),
        "blind_spots": blind_spots,
        "series": series,
        "gaps": sorted(gaps, key=lambda gap: gap["run"]),
        "skipped": nights.skipped,
    }


def _choose_points(nights: Sequence[Night]) -> dict[str, Followed]:
    """Choose for each workload the point that was its best most often, among those that it had when last measured.

    The newest run's best would not do: after a loss at one point, another is the best, and the loss goes unseen.
    """
    chosen = {}
    for label in dict.fromkeys(label for night in nights for label in night.best):
        with_workload = [night for night in nights if label in night.best]
        newest = with_workload[-1]
        bests = [night.best[label] for night in with_workload if night.best[label].test in newest.tests]
        ((test, _),) = Counter(best.test for best in bests or [newest.best[label]]).most_common(1)
        chosen[label] = next(night.best[label] for night in reversed(with_workload) if night.best[label].test == test)
    return chosen


def _choose_figures(point: FollowedPoint) -> tuple[Compared, ...]:
    """Choose what to chart, the main figure first.

    A search ends near its limit, so its latency says nothing. Nor do the IOPS of a fixed rate. Otherwise the mean
    latency follows from the IOPS.
    """
    if point["search"]:
        return ("iops",)
    return ("lat_mean_s", "lat_p99_s") if point["rate_iops"] else ("iops", "lat_p99_s")


def select_main_series(series: Sequence[Series]) -> list[Series]:
    """Select each workload's rate, or its mean latency if the rate is fixed."""
    return [each for each in series if each["figure"] != "lat_p99_s"]


def group_shifts(series: Sequence[Series]) -> dict[tuple[str, str], list[tuple[Series, Shift]]]:
    """Group the shifts of all series by the runs on their two sides. Lasting losses come first, and then the newest."""
    pairs = [(each, shift) for each in series for shift in each["shifts"]]
    pairs.sort(key=lambda pair: (is_lasting_loss(pair[1]), pair[1]["run"]), reverse=True)
    return iterations.group_by(pairs, lambda pair: (pair[1]["since"], pair[1]["until"] or pair[1]["run"]))


def is_lasting_loss(shift: Shift) -> bool:
    """Tell whether a shift is for the worse, and still holds in the newest run."""
    return shift["verdict"] == "worse" and shift["lasts"]


def _explain_shifts(series: Sequence[Series], load_run: Callable[[str], Run]) -> None:
    """Fill in what differs between the runs on the two sides of each shift."""
    for number, (run_ids, pairs) in enumerate(group_shifts(series).items()):
        before, after = (Analysis(load_run(run_id)) for run_id in run_ids)
        settings = compare.find_differences([before, after])
        what_changed = None
        if number < MOST_EXPLAINED:
            points = list(dict.fromkeys(each["point"]["name"] for each, _ in pairs))
            what_changed = explain_change([before], after, points=points)
        for _, shift in pairs:
            shift["settings"] = settings
            shift["what_changed"] = what_changed


def _find_unproven_losses(series: Sequence[Series], most_hidden_loss: float) -> Iterator[BlindSpot]:
    for each in select_main_series(series):
        if abs(measure_unproven_loss(each)) > most_hidden_loss:
            yield BlindSpot(kind="unproven", subject=each["workload"])


def _find_flaws_of_newest_run(
    nights: Nights[Night], followed_by_label: dict[str, Followed], gaps: Sequence[Gap]
) -> Iterator[BlindSpot]:
    newest = nights.runs[-1]
    for skipped in nights.skipped:
        if skipped["run"] > newest.run_id:
            yield BlindSpot(kind="skipped", subject=skipped["run"])
    for point in dict.fromkeys(gap["point"] for gap in gaps if gap["run"] == newest.run_id):
        yield BlindSpot(kind="gap", subject=point)
    for label, followed in followed_by_label.items():
        if followed.test not in newest.tests:
            yield BlindSpot(kind="missing", subject=label)
        elif newest.tests[followed.test].is_disturbed:
            yield BlindSpot(kind="disturbed", subject=label)


def _find_noisy_workloads(series: Sequence[Series], most_hidden_loss: float) -> Iterator[BlindSpot]:
    for each in select_main_series(series):
        seen = each["smallest_seen"]
        if seen is None:
            yield BlindSpot(kind="unknown_noise", subject=each["workload"])
        elif abs(seen["in_newest_run"]) > most_hidden_loss:
            yield BlindSpot(kind="noisy", subject=each["workload"])


def _judge(series: Sequence[Series], blind_spots: Sequence[BlindSpot]) -> TrendVerdict:
    if any(is_lasting_loss(shift) for each in series for shift in each["shifts"]):
        return "worse"
    return "cannot be judged" if blind_spots or not series else "no loss"
