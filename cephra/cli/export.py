"""`cephra export`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cephra.cli import chosen
from cephra.english import counted
from cephra.plan.build import build


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    ra: chosen.RaName = None,
    site: chosen.SiteFile = None,
    settings: chosen.Assignments = None,
) -> None:
    """Write a plan as cephadm specs, Ceph and system settings, and fio jobs, to check or repeat it without Salt.

    Examples:
      cephra export micron --ra micron-9300
      cephra export ours --site site/site.sls --set benchmark.runtime=1m
    """
    from cephra.formats.export import folder as bundle

    texts = bundle.files(build(chosen.resolved(ra, site, settings)))
    bundle.write(folder, texts)
    typer.echo(f"Wrote {counted(len(texts), 'file')}. Start with {folder / 'README.md'}.")
