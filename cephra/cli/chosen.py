"""The options by which a command is given its settings."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cephra.cli import completion
from cephra.workspace import Workspace

if TYPE_CHECKING:
    from cephra.ra.catalog import Catalog
    from cephra.ra.resolve import Resolved

RaName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="An RA or its file, in place of the site's.", autocompletion=completion.ras),
]
SiteFile = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML with the top key cephra.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting, by its dotted key.")
]


def catalog(site: Path | None) -> Catalog:
    from cephra.ra.catalog import Catalog

    return Catalog(site.parent if site else Workspace.find().site)


def for_run(ra: str, site: Path | None, settings: list[str] | None = None) -> Resolved:
    """The site with its overrides for a stored run's RA, if that RA is still known."""
    return resolved(ra if ra in catalog(site).names() else None, site, settings)


def resolved(ra: str | None, site: Path | None, settings: list[str] | None) -> Resolved:
    from cephra.ra import reading
    from cephra.ra.resolve import Layer, file_layer, resolve

    layers = [Layer("--ra", {"ra": ra})] if ra is not None else []
    layers += [Layer("--set", reading.assignment(text)) for text in settings or []]
    return resolve(file_layer(site) if site else None, layers, catalog(site))
