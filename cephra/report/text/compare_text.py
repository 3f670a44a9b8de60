"""A comparison of runs, as tables and sentences. The terminal and the page both show these."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from cephra.report.text import layout
from cephra.results import figures, iterations
from cephra.verdicts import regression
from cephra.verdicts.changes import Judged
from cephra.verdicts.compare import Comparison

MARKS = {"better": " better", "worse": " WORSE", "small": " small", "noise": "", "unknown": " ?"}


def letters(found: Comparison) -> dict[str, str]:
    return {run: chr(ord("A") + number % 26) for number, run in enumerate(found["runs"])}


def lines(found: Comparison) -> list[str]:
    named = letters(found)
    text = [f"{letter}: {run}" for run, letter in named.items()]
    differing = settings(found["settings"], [named[run] for run in found["runs"]])
    text += ["", "Settings that differ", *layout.lines(differing)] if differing else ["", "The settings are the same."]
    for run in dict.fromkeys(found["runs"][1:]):
        table = beside(named[run], [each for each in found["changes"] if each["run"] == run])
        text += ["", *(layout.lines(table) if table else [f"A and {named[run]} have no figure in common."])]
    text += ["", *summary(found)]
    text += layout.listed("Cannot be compared", incomparable(found))
    return text + layout.listed("Not valid in every run", unmatched(found))


def summary(found: Comparison) -> list[str]:
    counts = Counter(change["verdict"] for change in found["changes"])
    text = [
        f"Of {len(found['changes'])} figures, {counts['better']} are better and {counts['worse']} worse by more than "
        f"the noise and at least {found['smallest_effect']:.0%}.",
    ]
    if counts["unknown"]:
        text.append(f"For {counts['unknown']} (?) the noise is unknown: that takes benchmark.iterations of 2 or more.")
    if found["incomparable"]:
        text.append(f"Another {len(found['incomparable'])} cannot be compared.")
    return text


def incomparable(found: Comparison) -> list[str]:
    named = letters(found)
    return [
        f"A and {named[each['run']]}: {each['point']}, {regression.NAMES[each['figure']]}: {each['reason']}"
        for each in found["incomparable"]
    ]


def unmatched(found: Comparison) -> list[str]:
    return [f"{letters(found)[run]}: {', '.join(names)}" for run, names in found["unmatched"].items()]


def settings(differing: Mapping[str, Sequence[object]], header: Sequence[str]) -> layout.Table:
    rows = [[key, *map(value_text, values)] for key, values in differing.items()]
    return layout.tabulate(["", *header], rows, left=len(header) + 1)


def value_text(value: object) -> str:
    if isinstance(value, list):
        return layout.short(", ".join(map(str, value)))
    return "-" if value is None else layout.short(f"{value:g}" if isinstance(value, float) else str(value))


def beside(letter: str, changes: Sequence[Judged]) -> layout.Table:
    rows = [
        [
            "" if number else point,
            regression.NAMES[change["figure"]],
            *(figures.value(change["figure"], value) for value in (change["before"], change["after"])),
            f"{change['change']:+.1%}",
            regression.interval(change).strip("()"),
            MARKS[change["verdict"]].strip(),
        ]
        for point, own in iterations.grouped(changes, lambda change: change["point"]).items()
        for number, change in enumerate(own)
    ]
    return layout.tabulate(("point", "figure", "A", letter, "change", "interval", ""), rows, left=2)
