"""Early ends, a search, a fixed rate and failure tests on the lab's cluster."""

import os
import signal

import pytest
from faults import until
from in_lab import LAB_WORKLOADS
from support import assert_follows_from_fio, pillar, refused, succeeds

RBD = {"tool": "rbd", "mode": "randwrite", "block_size": "4KiB", "clients": 3, "queue_depth": 4}
FAILURE = {**RBD, "runtime": 5, "failure": {"stop": "osd", "down": 15}}


def plan(iterations=1, fresh=True, **workloads):
    benchmark = {"iterations": iterations, "workloads": {**dict.fromkeys(LAB_WORKLOADS), **workloads}}
    return pillar({"benchmark": benchmark, "run": {"fresh": fresh}})


def down(lab):
    return [osd["osd"] for osd in lab.ceph("osd", "dump")["osds"] if not osd["up"]]


def assert_whole(lab):
    assert down(lab) == []
    assert "cephra-start-osds" not in succeeds(lab.shell("node3", "systemctl", "list-timers", "--all"))
    until(lambda: lab.ceph("health")["status"] == "HEALTH_OK", "the cluster is not healthy", 120)


def test_points_end_early_with_the_tools_own_results(cluster):
    timed = {"runtime": 25, "until_steady": {"min_runtime": 10, "precision": 50}}
    objects = {**RBD, "tool": "rados", "mode": "write", "block_size": "64KiB", **timed}
    objects["until_steady"] = {**timed["until_steady"], "pilot": "none"}
    succeeds(cluster.orchestrate("benchmark", plan(3, images={**RBD, **timed}, objects=objects)))
    run = cluster.latest()
    assert [point["steady"]["outcome"] for point in run["points"]] == ["pilot", "steady", "steady", "steady"]
    assert run["spared"] == [{"name": f"{name} clients=3 qd=4", "iteration": 3} for name in ("images", "objects")]
    for point in run["points"][1:]:
        assert 10 <= point["measured_s"] < 24
        assert {"counters", "end", "in_flight"} <= {check["name"] for check in point["checks"] if check["passed"]}
    assert_follows_from_fio(run, run["points"][1])


def test_a_rate_beyond_the_cluster_and_limits_that_are_never_met_or_never_reached(cluster):
    workloads = {
        "slow": {**RBD, "rate_iops": 20},
        "fast": {**RBD, "rate_iops": 100_000},
        "strict": {**RBD, "queue_depth": 1, "latency_limit": {"p99": "0.001ms"}},
        "lax": {**RBD, "latency_limit": {"mean": "10s"}},
    }
    said = succeeds(cluster.orchestrate("benchmark", plan(**workloads)))
    run = cluster.latest()
    assert [point["kept_up"] for point in run["points"]][:2] == [True, False]
    assert [point["latency_from"] for point in run["points"]] == ["due"] * 3
    assert [search["status"] for search in run["searches"]] == ["unmet", "unreached"]
    assert all(words in said for words in ("DID NOT KEEP UP", "No load meets the limit", "never reached"))


def test_a_failure_test_ends_healthy(cluster):
    succeeds(cluster.orchestrate("benchmark", plan(own=FAILURE)))
    run = cluster.latest()
    (result,) = run["failures"]
    assert (result["valid"], result["stopped"]["host"]) == (True, "node3")
    assert all(result["phases"].values())
    assert result["clean_s"] > 0
    assert max(filter(None, result["timeline"]["unclean_pgs"])) > 0
    assert run["cluster"]["health"]["status"] == "HEALTH_OK"
    assert_whole(cluster)


def test_a_killed_osd_is_rebuilt_under_each_profile(cluster):
    profiles = ["high_client_ops", "balanced", "high_recovery_ops"]
    failure = {"stop": "osd", "down": 10, "kill": True, "rebuild": True, "mclock_profile": profiles}
    print(succeeds(cluster.orchestrate("benchmark", plan(own={**FAILURE, "failure": failure}))))
    results = cluster.latest()["failures"]
    assert [(each["valid"], each["failure"]["mclock_profile"]) for each in results] == [(True, p) for p in profiles]
    assert all(each["redundant_s"] >= 10 + each["clean_s"] > 10 for each in results)
    assert all(osd["in"] for osd in cluster.ceph("osd", "dump")["osds"])
    assert "osd_mclock_profile" not in {option["name"] for option in cluster.ceph("config", "dump")}
    assert_whole(cluster)


def test_a_plan_of_five_minutes_is_measured_in_a_budget_of_two(cluster):
    curve = {**RBD, "queue_depth": [1, 2, 4, 8, 16, 32]}
    workloads = {**dict.fromkeys(LAB_WORKLOADS), "reads": {**curve, "mode": "randread"}, "writes": curve}
    settings = {"benchmark": {"budget": "2m", "iterations": 4, "workloads": workloads}, "run": {"fresh": True}}
    print(succeeds(cluster.orchestrate("benchmark", pillar(settings))))
    run = cluster.latest()
    assert {point["workload"] for point in run["points"] if point["queue_depth"] == 32} == {"reads", "writes"}
    assert 8 < len(run["points"]) < 20 and run["conclusions"][0]["study"] == "Within the time budget"


def test_nothing_is_stopped_that_ceph_cannot_do_without(cluster):
    before = cluster.ceph("osd", "dump")["osds"]
    succeeds(cluster.shell("node1", "ceph", "osd", "pool", "set", "cephra", "min_size", "2"))
    try:
        refused(cluster.orchestrate("benchmark", plan(own=FAILURE)), "Ceph does not agree to stop it")
    finally:
        succeeds(cluster.shell("node1", "ceph", "osd", "pool", "set", "cephra", "min_size", "1"))
    assert [osd["up_from"] for osd in cluster.ceph("osd", "dump")["osds"]] == [osd["up_from"] for osd in before]


@pytest.mark.parametrize("how", ["Ctrl-C", "killed, then aborted", "killed, and left"])
def test_an_interrupted_failure_test_brings_the_osd_back(cluster, how):
    conductor = cluster.start("benchmark", plan(own=FAILURE), start_new_session=True)
    until(lambda: down(cluster) or conductor.poll() is not None, "no OSD went down")
    assert conductor.poll() is None, conductor.communicate()[0]
    os.killpg(conductor.pid, signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
    assert "Traceback" not in conductor.communicate(timeout=300)[0]
    if how == "killed, and left":
        until(lambda: not down(cluster), "the host's timer did not start the OSD")
    if how != "Ctrl-C":
        succeeds(cluster.orchestrate("abort"))
    assert_whole(cluster)
    succeeds(cluster.orchestrate("abort"))
