"""Keeps track of the baseline runs that a run with `benchmark.against` is held to."""

from __future__ import annotations

from pathlib import Path

from cephra.errors import CephraError
from cephra.results import source
from cephra.results.run import Run


def refer_to(baseline: Run, runs: Path) -> str:
    """Name a baseline run by its id if it is in the folder `runs`, which can then be moved, and else by its path."""
    folder = baseline.folder.resolve()
    if (runs / baseline.id).resolve() == folder:
        return baseline.id
    return str(folder)


def open_baselines(run: Run) -> list[Run]:
    """Open the baseline runs that were fixed when a run began. There are none without `benchmark.against`.

    Raises if one of them is gone, because the others alone could give another verdict.
    """
    against = run.stored_head.against
    if against is None:
        return []
    baselines = []
    for reference in against.runs:
        folder = run.folder.parent / reference
        if not (folder / source.HEAD).is_file():
            raise CephraError(f"Run {run.id} is held to the baseline run {reference}, and {folder} is gone.")
        baselines.append(Run(folder))
    return baselines
