"""Names a result in a study's chapter."""

from __future__ import annotations

from collections.abc import Sequence

from cephra.model.results import PointResult


def name_iteration(result: PointResult, results: Sequence[PointResult]) -> str:
    """Give a result's name, with the number of its iteration if its point has several among `results`."""
    has_several = any(other.name == result.name and other.iteration > 1 for other in results)
    return f"{result.name} #{result.iteration}" if has_several else result.name
