"""The pillars that a command stores, and what the external pillar makes of them."""

import contextlib
import json
import stat
from dataclasses import replace

import pytest
from support import SITE, resolved, surveyed

from cephra.master import pillar
from cephra.master.frozen import Frozen, read_pillar
from cephra.master.minion_parts import MinionParts
from cephra.master.store import Store
from cephra.metrics.relay import Relay
from cephra.plan.build import build

OWN_JOB = {"cephra_orch": {"frozen": True}}
LOGIN = {"url": "registry.example.com", "username": "u", "password": "the registry's password"}


class Master:
    def __init__(self, folder):
        self.opts = {"cephra.state": str(folder)}
        self.store = Store(self.opts)
        Relay(folder).make_key()
        members = {"admin": ["h1"], "mon": ["h1"], "mgr": ["h1"], "osd": ["h1", "h2"], "client": ["h3"]}
        self.survey = replace(surveyed(), fsid=self.store.identity().fsid, members=members)
        for facts in self.survey.inventory.values():
            facts["salt"] = "3008.0"
            facts["drives"][0]["controller"] = None
        self.store.keep_survey(self.survey)
        self.frozen = Frozen(self.store)

    def hold(self, **settings):
        self.frozen.hold(resolved(SITE, **settings), self.survey.members)

    def serve(self, minion, given=OWN_JOB):
        return pillar.for_minion(self.opts, minion, given)


@pytest.fixture
def master(tmp_path):
    master = Master(tmp_path)
    with contextlib.closing(master.frozen):
        yield master


def test_a_minion_is_served_the_conductors_plan_whatever_it_asks_and_whatever_becomes_of_the_survey(master):
    settings = resolved(SITE)
    master.frozen.hold(settings, master.survey.members, replace(build(settings, master.survey), osds=77))
    (master.store.folder / "survey.json").write_text("damaged")
    served = master.serve("h1", {"cephra": {"ra": "lab"}, "cephra_orch": {"overrides": {"ra": "lab"}}})
    assert (served["ra"], served["minion"]["admin"]["osds"]) == (None, 77)


def test_no_minion_gets_anothers_secrets_and_only_the_masters_user_can_read_them(master):
    master.hold(cephadm={"registry": LOGIN}, influxdb={"url": "http://192.0.2.9", "password": "of InfluxDB"})
    served = {name: json.dumps(master.serve(name)) for name in ("h1", "h2", "h3", "h", "h11")}

    def holders(secret):
        return [name for name, text in served.items() if secret in text]

    assert holders("OPENSSH PRIVATE KEY") == holders(LOGIN["password"]) == ["h1"]
    assert holders(master.store.identity().client_key) == ["h1", "h3"]
    assert holders(Relay(master.store.folder).key_of("h2")) == ["h2"]
    assert holders("of InfluxDB") == [] and served["h"] == served["h11"] == "{}"
    assert stat.S_IMODE((master.store.folder / "frozen.json").stat().st_mode) == 0o600


def test_nothing_stays_in_force_after_the_command_even_if_it_was_killed(master):
    master.hold()
    path = master.store.folder / "frozen.json"
    left_behind = path.read_text()
    master.frozen.close()
    assert not path.exists()
    path.write_text(left_behind)
    assert read_pillar(master.store, "h1", for_own_job=True) is None
    assert "withdrawn" in master.serve("h1")["error"]


def test_a_dry_run_does_not_lend_its_settings_to_a_highstate(master):
    with contextlib.closing(Frozen(master.store, own_jobs_only=True)) as frozen:
        frozen.hold(resolved(SITE), master.survey.members)
        assert read_pillar(master.store, "h1", for_own_job=False) is None
        assert "admin" in read_pillar(master.store, "h1", for_own_job=True)["minion"]


def test_settings_that_do_not_fit_the_last_survey_leave_a_minion_its_key_and_the_reason(master):
    master.hold(networks={"public": "198.51.100.0/24"})
    served = master.serve("h1")
    assert "no address in cephra.networks.public" in served["error"]
    assert served["minion"]["signing_key"] and "admin" not in served["minion"]
    master.hold()
    assert "error" not in master.serve("h1")


def test_a_missing_s3_secret_withholds_the_load_hosts_keys_and_nothing_else(master):
    endpoint = {"urls": ["http://s3.example.com"], "access_key": "key", "secret_key": {"pillar": "s3:secret"}}
    survey = replace(master.survey, members={**master.survey.members, "client": ["h1"], "monitoring": ["h1"]})
    influxdb = {"url": "http://192.0.2.1", "username": "u", "password": "of InfluxDB"}
    settings = resolved({**SITE, "s3_endpoint": endpoint}, influxdb=influxdb)
    part = MinionParts(master.store, survey, settings, survey.members).make_part("h1")
    assert "no secret under s3:secret" in part["error"]
    assert {"admin", "client", "monitoring"} & part["minion"].keys() == {"admin", "monitoring"}
