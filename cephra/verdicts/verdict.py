"""The three verdicts: met, missed, and cannot be judged. The last is no pass."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cephra.results.head import Acceptance

MET = "met"
MISSED = "missed"
UNJUDGED = "cannot be judged"


class Verdict(NamedTuple):
    """The verdict on one figure, with the figure and its limit in words."""

    met: bool | None
    """None where it cannot be judged."""
    text: str
    doubt: str | None = None


def build_outcome(threshold: int, point: str | None, verdict: Verdict, doubts: Sequence[str] = ()) -> Acceptance:
    """Turn a verdict into the form that a run stores. `threshold` counts from 1, and `doubts` are on the point."""
    if verdict.met is None:
        word = UNJUDGED
        all_doubts = []
    else:
        word = MET if verdict.met else MISSED
        all_doubts = [verdict.doubt, *doubts] if verdict.doubt else list(doubts)
    return {
        "threshold": threshold,
        "point": point,
        "met": bool(verdict.met),
        "verdict": word,
        "text": f"{point}: {verdict.text}" if point else verdict.text,
        "doubts": all_doubts,
    }


def combine_verdicts(outcomes: Iterable[Acceptance]) -> str:
    """Give the verdict on several outcomes together. One miss settles it, whatever else is not known."""
    verdicts = {outcome["verdict"] for outcome in outcomes}
    if MISSED in verdicts:
        return MISSED
    return UNJUDGED if UNJUDGED in verdicts else MET
