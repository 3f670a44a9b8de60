"""`cephra read`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from cephra.cli.plans import AsJson
from cephra.formats.readers import tool_files
from cephra.model.point import figure_name
from cephra.report.text import layout
from cephra.results import figures
from cephra.tools.results import LATENCIES, by_direction
from cephra.units import rate_text


def read(
    files: Annotated[list[Path], typer.Argument(help="Text or JSON, also a pasted session.", show_default=False)],
    part: Annotated[int | None, typer.Option(metavar="N", help="Of several measurements, the Nth.")] = None,
    as_json: AsJson = False,
    together: Annotated[
        bool | None,
        typer.Option("--together/--apart", help="Whether the files or hosts ran together, whatever their times say."),
    ] = None,
) -> None:
    """Read the output of fio, rados bench, rbd bench, osd bench or iperf. What ran together is added up.

    Examples:
      cephra read fio.json
      cephra read client1.json client2.json --json
      cephra read rados-bench.log --part 2
    """
    result = tool_files.read(files, part, together)
    typer.echo(json.dumps(result, indent=1) if as_json else "\n".join(_lines(result)))


def _lines(result: tool_files.Reading) -> list[str]:
    parts = result["parts"]
    rows = [[str(number) * (len(parts) > 1), *row] for number, part in enumerate(parts, 1) for row in _rows(part)]
    header = ("part", "", "", "clients", "IOPS", "throughput", *map(figure_name, LATENCIES))
    notes = dict.fromkeys(note for each in (result, *parts) for note in each["notes"])
    return [*layout.table(header, rows, left=3), *layout.listed("Notes", list(map(_printable, notes)))]


def _printable(text: str) -> str:
    return "".join(character for character in text if character.isprintable())


def _rows(part: tool_files.Part) -> Iterator[list[str]]:
    name = _printable(part["name"])
    for way, flow in by_direction(part).items():
        latencies = [figures.latency(flow[key]) if flow[key] else "" for key in LATENCIES]
        rates = [figures.count(flow["iops"]), figures.throughput(flow["bytes_per_s"])]
        yield [name, way, str(part["clients"] or ""), *rates, *latencies]
    for path, rate in (
        ("client to server", part.get("bits_per_s")),
        ("server to client", part.get("reverse_bits_per_s")),
    ):
        if rate is not None:
            yield [name, path, "", "", rate_text(rate), *[""] * 6]
