"""Whether a run has kept what its baseline reached, as verdicts that can pass or fail a build."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from cephra.english import counted, in_words
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.results.record import MOST_BASELINE_RUNS
from cephra.results.run import Run
from cephra.stats import iterations, no_io, significance
from cephra.verdicts import baseline, judgement, levels, measured, pairing
from cephra.verdicts.judgement import Judgement, Risks
from cephra.verdicts.measured import MeasuredRun, MeasuredTest
from cephra.verdicts.pairing import Levels, Pair
from cephra.verdicts.remedy import Remedy
from cephra.verdicts.verdict import Verdict

LACKING = Verdict(None, "the baseline has this test, and this run has no valid result of it")
MEASURE_ALL = Remedy(advice="measure the same tests in the baseline and in this run")


@dataclass(frozen=True)
class Regression:
    """A run beside its baseline."""

    later: MeasuredRun
    levels: Levels
    pairs: Sequence[Pair]
    notes: Sequence[str]
    """Which runs were left out of the baseline, wholly or in part."""

    @property
    def baseline_ids(self) -> list[str]:
        """The runs that set the level, newest first."""
        return [run.id for run in self.levels[0]]

    @property
    def baseline_name(self) -> str:
        """The baseline for a sentence, such as `run ID` or `the 5 baseline runs up to ID`."""
        newest, *older = self.baseline_ids
        return f"the {len(older) + 1} baseline runs up to {newest}" if older else f"run {newest}"

    def judge(self, limit: float, risk_share: float = 1) -> list[Judgement]:
        """Judge each figure of each test, and each test that only one side has.

        `limit` is the share that a figure may lose. A caller that looks several times takes a `risk_share` below 1.
        """
        risks = self._share_risks(risk_share)
        pairs_by_test = iterations.group_by(self.pairs, lambda pair: pair.test)
        judgements: list[Judgement] = []
        for test, after in self.later.tests.items():
            of_test = [self._judge_pair(pair, limit, risks) for pair in pairs_by_test.get(test, ())]
            by_verdict = {each.verdict: each for each in of_test}  # one that holds for all figures is given once
            judgements += by_verdict.values() or [self._judge_unmatched(test, after)]
        for test, before in self.list_lacking():
            judgements.append(Judgement(test, before.name, None, LACKING, remedy=MEASURE_ALL))
        return judgements

    def judge_share(self, test: iterations.Identity, least_percent: float) -> Verdict:
        """Judge whether a test has kept this percentage of the baseline's rate."""
        if test not in self.later.tests:
            return Verdict(None, "it has no valid result")
        pair = next((pair for pair in self.pairs if pair.test == test and pair.figure == "iops"), None)
        if pair is None:
            return self._judge_unmatched(test, self.later.tests[test]).verdict
        verdict = self._judge_pair(pair, 1 - least_percent / 100, self._share_risks(1)).verdict
        if pair.difference is None:
            return verdict
        before, after = pair.means
        text = f"{100 * after / before:.1f}% of {self.baseline_name}; at least {least_percent:g}%"
        if verdict.met is None:
            text += f": {verdict.text}"
        if verdict.met and pair.difference.scatter.is_drift_assumed:
            text += " (with an assumed drift between runs)"
        return Verdict(verdict.met, text)

    def _share_risks(self, risk_share: float) -> Risks:
        """Divide the chance of a false alarm among all figures. A false pass needs every figure, so each takes all."""
        figures = max(sum(pair.difference is not None for pair in self.pairs), 1)
        risk = significance.LEVEL * risk_share
        # Half, as `cephra compare` spends the other half on gains, and so calls every loss worse that fails here.
        return Risks(false_alarm=risk / 2 / figures, false_pass=risk)

    def _judge_pair(self, pair: Pair, limit: float, risks: Risks) -> Judgement:
        used = {test.run for test in pair.before}
        flaws = [f"baseline run {run.id} {flaw}" for run in self.levels[0] if run.id in used for flaw in run.flaws]
        return judgement.judge_pair(pair, limit, risks, flaws[0] if flaws else None)

    def _judge_unmatched(self, test: iterations.Identity, after: MeasuredTest) -> Judgement:
        for result in after.results:
            if no_io.is_zero(result):
                return Judgement(test, after.name, None, Verdict(False, no_io.describe(result)))
        verdict = Verdict(None, f"run {self.baseline_ids[0]} has no valid result of this test")
        return Judgement(test, after.name, None, verdict, remedy=MEASURE_ALL)

    def list_lacking(self) -> list[tuple[iterations.Identity, MeasuredTest]]:
        """List the tests of the newest baseline run that the later one lacks. Those of older runs may be retired."""
        return [(test, before) for test, before in self.levels[0][0].tests.items() if test not in self.later.tests]

    def list_unplanned(self, run: Run, selects: Callable[[Point], bool]) -> list[str]:
        """Name the selected tests of the baseline's workloads that the later run does not know at all."""
        known = {point.workload for point in (*run.plan.points, *run.plan.left_out)}
        lacking = [before for _, before in self.list_lacking()]
        return [before.name for before in lacking if selects(before.point) and before.point.workload not in known]


def compare_with_baseline(run: Run, baselines: Sequence[Run]) -> Regression:
    """Set a run, which may still be running, beside the runs that its baseline's name stands for, newest first."""
    for earlier in baselines:
        if run.is_same(earlier):
            raise CephraError(f"The baseline is {earlier.id}, which is the run that is judged.")
    selected = baseline.select(baselines)
    regression = compare_measured(measured.read_run(run), [_read_baseline_run(earlier) for earlier in selected.runs])
    return replace(regression, notes=[*selected.notes, *regression.notes])


@functools.lru_cache(maxsize=MOST_BASELINE_RUNS)
def _read_baseline_run(run: Run) -> MeasuredRun:
    """Read a baseline run once, however often it is compared with. Reading the seconds of ten takes a while."""
    return measured.read_run(run)


def compare_measured(later: MeasuredRun, baselines: Sequence[MeasuredRun]) -> Regression:
    """Set a run beside the baseline runs that are to be pooled, newest first."""
    by_level = levels.split_levels(baselines)
    pairs = pairing.pair_figures(by_level, later)
    return Regression(later, by_level, pairs, list(_describe_pooling(by_level, pairs)))


def _describe_pooling(by_level: Levels, pairs: Sequence[Pair]) -> Iterator[str]:
    current, *former = by_level
    if former:
        older = counted(sum(map(len, former)), "older run")
        yield f"The baseline moved to another level with run {current[-1].id}, so its {older} only told the noise."
    for run in current:
        unused = [pair.after.name for pair in pairs if _is_passed_over(run, pair)]
        if unused:
            names = in_words(list(dict.fromkeys(unused)))
            yield f"Baseline run {run.id} was disturbed or measured in another way, and is left out for {names}."


def _is_passed_over(run: MeasuredRun, pair: Pair) -> bool:
    if pair.obstacle or pair.test not in run.tests:
        return False
    return all(test.run != run.id for test in pair.before)
