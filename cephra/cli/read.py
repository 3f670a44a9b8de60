"""`cephra read`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from cephra.cli.plans import AsJson
from cephra.ra.units import rate_text
from cephra.report import layout, tool_files
from cephra.run import figures
from cephra.tools.results import DIRECTIONS, PERCENTILES


def read(
    files: Annotated[list[Path], typer.Argument(help="Output of fio, rados bench or iperf3.", show_default=False)],
    part: Annotated[int | None, typer.Option(metavar="N", help="Of several measurements in a file, the Nth.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read the load tools' output. Several files are clients that ran together, and are merged.

    Examples:
      cephra read fio.json
      cephra read client1.json client2.json --json
      cephra read rados-bench.log --part 2
    """
    result = tool_files.read(files, part)
    typer.echo(json.dumps(result, indent=1) if as_json else "\n".join(_lines(result)))


def _lines(result: Mapping[str, Any]) -> list[str]:
    parts = result["parts"]
    rows = [[str(number) * (len(parts) > 1), *row] for number, part in enumerate(parts, 1) for row in _rows(part)]
    header = ("part", "", "", "clients", "IOPS", "throughput", "mean", "p50", "p95", "p99", "p99.9", "p99.99")
    notes = dict.fromkeys(note for each in (result, *parts) for note in each["notes"])
    return [*layout.table(header, rows, left=3), *layout.listed("Notes", list(notes))]


def _rows(part: Mapping[str, Any]) -> Iterator[list[str]]:
    name = "".join(character for character in part["name"] if character.isprintable())
    for way in (way for way in DIRECTIONS if part[way]):
        flow = part[way]
        latencies = [figures.latency(flow[key]) if flow[key] else "" for key in ("lat_mean_s", *PERCENTILES)]
        rates = [figures.count(flow["iops"]), figures.throughput(flow["bytes_per_s"])]
        yield [name, way, str(part["clients"]), *rates, *latencies]
    for key, way in zip(tool_files.RATES, ("client to server", "server to client"), strict=True):
        if part.get(key) is not None:
            yield [name, way, "", "", rate_text(part[key]), *[""] * 6]
