"""What a minion says of itself, and the stored survey, are held to their types on the master."""

import copy
import json
from dataclasses import asdict
from unittest import mock

import pytest
from support import FIXTURES, FSID, SITE, resolved

from cephra.errors import CephraError
from cephra.master.fleet import Answers
from cephra.master.store import Store
from cephra.node.inventory import collect
from cephra.node.inventory.types import Collected
from cephra.plan.survey import Survey
from cephra.results.validation import checked
from cephra.run.cluster import guest, surveying

LAB = json.loads((FIXTURES / "run-format-1/inventory.json").read_text())
CLUSTER = json.loads((FIXTURES / "discovered-cluster.json").read_text())


def survey_of(monkeypatch, replies):
    monkeypatch.setattr(surveying, "greet", lambda fleet, minions, problems: dict.fromkeys(minions, 0.0))
    fleet, problems = mock.Mock(**{"ask.return_value": Answers(replies)}), []
    return surveying.survey(fleet, resolved(SITE), FSID, LAB["roles"], problems), problems


def test_replies_of_the_lab_pass_unchanged(monkeypatch):
    survey, problems = survey_of(monkeypatch, LAB["hosts"])
    assert (survey.inventory, problems) == (LAB["hosts"], [])


def test_what_this_machine_says_of_itself_passes():
    facts = json.loads(json.dumps(collect.take({}, {"sysctl.no.such": "1", "cpu_governor": "performance"}, FSID)))
    assert checked(facts, Collected, "this machine")["tuning"]["sysctl.no.such"] == {"value": None, "writable": False}


@pytest.mark.parametrize(
    "facts",
    [
        {"codename": None, "os_major": None},
        {"codename": "Blue Onyx", "os_major": 9, "packages": {"cephadm": {}, "ceph-common": {"offered": ""}}},
        {"limits": {"open_files": 8192, "threads": None}, "synchronised": None, "zones": {"bond0": "public"}},
        {"a key of a later release": 1},
    ],
)
def test_what_hosts_may_lack_is_no_fault(monkeypatch, facts):
    survey, problems = survey_of(monkeypatch, {"node1": {**LAB["hosts"]["node1"], **facts}})
    assert not problems and facts.items() <= survey.inventory["node1"].items()


def test_a_malformed_reply_is_one_problem_that_names_its_minion(monkeypatch):
    replies = copy.deepcopy(LAB["hosts"])
    del replies["node2"]["drives"][0]["in_use"]
    replies["node3"] = "'cephra_node.inventory' is not available."
    survey, problems = survey_of(monkeypatch, replies)
    assert list(survey.inventory) == ["node1"]
    assert [line.partition(":")[0] for line in problems] == ["node2", "node3"]
    assert "in_use" in problems[0]


def test_a_discovered_cluster_is_held_to_its_type():
    def discovered(reply):
        return guest.discover(mock.Mock(**{"call.return_value": {"node1": reply}}), resolved(SITE), "node1", FSID)

    lacking = {**CLUSTER, "options": {"osd no_such_option": None}}
    assert (discovered(CLUSTER), discovered(lacking)) == (CLUSTER, lacking)
    with pytest.raises(CephraError, match=r"^node1: .*osds"):
        discovered({**CLUSTER, "osds": [{"id": 0}]})


def test_a_survey_of_an_earlier_release_opens_and_a_damaged_one_is_named(tmp_path):
    store, path = Store({"cephra.state": tmp_path}), tmp_path / "survey.json"
    stored = asdict(Survey(FSID, LAB["roles"], LAB["hosts"], cluster=CLUSTER))
    del stored["ceph"]
    path.write_text(json.dumps(stored))
    assert store.survey() == Survey(FSID, LAB["roles"], LAB["hosts"], cluster=CLUSTER)
    stored["inventory"]["node1"]["memory"] = "plenty"
    path.write_text(json.dumps(stored))
    with pytest.raises(CephraError, match=r"survey\.json.*memory"):
        store.survey()
