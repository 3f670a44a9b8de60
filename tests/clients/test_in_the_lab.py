"""Every mode and pattern of every client that the lab can run, and today's pools. The tests follow one lab in order."""

import json
import time
from pathlib import Path

import faults
import pytest
from support import only, pillar, succeeds

from cephra.tools.sysfs import read

RBD = {"tool": "rbd", "mode": "randwrite", "block_size": "4KiB", "clients": 2, "queue_depth": 4}
S3 = {"tool": "s3", "block_size": "16KiB", "clients": 2, "queue_depth": 2}
FS = {"tool": "cephfs", "clients": 3, "queue_depth": 2}


@pytest.fixture(scope="module", autouse=True)
def prepared(lab):
    succeeds(lab.orchestrate("prepare", pillar({"ra": "lab-all"})))


def measured(lab, workloads, stages=("cluster", "benchmark"), **settings):
    """By workload, the points of a run in which each was valid at its first try."""
    given = only(workloads, "lab-all", **settings)
    for stage in stages:
        print(succeeds(lab.orchestrate(stage, pillar(given))))
    run = lab.latest()
    assert (run["status"], run["retried"]) == ("complete", [])
    return {point["workload"]: point for point in run["points"]}


def test_patterns_on_rbd(lab):
    workloads = {
        "machines": {"tool": "rbd", "profile": "virtual-machines", "clients": 2},
        "training": {"tool": "rbd", "profile": "ai-training", "clients": 2, "queue_depth": 2},
        "shared": {**RBD, "mode": "write", "jobs_per_image": 2, "fio": {"thinktime": "1ms"}},
        "thin": {**RBD, "image": "thin"},
        "snapshot": {**RBD, "image": "snapshot", "skew": "zipf:1.2"},
        "clone": {**RBD, "image": "clone", "mode": "randrw", "read_percent": 50},
        "discards": {**RBD, "mode": "randtrim", "block_size": "256KiB"},
        "again": {**RBD, "mode": "randread", "rate_iops": 200},
    }
    points = measured(lab, workloads, benchmark={"images": {"object_size": "1MiB"}})
    writes, flushes = points["machines"]["write"]["ios"], points["machines"]["parts"]["flush"]["ios"]
    assert flushes >= writes // 64 // 2
    assert points["discards"]["write"]["ios"] == 2 * 512
    assert points["again"]["read"]["lat_mean_s"] >= points["again"]["parts"]["read_once_issued"]["lat_mean_s"] * 0.99
    image = json.loads(succeeds(lab.shell("node1", "rbd", "info", "cephra/cephra-0", "--format=json")))
    assert (image["object_size"], image["features"], image["snapshot_count"]) == (2**20, ["layering"], 0)
    assert "scratch" not in succeeds(lab.shell("node1", "rbd", "ls", "cephra"))


def test_a_stall_shows_at_a_fixed_rate(lab):
    steady = {**RBD, "clients": 3, "rate_iops": 200, "queue_depth": 1, "runtime": 12}
    images = {"object_size": "1MiB", "features": "layering"}
    given = pillar(only({"steady": steady}, "lab-all", {"images": images}))
    succeeds(lab.orchestrate("cluster", given))
    conductor = lab.start("benchmark", given)
    faults.until(lambda: any("--rate_iops" in read(Path(f"/proc/{pid}/cmdline")) for pid in faults.load()), "no point")
    time.sleep(5)
    faults.pause([pid for node in faults.NODES for pid in faults.processes(node, "ceph-osd")], 1)
    assert conductor.wait(300) == 0, conductor.stdout.read()
    (point,) = lab.latest()["points"]
    assert point["parts"]["write_once_issued"]["lat_p99_s"] < 0.2 < 0.7 < point["write"]["lat_p99_s"]


def test_every_operation_on_s3_and_cephfs_with_tls_and_two_of_each(lab):
    workloads = {
        "head": {**S3, "mode": "head"},
        "list": {**S3, "mode": "list"},
        "delete": {**S3, "mode": "delete"},
        "parts": {**S3, "mode": "put", "block_size": "12MiB", "part_size": "5MiB", "queue_depth": 1},
        "ranges": {**S3, "mode": "get", "block_size": "6MiB", "range": "64KiB", "buckets": 5},
        "sizes": {
            "tool": "s3",
            "mode": "get",
            "sizes": {"1KB": 80, "1MB": 20},
            "clients": 2,
            "queue_depth": 2,
            "rate_iops": 20,
        },
        "stat": {**FS, "mode": "stat", "directory": "shared"},
        "unlink": {**FS, "mode": "delete"},
        "tables": {"tool": "cephfs", "profile": "database", "clients": 2, "queue_depth": 2},
    }
    services = {"s3": {"tls": True, "gateways_per_host": 2}, "roles": {"rgw": "node1"}, "cephfs": {"active_mds": 2}}
    sizes = {"objects": {"size": "24MiB"}, "files": {"count": 1500}}
    points = measured(lab, workloads, **services, benchmark=sizes)
    assert points["delete"]["write"]["ios"] == 24 * 64 or points["delete"]["measured_s"] == 4
    assert points["ranges"]["read"]["bytes_per_s"] == pytest.approx(points["ranges"]["read"]["iops"] * 2**16)
    assert points["sizes"]["kept_up"]
    assert lab.ceph("fs", "get", "cephra")["mdsmap"]["max_mds"] == 2
    assert "nothing changed" in succeeds(lab.orchestrate("cluster", pillar(only(workloads, "lab-all", **services))))


def test_every_operation_on_nfs(lab):
    nfs = {**FS, "tool": "nfs"}
    workloads = {
        "stream": {**nfs, "mode": "write", "block_size": "1MiB", "jobs_per_image": 2},
        "steady": {**nfs, "mode": "randread", "block_size": "4KiB", "rate_iops": 50},
        "stat": {**nfs, "mode": "stat", "directory": "shared"},
        "unlink": {**nfs, "mode": "delete"},
    }
    points = measured(lab, workloads, benchmark={"objects": {"size": "24MiB"}, "files": {"count": 1500}})
    assert points["steady"]["kept_up"]
    assert points["unlink"]["write"]["ios"] == 1500 or points["unlink"]["measured_s"] == 4


def test_a_search_and_a_failure_on_s3(lab):
    workloads = {
        "search": {**S3, "mode": "get", "queue_depth": 8, "latency_limit": {"p99": "50ms", "probes": 3}},
        "failure": {**S3, "mode": "get", "runtime": 10, "failure": {"stop": "osd", "down": 10}},
    }
    given = only(workloads, "lab-all", benchmark={"objects": {"size": "8MiB"}})
    for stage in ("cluster", "benchmark"):
        print(succeeds(lab.orchestrate(stage, pillar(given))))
    run = lab.latest()
    assert run["searches"][0]["iops"] > 0
    assert run["failures"][0]["phases"]["degraded"]["iops"] > 0


def test_todays_pools(lab):
    succeeds(lab.orchestrate("clean"))
    device_class = lab.ceph("osd", "crush", "class", "ls")[0]
    pools = {
        "cephra": {"pg_num": 8, "compression": "lz4", "device_class": device_class},
        "fast": {
            "pg_num": 8,
            "size": 2,
            "erasure": {"k": 2, "m": 1},
            "ec_optimizations": True,
            "crush_rule": "replicated_rule",
        },
    }
    workloads = {
        "packed": RBD,
        "fast": {**RBD, "pool": "fast"},
        "files": {**FS, "mode": "write", "block_size": "1MiB", "pool": "fast"},
    }
    measured(lab, workloads, pools=pools, ceph={"encryption": True}, benchmark={"compressible": 75})
    stats = next(pool["stats"] for pool in lab.ceph("df", "detail")["pools"] if pool["name"] == "cephra")
    assert 0 < stats["compress_bytes_used"] < 0.5 * stats["compress_under_bytes"]
    flags = {pool["pool_name"]: pool["flags_names"] for pool in lab.ceph("osd", "pool", "ls", "detail")}
    assert "ec_optimizations" in flags["fast"]
    assert lab.ceph("tell", "osd.0", "config", "get", "ms_service_mode") == {"ms_service_mode": "secure"}
    succeeds(lab.orchestrate("clean"))
    assert lab.ceph("osd", "crush", "rule", "ls") == ["replicated_rule"]
    assert "rgw/cert/rgw.cephra" not in lab.ceph("config-key", "ls")


def test_replicas_against_erasure_coding_for_s3(lab):
    workloads = {"put": {**S3, "mode": "put", "block_size": "1MiB"}}
    given = only(workloads, "lab-all", experiment="s3-protection")
    given["experiments"] = {"s3-protection": {"rounds": 4, "builds": 2}}
    print(succeeds(lab.orchestrate("experiment", pillar(given))))
    run = lab.latest()
    assert [point["valid"] for point in run["points"]] == [True] * 8
    assert {point["variant"] for point in run["points"]} == {"replicas", "erasure"}
