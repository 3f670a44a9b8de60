"""Points on S3, alone and beside others: what makes them invalid, and that no bucket stays."""

import pytest

from conductor.fleet import RBD, only

GET = {**RBD, "tool": "s3", "mode": "get", "block_size": "64KiB"}


def started(fleet, **workloads):
    fleet.succeeds("cluster", only(**workloads))
    return only(**workloads)


def test_a_load_beside_a_point_is_checked_and_reported_apart(fleet):
    said = fleet.succeeds("benchmark", started(fleet, writes={**RBD, "beside": "reads"}, reads=GET))
    together, alone = fleet.latest()["points"]
    (beside,) = together["beside"]
    assert (together["read"], beside["write"], "beside" in alone) == (None, None, False)
    assert beside["read"]["iops"] == pytest.approx(alone["read"]["iops"], rel=0.05)
    assert {"gateways", "counters"} <= {check["name"] for check in together["checks"]}
    assert "reads clients=3 qd=4, alone" in said
    assert fleet.ceph.buckets == {}


@pytest.mark.parametrize(
    ("harm", "problem"),
    [
        (lambda ceph: ceph.gateway.update(life=2.0), "rgw.cephra.node1.a did not stay up"),
        (lambda ceph: ceph.gateway.update(requests=ceph.gateway["requests"] - 1), "and the gateways count"),
        (lambda ceph: setattr(ceph, "failing_requests", 1), "requests failed: 3 x 503"),
    ],
)
def test_a_point_that_the_gateways_do_not_bear_out_is_invalid(fleet, harm, problem):
    settings = {**started(fleet, reads=GET), "run": {"retries": 0}}
    fleet.at("cephra_load.run", lambda job: harm(fleet.ceph), nth=2)
    assert problem in fleet.fails("benchmark", settings)
    assert [point["valid"] for point in fleet.latest()["points"]] == [False]
    assert fleet.ceph.buckets == {}


def test_the_next_command_removes_the_buckets_of_a_killed_one(fleet):
    settings, found = started(fleet, reads=GET), fleet.condition()
    fleet.at("cephra_load.run", fleet.kill, nth=2)
    fleet.fails("benchmark", settings)
    assert fleet.ceph.buckets["objects"]
    fleet.succeeds("abort")
    assert (fleet.ceph.buckets, fleet.condition()) == ({}, found)
