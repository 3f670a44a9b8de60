"""A comparison of runs, as tables."""

from __future__ import annotations

from collections import Counter

from cephra.report.model.compare import FIGURES, Comparison, Judged
from cephra.report.text import layout
from cephra.results import figures

MARKS = {"better": " better", "worse": " WORSE", "small": " small", "noise": "", "unknown": " ?"}


def lines(found: Comparison) -> list[str]:
    letters = {run: chr(ord("A") + number % 26) for number, run in enumerate(found["runs"])}
    text = [f"{letter}: {run}" for run, letter in letters.items()]
    rows = [[key, *map(_value, values)] for key, values in found["settings"].items()]
    differing = layout.table(["", *(letters[run] for run in found["runs"])], rows, left=len(found["runs"]) + 1)
    text += ["", "Settings that differ", *differing] if rows else ["", "The settings are the same."]
    for run in dict.fromkeys(found["runs"][1:]):
        text += ["", *_beside(letters[run], [each for each in found["changes"] if each["run"] == run])]
    counts = Counter(change["verdict"] for change in found["changes"])
    text += [
        "",
        f"Of {len(found['changes'])} figures, {counts['better']} are better and {counts['worse']} worse by more than "
        f"the noise and at least {found['smallest_effect']:.0%}.",
    ]
    if counts["unknown"]:
        text.append(f"For {counts['unknown']} (?) the noise is unknown: that takes benchmark.iterations of 2 or more.")
    only = [f"{letters[run]}: {', '.join(names)}" for run, names in found["unmatched"].items()]
    return text + layout.listed("Not valid in every run", only)


def _value(value: object) -> str:
    if isinstance(value, list):
        return layout.short(", ".join(map(str, value)))
    return "-" if value is None else layout.short(f"{value:g}" if isinstance(value, float) else str(value))


def _beside(letter: str, changes: list[Judged]) -> list[str]:
    by_point: dict[str, dict[str, Judged]] = {}
    for change in changes:
        by_point.setdefault(change["point"], {})[change["figure"]] = change
    rows = [[name, *(cell for key in FIGURES for cell in _cells(own.get(key)))] for name, own in by_point.items()]
    header = [cell for name in ("IOPS", "mean", "p99") for cell in (f"{name} A", letter, "change")]
    return layout.table(("point", *header), rows) if rows else [f"A and {letter} have no point in common."]


def _cells(change: Judged | None) -> list[str]:
    if change is None:
        return [""] * 3
    shown = [figures.value(change["figure"], value) for value in (change["before"], change["after"])]
    return [*shown, f"{change['change']:+.1%}{MARKS[change['verdict']]}"]
