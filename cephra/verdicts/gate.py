"""What `cephra check` decides of a stored run. Only a whole run that meets something passes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from cephra.diagnosis import caveats
from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.ra.sections.acceptance import Threshold
from cephra.results import no_io
from cephra.results.folder import Acceptance
from cephra.verdicts import changes, compare
from cephra.verdicts import thresholds as acceptance
from cephra.verdicts.changes import SMALLEST_EFFECT
from cephra.verdicts.regression import Regression, Verdict
from cephra.verdicts.thresholds import MET, MISSED, UNJUDGED

EXIT_CODES = {MET: 0, MISSED: 3, UNJUDGED: 4}
NOTHING = "there is nothing to judge it by; give --site with `acceptance`, or --against"


class Outcome(Acceptance):
    rule: str
    """`threshold N`, `regression`, or `run` for the run as a whole."""


class Checked(TypedDict):
    run: str
    against: str | None
    verdict: str
    outcomes: list[Outcome]
    settings: dict[str, list[object]]
    """Those that differ from the run `against`."""


def check(
    analysis: Analysis,
    thresholds: Sequence[Threshold],
    runs: Path,
    against: Analysis | None = None,
    smallest_effect: float = SMALLEST_EFFECT,
) -> Checked:
    changes.require_effect(smallest_effect)
    judged = acceptance.judge(analysis, thresholds, runs)
    outcomes: list[Outcome] = [{**each, "rule": f"threshold {each['threshold']}"} for each in judged]
    outcomes += _regressions(analysis, against, smallest_effect) if against else ()
    whole = list(_of_run(analysis))
    if not whole and not outcomes:
        whole = [Verdict(None, NOTHING)]
    outcomes += [{**acceptance.outcome(0, None, each), "rule": "run"} for each in whole]
    return {
        "run": analysis.run["id"],
        "against": against.run["id"] if against else None,
        "verdict": acceptance.overall(outcomes),
        "outcomes": outcomes,
        "settings": compare.differing([against, analysis]) if against else {},
    }


def _of_run(analysis: Analysis) -> Iterator[Verdict]:
    run, (measured, planned) = analysis.run, analysis.coverage
    if run["status"] != "complete":
        yield Verdict(None, f"the run is {run['status']}" + (f": {run['error']}" if run.get("error") else ""))
    elif measured < planned:
        yield Verdict(None, f"only {measured} of {planned} planned measurements are valid")
    for result in no_io.among(caveats.invalid(run)):
        met = False if no_io.is_zero(result) else None
        yield Verdict(met, f"{result['name']}: {no_io.describe(result)}")
    yield from (Verdict(None, f"{each['name']}: {each['text']}") for each in run["searches"] if not each["answer"])
    if accepted := run.get("accepted"):
        yield from (Verdict(False, part) for part in accepted["parts"])
        yield from (Verdict(None, test) for test in accepted["unfinished"])
        yield from [Verdict(True, "no part stands out")] if accepted["passed"] else ()


def _regressions(analysis: Analysis, against: Analysis, smallest_effect: float) -> Iterator[Outcome]:
    for each in (analysis, against):
        if each.has_variants:
            raise CephraError(f"Run {each.run['id']} is an experiment, and has no one figure for a point.")
    if analysis.folder.folder.samefile(against.folder.folder):
        raise CephraError(f"--against: names {against.run['id']}, which is the run that is judged.")
    earlier = Regression(against.run, analysis.run)
    for test in earlier.tests:
        summary = analysis.summaries.get(test["name"])
        doubts = summary["doubts"] if summary else []
        for verdict in earlier.verdicts(test, smallest_effect):
            yield {**acceptance.outcome(0, test["name"], verdict, doubts), "rule": "regression"}
