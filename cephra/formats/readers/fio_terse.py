"""Reads fio's terse output, versions 3 to 5. It has no times, and nothing between one run and the next."""

from __future__ import annotations

import csv
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cephra.formats.readers import fio
from cephra.formats.readers.fio_figures import JsonObject, make_flow_document
from cephra.formats.readers.fio_report import DIRECTIONS
from cephra.formats.readers.measurement import Measurement
from cephra.tools.results import plausible

NO_TIMES_NOTE = (
    "terse lines do not say when they ran, so whether they ran together cannot be known; they are not added up"
)
STATUS_NOTE = "terse lines that run ever longer may be status reports of one job, of which only the last counts"

# A line begins with these fields.
JOB_FIELDS = ("version", "fio_version", "jobname", "groupid", "error")
# The fields of each direction follow.
FIELDS_PER_DIRECTION = 41
FIELDS_PER_DIRECTION_V5 = 47
# These are positions among the fields of a direction.
TOTAL_KIB = 0
RATE_KIB_S = 1
IOPS = 2
RUNTIME_MS = 3
PERCENTILES_US = slice(12, 32)
MEAN_LATENCY_US = 34
PERCENT_OF_GROUP = 38
MEAN_RATE_KIB_S = 39

SAME_GROUP_TOLERANCE = 1e-4
"""Two jobs of one group imply the same throughput of that group, to within this share."""
MAX_SUM_FACTOR = 1.1
"""The rates of a group's jobs add up to less than this multiple of the group's throughput."""
MIN_GROWTH_FACTOR = 1.1
"""A line may be a later status report if its runtime is more than this multiple of the one before."""


@dataclass
class _Row:
    """One terse line, which is one job."""

    job: JsonObject
    rates: dict[str, float]
    """The job's throughput by direction, in KiB/s."""
    group_rates: dict[str, float]
    """The throughput of the job's whole group. A direction is missing where the job had all of it."""


def read(text: str) -> list[Measurement]:
    """Return a measurement for each group of jobs."""
    with plausible("fio"):
        rows = [_parse_row(_split_fields(line.strip())) for line in text.splitlines() if line.strip()]
        groups = _find_groups(rows)
    measurements = []
    for group in groups:
        document = {"jobs": [row.job for row in group]}
        measurements += fio.read_documents([document])
    notes = []
    if len(groups) > 1:
        notes.append(NO_TIMES_NOTE)
    if any(_may_continue(later[0].job, earlier[0].job) for earlier, later in itertools.pairwise(groups)):
        notes.append(STATUS_NOTE)
    return [replace(measurement, notes=[*measurement.notes, *notes]) for measurement in measurements]


def _split_fields(line: str) -> list[str]:
    """Split a line. A spreadsheet may have saved it with quotes, and with commas or tabs for its semicolons."""
    # The separator follows the version, which is one digit and may be in quotes.
    separator = line.replace('"', "", 2)[1]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(error) from error


def _parse_row(fields: list[str]) -> _Row:
    version = fields[0]
    width = FIELDS_PER_DIRECTION_V5 if version == "5" else FIELDS_PER_DIRECTION
    directions = ("read", "write") if version == "3" else DIRECTIONS
    if len(fields) <= len(JOB_FIELDS) + width * len(directions):
        raise ValueError(f"a terse line has only {len(fields)} fields")
    header = dict(zip(JOB_FIELDS, fields, strict=False))
    job = {"jobname": header["jobname"], "groupid": int(header["groupid"]), "error": int(header["error"])}
    row = _Row(job, rates={}, group_rates={})
    for number, direction in enumerate(directions):
        flow_fields = fields[len(JOB_FIELDS) + width * number :]
        row.job[direction] = _parse_flow(flow_fields)
        row.rates[direction] = float(flow_fields[RATE_KIB_S])
        share = float(flow_fields[PERCENT_OF_GROUP].rstrip("%")) / 100
        if 0 < share < 1:
            row.group_rates[direction] = float(flow_fields[MEAN_RATE_KIB_S]) / share
    return row


def _parse_flow(fields: list[str]) -> JsonObject:
    runtime_ms = int(fields[RUNTIME_MS])
    size = int(fields[TOTAL_KIB]) * 1024
    ios = round(int(fields[IOPS]) * runtime_ms / 1000)
    flow = make_flow_document(size, ios, runtime_ms)
    flow["lat_ns"]["mean"] = float(fields[MEAN_LATENCY_US]) * 1000
    percentiles = {}
    for field in fields[PERCENTILES_US]:
        percent, latency_us = field.split("%=")
        percentiles[percent] = int(latency_us) * 1000
    flow["clat_ns"]["percentile"] = percentiles
    return flow


def _find_groups(rows: Sequence[_Row]) -> list[list[_Row]]:
    """Return the jobs that provably ran as one group: their shares are of the same whole, and fit into it."""
    groups: list[list[_Row]] = []
    for row in rows:
        if groups and _belongs_to_group(row, groups[-1]):
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def _belongs_to_group(row: _Row, group: Sequence[_Row]) -> bool:
    if row.job["groupid"] != group[0].job["groupid"]:
        return False
    for direction, group_rate in row.group_rates.items():
        implied_rates = [member.group_rates.get(direction, 0) for member in group]
        if not any(math.isclose(rate, group_rate, rel_tol=SAME_GROUP_TOLERANCE) for rate in implied_rates):
            continue
        summed_rate = sum(member.rates.get(direction, 0) for member in (*group, row))
        if summed_rate < MAX_SUM_FACTOR * group_rate:
            return True
    return False


def _may_continue(later: JsonObject, earlier: JsonObject) -> bool:
    """Tell whether the two jobs may be status reports of one."""
    if later["jobname"] != earlier["jobname"]:
        return False
    for direction in ("read", "write"):
        earlier_ms = earlier[direction]["runtime"]
        if earlier_ms > 0 and later[direction]["runtime"] > MIN_GROWTH_FACTOR * earlier_ms:
            return True
    return False
