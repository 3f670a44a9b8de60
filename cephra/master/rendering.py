"""Renders the master's own pillar, and with it the site."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import salt.config
import salt.loader
import salt.pillar
import salt.utils.dictupdate

from cephra.errors import CephraError, Problems
from cephra.ra.tree import Map

FRESH_S = 30
"""How long one rendering serves the minions, unless the site changes or an orchestration starts."""


def folders(opts: Mapping[str, Any]) -> list[Path]:
    """Under a drop-in the site is no pillar root: a fault in it would stop every formula on every minion."""
    roots = [opts["cephra.site"]] if "cephra.site" in opts else opts.get("pillar_roots", {}).get("base", [])
    return [Path(root) for root in roots]


def origin(opts: Mapping[str, Any]) -> str:
    """The site's file where it is plain which that is."""
    found = [path for root in folders(opts) for path in root.glob("*.sls") if path.name != "top.sls"]
    if len(found) != 1 or not found[0].stat().st_size:
        return "the site's pillar"
    return f"{found[0].parent.name}/{found[0].name}"


def render(opts: Mapping[str, Any]) -> Map:
    """The master's own pillar as the user wrote it, without `pillar=` and without cephra's part."""
    if "cephra.site" not in opts:
        return _compile(opts, opts.get("grains") or salt.loader.grains(dict(opts)), origin(opts))
    # Read anew: while a minion's pillar is compiled, `opts` holds that minion's grains and wishes.
    own = dict(salt.config.master_config(opts["conf_file"]))
    require_uncached(own)
    grains = _grains(opts["conf_file"])
    others = _compile(own, grains, "the master's pillar")
    alone = {"pillar_roots": {"base": [opts["cephra.site"]]}, "ext_pillar": [], "ext_pillar_first": False}
    alone |= {"pillarenv": None, "state_top": "top.sls", "decrypt_pillar": [], "pillar_opts": False}
    visible = {key: value for key, value in others.items() if str(key).lower() != "cephra"}
    with _unlogged():
        site = _compile({**own, **alone}, grains, origin(opts), copy.deepcopy(visible))
    return dict(salt.utils.dictupdate.merge_recurse(site, others))


def require_uncached(opts: Mapping[str, object]) -> None:
    if opts.get("pillar_cache"):
        raise CephraError("The master has pillar_cache on, so minions would act on an old plan. Turn it off")


def shared(opts: Mapping[str, Any]) -> Map:
    """`render`, for the pillar of one minion among many."""
    paths = [Path(opts["cephra.state"], "lock"), *Path(opts["cephra.site"]).rglob("*")]
    stamp = (time.monotonic() // FRESH_S, *((path, path.stat().st_mtime_ns) for path in paths if path.exists()))
    if (pillar := _rendered(opts["conf_file"], opts["cephra.site"], stamp)) is None:
        raise CephraError("The site does not render on the master. orch.check says why")
    return copy.deepcopy(pillar)


@functools.lru_cache(maxsize=1)
def _rendered(conf_file: str, site: str, _stamp: object) -> Map | None:
    try:
        return render({"conf_file": conf_file, "cephra.site": site})
    except CephraError:
        return None


@functools.cache
def _grains(conf_file: str) -> Map:
    return dict(salt.loader.grains(salt.config.master_config(conf_file)))


def _compile(opts: Mapping[str, Any], grains: Map, name: str, visible: Map | None = None) -> Map:
    raw = {**opts, "file_client": "local", "pillar": visible or {}}
    raw["exclude_ext_pillar"] = [*opts.get("exclude_ext_pillar", ()), "cephra"]
    # Here the errors reach the user alone, so they may say more than those that minions get.
    raw["pillar_safe_render_error"] = False
    # Not by `get_pillar`, which would put the site into the master's caches.
    pillar: dict[str, Any] = salt.pillar.Pillar(raw, grains, opts["id"], "base").compile_pillar()
    if errors := pillar.get("_errors"):
        # Without the lines that Salt quotes, which may hold a password.
        said = (error.partition("\n---\n")[0].replace('in "<unicode string>",', "at") for error in errors)
        raise Problems(f"{name}: {' '.join(error.split())}" for error in said)
    return pillar


@contextlib.contextmanager
def _unlogged() -> Iterator[None]:
    """Salt would log the lines around a fault. A drop-in may not turn those logs off for the whole master."""
    loggers = [logging.getLogger(name) for name in ("salt.pillar", "salt.utils.templates")]

    def nothing(_: logging.LogRecord) -> bool:
        return False

    for logger in loggers:
        logger.addFilter(nothing)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(nothing)
