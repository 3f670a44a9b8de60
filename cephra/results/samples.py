"""The lines of a run's samples, of its evidence and of its steps."""

from __future__ import annotations

import gzip
import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TypedDict

from cephra.model.figures import Flows
from cephra.node.bench.usage import Usage
from cephra.node.evidence.types import Evidence
from cephra.results.validation import require_finite


class Row(Usage, Flows, total=False):
    """A second of a host (it has `host`), of the load (`point`), or of the run (`progress`)."""

    host: str
    stage: str
    point: str
    paper: Mapping[str, float]
    progress: Mapping[str, str | float]


class EvidenceRow(Evidence):
    """A line of a load's evidence."""

    time: float
    """When the load ended."""
    host: str
    point: str


class StepEnd(TypedDict):
    """How a step ended."""

    ok: bool
    seconds: float


class StepRow(TypedDict):
    """A line of a run's steps: the start or the end of one."""

    stage: str
    name: str
    at: float
    end: StepEnd | None
    """Null at a step's start."""
    progress: Mapping[str, str | float] | None


def read_rows(path: Path, containing: bytes = b"") -> Iterator[object]:
    """Yield a file's JSON lines as far as it is whole: a crash can cut its last ones.

    A number that is not finite is refused. Lines without the bytes `containing` are skipped, which is quick.
    """
    open_file = gzip.open if path.suffix == ".gz" else open
    try:
        with open_file(path, "rb") as lines:
            for number, line in enumerate(lines, 1):
                if containing not in line:
                    continue
                row = json.loads(line)
                require_finite(row, f"line {number} of {path}")
                yield row
    except (FileNotFoundError, EOFError, ValueError, gzip.BadGzipFile, zlib.error):
        return
