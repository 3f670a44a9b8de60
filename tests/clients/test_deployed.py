"""S3 and CephFS on the lab's cluster. test_in_the_lab.py has their other modes."""

import json
import re
import time

import faults
from support import only, pillar, succeeds

ALL = {"ra": "lab-all", "baseline": {"network": {"enabled": False}}}


def test_every_client_gives_valid_points(lab):
    run = lab.deploy(ALL)
    points = {point["workload"]: point for point in run["points"]}
    assert {point["tool"] for point in points.values()} == {"rbd", "rados", "s3", "cephfs"}
    for point in points.values():
        flows = [flow for flow in (point["read"], point["write"]) if flow]
        assert {bool(flow["lat_p99_s"]) for flow in flows} == {point["tool"] != "rados"}
    assert points["s3-mix"]["parts"].keys() == {"get", "head", "list", "put", "delete", "first_byte"}
    assert ("gateways", True) in [(check["name"], check["passed"]) for check in points["s3-put"]["checks"]]
    assert points["database"]["beside"][0]["read"]["iops"] > 0
    assert succeeds(lab.shell("node1", "rados", "-p", "cephra", "-N", "s3", "ls")) == ""
    assert "nothing changed" in succeeds(lab.orchestrate("cluster", pillar(ALL)))


def test_a_gateway_that_is_killed_in_mid_point_makes_it_invalid(lab):
    put = {"tool": "s3", "mode": "put", "block_size": "4KiB", "clients": 3, "queue_depth": 1, "runtime": 6}
    succeeds(lab.orchestrate("cluster", given := pillar(only({"put": put}, "lab-all"))))
    conductor = lab.start("benchmark", given)
    faults.until(faults.generators, "no point started")
    time.sleep(2)
    faults.kill(faults.processes("node2", "radosgw"))
    assert conductor.wait(600) == 0, conductor.stdout.read()
    run = lab.latest()
    assert "gateway http://192.0.2.12:8480" in " ".join(run["retried"][0]["problems"])
    assert [point["valid"] for point in run["points"]] == [True]


def test_clean_leaves_no_daemon_pool_option_mount_or_file(lab):
    succeeds(lab.orchestrate("clean"))
    assert lab.ceph("osd", "pool", "ls") == [".mgr"]
    assert lab.ceph("fs", "ls") == []
    for listing in (["orch", "ls"], ["config", "dump"], ["auth", "ls"], ["config-key", "ls"]):
        now = re.sub(r'"config-history/[^"]*"', "", json.dumps(lab.ceph(*listing)))
        assert not re.search(r"(rgw|mds|client)\.cephra|cephra/services", now), listing
    for node in faults.NODES:
        assert (
            succeeds(lab.shell(node, "sh", "-c", "ls -d /etc/cephra /run/cephra; grep /cephra/ /proc/mounts; true"))
            == ""
        )
    assert faults.processes("", "ceph-fuse") == []
