"""The verdict that a run with `benchmark.against` ends with."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from cephra.english import counted, in_words
from cephra.results.head import Acceptance, Against
from cephra.verdicts.gate import NO_THRESHOLD, Checked
from cephra.verdicts.verdict import MET, MISSED, combine_verdicts

MOST_NAMED = 2


def split_outcomes(checked: Checked) -> tuple[list[Acceptance], list[Acceptance]]:
    """Split the gate's outcomes into those of thresholds and the others, in the form in which a run stores them."""
    outcomes = msgspec.convert(checked["outcomes"], list[Acceptance])
    of_thresholds = [outcome for outcome in outcomes if outcome["threshold"] != NO_THRESHOLD]
    others = [outcome for outcome in outcomes if outcome["threshold"] == NO_THRESHOLD]
    return of_thresholds, others


def add_verdict(against: Against, checked: Checked) -> Against:
    """Add the verdict that follows from the gate's outcomes. Those of thresholds have a verdict of their own."""
    _, outcomes = split_outcomes(checked)
    verdict = combine_verdicts(outcomes)
    return replace(
        against,
        verdict=verdict,
        summary=_summarise(against, verdict, outcomes),
        next_step=checked["next_step"] if verdict == checked["verdict"] else "",
        notes=checked["notes"],
        outcomes=outcomes,
    )


def _summarise(against: Against, verdict: str, outcomes: Sequence[Acceptance]) -> str:
    limit = f"{100 * against.min_effect:g}%"
    points = counted(len(_name_points(outcomes)), "point")
    if verdict == MET:
        return f"Within {limit} of the baseline in {points}. A p99 has a wider limit of its own."
    decisive = [outcome for outcome in outcomes if outcome["verdict"] == verdict]
    opening = "Slower than the baseline" if verdict == MISSED else f"Not shown to be within {limit} of the baseline"
    names = _name_points(decisive)
    if not names:
        return f"{opening}: {decisive[0]['text'].rstrip('.')}."
    return f"{opening} in {len(names)} of {points}: {in_words(names, MOST_NAMED)}."


def _name_points(outcomes: Sequence[Acceptance]) -> list[str]:
    return list(dict.fromkeys(outcome["point"] for outcome in outcomes if outcome["point"]))


def list_unmet(against: Against) -> list[Acceptance]:
    """List the outcomes that are missed, and then those that cannot be judged."""
    unmet = [outcome for outcome in against.outcomes if outcome["verdict"] != MET]
    return sorted(unmet, key=lambda outcome: outcome["verdict"] != MISSED)
