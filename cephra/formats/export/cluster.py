"""What builds the cluster. It is read from the admin host's pillar, and from the commands that its states give."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence

import jinja2
import yaml

from cephra.formats.export import forms
from cephra.node.ceph.build import pools, services
from cephra.node.ceph.cli import Ceph
from cephra.node.pillar import Spec
from cephra.plan import minion_pillar
from cephra.plan.build import Plan
from cephra.plan.survey import Survey
from cephra.workspace import TREE

SYSTEM_FILES = {"95-cephra.conf": "sysctl", "sysfs.conf": "files", "cephra-limits.conf": "open_files"}
"""The states' templates, each with the tuning that it holds."""


class Transcript(Ceph):
    """An empty cluster that writes down what it is told."""

    def __init__(self) -> None:
        self.commands: list[list[str]] = []
        self.specs: list[Spec] = []

    def do(self, *words: str, stdin: str = "") -> str:
        self.commands.append(["ceph", *words])
        return ""

    def get(self, *words: str, before_bootstrap: object = None) -> object:
        return before_bootstrap

    def apply(self, *specs: Spec) -> None:
        self.specs += specs


def files(plan: Plan, survey: Survey) -> dict[str, str]:
    admin = minion_pillar.for_cluster(plan, survey, minion_pillar.Identity("", "", "", ""), survey.admin)["admin"]
    told = Transcript()
    changes = services.compare(told, admin["services"])
    for name, pool in admin["pools"].items():
        changes += pools.compare(told, [], name, pool)
    for change in changes:
        change.apply()
    caps = [word for pair in admin["client"]["caps"].items() for word in pair]
    # Without the mark, cephra never takes these pools for its own, to change or delete.
    storage = [argv for argv in told.commands if pools.MARK not in argv]
    storage.append(
        ["ceph", "auth", "get-or-create", minion_pillar.CLIENT, *caps, "-o", f"ceph.{minion_pillar.CLIENT}.keyring"]
    )
    guards = [
        f"if ceph osd pool ls | grep -qxF {name}; then echo 'pool {name} exists' >&2; exit 1; fi"
        for name in admin["pools"]
    ]
    found = {"ceph/pools.sh": forms.script("The pools, and the load's key.", [*guards, *map(shlex.join, storage)])}
    if plan.settings.is_existing:
        return found
    hosts = [
        {"service_type": "host", "hostname": host["name"], "addr": host["address"], "labels": host["labels"]}
        for host in admin["hosts"]
    ]
    osds = [spec for host in admin["osd_hosts"] for spec in host["specs"]]
    return {
        **_system(plan),
        "cephadm/hosts.yaml": _specs(hosts),
        "cephadm/services.yaml": _specs(told.specs),
        "cephadm/osds.yaml": _specs(osds),
        "ceph/ceph.conf": forms.ceph_conf(admin["config"]),
        "ceph/options.sh": _options(admin["config"]),
        **found,
    }


def _specs(specs: Sequence[Mapping[str, object]]) -> str:
    # Through JSON, so that no list becomes a YAML alias.
    return yaml.safe_dump_all(json.loads(json.dumps(specs)), sort_keys=False)


def _options(config: Mapping[str, Mapping[str, str]]) -> str:
    lines = [
        f"{shlex.join(['ceph', '--', 'config', 'set', who, name, value])} || failed=1"
        for who, options in config.items()
        for name, value in options.items()
    ]
    about = "Goes on past an option that this release of Ceph refuses, and then fails."
    return forms.script(about, ["failed=0", *lines, 'exit "$failed"'], stop_on_error=False)


def _system(plan: Plan) -> dict[str, str]:
    tuning = minion_pillar.for_node(plan.settings, ["osd"], None, "")["tuning"]
    loader = jinja2.FileSystemLoader(TREE / "salt/cephra/node/files")
    templates = jinja2.Environment(loader=loader, keep_trailing_newline=True, autoescape=jinja2.select_autoescape())
    # Their first line says that cephra manages them.
    return {
        f"system/{name}": templates.get_template(f"{name}.jinja").render(tuning=tuning).partition("\n")[2]
        for name, key in SYSTEM_FILES.items()
        if tuning.get(key)
    }
