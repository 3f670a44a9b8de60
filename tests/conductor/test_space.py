"""cephra does not fill a cluster. This one has 36 GiB in three hosts, and its pool has two copies."""

import pytest

from conductor.fleet import RADOS, RBD, only

GIB = 2**30
BESIDE_OTHERS = {"existing": {"allow": ["load"]}}


def images(clients, size):
    settings = only(writes={**RBD, "clients": clients})
    settings["benchmark"]["images"] = {"size": size}
    return {**settings, **BESIDE_OTHERS}


def filling(fleet):
    return fleet.ceph.images and not all(image["filled"] for image in fleet.ceph.images.values())


def test_images_of_an_earlier_run_give_way(fleet):
    fleet.succeeds("benchmark", images(8, "1GiB"))
    assert "would remove 8 images of earlier runs (16 GiB)" in fleet.succeeds("benchmark", images(1, "8GiB"), True)
    assert len(fleet.ceph.images) == 8
    assert "removing 8 images of earlier runs" in fleet.succeeds("benchmark", images(1, "8GiB"))
    assert fleet.ceph.used == 16 * GIB and fleet.ceph.fullest_ever < 0.5


def test_they_stay_while_there_is_room(fleet):
    fleet.succeeds("benchmark", images(3, "1GiB"))
    fleet.succeeds("benchmark", only(objects=RADOS))
    assert len(fleet.ceph.images) == 3


@pytest.mark.parametrize("kind", ["fleet", "existing"])
def test_other_data_counts_before_anything_is_written(request, kind):
    fleet = request.getfixturevalue(kind)
    fleet.ceph.foreign_bytes = 10 * GIB
    for dry in (True, False):
        ended = fleet.orchestrate("benchmark", images(1, "6GiB"), test=dry)
        assert not ended.ok and "needs 12 GiB with its copies, and 10 GiB of the cluster's 36 GiB are" in ended.said
    assert "53% at most, so that it can heal" in ended.said
    assert "foreign (10 GiB)" in ended.said and not fleet.ceph.images


def test_space_that_is_being_freed_is_waited_for(fleet):
    fleet.ceph.foreign_bytes = 20 * GIB
    for step in range(1, 11):
        fleet.clock.after(8 * step, lambda: setattr(fleet.ceph, "foreign_bytes", fleet.ceph.foreign_bytes - 2 * GIB))
    fleet.succeeds("benchmark", images(1, "8GiB"))


def test_object_writes_get_only_what_is_really_free(fleet):
    fleet.ceph.foreign_bytes = 16 * GIB
    fleet.succeeds("benchmark", {**only(objects={**RADOS, "mode": "write", "runtime": 60}), **BESIDE_OTHERS})
    assert fleet.ceph.fullest_ever <= 0.8 * 2 / 3
    assert "before the cluster was too full" in fleet.latest()["points"][0]["notes"][-1]


@pytest.mark.parametrize("cause", ["an uneven OSD", "another writer"])
def test_filling_stops_while_a_host_could_be_lost_and_gives_the_space_back(fleet, cause):
    before, fleet.ceph.speed = fleet.condition(), lambda *_: (50, 0.1)
    if cause == "an uneven OSD":
        fleet.ceph.imbalance = 1.5
    else:
        fleet.when(lambda: filling(fleet), lambda: setattr(fleet.ceph, "foreign_bytes", 10 * GIB))
    said = fleet.fails("benchmark", images(1, "9GiB"))
    assert "Ceph warns at 85%, so cephra stopped writing" in said and "osd.1 was" in said
    assert "Healing the loss of a host would fill an OSD to 8" in said
    after_loss = fleet.ceph.fullest_ever * (1 + 0.5 / fleet.ceph.imbalance)
    assert after_loss < 0.86 and fleet.ceph.used == fleet.ceph.foreign_bytes
    assert fleet.condition() == before and "tried again" not in said


def test_a_point_that_writes_is_stopped_too_and_one_that_reads_is_not(fleet):
    fleet.at("cephra_load.run", lambda job: setattr(fleet.ceph, "foreign_bytes", 29 * GIB), nth=2)
    settings = {**only(reads={**RBD, "mode": "randread"}, writes=RBD), **BESIDE_OTHERS}
    assert "so cephra stopped writing" in fleet.fails("benchmark", settings)
    assert [point["valid"] for point in fleet.latest()["points"]] == [True, False]


def test_nothing_is_written_blindly(fleet):
    fleet.when(lambda: filling(fleet), lambda: setattr(fleet.ceph, "has_quorum", False))
    settings = {**images(1, "9GiB"), "existing": {}}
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
    existing.succeeds("benchmark", {**only(writes=RBD), **BESIDE_OTHERS})
    assert seen == [0] and existing.latest()["points"][0]["notes"] == []


def test_a_pool_on_a_small_device_class_is_counted_by_its_own_osds(fleet):
    admin = fleet.minions["node1"]
    of_all = admin.cephra_cluster__usage

    def usage(fsid, osds, pools):
        return {**of_all(fsid, osds, pools), **({"capacity": 3 * GIB} if pools == ["fast"] else {})}

    admin.cephra_cluster__usage = usage
    settings = only(plain={**RBD, "clients": 1, "pool": "cephra"}, fast={**RBD, "clients": 1, "pool": "fast"})
    settings["benchmark"]["images"] = {"size": "1GiB"}
    settings["pools"] = {"fast": {"size": 2, "device_class": "nvme"}}
    fleet.succeeds("cluster", settings)
    assert "needs 2 GiB with its copies, and 0 B of the cluster's 3 GiB" in fleet.fails("benchmark", settings)
