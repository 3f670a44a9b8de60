"""Released names of the report that nothing uses any more."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from cephra.report.model.analysis import Analysis
from cephra.results import iterations
from cephra.results.types import Result

Row = Mapping[str, object]


def grouped(results: Sequence[Result], key: str) -> dict[object, list[Result]]:
    return iterations.grouped(results, lambda result: dict(result)[key])


def drive_groups(analysis: Analysis) -> dict[str, list[Result]]:
    return {name: group.results for name, group in analysis.drives.items()}


def network_groups(analysis: Analysis) -> dict[str, list[Result]]:
    return {name: group.results for name, group in analysis.network.items()}
