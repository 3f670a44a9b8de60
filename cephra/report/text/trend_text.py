"""A trend, as tables. The page shows these too."""

from __future__ import annotations

from cephra.english import counted, some_of
from cephra.report.text import compare_text, layout
from cephra.results import figures
from cephra.verdicts.regression import NAMES
from cephra.verdicts.trend import Series, Trend

BARS = "▁▂▃▄▅▆▇█"
MOST_BARS = 60
LEAST_SPAN = 0.2
"""Of the greatest figure. A smaller span would draw noise as large as a real change."""


def title(found: Trend) -> str:
    return f"{counted(len(found['runs']), 'run')} of {found['ra']}, from {found['runs'][0]} to {found['runs'][-1]}"


def lines(found: Trend) -> list[str]:
    rows = [
        [
            each["point"]["name"],
            NAMES[each["figure"]],
            _bars(each),
            figures.value(each["figure"], each["marks"][-1]["mean"]),
        ]
        for each in found["series"]
    ]
    changed = shifts(found)
    return [
        title(found),
        "",
        *layout.table(("point", "figure", "oldest to newest", "newest"), rows, left=3),
        "",
        *(["Changes", *layout.lines(changed)] if changed else [no_change(found)]),
        *layout.listed("Points without a figure", gaps(found)),
        *layout.listed("Skipped runs", skipped(found)),
    ]


def no_change(found: Trend) -> str:
    if found["gaps"] or found["skipped"]:
        return "Among the figures that are charted, none has changed by more than its noise."
    return "No workload has changed by more than its noise."


def gaps(found: Trend) -> list[str]:
    return [f"{gap['run']}: {gap['point']}: {gap['reason']}" for gap in found["gaps"]]


def skipped(found: Trend) -> list[str]:
    return [f"{each['run']}: {each['reason']}" for each in found["skipped"]]


def _bars(series: Series) -> str:
    """A mark stands before the first run of a new level."""
    marks, starts = series["marks"][-MOST_BARS:], {shift["run"] for shift in series["shifts"]}
    top = max(mark["mean"] for mark in marks)
    if top == 0:
        return BARS[0] * len(marks)
    span = max(top - min(mark["mean"] for mark in marks), LEAST_SPAN * top)
    bars = (BARS[round((1 - (top - mark["mean"]) / span) * (len(BARS) - 1))] for mark in marks)
    return "".join(f"|{bar}" if mark["run"] in starts else bar for mark, bar in zip(marks, bars, strict=True))


def shifts(found: Trend) -> layout.Table:
    rows = [
        [
            shift["run"],
            each["workload"],
            NAMES[each["figure"]],
            some_of(
                [
                    f"{key}: {' to '.join(map(compare_text.value_text, pair))}"
                    for key, pair in shift["settings"].items()
                ],
                3,
            ),
            *(figures.value(each["figure"], value) for value in (shift["before"], shift["after"])),
            f"{shift['change']:+.1%}{compare_text.MARKS[shift['verdict']]}",
        ]
        for each in found["series"]
        for shift in each["shifts"]
    ]
    return layout.tabulate(
        ("from run", "workload", "figure", "what differs", "before", "after", "change"), sorted(rows), left=4
    )
