"""The line of verdict of `cephra compare`: which run is slower, by how much, and what to do next."""

from __future__ import annotations

import string
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cephra.blocks import Answer
from cephra.english import counted, in_words
from cephra.report.documents.changes import format_change
from cephra.report.documents.what_changed import name_next_step
from cephra.stats.compared import FIGURE_NAMES
from cephra.verdicts.changes import Judged
from cephra.verdicts.compare import Comparison
from cephra.verdicts.what_changed.types import Shift, WhatChanged

OUTLOOKS = ("bad", "open", "neutral", "good")
"""Of several runs, the one whose outlook comes first here leads the answer."""
MOST_REASONS = 3
STEADY_FIGURES = ("iops", "lat_mean_s")
"""Two runs are called alike by these figures. A tail is hardly ever known closely enough."""
REPEAT = "Give the first run's label to more runs and name it as `label:KEY=VALUE`, or raise `benchmark.iterations`."


def assign_letters(comparison: Comparison) -> dict[str, str]:
    """Call the runs A, B, C and so on. A run that is named twice keeps its first letter."""
    alphabet = string.ascii_uppercase
    runs = dict.fromkeys(comparison["runs"])
    return {run: alphabet[number % len(alphabet)] for number, run in enumerate(runs)}


def select_changes(comparison: Comparison, run: str) -> list[Judged]:
    """Select the changes from the first run to this one."""
    return [change for change in comparison["changes"] if change["run"] == run]


def has_shared_points(comparison: Comparison, run: str) -> bool:
    """Tell whether a run has measured any of the first run's points."""
    return any(entry["run"] == run for entry in comparison["incomparable"]) or bool(select_changes(comparison, run))


def find_answer(comparison: Comparison) -> Answer:
    """Sum up a comparison. Of more than two runs, the one that did worst leads, and the others are the reasons."""
    answers = [_answer_for_run(comparison, what) for what in comparison["what_changed"]]
    first, *others = sorted(answers, key=lambda answer: OUTLOOKS.index(answer.outlook))
    if not others:
        return first
    return replace(first, reasons=[answer.text for answer in others[:MOST_REASONS]])


def _answer_for_run(comparison: Comparison, what: WhatChanged) -> Answer:
    run = what["later"]
    letter = assign_letters(comparison)[run]
    if run == what["earlier"]:
        return Answer(f"Run {run} is compared with itself.", "neutral", "Name another; `cephra runs` lists them.")
    if not has_shared_points(comparison, run):
        return _answer_without_points(comparison, run, letter)
    changes = select_changes(comparison, run)
    if not changes:
        reasons = [gap["reason"] for gap in comparison["incomparable"] if gap["run"] == run]
        return Answer(f"No figure of A and {letter} can be compared: {reasons[0]}.", "open", "Measure that run again.")

    answer = _judge_figures(comparison, what, changes, letter)
    gaps = list(_list_gaps(comparison, run, letter))
    outlook = "open" if gaps and answer.outlook == "good" else answer.outlook
    return replace(answer, outlook=outlook, reasons=gaps)


def _answer_without_points(comparison: Comparison, run: str, letter: str) -> Answer:
    reasons = []
    for name, each in (("A", comparison["runs"][0]), (letter, run)):
        points = comparison["unmatched"].get(each)
        reasons.append(f"{name} has {in_words(points, 2)}." if points else f"{name} has no valid point.")
    text = f"A and {letter} have no valid point in common, so neither is shown to be slower."
    return Answer(text, "open", "Measure the same workloads, clients and depths in both runs.", reasons)


def _judge_figures(comparison: Comparison, what: WhatChanged, changes: Sequence[Judged], letter: str) -> Answer:
    workloads = len({comparison["points"][change["point"]]["workload"] for change in changes})
    losses = _select_shifts(what, "worse", is_shown=True)
    gains = _select_shifts(what, "better", is_shown=True)
    unproven_losses = _select_shifts(what, "worse", is_shown=False)
    unproven_gains = _select_shifts(what, "better", is_shown=False)
    if losses:
        also = f", and faster in {len(gains)}" if gains else ""
        text = f"{letter} is slower than A in {_count_workloads(losses, workloads)}{also}: {_name_largest(losses)}."
        return Answer(text, "bad", name_next_step(what))
    if gains:
        text = f"{letter} is faster than A in {_count_workloads(gains, workloads)}: {_name_largest(gains)}."
        if unproven_losses:
            return Answer(f"{text} It may be slower elsewhere: {_name_largest(unproven_losses)}.", "open", REPEAT)
        return Answer(text, "good", f"To hold later runs to {letter}, use `cephra check --against {what['later']}`.")
    if unproven_losses or unproven_gains:
        direction = "slower" if unproven_losses else "faster"
        largest = _name_largest(unproven_losses or unproven_gains)
        text = f"{letter} may be {direction} than A, but these runs cannot tell that from noise: {largest}."
        has_suspect = any(difference["is_suspect"] for difference in what["differences"])
        has_cause = has_suspect or any(fault["only_in"] == "later" for fault in what["faults"])
        return Answer(text, "open", name_next_step(what) if unproven_losses and has_cause else REPEAT)
    return _judge_likeness(changes, letter, comparison["smallest_effect"])


def _select_shifts(what: WhatChanged, direction: str, is_shown: bool) -> list[Shift]:
    return [shift for shift in what["shifts"] if (shift["direction"], shift["is_shown"]) == (direction, is_shown)]


def _count_workloads(shifts: Sequence[Shift], workloads: int) -> str:
    if workloads == 1:
        return "their one workload"
    share = "all" if len(shifts) == workloads else f"{len(shifts)} of"
    return f"{share} {workloads} workloads"


def _name_largest(shifts: Sequence[Shift]) -> str:
    shift = shifts[0]
    figure = shift["unit"] if shift["figure"] == "iops" else FIGURE_NAMES[shift["figure"]]
    up_to = "up to " if len(shifts) > 1 or shift["points"] > 1 else ""
    return f"{up_to}{format_change(shift['change'])} {figure} in {shift['workload']}"


def _judge_likeness(changes: Sequence[Judged], letter: str, smallest_effect: float) -> Answer:
    """Say how alike two runs are shown to be, of which neither is shown to be slower."""
    steady = [change for change in changes if change["figure"] in STEADY_FIGURES]
    bounds = [bound for change in steady for bound in (change["low"], change["high"])]
    known = [abs(bound) for bound in bounds if bound is not None]
    unshown = f"Neither A nor {letter} is shown to be slower"
    if not known or len(known) < len(bounds):
        return Answer(f"{unshown}, but the noise is not known for all figures.", "open", REPEAT)
    if max(known) <= smallest_effect:
        return Answer(f"A and {letter} are alike: no rate or mean latency differs by {smallest_effect:.1%}.", "good")
    return Answer(f"{unshown}, but the noise could hide a change of up to {max(known):,.0%}.", "open", REPEAT)


def _list_gaps(comparison: Comparison, run: str, letter: str) -> Iterator[str]:
    """Say what the verdict on a run does not cover."""
    compared = {change["point"] for change in select_changes(comparison, run)}
    incomparable = [gap for gap in comparison["incomparable"] if gap["run"] == run]
    if incomparable:
        yield f"{counted(len(incomparable), 'figure')} cannot be compared."
    compared |= {gap["point"] for gap in incomparable}
    missing = [point for point in comparison["unmatched"].get(comparison["runs"][0], []) if point not in compared]
    if missing:
        yield f"{letter} has no valid result for {counted(len(missing), 'point')} of A: {in_words(missing, 2)}."
