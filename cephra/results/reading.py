"""Reads the JSON files of a run, and refuses numbers that cephra cannot have written."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from cephra import files
from cephra.errors import CephraError
from cephra.results import no_io
from cephra.results.types import Result
from cephra.results.validation import Record, checked, require, require_finite
from cephra.tools.results import FIGURES, LATENCIES, MOST, Rates, by_direction

NEEDED = {
    "ceph": ("workload", "tool", "mode", "block_size", "clients", "queue_depth", "notes", "read", "write"),
    "drive": ("workload", "host", "path", "block_size", "jobs", "queue_depth", "read", "write"),
    "network": ("workload", "source", "target", "bits_per_s"),
    "osd": ("workload", "osd", "host", "path", "write"),
    "failure": ("iteration", "stopped", "events_s", "clean_s", "longest_pause_s", "phases", "timeline", "text"),
}
"""The keys without which a valid result of each kind cannot be shown."""
SMALLEST_FIGURE = 1e-15
"""No rate or latency lies between zero and this. Dividing by such a number could overflow."""


def read_json(path: Path) -> Any:
    """Read one file of a run. All its numbers are finite."""
    content = files.read_json(path)
    require_finite(content, path)
    return content


def read_part(path: Path, kind: type[Record]) -> Record:
    """Read only the keys that `kind` names. This is many times quicker than `read_json`, but its errors say less."""
    try:
        return msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=kind)
    except OSError as error:
        raise CephraError(f"{path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CephraError(f"{path} is damaged: {error}") from None


def read_result(path: Path) -> Result:
    """Read a result as it was stored."""
    result = checked(read_json(path), Result, path)
    require(result, ("kind", "name", "valid"), path)
    return result


def read_whole_result(path: Path) -> Result:
    """Read a result for a report or a verdict, with all the keys that those need."""
    return ready_to_judge(read_result(path), path)


def ready_to_judge(result: Result, path: Path) -> Result:
    """Check the figures of a result from `path`. If it is stored as valid but did no I/O, it becomes invalid."""
    require(result, ("kind", "name", "valid", "problems"), path)
    if result["valid"]:
        require(result, NEEDED.get(result["kind"], ()), path)
    for name, count in (("clients", result.get("clients", 1)), ("queue_depth", result.get("queue_depth", 1))):
        if count < 1:
            raise CephraError(f"{path} is damaged: `{name}` should be 1 or more")
    for place, rates in _all_rates(result):
        require(rates, ("iops", "bytes_per_s", "lat_mean_s"), f"`{place}` in {path}")
        for key in FIGURES:
            _require_measurement(rates.get(key), f"{place}.{key}", path)
    _require_measurement(result.get("bits_per_s"), "bits_per_s", path)
    for rates in by_direction(result).values():
        for latency in LATENCIES:
            # Every I/O takes some time, so a latency of zero was not measured. It must not meet a limit.
            if rates.get(latency) == 0:
                rates[latency] = None
    return no_io.marked(result)


def _all_rates(result: Result) -> Iterator[tuple[str, Rates]]:
    """Each set of figures in a result, with its dotted key."""
    yield from by_direction(result).items()
    for name, rates in result.get("parts", {}).items():
        yield f"parts.{name}", rates
    for number, load in enumerate(result.get("beside", ())):
        for direction, rates in by_direction(load).items():
            yield f"beside[{number}].{direction}", rates


def _require_measurement(figure: float | None, key: str, path: Path) -> None:
    if figure is None or figure == 0 or SMALLEST_FIGURE <= figure < MOST:
        return
    raise CephraError(f"{path} is damaged: `{key}` is {figure}, which cannot have been measured")
