"""fio's terse output, versions 3 to 5. It has no times, and nothing between one run and the next."""

from __future__ import annotations

import csv
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cephra.formats.readers import fio
from cephra.formats.readers.fio_text import WAYS, Document, flow_document
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import plausible

NO_TIMES = "terse lines do not say when they ran, so whether they ran together cannot be known; they are not added up"
STATUS = "terse lines that run ever longer may be status reports of one job, of which only the last counts"
SHARE, MEAN_RATE = 38, 39
"""The places, among a direction's fields, of the job's share of its group's throughput, and of its own."""


@dataclass
class _Row:
    job: Document
    rates: dict[str, float]
    """By direction, in KiB/s."""
    group_rates: dict[str, float]
    """By direction, that of the job's whole group. It is missing where the job had all of it."""


def read(text: str) -> list[Measurement]:
    with plausible("fio"):
        rows = [_row(_fields(line.strip())) for line in text.splitlines() if line.strip()]
        groups = _groups(rows)
    measurements = []
    for group in groups:
        measurements += fio.of_documents([{"jobs": [row.job for row in group]}])
    notes = [NO_TIMES] if len(groups) > 1 else []
    if any(_may_continue(later[0].job, earlier[0].job) for earlier, later in itertools.pairwise(groups)):
        notes.append(STATUS)
    return [replace(each, notes=[*each.notes, *notes]) for each in measurements]


def _fields(line: str) -> list[str]:
    """A spreadsheet may have saved the line with quotes, and with commas or tabs for its semicolons."""
    separator = line.replace('"', "", 2)[1]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(error) from error


def _row(fields: list[str]) -> _Row:
    width = 47 if fields[0] == "5" else 41
    ways = WAYS[:2] if fields[0] == "3" else WAYS
    if len(fields) <= 5 + width * len(ways):
        raise ValueError(f"a terse line has only {len(fields)} fields")
    row = _Row({"jobname": fields[2], "groupid": int(fields[3]), "error": int(fields[4])}, {}, {})
    for number, way in enumerate(ways):
        own = fields[5 + width * number :]
        row.job[way] = _flow(own)
        row.rates[way] = float(own[1])
        share = float(own[SHARE].rstrip("%")) / 100
        if 0 < share < 1:
            row.group_rates[way] = float(own[MEAN_RATE]) / share
    return row


def _flow(fields: list[str]) -> Document:
    runtime_ms = int(fields[3])
    flow = flow_document(int(fields[0]) * 1024, round(int(fields[2]) * runtime_ms / 1000), runtime_ms)
    flow["lat_ns"]["mean"] = float(fields[34]) * 1000
    percentiles = (field.split("%=") for field in fields[12:32])
    flow["clat_ns"]["percentile"] = {at: int(value) * 1000 for at, value in percentiles}
    return flow


def _groups(rows: Sequence[_Row]) -> list[list[_Row]]:
    """Return the jobs that provably ran as one group: their shares are of the same whole, and fit into it."""
    groups: list[list[_Row]] = []
    for row in rows:
        if groups and _belongs(row, groups[-1]):
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def _belongs(row: _Row, group: Sequence[_Row]) -> bool:
    if row.job["groupid"] != group[0].job["groupid"]:
        return False
    for way, whole in row.group_rates.items():
        is_same_whole = any(math.isclose(other.group_rates.get(way, 0), whole, rel_tol=1e-4) for other in group)
        if is_same_whole and sum(each.rates.get(way, 0) for each in (*group, row)) < 1.1 * whole:
            return True
    return False


def _may_continue(later: Document, earlier: Document) -> bool:
    grows = any(later[way]["runtime"] > 1.1 * earlier[way]["runtime"] > 0 for way in WAYS[:2])
    return grows and later["jobname"] == earlier["jobname"]
