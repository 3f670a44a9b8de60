"""From layers to validated settings. Salt's pillar and `cephra plan` both come through `resolve`."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cephra.errors import CephraError, Problems
from cephra.model.hardware import Host
from cephra.ra import catalog, ceph_salt, keys, reading, references
from cephra.ra.catalog import Catalog
from cephra.ra.layers import Layer, as_map, file_layer, spelt, stacked, take
from cephra.ra.merge import merge
from cephra.ra.schema import Settings
from cephra.ra.sections.design import Hardware, OwnHardware
from cephra.ra.sections.experiment import VERBATIM
from cephra.ra.sections.fields import lowered
from cephra.ra.tree import Map, Tree, map_in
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
    "s3_endpoint",
    "cephadm",
    "time",
    "influxdb",
    "grafana",
    "run",
    "report",
    "acceptance",
    "accept",
    "allow_risky",
    "existing",
    "own_hardware",
    "ceph_salt",
    "experiment",
    "tune",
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
    missing_secrets: Mapping[references.Place, str] = field(default_factory=dict, compare=False)
    """The lines of `out_of_reach`, by the place of each secret in the settings."""

    parent: Settings | None = None
    """For an RA that extends another and keeps its published figures: that one."""

    @property
    def publisher(self) -> Settings:
        """The design that the published figures were measured on."""
        return self.parent or self.paper

    @property
    def name(self) -> str:
        return self.settings.ra or NO_RA


def resolve(
    site: Layer | None = None,
    command_line: Sequence[Layer] = (),
    known: Catalog | None = None,
    pillar: Mapping[str, Tree] = {},
    of_ceph_salt: Tree | CephraError = None,
) -> Resolved:
    """Later wins: defaults, the RA on those that it extends, the site, its overrides for that RA, the command line.

    ceph-salt's tree goes right below the site. References to secrets are looked up in `pillar`.
    """
    known = known or Catalog()
    problems: list[str] = []
    own, overrides = _split(site or Layer("no site", {}), problems)
    given = [spelt(layer, problems) for layer in command_line]
    ra_file = _chosen_ra([own, *given], known, problems)
    name = ra_file.stem.lower() if ra_file else None
    for other in overrides.keys() - {name, *known.names()}:
        problems.append(f"{own.origin}: cephra.overrides.{other}: {known.unknown(other)}")

    shipped = [spelt(file_layer(path), problems) for path in (catalog.DEFAULTS, catalog.EXPERIMENTS, catalog.TUNE)]
    base = [*shipped, *_lineage(ra_file or catalog.NEUTRAL, known, problems)]
    paper = _with_variants(merge(stacked(base), {"ra": name}), base)
    merged = paper
    if "workloads" in map_in(own.settings.get("benchmark")):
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
    lacking = {path: f"cephra.{'.'.join(path)}: the pillar has no secret under {key}" for path, key in missing.items()}

    def under(layers: Sequence[Layer]) -> Resolved:
        return resolve(site, [*command_line, *layers], known, pillar, of_ceph_salt)

    # Consent to destroy the cluster is for one command. In a file it would stay, and serve every later one.
    if not any("confirm" in layer.settings for layer in given):
        settings = settings.model_copy(update={"confirm": None})
    parent = _publisher(base)
    settings = _with_own_hardware(settings, (parent or as_published).hardware)
    return Resolved(as_published, settings, ra_file, tuple(lacking.values()), under, lacking, parent)


def _publisher(base: list[Layer]) -> Settings | None:
    """The last layer with `published`, on those below it, unless that is the RA itself."""
    last = max((number for number, layer in enumerate(base, 1) if "published" in layer.settings), default=len(base))
    found = validated(_with_variants(stacked(base[:last]), base[:last]), base, []) if last < len(base) else None
    return found if found and found.published else None


def _with_own_hardware(settings: Settings, papers: Hardware) -> Settings:
    """Whatever a site or a derived RA changed under `hardware` is not the paper's."""
    changed = _find_changes(settings.hardware, papers)
    stated = _find_changes(settings.own_hardware, OwnHardware())
    own_hardware = dataclasses.replace(OwnHardware(), **changed | stated)
    return settings.model_copy(update={"hardware": papers, "own_hardware": own_hardware})


def _find_changes(hardware: Host, before: Host) -> dict[str, Any]:
    return {name: value for name, value in vars(hardware).items() if value != getattr(before, name)}


def _with_variants(merged: Map, layers: Sequence[Layer]) -> Map:
    """Each experiment's variants as the last layer that has any wrote them. Merging would spend their nulls."""
    for name, experiment in map_in(merged.get("experiments")).items():
        for key, layer in itertools.product(VERBATIM, layers):
            written = references.at(layer.data, ("experiments", name, key))
            if isinstance(written, dict) and isinstance(experiment, dict) and key in experiment:
                experiment[key] = {k: {} if v is None and key == "variants" else v for k, v in written.items()}
    return merged


def _from_ceph_salt(tree: Tree | CephraError, local: list[Layer], problems: list[str]) -> list[Layer]:
    """A site that names all its hosts may well mean another cluster than ceph-salt's, and is left as it is."""
    site = stacked(local)
    named = set(map_in(site.get("roles")))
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
    own = _under_its_own_name(own, path.stem, layers)
    # Someone else's RA must not choose your drives, or give itself your consent.
    problems += [
        f"{own.origin}: cephra.{key}: belongs in a site, not in an RA" for key in own.settings if key in SITE_ONLY
    ]
    problems += [
        f"{own.origin}: cephra.experiments: {key} belongs in a site, not in an RA" for key in _varied(own.settings)
    ]
    return [*layers, own]


def _under_its_own_name(own: Layer, name: str, parents: Sequence[Layer]) -> Layer:
    """A vendor's title is not a derived RA's, nor is the vendor's paper the source of that RA's own figures."""
    given, inherited = map_in(own.settings.get("about")), map_in(stacked(parents).get("about"))
    about: Map = {"title": f"{name}, derived from: {inherited['title']}"} if inherited.get("title") else {}
    if own.settings.get("published") and "source" not in given:
        about |= dict.fromkeys(inherited.keys() & {"source", "errata"})
    return Layer(own.origin, {**own.settings, "about": about | given}) if about else own


def _varied(ra: Mapping[str, Tree]) -> set[str]:
    """The keys of a site that an RA's experiments would set."""
    bodies = [
        body
        for each in map_in(ra.get("experiments")).values()
        for body in (references.at(each, ["common"]), *map_in(references.at(each, ["variants"])).values())
    ]
    return {keys.folded(key) for body in bodies for key in map_in(body)} & set(SITE_ONLY)


def _split(site: Layer, problems: list[str]) -> tuple[Layer, dict[str, Layer]]:
    """The site's own settings, and its overrides by RA. Those for other RAs are spell-checked too."""
    data = as_map(reading.plain(site.data, site.origin), f"{site.origin}: cephra", problems)
    overrides = {}
    for written, settings in as_map(take(data, "overrides"), f"{site.origin}: cephra.overrides", problems).items():
        prefix = f"cephra.overrides.{written}"
        overrides[lowered(written)] = spelt(Layer(site.origin, settings, prefix), problems)
    return spelt(Layer(site.origin, data), problems), overrides


def _chosen_ra(layers: list[Layer], known: Catalog, problems: list[str]) -> Path | None:
    layer = next((layer for layer in reversed(layers) if "ra" in layer.settings), None)
    if layer is None or layer.settings["ra"] is None:
        return None
    try:
        return known.find(str(layer.settings["ra"]))
    except CephraError as error:
        raise Problems([*problems, f"{layer.origin}: cephra.ra: {error}"]) from None
