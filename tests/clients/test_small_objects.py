"""Small objects through real gateways: they wait for no delayed ACK, and their buckets are sharded from the start."""

import pytest
from support import only, pillar, succeeds

GET = {"tool": "s3", "mode": "get", "clients": 1, "queue_depth": 1}
GETS = {"small": {**GET, "block_size": "4KiB"}, "large": {**GET, "block_size": "256KiB"}}


@pytest.fixture(scope="module", autouse=True)
def prepared(lab):
    succeeds(lab.orchestrate("prepare", pillar({"ra": "lab-all"})))


def measured(lab, workloads, tls=False, **benchmark):
    """Return the valid points of a new run through one gateway.

    It is on the client's own node. Only there is 4 KiB less than a TCP segment, which Nagle's algorithm holds back.
    """
    benchmark = {"objects": {"size": "4MiB"}, **benchmark}
    given = only(workloads, "lab-all", benchmark, s3={"tls": tls}, roles={"rgw": "node1"})
    for stage in ("cluster", "benchmark"):
        print(succeeds(lab.orchestrate(stage, pillar(given))))
    run = lab.latest()
    assert run["status"] == "complete"
    return run["points"]


def check_of(point, name):
    (check,) = (check for check in point["checks"] if check["name"] == name)
    return check


@pytest.mark.parametrize("tls", [True, False])
def test_a_4_kib_get_is_no_slower_than_a_256_kib_one(lab, tls):
    points = measured(lab, GETS, tls, iterations=3)
    # The best of three, as other work on the lab's cores only ever slows a point.
    small, large = (max(each["read"]["iops"] for each in points if each["workload"] == name) for name in GETS)
    assert small >= large
    assert all(check_of(each, "small_answers")["passed"] for each in points if each["workload"] == "small")


def test_a_bucket_gets_the_shards_for_all_that_a_point_may_write(lab):
    """The room of the lab's pool is too small for a point to need them, so this asks the minions itself."""
    fsid = lab.ceph("fsid")["fsid"]
    succeeds(lab.salt("node1", "cephra_tool.s3_make_buckets", "cephra", "2"))
    try:
        first, second = (
            succeeds(lab.salt("node1", "cephra_tool.rgw_shard_buckets", fsid, "2", "37")) for _ in range(2)
        )
    finally:
        succeeds(lab.salt("node1", "cephra_tool.s3_remove_buckets"))
    assert (first.count("cephra-"), second.count("cephra-")) == (2, 0)
