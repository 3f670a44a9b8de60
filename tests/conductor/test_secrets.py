"""No secret of the settings is in anything that cephra writes, prints or sends to all minions."""

import json
import shutil

import pytest
from support import FIXTURES, command, succeeds

from conductor.ceph import Refusal
from conductor.fleet import RBD, only

OPTIONS = {
    "client.rgw": {
        "rgw_keystone_admin_password": "canary-1",
        "rgw_ldap_uri": "ldaps://me:canary-2@ldap.example.com",
        "rgw_crypt_s3_kms_encryption_keys": "k=canary-3",
    },
    "mgr": {"mgr/dashboard/RGW_API_ACCESS_KEY": 4444444444},
}
ARGUMENTS = ["--initial-dashboard-password", "canary-5", "--registry-password=canary-6", "--skip-firewalld"]
SECRETS = {"ceph": {"config": OPTIONS}, "cephadm": {"bootstrap_arguments": ARGUMENTS}}


def assert_none_in(text):
    assert "canary" not in text and "4444444444" not in text


def assert_nowhere(fleet, said):
    stored = [path.read_text(errors="replace") for path in (fleet.home / "runs").rglob("*") if path.is_file()]
    others = fleet.pillar_of("node2", {})
    assert_none_in(" ".join([said, *stored, json.dumps([fleet.jobs, fleet.fired, others, fleet.runs()])]))


@pytest.mark.parametrize("given_in", ["the site", "pillar="])
def test_on_a_cluster_that_cephra_builds(fleet, given_in):
    given = SECRETS if given_in == "pillar=" else {}
    if not given:
        fleet.site |= {**SECRETS, "cephadm": {**fleet.site["cephadm"], **SECRETS["cephadm"]}}
    said = fleet.succeeds("cluster", given) + fleet.succeeds("benchmark", {**given, **only(writes=RBD)})
    assert fleet.ceph.options["client.rgw rgw_keystone_admin_password"] == "canary-1"
    assert_nowhere(fleet, said)
    assert "--skip-firewalld" in next(fleet.home.glob("runs/*/settings.json")).read_text()
    assert not (fleet.home / "state/frozen.json").exists()


def test_on_an_existing_cluster_they_are_not_lent(existing):
    existing.site |= {"ceph": SECRETS["ceph"], "existing": {"allow": ["ceph_options"]}}
    said = existing.succeeds("benchmark", only(writes=RBD))
    assert "a secret is not lent" in " ".join(said.split())
    assert_nowhere(existing, said)


def test_in_the_variants_of_an_experiment(fleet):
    variants = {"site": {}, "other": {"ceph": SECRETS["ceph"]}}
    said = fleet.succeeds("experiment", {"experiment": {"variants": variants, "common": only(writes=RBD), "rounds": 2}})
    assert_nowhere(fleet, said)


def test_in_an_error_that_quotes_one(fleet, monkeypatch):
    def refuse(**_):
        raise Refusal("error parsing value: 'canary-1' is too short")

    fleet.site |= {"ceph": SECRETS["ceph"]}
    fleet.succeeds("cluster")
    monkeypatch.setattr(fleet.minions["node1"], "cephra_cluster__hold_still", refuse)
    said = fleet.fails("benchmark", only(writes=RBD))
    assert "'(hidden)' is too short" in said
    assert_nowhere(fleet, said)


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_in_the_plan(tmp_path, form):
    (site := tmp_path / "site.sls").write_text(json.dumps({"cephra": {"ra": "lab", **SECRETS}}))
    printed = succeeds(command("cephra", "plan", "--site", str(site), *form, cwd=tmp_path))
    assert "rgw_keystone_admin_password" in printed
    assert_none_in(printed)


def test_in_the_report_of_a_run_that_the_first_release_stored(tmp_path):
    shutil.copytree(FIXTURES / "run-format-1", run := tmp_path / "run")
    plan = json.loads((run / "plan.json").read_text())
    plan["config"] |= {"client.rgw": OPTIONS["client.rgw"]}
    key = "ceph.config.client.rgw.rgw_keystone_admin_password"
    plan["deviations"].append({"key": key, "paper": "not set", "actual": "canary-1", "reason": "set by the site"})
    (run / "plan.json").write_text(json.dumps(plan))
    page = succeeds(command("cephra", "report", str(run), "--output", "-", cwd=tmp_path))
    assert key in page
    assert_none_in(page)
