"""Chooses the runs of a trend, and reads them one at a time. Of each it keeps only the figures that a trend charts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.results import iterations, no_io, record
from cephra.results.folder import Head
from cephra.results.record import Run
from cephra.results.types import Compared, Result, Test
from cephra.verdicts import changes

MOST_NAMED = 10
"""Of the skipped runs, in an error."""


@dataclass(frozen=True, slots=True)
class Figures:
    """One point in one run."""

    values: dict[Compared, list[float]]
    """For each figure that all its iterations have, their values."""
    has_fault: bool
    """An iteration did no I/O, or lacks a direction."""
    latency_from: str


@dataclass(frozen=True)
class Night:
    run: Run
    started: float
    labels: dict[str, str]
    best: dict[str, Test]
    """Each workload's best point, by the workload's label."""
    tests: dict[iterations.Identity, Figures]
    faults: list[tuple[str, str]]
    """The name of each point with an iteration that did no I/O, and what is wrong with it."""


class Skipped(TypedDict):
    run: str
    reason: str


@dataclass(frozen=True)
class Nights:
    """Both lists have the oldest first."""

    ra: str
    runs: list[Night]
    skipped: list[Skipped]


def read(runs: Path, ra: str | None, labels: Sequence[str], last: int) -> Nights:
    """Read the `last` complete benchmarks that are like the newest one. Those that are damaged are skipped."""
    wanted = record.parse_labels(labels)
    kind = None
    nights: list[Night] = []
    left_out: list[tuple[Run, Head | None, str]] = []
    for run in record.newest_first(runs):
        if len(nights) == last:
            break
        head = None
        try:
            head = run.short_head()
            if not _is_benchmark(head, ra) or not record.has_labels(head, wanted):
                continue
            if head["status"] != "complete":
                left_out.append((run, head, f"it is {head['status']}"))
                continue
            kind = kind or record.kind_of(head)
            if record.kind_of(head) == kind:
                nights.append(_read_night(run))
        except (CephraError, OSError) as error:
            left_out.append((run, head, str(error)))

    skipped: list[Skipped] = []
    for run, head, reason in reversed(left_out):
        if head is None or kind is None or record.kind_of(head) == kind:
            skipped.append({"run": run.id, "reason": reason})
    if kind is None or len(nights) < 2:
        lines = [f"A trend takes two complete benchmarks of one RA, and {runs} has {len(nights)} that fit."]
        lines += [f"  Skipped {each['run']}: {each['reason']}" for each in skipped[-MOST_NAMED:]]
        raise CephraError("\n".join(lines))
    return Nights(kind[0], nights[::-1], skipped)


def _is_benchmark(head: Head, ra: str | None) -> bool:
    """Whether the run is a benchmark of this RA, or of any if none is given."""
    if ra is not None and ra.lower() != head["ra"]:
        return False
    stages = head.get("stages", ())
    return "benchmark" in stages and "accept" not in stages


def _read_night(run: Run) -> Night:
    analysis = Analysis(run)
    shown = analysis.run
    if shown["status"] != "complete":
        raise CephraError(shown.get("error") or f"it is {shown['status']}")
    first_faults: dict[str, str] = {}
    for result in no_io.among(shown["points"]):
        first_faults.setdefault(result["name"], no_io.describe(result))
    return Night(
        run=run,
        started=shown["started"],
        labels=shown.get("labels", {}),
        best={line.label: line.ours.test for line in analysis.headlines},
        tests={test: _figures(results) for test, results in changes.by_test(shown["points"]).items()},
        faults=list(first_faults.items()),
    )


def _figures(results: Sequence[Result]) -> Figures:
    values = {}
    for figure in changes.COMPARED:
        known = changes.values(results, figure)
        if len(known) == len(results):
            values[figure] = known
    return Figures(values, bool(no_io.among(results)), changes.latency_from(results[0]))
