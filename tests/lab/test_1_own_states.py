"""The states that take arguments, as someone's own SLS would use them."""

import json

import pytest
from support import command, succeeds

CAPS = {"mon": "profile rbd", "osd": "profile rbd pool=volumes"}
OPTION = {"name": "osd_memory_base", "who": "osd/class:none"}
LABEL, CLIENT = {"name": "rack-1", "host": "node2"}, {"name": "client.backup"}
PRESENT = {
    "pool": {"name": "volumes", "pg_num": 4, "size": 2, "application": "mine"},
    "option": {**OPTION, "value": "1G"},
    "client": {**CLIENT, "caps": CAPS},
    "label": LABEL,
}
ABSENT = {"pool": {"name": "volumes"}, "option": OPTION, "client": CLIENT, "label": LABEL}


def applied(lab, suffix, states, *more):
    """The return of each state, in their order."""
    high = {
        kind: {"cephra_ceph": [f"{kind}_{suffix}", *({key: value} for key, value in arguments.items())]}
        for kind, arguments in states.items()
    }
    done = command("salt", "--timeout=120", "--out=json", "node1", "state.high", json.dumps(high), *more, cwd=lab.home)
    found = {each["__id__"]: each for each in json.loads(done.stdout)["node1"].values()}
    return [found[kind] for kind in states]


def in_cluster(lab):
    return [
        "volumes" in lab.ceph("osd", "pool", "ls"),
        (OPTION["name"], str(2**30)) in [(row["name"], row["value"]) for row in lab.ceph("config", "dump")],
        CAPS in [entry["caps"] for entry in lab.ceph("auth", "ls")["auth_dump"]],
        any(LABEL["name"] in host["labels"] for host in lab.ceph("orch", "host", "ls")),
    ]


@pytest.mark.parametrize(("suffix", "states", "wanted"), [("present", PRESENT, True), ("absent", ABSENT, False)])
def test_a_dry_run_tells_what_a_run_does_and_a_second_changes_nothing(lab, suffix, states, wanted):
    told = applied(lab, suffix, states, "test=True")
    assert [each["result"] for each in told] == [None] * 4, told
    done = applied(lab, suffix, states)
    assert [(each["result"], each["changes"]) for each in done] == [(True, each["changes"]) for each in told], done
    assert in_cluster(lab) == [wanted] * 4
    assert [(each["result"], each["changes"]) for each in applied(lab, suffix, states)] == [(True, {})] * 4
    cleaned = succeeds(lab.orchestrate("clean", "test=True"))
    assert "pool cephra" in cleaned and "volumes" not in cleaned


def test_other_pools_and_the_admin_are_left_alone(lab):
    for pool in (".mgr", "cephra"):
        refusals = applied(lab, "absent", {"pool": {"name": pool}, "client": {"name": "client.admin"}})
        assert [(each["result"], each["changes"]) for each in refusals] == [(False, {})] * 2
        assert "pool_present did not make it" in refusals[0]["comment"]
    assert sorted(lab.ceph("osd", "pool", "ls")) == [".mgr", "cephra"]
