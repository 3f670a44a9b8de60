"""Drives and network paths that are slower than they should be."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from cephra.plan.differences import is_model
from cephra.ra.resolve import Resolved
from cephra.ra.units import rate_text

OF_SIBLINGS, OF_DATA_SHEET, OF_LINK = 0.85, 0.65, 0.85
"""Micron's own baseline reads at 70% of its data sheet, which is measured at a greater depth."""
DEEP, LARGE = 32, 128 * 1024
SHOWN = 3

Result = Mapping[str, Any]


def of_drives(results: Iterable[Result], resolved: Resolved) -> Iterator[dict[str, Any]]:
    groups: dict[tuple[Any, ...], list[Result]] = {}
    for result in results:
        test = (result.get(key) for key in ("workload", "block_size", "jobs", "queue_depth", "alone", "model"))
        groups.setdefault(tuple(test), []).append(result)
    for group in groups.values():
        for result in group:
            others = [_flow(other)["iops"] for other in group if other is not result]
            if others and (share := _flow(result)["iops"] / statistics.median(others)) < OF_SIBLINGS:
                yield _finding(result, "siblings", share, "the median of its siblings")
            if (rated := share_of_rating(result, resolved)) is not None and rated < OF_DATA_SHEET:
                yield _finding(result, "data_sheet", rated, "its data sheet")


def of_paths(results: Iterable[Result]) -> Iterator[dict[str, Any]]:
    for result in results:
        if (share := result["share_of_link"]) is not None and share < OF_LINK:
            yield _finding(result, "link", share, f"its link's {rate_text(result['link_bits_per_s'])}")


def in_short(found: Sequence[Mapping[str, Any]]) -> list[str]:
    """The worst few, as warnings."""
    worst = [finding["text"] for finding in sorted(found, key=lambda finding: finding["share"])]
    return worst[:SHOWN] + [f"{len(worst) - SHOWN} more are slow; `cephra show` lists all"] * (len(worst) > SHOWN)


def _finding(result: Result, against: str, share: float, what: str) -> dict[str, Any]:
    text = f"{result['name']} reaches {share:.0%} of {what}"
    return {"kind": result["kind"], "name": result["name"], "against": against, "share": share, "text": text}


def _flow(result: Result) -> Mapping[str, float]:
    return dict(result["read"] or result["write"])


def share_of_rating(result: Result, resolved: Resolved) -> float | None:
    """Only for the kinds of test that data sheets rate, and for the model that the sheet is of."""
    hardware = resolved.settings.hardware
    is_own_sheet = hardware.data_sheet != resolved.paper.hardware.data_sheet
    if not (is_own_sheet or (hardware.drive and is_model(result["model"], hardware.drive))):
        return None
    random, way = result["mode"].startswith("rand"), result["mode"].removeprefix("rand")
    if result["jobs"] * result["queue_depth"] < DEEP or (
        result["block_size"] != 4096 if random else result["block_size"] < LARGE
    ):
        return None
    figure = "iops" if random else "bytes_per_s"
    rating: float | None = getattr(hardware.data_sheet, f"{way}_{figure}")
    return _flow(result)[figure] / rating if rating else None
