"""Joins imports into one site, makes sure that it can be planned, and tells what it still lacks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from cephra.english import counted
from cephra.errors import CephraError
from cephra.formats.importers import pillar_text
from cephra.formats.importers.imported import Imported
from cephra.plan.build import build
from cephra.ra import reading
from cephra.ra.resolve import Layer, resolve
from cephra.ra.schema import Settings
from cephra.ra.tree import Map, get_map

NEEDED_FOR_NEW_CLUSTER = {
    "roles.mon": "the monitors",
    "roles.osd": "the OSD hosts",
    "roles.client": "the hosts that make the load",
    "networks.public": "the network of the monitors and clients",
    "drives": "which drives may be used",
}
NEEDED_FOR_EXISTING_CLUSTER = {"roles.admin": "a host of the cluster that has its admin key"}
ASSUMED_ANSWERS: Map = {"existing": {"allow": ["services"]}, "roles": {"rgw": "*"}}
"""Stands in for what the user must add, only to see whether the rest can be planned. An import gives no consent."""
ORIGIN = "the imported site"
DEFAULT_REPLICAS = 3
"""The size of the default pool, and so the number of OSD hosts that a plan counts on."""
MIN_DATA_CHUNKS = 2
MIN_ERASURE_HOSTS = MIN_DATA_CHUNKS + 1


@dataclass(frozen=True)
class Site:
    """An imported site."""

    text: str
    to_add: dict[str, str]
    """The keys that `orch.deploy` needs beyond the text, with what each should hold."""


def join_imports(imports: Mapping[str, Imported]) -> Site:
    """Join the imports, which are given by origin, into one site. What this changes is added to their remarks."""
    is_existing = any(imported.existing for imported in imports.values())
    _drop_overruled_guesses(imports)
    site: Map = {}
    for origin, imported in imports.items():
        if is_existing:
            _fit_to_existing_cluster(origin, imported)
        _merge(site, imported.site, f"{origin}: cephra")
    for origin, imported in imports.items():
        if "drives" in imported.site and _has_key(site, "roles.osd") and not _has_key(imported.site, "roles.osd"):
            raise CephraError(f"{origin}: does not name its OSD hosts, and those of the other files may be more")
    _fit_pools_to_hosts(site, _find_import_with_pools(list(imports.values())))

    text = pillar_text.format_site({key: site[key] for key in Settings.model_fields if key in site})
    try:
        _check_plannable(text, is_existing)
    except CephraError as error:
        origins = ", ".join(imports)
        raise CephraError(f"{origins}: {error}") from None
    return Site(text, _list_keys_to_add(site, imports, is_existing))


def _drop_overruled_guesses(imports: Mapping[str, Imported]) -> None:
    """Remove each guessed role that another import gives, or has a hint for."""
    for guesser, other in itertools.permutations(imports.values(), 2):
        if other.guessed_roles:
            continue
        for role in guesser.guessed_roles:
            if _has_key(other.site, f"roles.{role}") or f"roles.{role}" in other.hints:
                guesser.site["roles"].pop(role, None)


def _fit_to_existing_cluster(origin: str, imported: Imported) -> None:
    """Refuse an import that would build a cluster, and take the networks out of any other."""
    if any(_has_key(imported.site, key) for key in ("roles.mon", "roles.osd", "drives")):
        raise CephraError(f"{origin}: is for building a cluster, and the CBT job is for an existing one")
    networks = imported.site.pop("networks", None)
    if networks:
        imported.leave_out("the networks", "cephra asks an existing cluster for them")


def _check_plannable(text: str, is_existing: bool) -> None:
    if len(text) > reading.MAX_BYTES:
        raise CephraError(f"{ORIGIN}: larger than 1 MiB, the limit for settings")
    overrides = [Layer("what the site must add", ASSUMED_ANSWERS)] if is_existing else []
    settings = get_map(reading.parse(text, ORIGIN))["cephra"]
    build(resolve(Layer(ORIGIN, settings), overrides))


def _list_keys_to_add(site: Map, imports: Mapping[str, Imported], is_existing: bool) -> dict[str, str]:
    hints: dict[str, str] = {}
    questions: dict[str, str] = {}
    for imported in imports.values():
        hints |= imported.hints
        questions |= imported.questions
    needed = NEEDED_FOR_EXISTING_CLUSTER if is_existing else NEEDED_FOR_NEW_CLUSTER
    missing = {key: hints.get(key, description) for key, description in needed.items() if not _has_key(site, key)}
    return missing | questions


def _has_key(site: Map, path: str) -> bool:
    """Return whether the site has a key of one or two levels, such as `drives` or `roles.osd`."""
    top, _, key = path.partition(".")
    if key:
        return key in get_map(site.get(top))
    return top in site


def _merge(site: Map, addition: Map, where: str) -> None:
    """Add settings to the site, and refuse a key that it has with another value."""
    for key, value in addition.items():
        present = site.setdefault(key, {} if isinstance(value, dict) else value)
        if isinstance(value, dict) and isinstance(present, dict):
            _merge(present, value, f"{where}.{key}")
        elif present != value:
            raise CephraError(
                f"{where}.{key}: another of the files gives another value, or another output in this one; "
                "import them one by one"
            )


def _find_import_with_pools(imports: list[Imported]) -> Imported:
    """Return the import that gets the remarks on pools: the first that has pools, or else the last."""
    for imported in imports:
        if "pools" in imported.site:
            return imported
    return imports[-1]


def _fit_pools_to_hosts(site: dict[str, Any], imported: Imported) -> None:
    """Narrow the pools until each replica or chunk has a host of its own. CBT's clusters often put several on one."""
    osd_hosts = site.get("roles", {}).get("osd")
    if not isinstance(osd_hosts, list):
        # The cluster will tell how many hosts it has. Until then, the plan counts on enough.
        for name, _, width in _iter_pool_widths(site):
            if width > site.get("own_hardware", {}).get("osd_hosts", DEFAULT_REPLICAS):
                site.setdefault("own_hardware", {})["osd_hosts"] = width
                difference = f"it needs {width} OSD hosts, which `cephra plan` takes as given"
                imported.note_difference(f"pools.{name}", difference)
        return
    host_count = len(osd_hosts)
    if host_count < DEFAULT_REPLICAS:
        site.setdefault("pools", {"cephra": {"size": DEFAULT_REPLICAS}})
    for name, pool, width in _iter_pool_widths(site):
        if "erasure" in pool and "size" in pool:
            pool["size"] = min(pool["size"], host_count)
        if width <= host_count:
            continue
        code = pool.pop("erasure", None)
        before = f"{code['k']}+{code['m']}" if code else f"size {width}"
        if code and host_count >= MIN_ERASURE_HOSTS:
            parity_chunks = min(code["m"], host_count - MIN_DATA_CHUNKS)
            data_chunks = host_count - parity_chunks
            pool["erasure"] = {"k": data_chunks, "m": parity_chunks}
            after = f"{data_chunks}+{parity_chunks}"
        else:
            pool["size"] = host_count
            after = f"size {host_count}"
        hosts = counted(host_count, "OSD host")
        difference = f"{before} became {after}: each replica or chunk needs a host, and the site has {hosts}"
        imported.note_difference(f"pools.{name}", difference)


def _iter_pool_widths(site: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Yield each pool's name, its settings, and its number of replicas or chunks."""
    for name, pool in site.get("pools", {}).items():
        if pool:
            width = sum(pool["erasure"].values()) if "erasure" in pool else pool["size"]
            yield name, pool, width
