"""`cephra import`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from cephra.formats.importers import kinds, site
from cephra.formats.importers.imported import Remarks
from cephra.report.text import layout


def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Several make one site.", show_default=False)],
) -> None:
    """Print a site from a CBT job, Ceph's options, sysctl.conf, cephadm's specs and hosts, or `ceph-salt export`.

    A file may be a pasted session with several of these. What does not carry over goes to stderr, with the reason.

    Examples:
      cephra import job.yaml > imported.sls
      cephra import job.yaml ceph.conf sysctl.conf > imported.sls
      cephra import services.yaml hosts.txt config-dump.txt
      ceph orch ls --export | cephra import /dev/stdin
    """
    imports = kinds.read(files)
    made = site.joined(imports)
    typer.echo(made.text, nl=False)
    lines = []
    for origin, each in imports.items():
        lines += ["", f"{origin}: {each.kind}."]
        lines += layout.listed("Not carried over", list(_remarks(each.left_out)))
        lines += layout.listed("Carried over with a difference", list(_remarks(each.differences)))
    lines += layout.listed("To deploy, add", [f"{key}: {what}" for key, what in made.to_add.items()])
    typer.echo("\n".join(lines[1:]), err=True)


def _remarks(remarks: Remarks) -> Iterator[str]:
    for reason, keys in remarks.items():
        yield f"{reason}:"
        lines = textwrap.wrap(", ".join(keys), 110, break_long_words=False, break_on_hyphens=False)
        yield from (f"  {line}" for line in lines)
