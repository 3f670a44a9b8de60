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

NEEDED = {
    "roles.mon": "the monitors",
    "roles.osd": "the OSD hosts",
    "roles.client": "the hosts that make the load",
    "networks.public": "the network of the monitors and clients",
    "drives": "which drives may be used",
}
ANSWERS: Map = {"existing": {"allow": ["services"]}, "roles": {"rgw": "*"}}
"""Only to see whether the rest can be planned. An import gives no consent."""
NEEDED_IF_EXISTING = {"roles.admin": "a host of the cluster that has its admin key"}
ORIGIN = "the imported site"


@dataclass(frozen=True)
class Site:
    text: str
    to_add: dict[str, str]
    """What `orch.deploy` needs beyond it, by key."""


def joined(imports: Mapping[str, Imported]) -> Site:
    """Adds to the imports' remarks what it changes."""
    existing = any(each.existing for each in imports.values())
    site: Map = {}
    for guesser, other in itertools.permutations(imports.values(), 2):
        for role in guesser.guessed if not other.guessed else ():
            if _has(other.site, f"roles.{role}") or f"roles.{role}" in other.hints:
                guesser.site["roles"].pop(role, None)
    for origin, each in imports.items():
        if existing and (_has(each.site, "roles.mon") or _has(each.site, "roles.osd") or "drives" in each.site):
            raise CephraError(f"{origin}: is for building a cluster, and the CBT job is for an existing one")
        if existing and each.site.pop("networks", None):
            each.leave("the networks", "cephra asks an existing cluster for them")
        _add(site, each.site, f"{origin}: cephra")
    for origin, each in imports.items():
        if "drives" in each.site and _has(site, "roles.osd") and not _has(each.site, "roles.osd"):
            raise CephraError(f"{origin}: does not name its OSD hosts, and those of the other files may be more")
    _fit_pools(site, next((each for each in imports.values() if "pools" in each.site), [*imports.values()][-1]))
    text = pillar_text.written({key: site[key] for key in Settings.model_fields if key in site})
    try:
        if len(text) > reading.MAX_BYTES:
            raise CephraError(f"{ORIGIN}: larger than 1 MiB, the limit for settings")
        answered = [Layer("what the site must add", ANSWERS)] if existing else []
        build(resolve(Layer(ORIGIN, get_map(reading.parse(text, ORIGIN))["cephra"]), answered))
    except CephraError as error:
        raise CephraError(f"{', '.join(imports)}: {error}") from None
    hints = {key: hint for each in imports.values() for key, hint in each.hints.items()}
    needed = NEEDED_IF_EXISTING if existing else NEEDED
    to_add = {key: hints.get(key, what) for key, what in needed.items() if not _has(site, key)}
    return Site(text, to_add | {key: what for each in imports.values() for key, what in each.questions.items()})


def _has(site: Map, key: str) -> bool:
    top, _, below = key.partition(".")
    return below in get_map(site.get(top)) if below else top in site


def _add(site: Map, more: Map, where: str) -> None:
    for key, value in more.items():
        if isinstance(value, dict) and isinstance(below := site.setdefault(key, {}), dict):
            _add(below, value, f"{where}.{key}")
        elif site.setdefault(key, value) != value:
            raise CephraError(
                f"{where}.{key}: another of the files gives another value, or another output in this one; "
                "import them one by one"
            )


def _fit_pools(site: dict[str, Any], imported: Imported) -> None:
    """Each replica or chunk needs a host of its own. CBT's clusters often put several on one."""
    listed = site.get("roles", {}).get("osd")
    if not isinstance(listed, list):
        # The cluster will tell how many hosts it has. Until then, the plan counts on enough.
        for name, _, width in _widths(site):
            if width > site.get("own_hardware", {}).get("osd_hosts", 3):
                site.setdefault("own_hardware", {})["osd_hosts"] = width
                imported.differ(f"pools.{name}", f"it needs {width} OSD hosts, which `cephra plan` takes as given")
        return
    hosts = len(listed)
    if hosts < 3:
        site.setdefault("pools", {"cephra": {"size": 3}})
    for name, pool, width in _widths(site):
        if "erasure" in pool and "size" in pool:
            pool["size"] = min(pool["size"], hosts)
        if width <= hosts:
            continue
        code = pool.pop("erasure", None)
        if code and hosts >= 3:
            parity = min(code["m"], hosts - 2)
            pool["erasure"], now = {"k": hosts - parity, "m": parity}, f"{hosts - parity}+{parity}"
        else:
            pool["size"], now = hosts, f"size {hosts}"
        before = f"{code['k']}+{code['m']}" if code else f"size {width}"
        how = (
            f"{before} became {now}: each replica or chunk needs a host, and the site has {counted(hosts, 'OSD host')}"
        )
        imported.differ(f"pools.{name}", how)


def _widths(site: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any], int]]:
    for name, pool in site.get("pools", {}).items():
        if pool:
            yield name, pool, sum(pool["erasure"].values()) if "erasure" in pool else pool["size"]
