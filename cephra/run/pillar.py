"""The site as Salt's pillar has it, and the pillar that each minion gets in its place."""

from __future__ import annotations

import difflib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import salt.loader
import salt.pillar
import salt.utils.minions

from cephra.errors import CephraError, Problems
from cephra.metrics import monitoring
from cephra.metrics.relay import Relay
from cephra.plan import build, fitness, roles, share
from cephra.ra.catalog import Catalog
from cephra.ra.resolve import Layer, Resolved, resolve
from cephra.ra.schema import Roles, Settings, Target
from cephra.run import ceph_salt
from cephra.run.store import Store

FORWARDED = "cephra_orch"
"""The pillar key under which an orchestration passes its own `pillar=` on to minions."""
COMMAND_LINE = "pillar= on the command line"


def _site_origin(opts: Mapping[str, Any]) -> str:
    """The site's file where it is plain which that is."""
    roots = [Path(root) for root in opts.get("pillar_roots", {}).get("base", [])]
    found = [path for root in roots for path in root.glob("*.sls") if path.name != "top.sls"]
    return f"{found[0].parent.name}/{found[0].name}" if len(found) == 1 else "the site's pillar"


def _resolved(
    opts: Mapping[str, Any], pillar: Mapping[str, Any], overrides: Any, allowed: list[Path] | None = None
) -> Resolved:
    root = Path(next(iter(opts.get("pillar_roots", {}).get("base", [])), "."))
    known = Catalog(root, root.parent, allowed)
    whole = ceph_salt.with_its_pillar(opts, pillar)
    site, given = Layer(_site_origin(opts), settings_in(pillar)), Layer(COMMAND_LINE, overrides)
    # A minion can put any reference into its own pillar, so it must find only what it has anyway.
    return resolve(site, [given], known, whole if allowed is None else pillar, whole.get(ceph_salt.KEY))


def render_site(opts: Mapping[str, Any]) -> dict[str, Any]:
    """The master's own pillar as the user wrote it, without `pillar=` and without cephra's part."""
    raw = {**opts, "file_client": "local", "exclude_ext_pillar": ["cephra"], "pillar": {}, "pillar_cache": False}
    # Here the errors reach the user alone, so they may say more than those that minions get.
    raw["pillar_safe_render_error"] = False
    grains = opts.get("grains") or salt.loader.grains(dict(opts))
    pillar: dict[str, Any] = salt.pillar.get_pillar(raw, grains, opts["id"], "base").compile_pillar()
    if errors := pillar.get("_errors"):
        # Without the lines that Salt quotes, which may hold a password.
        said = (error.partition("\n---\n")[0].replace('in "<unicode string>",', "at") for error in errors)
        raise Problems(f"{_site_origin(opts)}: {' '.join(error.split())}" for error in said)
    return pillar


def settings_in(pillar: Mapping[str, Any]) -> Any:
    """What stands under `cephra`. In an orchestration's own pillar that is what `pillar=` gave."""
    return next((value for key, value in pillar.items() if str(key).lower() == "cephra" and value), None)


def on_master(opts: Mapping[str, Any], given: Mapping[str, Any]) -> Resolved:
    """Resolve the site and `given`, the orchestration's pillar."""
    site = render_site(opts)
    # Ignoring these would deploy something other than what was asked for.
    for key in (str(key).lower() for key in given if key not in site):
        if key != "cephra" and (key in Settings.model_fields or difflib.get_close_matches(key, ["cephra"], 1, 0.8)):
            raise CephraError(f"{COMMAND_LINE}: {key}: settings go under `cephra`, as in {{cephra: {{ra: lab}}}}")
    resolved = _resolved(opts, site, settings_in(given))
    if resolved.out_of_reach:
        raise Problems(f"{line}, as the master ({opts['id']}) sees it" for line in resolved.out_of_reach)
    cephadm, public = resolved.settings.cephadm, json.dumps(settings_in(given), ensure_ascii=False, default=str)
    for key, what, secret in (
        ("registry", "password", cephadm.registry and cephadm.registry.password),
        ("ssh", "private key", cephadm.ssh and cephadm.ssh.private_key),
    ):
        if secret and json.dumps(secret.get_secret_value(), ensure_ascii=False)[1:-1] in public:
            raise CephraError(f"{COMMAND_LINE}: cephra.cephadm.{key}: put its {what} in the site; minions see pillar=")
    return resolved


def members(opts: Mapping[str, Any], targets: Roles, of_existing: Target | None = None) -> dict[str, list[str]]:
    minions = salt.utils.minions.CkMinions(dict(opts))

    def match(target: str) -> list[str]:
        return list(minions.check_minions(target, "compound", greedy=False)["minions"])

    return roles.assign(targets, minions.check_minions("*", "glob")["minions"], match, of_existing)


def for_minion(opts: Mapping[str, Any], minion: str, pillar: Mapping[str, Any]) -> dict[str, Any]:
    """The merged settings without secrets, and the minion's own share. Never raises: other formulas go on."""
    settings: dict[str, Any] = {}
    try:
        store = Store(opts)
        survey = store.survey()
        allowed = [Path(survey.ra_file)] if survey and survey.ra_file else []
        resolved = _resolved(opts, pillar, (pillar.get(FORWARDED) or {}).get("overrides"), allowed)
        if not (held := roles.of(members(opts, resolved.settings.roles, resolved.settings.existing.hosts), minion)):
            return {}
        settings = resolved.settings.model_dump(mode="json", exclude={"influxdb", "grafana", "published"})
        settings["minion"] = share.for_node(resolved.settings, held, survey, minion)
        relay = Relay(store.folder)
        settings["minion"]["signing_key"] = relay.key_of(minion) or ""
        # A minion can ask for its pillar with any override. So secrets follow the roles that `check` recorded.
        if survey and minion in survey.members.get("monitoring", ()):
            # Its contents go into the share, so an override must not choose the file.
            if resolved.settings.influxdb.ca_file not in (None, (last := relay.database()) and last.ca_file):
                raise CephraError("cephra.influxdb.ca_file: has changed. Run orch.check first")
            settings["minion"]["monitoring"] = monitoring.share(resolved.settings)
        if survey and minion in survey.inventory:
            if resolved.settings.is_existing != bool(survey.cluster):
                raise CephraError("cephra.roles: have changed. Run orch.check first")
            if problems := [
                *fitness.of_site(resolved.settings),
                *fitness.of_networks(resolved.settings, survey),
            ]:
                raise Problems(problems)
            plan = build.build(resolved, survey)
            settings["minion"] |= share.for_cluster(plan, survey, store.identity(), minion)
        _withhold_incomplete(settings["minion"], resolved)
    except CephraError as error:
        settings["error"] = str(error)
    return settings


def _withhold_incomplete(own: dict[str, Any], resolved: Resolved) -> None:
    """No state may take the mark of a missing secret for a password."""
    lacking = [line for line in resolved.out_of_reach if line.startswith("cephra.cephadm.")]
    for part, lines in (("admin", lacking), ("monitoring", [e for e in resolved.out_of_reach if e not in lacking])):
        if lines and own.pop(part, None):
            raise Problems(f"{line}, as this minion sees it" for line in lines)
