"""On real Ceph: no full cluster, no run on two clusters, no point that was not watched, and no crash that blocks."""

import json
import signal
import subprocess
from pathlib import Path

import faults
import pytest
from in_lab import LAB_WORKLOADS
from support import pillar, refused, succeeds

RBD = {"tool": "rbd", "mode": "randwrite", "block_size": "4KiB", "clients": 3, "queue_depth": 4}
LOAD = {"existing": {"allow": ["load"]}}


def plan(workloads, size="128MiB", run=None, **more):
    benchmark = {"images": {"size": size}, "workloads": {**dict.fromkeys(LAB_WORKLOADS), **workloads}}
    return pillar({"benchmark": benchmark, "run": {"fresh": True, **(run or {})}, **more})


def on_node1(lab, line):
    return succeeds(lab.shell("node1", "sh", "-c", line))


@pytest.fixture
def foreign_pool(cluster):
    on_node1(cluster, "ceph osd pool create theirs 8 --size 2 --autoscale-mode off")
    on_node1(cluster, "ceph osd pool application enable theirs rados")
    yield "theirs"
    on_node1(cluster, "ceph config set mon mon_allow_pool_delete true; sleep 2")
    on_node1(
        cluster,
        "ceph osd pool rm theirs theirs --yes-i-really-really-mean-it; ceph config rm mon mon_allow_pool_delete",
    )


@pytest.fixture
def near_full(cluster):
    """A lower mark stands for a smaller cluster, which is filled sooner."""
    yield lambda share: on_node1(cluster, f"ceph osd set-nearfull-ratio {share}")
    on_node1(cluster, "ceph osd set-nearfull-ratio 0.85")


def test_what_a_killed_job_left_of_a_pool_or_an_image_blocks_nothing(cluster):
    succeeds(cluster.orchestrate("clean"))
    on_node1(cluster, "ceph osd pool create cephra.cephra-unfinished 8")
    coded = {"pools": {"coded": {"erasure": {"k": 2, "m": 1}, "pg_num": 8}}}
    succeeds(cluster.orchestrate("cluster", pillar(coded)))
    assert set(cluster.ceph("osd", "pool", "ls")) == {".mgr", "cephra", "coded", "coded-images"}
    on_node1(cluster, "rbd create --size 8M cephra/cephra-1.cephra-unfinished")
    succeeds(
        cluster.orchestrate("benchmark", plan({"plain": RBD, "coded": {**RBD, "pool": "coded"}}, "32MiB", **coded))
    )
    assert on_node1(cluster, "rbd ls cephra").split() == ["cephra-0", "cephra-1", "cephra-2"]

    def taken():
        fsid = cluster.ceph("fsid")["fsid"]
        images = json.loads(on_node1(cluster, f"salt-call --out=json cephra_cluster.usage {fsid}"))["local"]["images"]
        return {image["pool"]: round(image["raw_bytes"] / image["size"], 1) for image in images}

    assert taken() == {"cephra": 2, "coded-images": 1.5}
    succeeds(cluster.orchestrate("clean"))
    assert cluster.ceph("osd", "crush", "rule", "ls") == ["replicated_rule"]
    succeeds(cluster.orchestrate("cluster"))


def test_earlier_images_give_way_other_data_is_counted_and_writing_stops_below_the_mark(
    cluster, near_full, foreign_pool
):
    near_full(0.2)  # so 3.6 GiB may be filled, or 15% after the loss of a host
    succeeds(cluster.orchestrate("benchmark", plan({"many": {**RBD, "clients": 6}}, "200MiB")))
    one = {"one": {**RBD, "clients": 1}}
    assert "removing 6 images of earlier runs" in succeeds(cluster.orchestrate("benchmark", plan(one, "1200MiB")))
    refused(cluster.orchestrate("benchmark", plan(one, "2GiB")), "needs 4 GiB with its copies")

    conductor = cluster.start("benchmark", plan({"one": {**RBD, "clients": 1, "runtime": 120}}, "128MiB", **LOAD))
    next(line for line in conductor.stdout if "one clients=1" in line)
    on_node1(cluster, f"rados -p {foreign_pool} bench 100 write -t 4 --max-objects 680 --no-cleanup")
    assert "so cephra stopped writing" in conductor.communicate(timeout=200)[0] and conductor.returncode


@pytest.mark.parametrize(
    ("change", "undo", "said"),
    [
        ("config set osd debug_osd 5/5", "config rm osd debug_osd", "option osd debug_osd was absent and is 5/5"),
        ("tell osd.1 config set debug_ms 1/1", "tell osd.1 config unset debug_ms", "osd.1 runs with debug_ms"),
        ("osd crush set-device-class x osd.2", "osd crush set-device-class ssd osd.2", "CRUSH item osd.2"),
    ],
    ids=["database", "injected", "CRUSH"],
)
def test_a_run_is_resumed_only_on_the_cluster_that_it_began_on(cluster, change, undo, said):
    def do(command):
        first = "ceph osd crush rm-device-class osd.2; " if "class" in command else ""
        on_node1(cluster, f"{first}ceph {command}; sleep 6")

    workloads = {"first": RBD, "second": {**RBD, "runtime": 15}}
    conductor = cluster.start("benchmark", plan(workloads))
    next(line for line in conductor.stdout if "first clients=3 qd=4: write" in line)
    conductor.send_signal(signal.SIGINT)
    conductor.communicate(timeout=120)
    do(change)
    refused(cluster.orchestrate("benchmark", plan(workloads, run={"fresh": False})), said)
    do(undo)
    assert "resuming run" in succeeds(cluster.orchestrate("benchmark", plan(workloads, run={"fresh": False})))


def test_foreign_load_is_recorded_and_spoils_a_point(cluster, foreign_pool):
    run = {"retries": 0, "foreign_load": "retry"}
    conductor = cluster.start("benchmark", plan({"mine": {**RBD, "runtime": 10}}, run=run, **LOAD))
    next(line for line in conductor.stdout if "mine clients=3" in line)
    on_node1(cluster, f"rados -p {foreign_pool} bench 10 write -t 2 -b 65536 --no-cleanup")
    assert f"in pool {foreign_pool}" in conductor.communicate(timeout=200)[0] and conductor.returncode
    assert cluster.latest()["points"][0]["foreign_load"]["mattered"]


def test_a_point_without_quorum_is_tried_again(cluster):
    conductor = cluster.start("benchmark", plan({"mine": {**RBD, "runtime": 10}}))
    next(line for line in conductor.stdout if "mine clients=3" in line)
    faults.middle_of_a_point(conductor)
    monitors = [str(pid) for node in ("node2", "node3") for pid in faults.processes(node, "ceph-mon")]
    subprocess.check_call(["kill", "-STOP", *monitors])
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            conductor.wait(35)
    finally:
        subprocess.check_call(["kill", "-CONT", *monitors])
    said = conductor.communicate(timeout=400)[0]
    assert conductor.returncode == 0 and "is invalid, and is tried again" in said, said


def test_secrets_reach_ceph_and_no_output(cluster):
    secret = {"ceph": {"config": {"client.rgw": {"rgw_keystone_admin_password": "canary-1"}}}}
    said = succeeds(cluster.orchestrate("cluster", pillar(secret), "--out=json"))
    said += succeeds(cluster.orchestrate("benchmark", plan({"mine": RBD}, **secret)))
    assert "canary-1" in on_node1(cluster, "ceph config get client.rgw rgw_keystone_admin_password")
    stored = [path.read_bytes() for path in Path(cluster.latest()["folder"]).rglob("*") if path.is_file()]
    assert b"canary" not in b"".join(stored) and "canary" not in said.partition('"fun_args"')[0]
    succeeds(cluster.orchestrate("cluster"))
