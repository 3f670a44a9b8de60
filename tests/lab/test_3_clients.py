"""S3, CephFS and NFS on the lab's cluster. tests/clients has their other modes."""

import json
import re

import faults
from support import pillar, succeeds

WORKLOADS = [
    *("database", "s3-put", "s3-get", "s3-mix"),
    *("cephfs-random-70-30", "cephfs-create", "nfs-random-70-30", "nfs-create"),
]
ALL = {"ra": "lab-all", "benchmark": {"only": WORKLOADS}}


def test_every_client_gives_valid_points(lab):
    for stage in ("cluster", "benchmark"):
        print(succeeds(lab.orchestrate(stage, pillar(ALL))))
    points = {point["workload"]: point for point in lab.latest()["points"]}
    assert [(name, point["valid"]) for name, point in points.items()] == [(name, True) for name in WORKLOADS]
    for point in points.values():
        assert all(flow["lat_p99_s"] for flow in (point["read"], point["write"]) if flow)
    assert points["s3-mix"]["parts"].keys() == {"get", "head", "list", "put", "delete", "first_byte"}
    for workload, name in (
        ("s3-put", "gateways"),
        ("cephfs-create", "mds"),
        ("nfs-create", "mds"),
        ("nfs-create", "nfs"),
    ):
        assert (name, True) in [(check["name"], check["passed"]) for check in points[workload]["checks"]]
    assert points["database"]["beside"][0]["read"]["iops"] > 0
    assert succeeds(lab.shell("node1", "rados", "-p", "cephra", "-N", "s3", "ls")) == ""
    assert "nothing changed" in succeeds(lab.orchestrate("cluster", pillar(ALL)))


def test_only_the_load_hosts_may_mount_the_export(lab):
    export = lab.ceph("nfs", "export", "info", "cephra", "/cephra")
    assert export["access_type"] == "none"
    assert [client["addresses"] for client in export["clients"]] == [["192.0.2.11", "192.0.2.12", "192.0.2.13"]]


def test_clean_leaves_no_daemon_pool_option_mount_or_file(lab):
    succeeds(lab.orchestrate("clean"))
    assert lab.ceph("osd", "pool", "ls") == [".mgr"]
    assert lab.ceph("fs", "ls") == []
    for listing in (["orch", "ls"], ["config", "dump"], ["auth", "ls"], ["config-key", "ls"]):
        now = re.sub(r'"config-history/[^"]*"', "", json.dumps(lab.ceph(*listing)))
        assert not re.search(r"(rgw|mds|nfs|client)\.cephra|cephra/services", now), listing
    for node in faults.NODES:
        assert (
            succeeds(lab.shell(node, "sh", "-c", "ls -d /etc/cephra /run/cephra; grep /cephra/ /proc/mounts; true"))
            == ""
        )
    assert faults.processes("", "ceph-fuse") == faults.processes("", "ganesha.nfsd") == []
