"""A point that is measured while OSDs are stopped. However it ends, they come back."""

import pytest

from conductor.fleet import FAILURE, only

OUTAGE = only(outage=FAILURE)


def test_a_failure_test_has_its_phases_and_ends_with_a_clean_cluster(fleet):
    before = fleet.condition()
    said = fleet.succeeds("benchmark", OUTAGE)
    (result,) = fleet.latest()["failures"]
    assert (result["valid"], result["stopped"]["host"], result["stopped"]["osds"]) == (True, "node3", ["osd.2"])
    iops = {name: phase["iops"] / result["phases"]["before"]["iops"] for name, phase in result["phases"].items()}
    assert iops == pytest.approx({"before": 1, "degraded": 0.5, "recovery": 0.5, "after": 1}, abs=0.1)
    assert result["clean_s"] == pytest.approx(9, abs=1.5)
    assert result["text"] in said
    assert fleet.ceph.is_clean and fleet.condition() == before


def test_nothing_is_stopped_that_ceph_cannot_do_without(fleet):
    fleet.ceph.can_spare_osds = False
    assert "Ceph does not agree to stop it" in fleet.fails("benchmark", OUTAGE)
    assert "cephra_cluster.stop_osds" not in {job.function for job in fleet.jobs}


def test_ctrl_c_starts_the_osds(fleet):
    before = fleet.condition()
    fleet.when(lambda: fleet.ceph.down, fleet.ctrl_c)
    assert "Stopped by Ctrl-C" in fleet.fails("benchmark", OUTAGE)
    assert fleet.latest()["status"] == "interrupted"
    assert fleet.condition() == before


@pytest.mark.parametrize("stage", ["check", "abort", "benchmark"])
def test_after_a_crash_the_next_command_starts_the_osds(fleet, stage):
    before = fleet.condition()
    fleet.when(lambda: fleet.ceph.down, fleet.kill)
    fleet.fails("benchmark", OUTAGE)
    assert fleet.ceph.down == ["osd.2"] and fleet.ceph.flags
    crashed = fleet.clock.now
    fleet.succeeds(stage, OUTAGE)
    assert fleet.clock.now - crashed < 120, "the host's own timer may have done it"
    assert fleet.condition() == before
    statuses = {"check": "interrupted", "abort": "aborted", "benchmark": "complete"}
    assert [run["status"] for run in fleet.runs()] == [statuses[stage]]


REBUILD = {"stop": "osd", "down": 10, "kill": True, "rebuild": True}


def test_a_rebuild_is_timed_under_each_profile_and_the_osd_is_back_in_the_end(fleet):
    before, failure = fleet.condition(), {**REBUILD, "mclock_profile": ["Balanced", "high_recovery_ops"]}
    said = fleet.succeeds("benchmark", only(lost={**FAILURE, "failure": failure}))
    slow, quick = fleet.latest()["failures"]
    assert [each["clean_s"] for each in (slow, quick)] == pytest.approx([20, 10], abs=1.5)
    assert slow["redundant_s"] == pytest.approx(30, abs=1.5)
    assert slow["phases"]["recovery"]["iops"] / slow["phases"]["before"]["iops"] == pytest.approx(0.5, abs=0.1)
    assert "Killed osd.2 on node3, marked out 10s later" in said and "Recovery under each mClock profile" in said
    assert "cephra_cluster.stop_osds" not in {job.function for job in fleet.jobs}
    assert fleet.ceph.is_clean and fleet.condition() == before


@pytest.mark.parametrize("cut", ["ctrl_c", "kill"])
def test_an_osd_that_was_marked_out_and_the_profile_are_put_back(fleet, cut):
    before = fleet.condition()
    fleet.when(lambda: fleet.ceph.out, getattr(fleet, cut))
    fleet.fails("benchmark", only(lost={**FAILURE, "failure": {**REBUILD, "mclock_profile": "high_client_ops"}}))
    fleet.succeeds("check")
    assert fleet.condition() == before


def test_on_an_existing_cluster_each_deed_needs_its_own_consent(existing):
    failure = {**REBUILD, "mclock_profile": "balanced"}
    said = existing.fails(
        "benchmark", {**only(lost={**FAILURE, "failure": failure}), "existing": {"allow": ["stop_osds"]}}
    )
    assert all(f"name {liberty} in" in said for liberty in ("kill_osds", "mark_osds_out", "ceph_options"))
