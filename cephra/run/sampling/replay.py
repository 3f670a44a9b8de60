"""A run's series, rebuilt from its folder."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from cephra.metrics import series
from cephra.results.run import Run
from cephra.results.samples import EvidenceRow, Row, StepRow, read_rows
from cephra.results.validation import require_type

STEPS_FILE = "steps.jsonl"
BATCH = 5000
"""The most points in one event."""

TimedRow = TypeVar("TimedRow", Row, EvidenceRow)


def replay_in_batches(run: Run, since: float = 0) -> Iterator[list[series.Sample]]:
    """Yield the points of all results and steps, and of the samples from `since` on, an event's worth at a time."""
    samples = _convert_run(run, since)
    while batch := list(itertools.islice(samples, BATCH)):
        yield batch


def describe_refusal(run: str, cause: str) -> str:
    """Return what the user is told of points that InfluxDB will never take."""
    return (
        f"{cause.rstrip('.')}. Some points of run {run} are left out, as another try would fail too; the usual cause "
        "is that they are older than the database's retention. The run folder has them all."
    )


def _convert_run(run: Run, since: float) -> Iterator[series.Sample]:
    tags = {"run": run.id, "ra": run.stored_head.ra}
    paper = run.plan.published
    for result in run.read_results():
        yield series.convert_result(tags, result, paper)
    steps_file = run.folder / STEPS_FILE
    for step in read_rows(steps_file):
        yield from series.convert_step_row(tags, require_type(step, StepRow, steps_file))
    for row in _read_rows_since(run.folder / "samples", Row, since):
        yield from series.convert_row(tags, row)
    for evidence in _read_rows_since(run.folder / "evidence", EvidenceRow, since):
        yield from series.convert_evidence(tags, evidence)


def _read_rows_since(folder: Path, row_type: type[TimedRow], since: float) -> Iterator[TimedRow]:
    for path in sorted(folder.glob("*.jsonl.gz")):
        # A file's time is that of its last sample or later, unless someone copied it; then it is later still.
        if path.stat().st_mtime < since:
            continue
        for line in read_rows(path):
            row = require_type(line, row_type, path)
            if row["time"] >= since:
                yield row
