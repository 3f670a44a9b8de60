"""Drives and network paths that are slower than they should be."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence

from cephra.plan.differences import is_model
from cephra.ra.resolve import Resolved
from cephra.ra.sections.design import DataSheet
from cephra.results import iterations
from cephra.results.folder import Finding
from cephra.results.types import Result
from cephra.tools.results import Rates
from cephra.units import rate_text

OF_SIBLINGS, OF_DATA_SHEET, OF_LINK = 0.85, 0.65, 0.85
"""Micron's own baseline reads at 70% of its data sheet, which is measured at a greater depth."""
DEEP, LARGE = 32, 128 * 1024
SHOWN = 3
SATURATED = 0.7
ALIKE = ("workload", "block_size", "jobs", "queue_depth", "alone", "model")
"""Drives are siblings in the results that have these in common."""


def of_drives(results: Iterable[Result], resolved: Resolved) -> Iterator[Finding]:
    for group in iterations.grouped(results, lambda result: tuple(map(result.get, ALIKE))).values():
        rates = sorted(_flow(result)["iops"] for result in group)
        for result in group:
            (others := rates.copy()).remove(_flow(result)["iops"])
            if others and (share := _flow(result)["iops"] / statistics.median(others)) < OF_SIBLINGS:
                yield _finding(result, "siblings", share, "the median of its siblings")
            if (rated := share_of_rating(result, resolved)) is not None and rated < OF_DATA_SHEET:
                yield _finding(result, "data_sheet", rated, "its data sheet")


def of_paths(results: Iterable[Result]) -> Iterator[Finding]:
    for result in results:
        if result.get("together") and is_held_by_cpu(result):
            continue
        if (share := result["share_of_link"]) is not None and share < OF_LINK:
            yield _finding(result, "link", share, f"its link's {rate_text(result['link_bits_per_s'] or 0)}")


def is_held_by_cpu(path: Result) -> bool:
    """Then iperf3 tells nothing of the network. A test too short for a sample counts as such."""
    return max((use["cpu"] for use in path.get("use", {}).values()), default=1) >= SATURATED


def in_short(found: Sequence[Finding]) -> list[str]:
    """The worst few, as warnings."""
    worst = [finding["text"] for finding in sorted(found, key=lambda finding: finding["share"])]
    return worst[:SHOWN] + [f"{len(worst) - SHOWN} more are slow; `cephra show` lists all"] * (len(worst) > SHOWN)


def _finding(result: Result, against: str, share: float, what: str) -> Finding:
    text = f"{result['name']} reaches {share:.0%} of {what}"
    return {"kind": result["kind"], "name": result["name"], "against": against, "share": share, "text": text}


def _flow(result: Result) -> Rates:
    return result["read"] or result["write"] or {}


def share_of_rating(result: Result, resolved: Resolved) -> float | None:
    """Only for the kinds of test that data sheets rate, and for the model that the sheet is of."""
    paper, sheet = resolved.settings.hardware, resolved.settings.own_hardware.data_sheet
    if sheet == DataSheet() and paper.drive and is_model(result["model"], paper.drive):
        sheet = paper.data_sheet
    if sheet == DataSheet():
        return None
    random, way = result["mode"].startswith("rand"), result["mode"].removeprefix("rand")
    if result["jobs"] * result["queue_depth"] < DEEP or (
        result["block_size"] != 4096 if random else result["block_size"] < LARGE
    ):
        return None
    figure = "iops" if random else "bytes_per_s"
    rating: float | None = getattr(sheet, f"{way}_{figure}")
    return _flow(result)["iops" if random else "bytes_per_s"] / rating if rating else None
