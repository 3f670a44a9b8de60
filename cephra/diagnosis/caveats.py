"""What a reader must know beside the figures: notes, thin percentiles and invalid measurements."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra.diagnosis import baselines
from cephra.plan.points import figure_name
from cephra.results.folder import Head, Shown
from cephra.results.types import Result, Summary
from cephra.tools.results import PERCENTILES, ios_for


def invalid(run: Shown) -> list[Result]:
    """Those that no later attempt replaced."""
    run = baselines.whole(run)
    results = (*run["points"], *run["drives"], *run["network"], *run.get("osd_bench", ()), *run.get("failures", ()))
    return [each for each in results if not each["valid"]]


def left_changed(run: Head) -> list[str]:
    left = run.get("not_restored")
    mend = "orch.abort or any later orchestration tries again"
    return [f"When this run ended, not all was put back: {'; '.join(left)}. {mend}."] if left else []


def grouped_doubts(doubts: Mapping[str, Sequence[str]]) -> list[str]:
    """Each doubt once, with the names of the figures that it bears on."""
    lines = []
    for doubt in dict.fromkeys(doubt for own in doubts.values() for doubt in own):
        names = [name for name, own in doubts.items() if doubt in own]
        lines.append(f"Doubt on {'every figure' if len(names) == len(doubts) > 1 else '; '.join(names)}: {doubt}")
    return lines


def split_notes(summary: Sequence[Summary]) -> tuple[list[str], dict[str, list[str]]]:
    """The notes that all these points have, and by name the others of each."""
    shared = [note for note in summary[0]["notes"] if all(note in point["notes"] for point in summary)]
    return shared, {point["name"]: [note for note in point["notes"] if note not in shared] for point in summary}


def thin_tails(summary: Sequence[Summary]) -> list[str]:
    """Each point once, under the lowest percentile that it was too short for."""
    lines = []
    for key in PERCENTILES:
        if names := [point["name"] for point in summary if _lowest(point) == key]:
            which = "every point" if len(names) == len(summary) > 1 else "; ".join(names)
            higher = "" if key == list(PERCENTILES)[-1] else " and above"
            lines.append(f"Too few I/Os for {figure_name(key)}{higher} (under {ios_for(key):,} of a kind): {which}")
    return lines


def _lowest(point: Summary) -> str | None:
    return next((key for key in PERCENTILES if key in point.get("too_short_for", ())), None)
