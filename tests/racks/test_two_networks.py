"""A cluster network beside the public one, and on the way there what can go wrong while OSDs are made."""

import signal

import pytest
from faults import until
from support import pillar, refused, started_lab, succeeds

NETWORKS = {"networks": {"cluster": "198.51.100.0/24"}, "layout": {"osds_per_drive": 2}}


@pytest.fixture(scope="module")
def lab(root, tmp_path_factory):
    with started_lab(tmp_path_factory.mktemp("networks"), "--release=20") as lab:
        yield lab


def test_the_check_finds_a_cluster_network_that_is_cut_off(lab):
    rule = ["to", "198.51.100.13", "ipproto", "tcp", "dport", "6800-7568", "prohibit"]
    succeeds(lab.shell("node2", "ip", "rule", "add", *rule))
    refused(lab.orchestrate("check", pillar(NETWORKS)), "node3: closed to node2: port 6800 on 198.51.100.13 (OSDs)")
    succeeds(lab.shell("node2", "ip", "rule", "delete", *rule))


def test_an_osd_that_cannot_be_made_ends_the_wait_with_its_cause(lab):
    succeeds(lab.orchestrate("prepare", pillar(NETWORKS)))
    unusable = {"ceph": {"config": {"osd": {"bluestore_min_alloc_size": 5000}}}}
    finished = lab.orchestrate("cluster", pillar({**NETWORKS, **unusable}))
    refused(finished, "as cephadm failed", "is not power of 2")
    assert len(finished.stderr.splitlines()) < 12
    assert [spec.get("unmanaged") for spec in lab.ceph("orch", "ls", "osd", "--export")] == [True]


def test_ctrl_c_ends_the_state_on_the_minion_too(lab):
    succeeds(lab.shell("node1", "ceph", "orch", "pause"))
    conductor = lab.start("cluster", pillar(NETWORKS))
    assert any("waiting for OSDs" in line for line in conductor.stdout)
    conductor.send_signal(signal.SIGINT)
    assert "Stopped by Ctrl-C" in conductor.communicate(timeout=60)[0]
    until(lambda: "state.apply" not in lab.salt("node1", "saltutil.running").stdout, "the state still runs", 30)
    assert [spec.get("unmanaged") for spec in lab.ceph("orch", "ls", "osd", "--export")] == [True]
    succeeds(lab.shell("node1", "ceph", "orch", "resume"))


def test_replicas_travel_on_the_cluster_network(lab):
    run = lab.deploy({**NETWORKS, "baseline": {"network": {"streams": 2}}})
    assert sorted(result["workload"] for result in run["network"]) == ["cluster"] * 6 + ["public"] * 6
    assert {len(result["commands"]) for result in run["network"]} == {2}
    for osd in lab.ceph("osd", "metadata"):
        assert ("192.0.2." in osd["front_addr"], "198.51.100." in osd["back_addr"]) == (True, True)
