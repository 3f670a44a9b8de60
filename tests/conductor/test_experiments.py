"""Experiments end on the site's own settings, also after they were cut off."""

import pytest

from conductor.fleet import RBD, only

THROTTLED = {"ceph": {"config": {"client": {"rbd_qos_iops_limit": 500}}}}
SHARDS = {"ceph": {"config": {"osd": {"osd_op_num_shards": 2}}}}


def experiment(variant, rounds=2):
    return {"experiment": {"variants": {"site": {}, "other": variant}, "common": only(writes=RBD), "rounds": rounds}}


def during_the_other_variant(fleet, action):
    before = fleet.condition()
    fleet.when(lambda: fleet.minions["node1"].load and fleet.ceph.options != before["options"], action)
    return before


def test_an_experiment_that_was_killed_resumes_and_finds_the_slower_variant(fleet):
    before, settings = during_the_other_variant(fleet, fleet.kill), experiment(THROTTLED, rounds=4)
    fleet.fails("experiment", settings)
    assert "orch.experiment resumes it" in fleet.fails("benchmark")
    said = fleet.succeeds("experiment", settings)
    assert "resuming run" in said and "site is the best in IOPS" in said
    (run,) = fleet.runs()
    assert [point["variant"] for point in run["points"]] == ["site", "other", "other", "site"] * 2
    throttled = [point["write"]["iops"] for point in run["points"] if point["variant"] == "other"]
    assert throttled == [1500] * 4
    assert fleet.condition() == before


def test_after_ctrl_c_the_sites_settings_are_back_and_in_effect(fleet):
    before = during_the_other_variant(fleet, fleet.ctrl_c)
    assert "Stopped by Ctrl-C" in fleet.fails("experiment", experiment(SHARDS))
    assert fleet.condition() == before and not fleet.ceph.restarts_due
    assert [job.function for job in fleet.jobs].count("cephra_cluster.restart_osds") == 2
    fleet.succeeds("check")


@pytest.mark.parametrize("cut", ["ctrl_c", "kill"])
def test_abort_undoes_a_variant_with_other_pools(fleet, cut):
    before = during_the_other_variant(fleet, getattr(fleet, cut))
    fleet.fails("experiment", experiment({**SHARDS, "pools": {"cephra": {"size": 3}}}))
    assert fleet.ceph.pools["cephra"]["size"] == 3
    fleet.succeeds("abort")
    assert fleet.condition() == before and not fleet.ceph.restarts_due
    assert fleet.latest()["status"] == "aborted"
    assert "nothing to abort" in fleet.succeeds("abort")
