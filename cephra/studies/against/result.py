"""What came of repeating, which is `repeats` in `run.json`: each point's iterations, and why it got no more."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cephra.blocks import Block, Heading, Paragraph, tabulate, under_heading
from cephra.english import counted, in_words
from cephra.stats import iterations
from cephra.studies.against.allowance import MOST_ITERATIONS
from cephra.studies.study import ResultKey

End = Literal["decided", "hopeless", "budget", "most", "lost"]

WHY_UNDECIDED: dict[End, str] = {
    "hopeless": "more iterations cannot settle it",
    "budget": "the budget has no time for another iteration",
    "most": f"no point is measured more than {MOST_ITERATIONS} times",
    "lost": "a measurement was given up",
}


@dataclass(frozen=True)
class Repeated:
    """One point of the plan."""

    name: str
    iterations: int
    end: End
    """Why it was not measured again."""


REPEATS = ResultKey("repeats", list[Repeated])


def summarise(repeats: Sequence[Repeated]) -> str:
    """Say in one sentence how much was measured, and how many points that has decided."""
    decided = sum(point.end == "decided" for point in repeats)
    measurements = counted(sum(point.iterations for point in repeats), "measurement")
    return f"{measurements} decided {decided} of {counted(len(repeats), 'point')}."


def describe_undecided(repeats: Sequence[Repeated]) -> list[str]:
    """Give a line for each reason for which points were left undecided."""
    undecided = [point for point in repeats if point.end != "decided"]
    lines = []
    for end, points in iterations.group_by(undecided, lambda point: point.end).items():
        names = in_words([point.name for point in points])
        lines.append(f"Left undecided, as {WHY_UNDECIDED[end]}: {names}.")
    return lines


def show_repeats(repeats: Sequence[Repeated]) -> list[Block]:
    """Make the report's chapter. Its table has only the points that one iteration did not decide."""
    if not repeats:
        return []
    rows = []
    for point in repeats:
        if point.end != "decided":
            rows.append([point.name, f"undecided: {WHY_UNDECIDED[point.end]}", str(point.iterations)])
        elif point.iterations > 1:
            rows.append([point.name, "decided", str(point.iterations)])
    table = tabulate(("point", "outcome", "iterations"), rows, text_columns=2)
    return under_heading(Heading("Measured until decided"), Paragraph(summarise(repeats)), table)
