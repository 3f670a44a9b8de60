"""Micron's 33 points, twice each, with a tenth of the clients and for seconds. The master is killed on the way."""

import faults
from support import pillar, succeeds

from cephra.lab import groups

TENTH = {
    "4k-random-write": {"clients": list(range(1, 11))},
    **{name: {"clients": 10} for name in ("4k-random-read", "4k-random-70-30")},
    "4m-object-write": {"clients": [1, 2, 3, 4, 5], "queue_depth": 4},
    **{name: {"clients": 2} for name in ("4m-object-random-read", "4m-object-sequential-read")},
}
SHORT = {"limits": None, "iterations": 2, "ramp": 1, "runtime": 2, "images": {"count": 10, "size": "32MiB"}}


def test_microns_cluster_starts_on_two_hosts(lab):
    for stage in ("prepare", "cluster"):
        succeeds(lab.orchestrate(stage, pillar({"ra": "micron-9300", "roles": {"osd": ["node1", "node2"]}})))
    assert lab.ceph("osd", "stat")["num_up_osds"] == 4


def test_microns_whole_plan_grows_it_by_a_host_and_survives_a_killed_master(lab):
    conductor = lab.start("deploy", pillar({"ra": "micron-9300", "benchmark": {**SHORT, "workloads": TENTH}}))
    said = ""
    for line in conductor.stdout:
        said += line
        if "4k-random-read clients=10 qd=4 #1: " in line and "went away" not in said:
            faults.until(faults.load, "the next point did not start")
            groups.stop("master")
            succeeds(lab.cephra("lab", "up"))
    assert conductor.wait() == 0, said
    run = lab.latest()
    assert (run["status"], [point["iterations"] for point in run["summary"]]) == ("complete", [2] * 33)
    assert "the Salt master went away" in [problem for point in run["retried"] for problem in point["problems"]]
    assert lab.ceph("osd", "stat")["num_up_osds"] == 6
