"""Sets each figure of a run beside the same figure in its baseline runs."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cephra.model.figures import Compared
from cephra.stats import drift, iterations, no_io
from cephra.stats.drift import Difference, History
from cephra.verdicts import changes
from cephra.verdicts.measured import MeasuredRun, MeasuredTest

Levels = Sequence[Sequence[MeasuredRun]]
"""The baseline runs, newest first, in one group for each level at which the cluster has been."""


@dataclass(frozen=True)
class Pair:
    """One figure of a test that both a run and its baseline have."""

    test: iterations.Identity
    figure: Compared
    before: Sequence[MeasuredTest]
    """The test in the baseline runs that set its level, newest first."""
    after: MeasuredTest
    obstacle: str | None = None
    """Why the figure cannot be compared."""
    difference: Difference | None = None
    """None with an obstacle, or if an iteration of the later run did no I/O."""

    @property
    def means(self) -> tuple[float, float]:
        """The figure in the baseline, and in the later run."""
        earlier = [statistics.fmean(test.list_values(self.figure)) for test in self.before]
        before = statistics.geometric_mean(earlier) if len(earlier) > 1 else earlier[0]
        return before, statistics.fmean(self.after.list_values(self.figure))


def pair_figures(levels: Levels, later: MeasuredRun) -> list[Pair]:
    """Pair each figure of the tests that a run shares with the current level of its baseline, in the run's order."""
    pairs = []
    for test, after in later.tests.items():
        for figure in after.figures:
            pair = _pair_figure(test, figure, levels[0], after)
            if pair:
                pairs.append(pair)

    comparable = [pair for pair in pairs if not pair.obstacle and not any(map(no_io.is_zero, pair.after.results))]
    differences = {}
    for (figure, _), of_kind in iterations.group_by(comparable, _name_kind).items():
        for test, difference in _compare_kind(of_kind, levels[1:]).items():
            differences[test, figure] = difference
    return [replace(pair, difference=differences.get((pair.test, pair.figure))) for pair in pairs]


def _name_kind(pair: Pair) -> tuple[Compared, bool]:
    """Give a value that is the same for figures whose noise is of one kind. That of a search is another."""
    return pair.figure, pair.after.crossing is not None


def _compare_kind(pairs: Sequence[Pair], former_levels: Levels) -> dict[iterations.Identity, Difference]:
    """Compare one figure of several tests, workload by workload."""
    histories = {pair.test: _trace_history(pair, former_levels) for pair in pairs}
    samples = {pair.test: pair.after.make_sample(pair.figure) for pair in pairs}
    typical_variance = drift.find_typical_variance(list(histories.values()), list(samples.values()))
    assumed_noise = changes.get_assumed_noise(pairs[0].figure)
    differences: dict[iterations.Identity, Difference] = {}
    for of_workload in iterations.group_by(pairs, lambda pair: pair.after.point.workload).values():
        tests = [pair.test for pair in of_workload]
        compared = drift.compare_workload(
            [histories[test] for test in tests], [samples[test] for test in tests], assumed_noise, typical_variance
        )
        differences.update(zip(tests, compared, strict=True))
    return differences


def _pair_figure(
    test: iterations.Identity, figure: Compared, current: Sequence[MeasuredRun], after: MeasuredTest
) -> Pair | None:
    """Choose the baseline runs for one figure. None if none has the test, or if the tool gives no such figure."""
    alike = select_alike(current, test)
    if not alike:
        return None
    usable = [before for before in alike if not find_obstacle(before, after, figure)]
    if not usable:
        return Pair(test, figure, alike[:1], after, find_obstacle(alike[0], after, figure))
    if not usable[0].list_values(figure):
        return None
    undisturbed = [before for before in usable if not before.disturbances]
    return Pair(test, figure, undisturbed or usable, after)


def select_alike(runs: Sequence[MeasuredRun], test: iterations.Identity) -> list[MeasuredTest]:
    """Select a test from each run that measured it in the same way as the newest did."""
    measured = [run.tests[test] for run in runs if test in run.tests]
    return [each for each in measured if each.is_measured_like(measured[0])]


def find_obstacle(before: MeasuredTest, after: MeasuredTest, figure: Compared) -> str | None:
    """Say why a figure of one test cannot be compared between two runs. None if it can, or if the tool gives none."""
    if not before.crossing or not after.crossing:
        return changes.find_obstacle(before.results, after.results, figure)
    if before.crossing.is_upper_bound:
        return "in the earlier run, no load met the latency limit"
    if before.crossing.latency_from != after.crossing.latency_from:
        return changes.MIXED_ORIGINS
    return None


def _trace_history(pair: Pair, former_levels: Levels) -> History:
    former = []
    for runs in former_levels:
        tests = [before for before in select_alike(runs, pair.test) if _shows_noise(before, pair)]
        former.append([before.make_sample(pair.figure) for before in tests])
    return History([before.make_sample(pair.figure) for before in pair.before], former)


def _shows_noise(before: MeasuredTest, pair: Pair) -> bool:
    """Tell whether a test at a former level can tell how the figure varies at the current one."""
    if not before.is_measured_like(pair.before[0]) or before.disturbances:
        return False
    return not find_obstacle(before, pair.after, pair.figure)
