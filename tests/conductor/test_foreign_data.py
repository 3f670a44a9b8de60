"""No orchestration deletes what someone else has put into the cluster, and consent to a rebuild is for one command."""

from conductor.fleet import RBD, only

IMAGE = "image cephra/vm-disk"
DELETING = {"cephra_existing.delete_test_data", "cephra_node.erase_osd_drives", "cephra_cluster.remove"}


def experiment(variant):
    return {"experiment": {"variants": {"site": {}, "other": variant}, "common": only(writes=RBD), "rounds": 2}}


def deletions(fleet):
    return [job.function for job in fleet.jobs if job.function in DELETING]


def test_clean_fails_and_names_what_stays_also_in_a_dry_run(fleet):
    fleet.ceph.in_own_pools = [IMAGE]
    for test in (True, False):
        said = fleet.fails("clean", test=test)
        assert IMAGE in said and "keeps key client.cephra, pool cephra" in said


def test_the_tuner_leaves_out_new_pools_and_a_rebuild_even_with_consent(fleet):
    fleet.ceph.in_own_pools = [IMAGE]
    tune = {"only": ["pgs", "osds-per-drive", "logging"], "trials": 2, "rounds": 3, "runtime": 2}
    fleet.succeeds("tune", {**only(writes=RBD), "tune": tune, "confirm": fleet.ceph.fsid})
    left_out = fleet.latest()["tuning"]["left_out"]
    assert {name for name, reason in left_out.items() if IMAGE in reason} == {"pgs=x2", "pgs=x4", "osds-per-drive=2"}
    assert deletions(fleet) == []


def test_an_experiment_that_needs_new_pools_or_a_rebuild_is_refused(fleet):
    fleet.ceph.in_own_pools = [IMAGE]
    assert IMAGE in fleet.fails("experiment", experiment({"pools": {"cephra": {"size": 3}}}), test=True)
    rebuilding = {**experiment({"layout": {"osds_per_drive": 2}}), "confirm": fleet.ceph.fsid}
    assert IMAGE in fleet.fails("experiment", rebuilding)
    assert deletions(fleet) == [] and not fleet.runs()


def test_data_that_arrives_during_an_experiment_stays_and_abort_does_not_claim_the_way_back(fleet):
    def put_an_image():
        fleet.ceph.in_own_pools = [IMAGE]

    fleet.when(lambda: fleet.minions["node1"].load and fleet.ceph.pools["cephra"]["size"] == 3, put_an_image)
    assert IMAGE in fleet.fails("experiment", experiment({"pools": {"cephra": {"size": 3}}}))
    assert IMAGE in fleet.fails("abort")
    assert fleet.ceph.pools["cephra"]["size"] == 3
    fleet.ceph.in_own_pools = []
    assert "has the site's settings again" in fleet.succeeds("abort")
    assert fleet.ceph.pools["cephra"]["size"] == 2


def test_confirm_in_the_site_allows_no_rebuild_and_no_teardown(fleet):
    fleet.site["confirm"] = fleet.ceph.fsid
    assert "osds-per-drive=2 is left out: it takes a rebuild" in fleet.succeeds("tune", test=True)
    assert "on its command line" in fleet.fails("experiment", experiment({"layout": {"osds_per_drive": 2}}))
    fleet.ceph.in_own_pools = [IMAGE]
    said = fleet.fails("teardown")
    assert "give the fsid on the command line" in said and IMAGE in said
    assert deletions(fleet) == []
