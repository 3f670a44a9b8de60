"""`cephra read`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cephra.cli.options import AsJson
from cephra.cli.output import print_json, print_lines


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
    from cephra.cli.reading_text import format_reading
    from cephra.formats.readers import tool_files

    reading = tool_files.read(files, part, together)
    if as_json:
        print_json(reading)
    else:
        print_lines(format_reading(reading))
