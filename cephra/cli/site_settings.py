"""Resolves the settings that a command is given by `--ra`, `--site` and `--set`."""

from __future__ import annotations

from pathlib import Path

from cephra.ra import reading
from cephra.ra.catalog import Catalog
from cephra.ra.layers import read_layer
from cephra.ra.resolve import Layer, Resolved, resolve
from cephra.workspace import Workspace


def open_catalog(site: Path | None) -> Catalog:
    """Return cephra's RAs, with the user's own from beside the site file or else from the working folder."""
    return Catalog(site.parent if site else Workspace.find().site)


def resolve_options(ra: str | None, site: Path | None, assignments: list[str] | None = None) -> Resolved:
    """Merge the RA, the site file and each `--set`, in that order."""
    layers = []
    if ra is not None:
        layers.append(Layer("--ra", {"ra": ra}))
    for assignment in assignments or []:
        layers.append(Layer("--set", reading.parse_assignment(assignment)))
    site_layer = read_layer(site) if site else None
    return resolve(site_layer, layers, open_catalog(site))


def resolve_for_run(ra: str, site: Path | None, assignments: list[str] | None = None) -> Resolved:
    """Resolve the site with its overrides for a stored run's RA, or without them if that RA is no longer known."""
    is_known = ra in open_catalog(site).names()
    return resolve_options(ra if is_known else None, site, assignments)
