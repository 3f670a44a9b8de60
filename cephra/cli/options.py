"""The arguments and options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import completion

DEFAULT_MIN_EFFECT_PERCENT = 3

RaName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="An RA or its file, in place of the site's.", autocompletion=completion.list_ras),
]
SiteFile = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML with the top key cephra.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting, by its dotted key.")
]
RunName = Annotated[
    str,
    typer.Argument(
        help="An id or its start, a folder, latest, previous or label:KEY=VALUE.", autocompletion=completion.list_runs
    ),
]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="Only the runs that have this label.")
]
MinEffect = Annotated[float, typer.Option(metavar="PERCENT", min=0, help="The smallest change that matters.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, in bytes and seconds.")]
AsHtml = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page with charts, and print its path.")]
