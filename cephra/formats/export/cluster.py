"""What builds the cluster. It is read from the admin host's pillar, and from the commands that its states give."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence

import jinja2
import yaml

from cephra.calls.ceph import Spec
from cephra.formats.export import forms
from cephra.node.ceph.build import keys, pools, services
from cephra.node.ceph.cli import Ceph
from cephra.node.pillar import Admin
from cephra.plan import minion_pillar
from cephra.plan.build import Plan
from cephra.plan.cluster.options import Config, list_options
from cephra.plan.survey import Survey
from cephra.workspace import TREE

SYSTEM_FILES = {"95-cephra.conf": "sysctl", "sysfs.conf": "files", "cephra-limits.conf": "open_files"}
"""The states' templates, each with the key of the tuning that it holds."""
NO_SECRETS = minion_pillar.Identity("", "", "", "")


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


def make_files(plan: Plan, survey: Survey) -> dict[str, str]:
    """Give the text of each file by its path. An existing cluster gets only the script for its pools."""
    admin = minion_pillar.for_cluster(plan, survey, NO_SECRETS, survey.admin)["admin"]
    for_storage = {"ceph/pools.sh": _write_pools_script(admin)}
    if plan.settings.is_existing:
        return for_storage
    hosts = [
        {"service_type": "host", "hostname": host["name"], "addr": host["address"], "labels": host["labels"]}
        for host in admin["hosts"]
    ]
    osds = [spec for host in admin["osd_hosts"] for spec in host["specs"]]
    return {
        **_make_system_files(plan),
        "cephadm/hosts.yaml": _format_specs(hosts),
        "cephadm/services.yaml": _format_specs(_list_monitor_and_manager_specs(admin)),
        "cephadm/osds.yaml": _format_specs(osds),
        "ceph/ceph.conf": forms.format_ceph_conf(admin["config"]),
        "ceph/options.sh": _write_options_script(admin["config"]),
        **for_storage,
    }


def _list_monitor_and_manager_specs(admin: Admin) -> list[Spec]:
    transcript = Transcript()
    for change in services.compare(transcript, admin["services"]):
        change.apply()
    return transcript.specs


def _write_pools_script(admin: Admin) -> str:
    transcript = Transcript()
    for name, pool in admin["pools"].items():
        for change in pools.compare(transcript, [], name, pool):
            change.apply()
    # Without the mark, cephra never takes these pools for its own, to change or delete.
    commands = [argv for argv in transcript.commands if pools.MARK not in argv]
    client = minion_pillar.CLIENT
    caps = keys.list_caps(admin["client"]["caps"])
    commands.append(["ceph", "auth", "get-or-create", client, *caps, "-o", f"ceph.{client}.keyring"])
    guards = [
        f"if ceph osd pool ls | grep -qxF {name}; then echo 'pool {name} exists' >&2; exit 1; fi"
        for name in admin["pools"]
    ]
    return forms.format_script("The pools, and the load's key.", [*guards, *map(shlex.join, commands)])


def _format_specs(specs: Sequence[Mapping[str, object]]) -> str:
    # They pass through JSON, so that no list becomes a YAML alias.
    return yaml.safe_dump_all(json.loads(json.dumps(specs)), sort_keys=False)


def _write_options_script(config: Config) -> str:
    commands = [shlex.join(["ceph", "--", "config", "set", *option]) for option in list_options(config)]
    lines = ["failed=0", *(f"{command} || failed=1" for command in commands), 'exit "$failed"']
    about = "Goes on past an option that this release of Ceph refuses, and then fails."
    return forms.format_script(about, lines, stop_on_error=False)


def _make_system_files(plan: Plan) -> dict[str, str]:
    """Render the states' own templates for an OSD host."""
    tuning = minion_pillar.for_node(plan.settings, ["osd"], None, "")["tuning"]
    loader = jinja2.FileSystemLoader(TREE / "salt/cephra/node/files")
    templates = jinja2.Environment(loader=loader, keep_trailing_newline=True, autoescape=jinja2.select_autoescape())
    texts = {}
    for name, key in SYSTEM_FILES.items():
        if tuning.get(key):
            rendered = templates.get_template(f"{name}.jinja").render(tuning=tuning)
            # The first line says that cephra manages the file.
            texts[f"system/{name}"] = rendered.partition("\n")[2]
    return texts
