"""The site as Salt's pillar has it, and the pillar that each minion gets in its place."""

from __future__ import annotations

import difflib
import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import salt.utils.minions

from cephra.errors import CephraError, Problems
from cephra.masking import masked_json
from cephra.master import ceph_salt, rendering
from cephra.master.frozen import Frozen
from cephra.master.store import Store
from cephra.metrics import monitoring, reader
from cephra.metrics.relay import Relay
from cephra.node.pillar import MinionPillar
from cephra.plan import build, fitness, minion_pillar, roles
from cephra.plan.survey import Survey
from cephra.ra import references, variants
from cephra.ra.catalog import Catalog
from cephra.ra.keys import folded
from cephra.ra.resolve import Layer, Resolved, resolve
from cephra.ra.schema import Roles, Settings, Target
from cephra.ra.tree import Map, Tree

FORWARDED = "cephra_orch"
"""The pillar key under which a job tells minions of its order, or gives settings on top of the site."""
COMMAND_LINE = "pillar= on the command line"
PARTS_WITH_SECRETS = {"admin": ["cephadm"], "client": ["s3_endpoint"], "monitoring": ["influxdb", "grafana"]}
"""For each such part of a minion's pillar, the sections of the site whose secrets it holds."""
render_site = rendering.render


def site_folder(opts: Mapping[str, Any]) -> Path:
    return next(iter(rendering.folders(opts)), Path())


def _resolved(opts: Mapping[str, Any], pillar: Map, overrides: Tree, allowed: list[Path] | None = None) -> Resolved:
    root = site_folder(opts)
    known = Catalog(root, root.parent, allowed)
    whole = ceph_salt.with_its_pillar(opts, pillar)
    site, given = Layer(rendering.origin(opts), settings_in(pillar)), Layer(COMMAND_LINE, overrides)
    # A minion can put any reference into its own pillar, so it must find only what it has anyway.
    return resolve(site, [given], known, whole if allowed is None else pillar, whole.get(ceph_salt.KEY))


def settings_in(pillar: Mapping[str, Tree]) -> Tree:
    """What stands under `cephra`. In an orchestration's own pillar that is what `pillar=` gave."""
    return next((value for key, value in pillar.items() if str(key).lower() == "cephra" and value), None)


def on_master(opts: Mapping[str, Any], site: Map, given: Mapping[str, Tree]) -> Resolved:
    """Resolve the site and `given`, the orchestration's pillar."""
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


def matching(opts: Mapping[str, Any], target: str) -> list[str]:
    """The accepted minions that a compound target names."""
    return list(salt.utils.minions.CkMinions(dict(opts)).check_minions(target, "compound", greedy=False)["minions"])


def members(opts: Mapping[str, Any], targets: Roles, of_existing: Target | None = None) -> dict[str, list[str]]:
    accepted = salt.utils.minions.CkMinions(dict(opts)).check_minions("*", "glob")["minions"]
    return roles.assign(targets, accepted, partial(matching, opts), of_existing)


def for_minion(opts: Mapping[str, Any], minion: str, pillar: Mapping[str, Any]) -> dict[str, object]:
    """The merged settings without secrets, and the minion's part of the plan. A user's fault becomes its `error`."""
    settings: dict[str, object] = {}
    try:
        store = Store(opts)
        survey = store.survey()
        resolved = Frozen(store.folder).in_force(bool(pillar.get(FORWARDED))) or _as_minion_sees_it(
            opts, pillar, survey
        )
        if not (held := roles.of(members(opts, resolved.settings.roles, resolved.settings.existing.hosts), minion)):
            return {}
        shared = resolved.settings.model_dump(
            mode="json", exclude={"influxdb", "grafana", "published", "experiments", "tune", "report"}
        )
        settings = masked_json(shared)
        own = cast("MinionPillar", minion_pillar.for_node(resolved.settings, held, survey, minion))
        settings["minion"] = own
        relay = Relay(store.folder)
        own["signing_key"] = relay.key_of(minion) or ""
        # A minion can ask for its pillar with any override. So secrets follow the roles that `check` recorded.
        if survey and minion in survey.members.get("monitoring", ()):
            # Its contents go into the pillar, so an override must not choose the file.
            if resolved.settings.influxdb.ca_file not in (None, (last := relay.database()) and last.ca_file):
                raise CephraError("cephra.influxdb.ca_file: has changed. Run orch.check first")
            own["monitoring"] = monitoring.share(resolved.settings, reader.Approval(store.folder))
        if survey and minion in survey.inventory:
            if resolved.settings.is_existing != bool(survey.cluster):
                raise CephraError("cephra.roles: have changed. Run orch.check first")
            if problems := [
                *fitness.of_site(resolved.settings),
                *fitness.of_networks(resolved.settings, survey),
            ]:
                raise Problems(problems)
            plan = build.build(resolved, survey)
            settings["minion"] = own = {**own, **minion_pillar.for_cluster(plan, survey, store.identity(), minion)}
        _withhold_incomplete(own, resolved)
    except CephraError as error:
        settings["error"] = str(error)
    return settings


def _as_minion_sees_it(opts: Mapping[str, Any], pillar: Mapping[str, Any], survey: Survey | None) -> Resolved:
    """Between commands."""
    if (forwarded := pillar.get(FORWARDED) or {}).get("frozen"):
        raise CephraError("The master has withdrawn this state run, as its command has ended")
    if "cephra.site" in opts:
        pillar = _with_masters_site(opts, pillar)
    allowed = [Path(survey.ra_file)] if survey and survey.ra_file else []
    resolved = _resolved(opts, dict(pillar), forwarded.get("overrides"), allowed)
    return variants.of(resolved, forwarded["variant"]) if forwarded.get("variant") else resolved


def _with_masters_site(opts: Mapping[str, Any], pillar: Mapping[str, Tree]) -> Map:
    """Under a drop-in all minions have the site as the master sees it, and nothing else of the master's pillar."""
    masters, names = rendering.shared(opts), {path[-1] for path in references.SECRETS}

    def filled(key: str, value: Tree) -> Tree:
        if not isinstance(value, Mapping):
            return value
        if folded(str(key)) in names and [folded(str(name)) for name in value] == ["pillar"]:
            secret = references.at(masters, str(next(iter(value.values()))).strip().split(":"))
            return str(secret) if type(secret) in (str, int) and secret != "" else dict(value)
        return {name: filled(name, part) for name, part in value.items()}

    own = {key: value for key, value in pillar.items() if str(key).lower() != "cephra"}
    return {**own, "cephra": filled("cephra", settings_in(masters))}


def _withhold_incomplete(own: MinionPillar, resolved: Resolved) -> None:
    """No state may take the mark of a missing secret for a password."""
    problems = []
    for part, sections in PARTS_WITH_SECRETS.items():
        missing = [line for place, line in resolved.missing_secrets.items() if place[0] in sections]
        if missing and own.get(part):
            del cast("dict[str, object]", own)[part]
            problems += missing
    if problems:
        raise Problems(f"{line}, as this minion sees it" for line in problems)
