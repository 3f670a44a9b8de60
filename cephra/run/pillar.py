"""The site as Salt's pillar has it, and the pillar that each minion gets in its place."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import salt.loader
import salt.pillar
import salt.utils.minions

from cephra.errors import CephraError, Problems
from cephra.plan import build, fitness, roles, share
from cephra.ra.resolve import Layer, Resolved, resolve
from cephra.ra.schema import Roles
from cephra.run.store import Store

FORWARDED = "cephra_orch"
"""The pillar key under which an orchestration passes its own `pillar=` on to minions."""
COMMAND_LINE = "pillar= on the command line"


def _site_origin(opts: Mapping[str, Any]) -> str:
    """The site's file where it is plain which that is."""
    roots = [Path(root) for root in opts.get("pillar_roots", {}).get("base", [])]
    found = [path for root in roots for path in root.glob("*.sls") if path.name != "top.sls"]
    return f"{found[0].parent.name}/{found[0].name}" if len(found) == 1 else "the site's pillar"


def _resolved(opts: Mapping[str, Any], pillar: Mapping[str, Any], overrides: Any) -> Resolved:
    site = next((value for key, value in pillar.items() if str(key).lower() == "cephra"), None)
    return resolve(Layer(_site_origin(opts), site), [Layer(COMMAND_LINE, overrides)])


def on_master(opts: Mapping[str, Any], overrides: Any) -> Resolved:
    """Render the site as the master sees it, and resolve it."""
    raw = {**opts, "file_client": "local", "exclude_ext_pillar": ["cephra"], "pillar_cache": False}
    grains = opts.get("grains") or salt.loader.grains(dict(opts))
    pillar = salt.pillar.get_pillar(raw, grains, opts["id"], "base").compile_pillar()
    if pillar.get("_errors"):
        raise Problems(pillar["_errors"])
    return _resolved(opts, pillar, overrides)


def members(opts: Mapping[str, Any], targets: Roles) -> dict[str, list[str]]:
    minions = salt.utils.minions.CkMinions(dict(opts))

    def match(target: str) -> list[str]:
        return list(minions.check_minions(target, "compound", greedy=False)["minions"])

    return roles.assign(targets, minions.check_minions("*", "glob")["minions"], match)


def for_minion(opts: Mapping[str, Any], minion: str, pillar: Mapping[str, Any]) -> dict[str, Any]:
    """The merged settings without secrets, and the minion's own share. Never raises: other formulas go on."""
    settings: dict[str, Any] = {}
    try:
        resolved = _resolved(opts, pillar, (pillar.get(FORWARDED) or {}).get("overrides"))
        if not (held := roles.of(members(opts, resolved.settings.roles), minion)):
            return {}
        store = Store(opts)
        survey = store.survey()
        facts = survey.inventory.get(minion, {}) if survey else {}
        settings = resolved.settings.model_dump(mode="json", exclude={"influxdb", "published"})
        settings["minion"] = share.for_node(resolved.settings, held, facts.get("tuning", {}))
        # A minion can ask for its pillar with any override. So secrets follow the roles that `check` recorded.
        if survey and facts:
            if problems := [
                *fitness.of_site(resolved.settings),
                *fitness.of_networks(resolved.settings, survey),
            ]:
                raise Problems(problems)
            plan = build.build(resolved, survey)
            settings["minion"] |= share.for_cluster(plan, survey, store.identity(), minion)
    except CephraError as error:
        settings["error"] = str(error)
    return settings
