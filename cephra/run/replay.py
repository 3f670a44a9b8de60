"""A run's series, rebuilt from its folder."""

from __future__ import annotations

import gzip
import itertools
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cephra import files
from cephra.metrics import series
from cephra.run.record import Run

STEPS = "steps.jsonl"
BATCH = 5000
"""Points in one event, or one write."""


def batches(run: Run, since: float = 0) -> Iterator[list[series.Sample]]:
    """All results and steps, and the samples from `since` on."""
    samples = _samples(run, since)
    while batch := list(itertools.islice(samples, BATCH)):
        yield batch


def _samples(run: Run, since: float) -> Iterator[series.Sample]:
    tags, paper = {"run": run.id, "ra": run.head()["ra"]}, files.read_json(run.folder / "plan.json")["published"]
    yield from (series.result(tags, result, paper) for result in run.each_result())
    yield from (sample for row in rows(run.folder / STEPS) for sample in series.of_step(tags, row))
    for path in sorted((run.folder / "samples").glob("*.jsonl.gz")):
        # A file's time is that of its last sample or later, unless someone copied it; then it is later still.
        for row in rows(path) if path.stat().st_mtime >= since else ():
            if row["time"] >= since:
                yield from series.of_row(tags, row)


def rows(path: Path) -> Iterator[dict[str, Any]]:
    """As far as the file is whole: a crash can cut its last lines."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
            yield from map(json.loads, lines)
    except (FileNotFoundError, EOFError, ValueError, gzip.BadGzipFile, zlib.error):
        return
