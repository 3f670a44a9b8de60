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
