"""Load beside other clients needs consent, and stops when the cluster's health worsens."""

import pytest

from conductor.ceph import warning
from conductor.fleet import FAILURE, RBD, only

GIB = 2**30
POINT = only(writes=RBD)
ALLOWED = {**POINT, "existing": {"allow": ["load"]}}
ENDPOINT = {"urls": ["http://192.0.2.11:8080"], "access_key": "KEY", "secret_key": "not a secret"}


def loads(fleet):
    return [job for job in fleet.jobs if job.function in ("cephra_load.run", "cephra_cluster.bench_osds")]


def worsen(fleet):
    fleet.ceph.health["SLOW_OPS"] = warning("12 slow ops", 12)


@pytest.mark.parametrize("stage", ["check", "deploy", "accept", "experiment", "tune"])
def test_each_orchestration_that_loads_is_refused_beside_an_idle_client(existing, stage):
    existing.ceph.foreign_bytes = GIB
    settings = {**POINT, "existing": {"allow": ["ceph_options"]}}
    if stage == "experiment":
        variants = {"site": {}, "other": {"ceph": {"config": {"osd": {"osd_max_scrubs": 1}}}}}
        settings |= {"experiment": "scrubs", "experiments": {"scrubs": {"variants": variants}}}
    ended = existing.orchestrate(stage, settings, test=stage != "check")
    assert not ended.ok and "(foreign: 512 MiB, idle at this moment)" in ended.said
    assert "under full load for about " in ended.said and "allow: [ceph_options, load]" in ended.said


def test_so_it_is_on_a_cluster_that_cephra_built_once_people_use_it(fleet):
    fleet.ceph.foreign_bytes = GIB
    for stage in ("benchmark", "osds"):
        assert "allow: [load]" in fleet.fails(stage, POINT)
    fleet.ceph.health["PG_DAMAGED"] = {**warning("1 pg inconsistent"), "severity": "HEALTH_ERR"}
    assert "is at HEALTH_ERR, and cephra adds no load" in fleet.fails("benchmark", ALLOWED)
    assert loads(fleet) == [] and fleet.runs() == []
    fleet.succeeds("cluster")


def test_a_client_that_comes_later_stops_the_run_and_consent_resumes_it(existing):
    existing.at("cephra_load.run", lambda job: setattr(existing.ceph, "foreign_bytes", GIB), nth=3)
    points = only(first=RBD, second=RBD)
    said = existing.fails("benchmark", points)
    assert "Other clients have begun to use the cluster (in foreign)" in said and "tried again" not in said
    assert "resuming run" in existing.succeeds("benchmark", {**points, "existing": {"allow": ["load"]}})


@pytest.mark.parametrize(("during", "nth"), [("a fill", 1), ("a point", 2)])
def test_load_stops_at_once_when_the_health_worsens(existing, during, nth):
    existing.ceph.health["MON_DISK_LOW"] = warning("mon node1 is low on available space")
    existing.ceph.speed = lambda *_: (1, 0.1)
    before, began = existing.condition(), []
    existing.at("cephra_load.run", lambda job: (began.append(existing.clock.now), worsen(existing)), nth=nth)
    said = existing.fails("benchmark", only(reads={**RBD, "mode": "randread", "runtime": 600}))
    assert "health has worsened, so cephra stopped its load: SLOW_OPS: 12 slow ops." in said
    assert len(loads(existing)) == nth and existing.clock.now < began[0] + 20
    assert existing.condition() == before


def test_no_load_follows_an_osd_that_came_back(fleet):
    def flap(job):
        fleet.ceph.stop(["osd.1"])
        fleet.ceph.start(["osd.1"])

    fleet.at("cephra_load.run", flap, nth=2)
    assert "osd.1 did not stay up" in fleet.fails("benchmark", ALLOWED)
    assert len(loads(fleet)) == 2


@pytest.mark.parametrize("is_harmed", [False, True])
def test_a_failure_test_is_excused_its_own_osds_and_nothing_else(fleet, is_harmed):
    if is_harmed:
        fleet.when(lambda: fleet.ceph.down, lambda: worsen(fleet))
    ended = fleet.orchestrate("benchmark", {**ALLOWED, **only(outage=FAILURE)})
    assert ended.ok != is_harmed, ended.said
    assert ("stopped its load: SLOW_OPS: 12 slow ops." in ended.said) == is_harmed
    assert len(loads(fleet)) == 2 and fleet.ceph.down == []


def test_the_osd_baseline_looks_at_the_health_between_its_turns(existing):
    existing.minions["node1"].cephra_cluster__osd_hosts = lambda fsid: {"node1": [0, 1], "node3": [2]}
    existing.at("cephra_cluster.bench_osds", lambda job: worsen(existing))
    assert "SLOW_OPS" in existing.fails("osds", {"existing": {"allow": ["osd_baseline"]}})
    assert [job.arguments["osds"] for job in loads(existing)] == [[0, 2]]


def test_an_endpoint_needs_consent_and_must_be_of_this_cluster(existing):
    settings = {**only(reads={**RBD, "tool": "s3", "mode": "get"}), "s3_endpoint": ENDPOINT}
    assert "cephra.s3_endpoint serve whoever" in existing.fails("benchmark", settings)
    assert "has no pool of RGW" in existing.fails("benchmark", {**settings, "existing": {"allow": ["load"]}})
    assert loads(existing) == []


def test_deleted_objects_at_an_endpoint_keep_their_room(existing):
    ceph, serve = existing.ceph, existing.ceph.serve
    ceph.endpoint_bytes = 18 * GIB

    def keep_for_hours(pool, direction, ios, block_size):
        ceph.endpoint_bytes += 3 * ios * block_size
        serve(pool, direction, ios, block_size)

    ceph.serve, ceph.speed = keep_for_hours, lambda *_: (4, 1.0)
    put = {**RBD, "tool": "s3", "mode": "put", "block_size": "8MiB", "runtime": 60}
    settings = {**only(first=put, second=put), "s3_endpoint": ENDPOINT, "existing": {"allow": ["load"]}}
    said = existing.fails("benchmark", settings)
    assert "second clients=3 qd=4 needs 96 MiB at cephra.s3_endpoint" in said and "gc process" in said
    assert 19 * GIB < ceph.endpoint_bytes <= 0.8 * 24 * GIB
    observing = next(job for job in existing.jobs if job.function == "cephra_load.observe")
    assert observing.arguments["watched"]["node1"]["applications"] == ["rgw"]
