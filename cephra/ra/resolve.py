"""From layers to validated settings. Salt's pillar and `cephra plan` both come through `resolve`."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.ra import catalog, ceph_salt, keys, reading, references
from cephra.ra.catalog import Catalog
from cephra.ra.experiment import VERBATIM
from cephra.ra.fields import lowered
from cephra.ra.layers import Layer, as_map, file_layer, spelt, stacked, take
from cephra.ra.merge import merge
from cephra.ra.schema import Settings
from cephra.ra.validation import validated

__all__ = ["MAX_EXTENDS", "NO_RA", "SITE_ONLY", "Layer", "Resolved", "file_layer", "resolve"]

NO_RA = "neutral"
MAX_EXTENDS = 8
SITE_ONLY = (
    "ra",
    "confirm",
    "roles",
    "networks",
    "drives",
    "cephadm",
    "time",
    "influxdb",
    "grafana",
    "run",
    "acceptance",
    "allow_risky",
    "existing",
    "ceph_salt",
    "experiment",
)


@dataclass(frozen=True)
class Resolved:
    paper: Settings
    """The RA as published, on the defaults."""
    settings: Settings
    """The same with the site and the command line on top."""
    ra_file: Path | None = None
    out_of_reach: tuple[str, ...] = ()
    """A line for each secret that is referred to, and that the pillar lacks."""
    under: Callable[[Sequence[Layer]], Resolved] = field(default=lambda layers: resolve(None, layers), compare=False)
    """Resolves the same again, with these layers on top."""

    @property
    def name(self) -> str:
        return self.settings.ra or NO_RA


def resolve(
    site: Layer | None = None,
    command_line: Sequence[Layer] = (),
    known: Catalog | None = None,
    pillar: Mapping[str, Any] = {},
    of_ceph_salt: Any = None,
) -> Resolved:
    """Later wins: defaults, the RA on those that it extends, the site, its overrides for that RA, the command line.

    ceph-salt's tree goes right below the site. References to secrets are looked up in `pillar`.
    """
    known = known or Catalog()
    problems: list[str] = []
    own, overrides = _split(site or Layer("no site", {}), problems)
    given = [spelt(layer, problems) for layer in command_line]
    ra_file = _chosen_ra([own, *given], known, problems)
    name = ra_file and ra_file.stem.lower()
    for other in overrides.keys() - {name, *known.names()}:
        problems.append(f"{own.origin}: cephra.overrides.{other}: {known.unknown(other)}")

    shipped = [spelt(file_layer(path), problems) for path in (catalog.DEFAULTS, catalog.EXPERIMENTS)]
    base = [*shipped, *_lineage(ra_file or catalog.NEUTRAL, known, problems)]
    paper = _with_variants(merge(stacked(base), {"ra": name}), base)
    merged = paper
    if isinstance(own.data.get("benchmark"), dict) and "workloads" in own.data["benchmark"]:
        merged = merge(merged, {"benchmark": {"workloads": None}})
    local = [own, *([overrides[name]] if name in overrides else []), *given]
    local = [*_from_ceph_salt(of_ceph_salt, local, problems), *local]
    merged, missing = references.followed(stacked(local, merged), pillar)

    settings = validated(_with_variants(merge(merged, {"ra": name}), [*base, *local]), [*base, *local], problems)
    if settings is None or problems:
        raise Problems(problems)
    # An RA must be whole without the site, or there is nothing to deviate from.
    if (as_published := validated(paper, base, problems)) is None:
        raise Problems(problems)
    lacking = (f"cephra.{'.'.join(path)}: the pillar has no secret under {key}" for path, key in missing.items())

    def under(layers: Sequence[Layer]) -> Resolved:
        return resolve(site, [*command_line, *layers], known, pillar, of_ceph_salt)

    return Resolved(as_published, settings, ra_file, tuple(lacking), under)


def _with_variants(merged: dict[str, Any], layers: Sequence[Layer]) -> dict[str, Any]:
    """Each experiment's variants as the last layer that has any wrote them. Merging would spend their nulls."""
    experiments = merged.get("experiments")
    for name, experiment in experiments.items() if isinstance(experiments, dict) else ():
        for key, layer in itertools.product(VERBATIM, layers):
            written = references.at(layer.data, ("experiments", name, key))
            if isinstance(written, dict) and isinstance(experiment, dict) and key in experiment:
                experiment[key] = {k: {} if v is None and key == "variants" else v for k, v in written.items()}
    return merged


def _from_ceph_salt(tree: Any, local: list[Layer], problems: list[str]) -> list[Layer]:
    """A site that names all its hosts may well mean another cluster than ceph-salt's, and is left as it is."""
    site = stacked(local)
    named = set(site["roles"]) if isinstance(site.get("roles"), dict) else set()
    complete = named >= {"mon", "osd", "client"} or ("admin" in named and not named & {"mon", "osd"})
    if not site.get("ceph_salt", bool(tree) and not complete) or not tree:
        return []
    if not isinstance(tree, dict):
        raise tree if isinstance(tree, CephraError) else CephraError("ceph-salt's pillar should be a map of keys")
    return [spelt(Layer("from ceph-salt's pillar", ceph_salt.site(tree)[0]), problems)]


def _lineage(path: Path, known: Catalog, problems: list[str], children: tuple[Path, ...] = ()) -> list[Layer]:
    """An RA's layers: those of the files that it extends, in their order, and then its own."""
    layer = file_layer(path)
    if path in children or len(children) >= MAX_EXTENDS:
        raise Problems([f"{layer.origin}: cephra.extends: goes in a circle, or deeper than {MAX_EXTENDS} files"])
    data = as_map(layer.data, f"{layer.origin}: cephra", problems)
    parents = take(data, "extends") or []
    layers = []
    for parent in (parents if isinstance(parents, list) else [parents])[: MAX_EXTENDS + 1]:
        try:
            found = known.parent(str(parent), path)
        except CephraError as error:
            raise Problems([f"{layer.origin}: cephra.extends: {error}"]) from None
        layers += _lineage(found, known, problems, (*children, path))
        if len(layers) > MAX_EXTENDS:
            raise Problems([f"{layer.origin}: cephra.extends: brings in more than {MAX_EXTENDS} files"])
    own = spelt(Layer(layer.origin, data), problems)
    # Someone else's RA must not choose your drives, or give itself your consent.
    problems += [f"{own.origin}: cephra.{key}: belongs in a site, not in an RA" for key in own.data if key in SITE_ONLY]
    problems += [
        f"{own.origin}: cephra.experiments: {key} belongs in a site, not in an RA" for key in _varied(own.data)
    ]
    return [*layers, own]


def _varied(ra: Mapping[str, Any]) -> set[str]:
    """The keys of a site that an RA's experiments would set."""

    def values(data: Any) -> list[Any]:
        return list(data.values()) if isinstance(data, dict) else []

    bodies = [
        body
        for each in values(ra.get("experiments"))
        for body in (references.at(each, ["common"]), *values(references.at(each, ["variants"])))
    ]
    return {keys.folded(key) for body in bodies if isinstance(body, dict) for key in body} & set(SITE_ONLY)


def _split(site: Layer, problems: list[str]) -> tuple[Layer, dict[str, Layer]]:
    """The site's own settings, and its overrides by RA. Those for other RAs are spell-checked too."""
    data = as_map(reading.plain(site.data, site.origin), f"{site.origin}: cephra", problems)
    overrides = {}
    for written, settings in as_map(take(data, "overrides"), f"{site.origin}: cephra.overrides", problems).items():
        prefix = f"cephra.overrides.{written}"
        overrides[lowered(written)] = spelt(Layer(site.origin, settings, prefix), problems)
    return spelt(Layer(site.origin, data), problems), overrides


def _chosen_ra(layers: list[Layer], known: Catalog, problems: list[str]) -> Path | None:
    layer = next((layer for layer in reversed(layers) if "ra" in layer.data), None)
    if layer is None or layer.data["ra"] is None:
        return None
    try:
        return known.find(str(layer.data["ra"]))
    except CephraError as error:
        raise Problems([*problems, f"{layer.origin}: cephra.ra: {error}"]) from None
