"""A run's series, rebuilt from its folder."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from cephra.metrics import series
from cephra.results.record import Run
from cephra.results.samples import EvidenceRow, Row, StepRow, rows
from cephra.results.validation import checked

__all__ = ["BATCH", "STEPS", "batches", "refusal", "rows"]

STEPS = "steps.jsonl"
BATCH = 5000
"""Points in one event."""

Timed = TypeVar("Timed", Row, EvidenceRow)


def batches(run: Run, since: float = 0) -> Iterator[list[series.Sample]]:
    """All results and steps, and the samples from `since` on."""
    samples = _samples(run, since)
    while batch := list(itertools.islice(samples, BATCH)):
        yield batch


def refusal(run: str, cause: str) -> str:
    """What the user is told of points that InfluxDB will never take."""
    return (
        f"{cause.rstrip('.')}. Some points of run {run} are left out, as another try would fail too; the usual cause "
        "is that they are older than the database's retention. The run folder has them all."
    )


def _samples(run: Run, since: float) -> Iterator[series.Sample]:
    tags, paper = {"run": run.id, "ra": run.old_head()["ra"]}, run.old_plan("published")["published"]
    yield from (series.result(tags, result, paper) for result in run.each_result())
    for step in rows(run.folder / STEPS):
        yield from series.of_step(tags, checked(step, StepRow, run.folder / STEPS))
    for row in _since(run.folder / "samples", Row, since):
        yield from series.of_row(tags, row)
    for found in _since(run.folder / "evidence", EvidenceRow, since):
        yield from series.of_evidence(tags, found)


def _since(folder: Path, kind: type[Timed], since: float) -> Iterator[Timed]:
    for path in sorted(folder.glob("*.jsonl.gz")):
        # A file's time is that of its last sample or later, unless someone copied it; then it is later still.
        for line in rows(path) if path.stat().st_mtime >= since else ():
            if (row := checked(line, kind, path))["time"] >= since:
                yield row
