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
from cephra.node import version
from cephra.node.inventory import collect
from cephra.node.inventory.types import Collected
from cephra.plan.survey import Survey
from cephra.results.validation import require_type
from cephra.run.cluster import discovery, surveying
from cephra.workspace import TREE

LAB = json.loads((FIXTURES / "run-format-1/inventory.json").read_text())
CLUSTER = json.loads((FIXTURES / "discovered-cluster.json").read_text())


def survey_of(replies):
    """The survey of minions that have this master's code, and give these inventories."""
    code = [version.LIBRARY, version.digest_adapters(TREE / "_modules", TREE / "_states", TREE / "_executors")]

    def try_call(minions, call, deadline_s, on_return=None):
        if call.function != "cephra_node.hello":
            return Answers(replies)
        for minion in minions:
            on_return(minion, None)
        return Answers({minion: {"code": code, "time": 0.0} for minion in minions})

    fleet = mock.Mock(try_call=try_call, clock=mock.Mock(time=lambda: 0.0))
    problems = []
    return surveying.take_inventory(fleet, resolved(SITE), FSID, LAB["roles"], problems), problems


def test_replies_of_the_lab_pass_unchanged():
    survey, problems = survey_of(LAB["hosts"])
    assert (survey.inventory, problems) == (LAB["hosts"], [])


def test_what_this_machine_says_of_itself_passes():
    facts = json.loads(json.dumps(collect.take({}, {"sysctl.no.such": "1", "cpu_governor": "performance"}, FSID)))
    assert require_type(facts, Collected, "this machine")["tuning"]["sysctl.no.such"] == {
        "value": None,
        "writable": False,
    }


@pytest.mark.parametrize(
    "facts",
    [
        {"codename": None, "os_major": None},
        {"codename": "Blue Onyx", "os_major": 9, "packages": {"cephadm": {}, "ceph-common": {"offered": ""}}},
        {"limits": {"open_files": 8192, "threads": None}, "synchronised": None, "zones": {"bond0": "public"}},
        {"a key of a later release": 1},
    ],
)
def test_what_hosts_may_lack_is_no_fault(facts):
    survey, problems = survey_of({"node1": {**LAB["hosts"]["node1"], **facts}})
    assert not problems and facts.items() <= survey.inventory["node1"].items()


def test_a_malformed_reply_is_one_problem_that_names_its_minion():
    replies = copy.deepcopy(LAB["hosts"])
    del replies["node2"]["drives"][0]["in_use"]
    replies["node3"] = "'cephra_node.inventory' is not available."
    survey, problems = survey_of(replies)
    assert list(survey.inventory) == ["node1"]
    assert [line.partition(":")[0] for line in problems] == ["node2", "node3"]
    assert "in_use" in problems[0]


def test_a_discovered_cluster_is_held_to_its_type():
    def discovered(reply):
        return discovery.describe_cluster(mock.Mock(**{"call_one.return_value": reply}), resolved(SITE), "node1", FSID)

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
