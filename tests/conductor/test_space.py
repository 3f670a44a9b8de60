"""cephra does not fill a cluster. This one has 36 GiB, and its pool has two copies."""

import pytest

from conductor.fleet import RADOS, RBD, only

GIB = 2**30


def images(clients, size):
    settings = only(writes={**RBD, "clients": clients})
    settings["benchmark"]["images"] = {"size": size}
    return settings


def filling(fleet):
    return fleet.ceph.images and not all(image["filled"] for image in fleet.ceph.images.values())


def test_images_of_an_earlier_run_give_way(fleet):
    fleet.succeeds("benchmark", images(12, "1GiB"))
    assert "would remove 12 images of earlier runs (24 GiB)" in fleet.succeeds("benchmark", images(1, "11GiB"), True)
    assert len(fleet.ceph.images) == 12
    assert "removing 12 images of earlier runs" in fleet.succeeds("benchmark", images(1, "11GiB"))
    assert fleet.ceph.used == 22 * GIB and fleet.ceph.fullest_ever < 0.7


def test_they_stay_while_there_is_room(fleet):
    fleet.succeeds("benchmark", images(3, "1GiB"))
    fleet.succeeds("benchmark", only(objects=RADOS))
    assert len(fleet.ceph.images) == 3


@pytest.mark.parametrize("kind", ["fleet", "existing"])
def test_other_data_counts_before_anything_is_written(request, kind):
    fleet = request.getfixturevalue(kind)
    fleet.ceph.foreign_bytes = 20 * GIB
    for dry in (True, False):
        ended = fleet.orchestrate("benchmark", images(1, "8GiB"), test=dry)
        assert not ended.ok and "needs 16 GiB with its copies, and 20 GiB of the cluster's 36 GiB are" in ended.said
    assert "foreign (20 GiB)" in ended.said and not fleet.ceph.images


def test_space_that_is_being_freed_is_waited_for(fleet):
    fleet.ceph.foreign_bytes = 20 * GIB
    for step in range(1, 11):
        fleet.clock.after(8 * step, lambda: setattr(fleet.ceph, "foreign_bytes", fleet.ceph.foreign_bytes - 2 * GIB))
    fleet.succeeds("benchmark", images(1, "10GiB"))


def test_object_writes_get_only_what_is_really_free(fleet):
    fleet.ceph.foreign_bytes = 25 * GIB
    fleet.succeeds("benchmark", only(objects={**RADOS, "mode": "write", "runtime": 60}))
    assert fleet.ceph.fullest_ever <= 0.75
    assert "before the cluster was too full" in fleet.latest()["points"][0]["notes"][-1]


@pytest.mark.parametrize("cause", ["an uneven OSD", "another writer"])
def test_filling_stops_before_the_near_full_mark_and_gives_the_space_back(fleet, cause):
    before, fleet.ceph.speed = fleet.condition(), lambda *_: (50, 0.1)
    if cause == "an uneven OSD":
        fleet.ceph.imbalance = 1.5
    else:
        fleet.when(lambda: filling(fleet), lambda: setattr(fleet.ceph, "foreign_bytes", 10 * GIB))
    said = fleet.fails("benchmark", images(1, "12GiB"))
    assert "Ceph warns at 85%, so cephra stopped writing" in said and "osd.1 was" in said
    assert fleet.ceph.fullest_ever < 0.85 and fleet.ceph.used == fleet.ceph.foreign_bytes
    assert fleet.condition() == before and "tried again" not in said


def test_a_point_that_writes_is_stopped_too_and_one_that_reads_is_not(fleet):
    fleet.at("cephra_load.run", lambda job: setattr(fleet.ceph, "foreign_bytes", 29 * GIB), nth=2)
    assert "so cephra stopped writing" in fleet.fails("benchmark", only(reads={**RBD, "mode": "randread"}, writes=RBD))
    assert [point["valid"] for point in fleet.latest()["points"]] == [True, False]


def test_nothing_is_written_blindly(fleet):
    fleet.when(lambda: filling(fleet), lambda: setattr(fleet.ceph, "has_quorum", False))
    settings = images(1, "12GiB")
    fleet.ceph.speed = lambda *_: (10, 0.1)
    assert "has not told how full it is for 60 s" in fleet.fails("benchmark", settings)


@pytest.mark.parametrize(("sign", "step"), [("deleting_pgs", 1), ("foreign_bytes", GIB // 2)])
def test_no_point_starts_while_osds_delete(existing, sign, step):
    ceph, seen = existing.ceph, []

    def deleting():
        setattr(ceph, sign, 30 * step)
        while getattr(ceph, sign):
            yield 2
            setattr(ceph, sign, getattr(ceph, sign) - step)

    existing.at("cephra_load.mark_filled", lambda job: existing.clock.start(deleting()))
    existing.at("cephra_load.run", lambda job: seen.append(getattr(ceph, sign)), nth=2)
    existing.succeeds("benchmark", only(writes=RBD))
    assert seen == [0] and existing.latest()["points"][0]["notes"] == []
