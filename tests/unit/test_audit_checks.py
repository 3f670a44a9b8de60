"""Each check of the audit, on clusters that are made from the parts of the lab's `ceph report`."""

import datetime

import pytest
from ceph_reports import TODAY, Made, choose, list_concerns, list_gaps

from cephra.audit.audit import audit_cluster
from cephra.audit.checks import list_checks
from cephra.audit.cluster import Cluster
from cephra.formats.ceph_report.cluster import describe_cluster
from cephra.report.render import text
from cephra.report.sections.audit import show_briefly

DB_ON_FLASH = {"bluefs_dedicated_db": "1", "bluefs_db_rotational": "0"}


@pytest.fixture
def made():
    """A sound cluster: 24 OSDs of 4 TiB on six hosts."""
    return Made().add_hosts(6, 4).add_pool("volumes")


def find_only(made, check):
    """Give the one concern that the cluster must have."""
    concerns = list_concerns(made.audit())
    assert list(concerns) == [check]
    return concerns[check]


def make_large():
    """408 OSDs: disks and flash in the same hosts, a second root, and erasure coding."""
    made = Made().add_hosts(12, 24, "hdd", tib=16, **DB_ON_FLASH).add_hosts(12, 4).add_hosts(6, 12, under=["fast"])
    made.add_pool("objects", "default~hdd", choose("host"), size=11, k=8, tib=2000, pg_autoscale_mode="on")
    made.add_pool("z.buckets.index", "default~ssd", choose("host"), tib=2, pg_num=256, pg_autoscale_mode="on")
    made.add_pool("z.log", "default~ssd", choose("host"), tib=0.001, pg_num=8)
    return made.add_pool("volumes", "fast", choose("host"), tib=100)


def test_a_large_sound_cluster_has_no_concern():
    assert make_large().audit()["concerns"] == []


def test_a_large_cluster_in_trouble_stays_a_screenful():
    made = make_large()
    for number in range(0, 400, 7):
        made.osds[number]["up"] = 0
        made.set_weight(number + 1, 1)
        made.metadata[number + 2]["kernel_version"] = f"6.{number}"
    for number in range(40):
        made.warn(f"CODE_{number}")
        made.add_pool(f"tenant{number}", size=2, min_size=1, pg_num=100 + number)
    assert len(text.render(show_briefly(made.audit()))) <= 45


def test_without_data_nothing_passes():
    audit = audit_cluster(Cluster(today=TODAY, why_unknown="no data"))
    assert audit["passed"] == audit["concerns"] == []
    assert list(list_gaps(audit)) == [check.name for check in list_checks()]


def test_what_a_report_lacks_is_not_passed(made):
    assert set(list_gaps(made.audit())) == {"room_to_heal", "fragmentation", "memory", "options", "mixed_firmware"}


# Health


@pytest.mark.parametrize(
    ("code", "severity", "muted", "rated"),
    [
        ("NEVER_HEARD_OF", "HEALTH_WARN", False, "warning"),
        ("NEVER_HEARD_OF", "HEALTH_ERR", True, "critical"),
        ("MON_DOWN", "HEALTH_WARN", True, "advice"),
        ("PG_AVAILABILITY", "HEALTH_WARN", False, "critical"),
        ("PG_NOT_DEEP_SCRUBBED", "HEALTH_WARN", False, "warning"),
    ],
)
def test_every_health_check_is_reported(made, code, severity, muted, rated):
    made.warn(code, severity=severity, muted=muted)
    concern = find_only(made, "health")
    assert concern["severity"] == rated and concern["evidence"][0].startswith(code)


def test_a_flag_is_said_once_and_an_unknown_one_too(made):
    made.osdmap["flags"] += ",noout"
    made.warn("OSDMAP_FLAGS", "noout flag(s) set")
    assert "noout" in find_only(made, "flags")["evidence"][0]
    made.warn("OSDMAP_FLAGS", "noout,nonew flag(s) set")
    assert "nonew" in list_concerns(made.audit())["health"]["evidence"][0]


def test_osds_that_are_down_or_out(made):
    made.osds[3]["up"] = 0
    made.osds[5] |= {"up": 0, "in": 0, "weight": 0}
    made.pgs[3]["num_acting_pg"] = made.pgs[5]["num_acting_pg"] = 0
    made.warn("OSD_DOWN", "1 osds down")
    assert find_only(made, "absent_osds")["where"] == ["osd.3", "osd.5"]


def test_laggy_pgs(made):
    made.report["num_pg_by_state"].append({"state": "active+clean+laggy", "num": 3})
    assert find_only(made, "laggy_pgs")["evidence"] == ["3 of 60 placement groups"]


def test_two_monitors(made):
    made.report["monmap"]["mons"].pop()
    find_only(made, "monitors")


def test_maps_that_are_not_trimmed(made):
    made.report["osdmap_last_committed"] = 20_001
    assert find_only(made, "old_maps")["evidence"][0].startswith("20,000 maps")


# Protection


def test_a_pool_that_may_have_all_copies_on_one_host(made):
    made.add_pool("scratch", "default", choose("osd"))
    assert find_only(made, "redundancy")["where"] == ["scratch"]


@pytest.mark.parametrize(("share", "fullest"), [(0.74, None), (0.8, "96%")])
def test_room_to_heal_on_six_hosts(share, fullest):
    audit = Made().add_hosts(6, 4).add_pool("volumes", tib=share * 96).audit()
    assert "room_to_heal" not in audit["passed"]
    evidence = [concern["evidence"][0] for concern in audit["concerns"]]
    assert [fullest in line for line in evidence] == ([True] if fullest else [])


def test_room_is_judged_by_root_although_the_report_adds_up_a_class():
    made = Made().add_hosts(6, 4).add_hosts(6, 4, under=["other"]).add_pool("full", tib=0.8 * 96)
    made.add_pool("empty", "other", choose("host"), tib=0)
    made.report["osd_sum_by_class"] = {"ssd": {"kb": 100, "kb_used": 42}}
    concern = find_only(made, "room_to_heal")
    assert concern["where"] == ["full"] and "98%" in concern["evidence"][0]


@pytest.mark.parametrize(("osds", "lacks_room"), [(10, False), (2, True)])
def test_three_hosts_need_room_for_a_drive_and_not_for_a_host(osds, lacks_room):
    concerns = list_concerns(Made().add_hosts(3, osds).add_pool("volumes", tib=0.7 * 12 * osds).audit())
    assert ("room_to_heal" in concerns) == lacks_room
    assert concerns["spare_domain"]["where"] == ["volumes"]


def make_stretched(*steps, share=0.6):
    made = Made().add_hosts(4, 4, under=["default", "a"]).add_hosts(4, 4, under=["default", "b"])
    return made.add_pool("volumes", *steps, size=4, tib=share * 128)


@pytest.mark.parametrize(
    "steps",
    [
        ("default", choose("datacenter", 0), choose("host", 2)),
        ("default", choose("datacenter", 2), choose("host", 2)),
        ("a", choose("host", 2), "b", choose("host", 2)),
    ],
)
def test_each_way_to_write_a_rule_for_two_sites(steps):
    assert make_stretched(*steps).audit()["concerns"] == []
    find_only(make_stretched(*steps, share=0.8), "room_to_heal")


def test_min_size(made):
    made.add_pool("coded", size=5, k=3, min_size=3)
    assert find_only(made, "min_size")["where"] == ["coded"]
    made.osdmap["stretch_mode"]["degraded_stretch_mode"] = 1
    assert "min_size" in list_gaps(made.audit())


def test_a_replicated_pool_that_names_an_erasure_code_profile(made):
    made.pools[0]["erasure_code_profile"] = "default"
    assert made.audit()["concerns"] == []


def test_a_raised_full_ratio(made):
    made.osdmap["full_ratio"] = 0.97000002
    assert "97%" in find_only(made, "full_ratio")["evidence"][0]


# Placement


def test_few_pgs_matter_in_a_pool_that_holds_data(made):
    made.add_pool("tiny", pg_num=8, tib=0.01).add_pool("large", pg_num=32, tib=5)
    assert find_only(made, "few_pgs")["evidence"] == ["pool large has 32, which is 4 copies for each of its 24 OSDs"]


def test_few_pgs_on_empty_osds():
    made = Made().add_hosts(6, 4).add_pool("one", pg_num=8, tib=0).add_pool("two", pg_num=32, tib=0)
    assert find_only(made, "few_pgs")["where"] == ["two"]


def test_an_autoscaler_at_work_is_judged_by_its_goal(made):
    made.pools[0] |= {"pg_num": 40, "pg_num_target": 1024}
    made.pgs[0]["num_acting_pg"] = 200
    assert "on its way to 1,024" in find_only(made, "uneven_pgs")["evidence"][0]
    assert "split or merged" in list_gaps(made.audit())["balance"]


def test_a_pg_num_that_is_no_power_of_two(made):
    made.add_pool("odd", pg_num=1000)
    assert find_only(made, "uneven_pgs")["where"] == ["odd"]


def test_many_pgs(made):
    for osd in made.pgs:
        osd["num_acting_pg"] = 600
    assert len(find_only(made, "many_pgs")["where"]) == 24


def test_the_managers_pool_is_enough_to_stop_the_autoscaler():
    made = Made().add_hosts(6, 4).add_pool("volumes", "default~ssd", choose("host"), pg_autoscale_mode="on")
    assert made.audit()["concerns"] == []
    made.add_pool(".mgr", pg_num=1)
    assert find_only(made, "overlapping_roots")["where"] == ["volumes"]


def test_disks_among_flash_unless_the_rule_means_it():
    made = Made().add_hosts(6, 4).add_hosts(6, 4, "hdd", first=6, **DB_ON_FLASH)
    made.add_pool("hybrid", "default~ssd", choose("host", 1), "default~hdd", choose("host", -1))
    for osd in made.pgs[24:]:
        osd["num_acting_pg"] *= 2
    assert made.audit()["concerns"] == []
    made.add_pool("anywhere")
    assert find_only(made, "mixed_drives")["where"] == ["anywhere"]


def test_metadata_and_dbs_on_disks():
    made = Made().add_hosts(6, 4, "hdd").add_pool("data", application_metadata={"cephfs": {"data": "fs"}})
    made.add_pool("names", application_metadata={"cephfs": {"metadata": "fs"}})
    concerns = list_concerns(made.audit())
    assert list(concerns) == ["metadata_on_disks", "db_on_disks"]
    assert concerns["metadata_on_disks"]["where"] == ["names"]


# Balance


def test_balance_goes_by_size(made):
    made.add_hosts(6, 1, tib=8)
    assert "balance" in made.audit()["passed"]
    made.pgs[7]["num_acting_pg"] = 130
    assert find_only(made, "balance")["where"] == ["osd.7"]
    made.report["num_pg_by_state"].append({"state": "active+remapped+backfill_wait", "num": 20})
    assert "20 of 77" in list_gaps(made.audit())["balance"]


def test_weights_and_affinities(made):
    made.set_weight(1, 2)
    made.osds[2]["weight"] = 0.5
    made.osds[3]["primary_affinity"] = 0
    made.osds[4]["weight"] = 0.9
    concern = find_only(made, "weights")
    assert concern["where"] == ["osd.1", "osd.2", "osd.3"]
    assert concern["evidence"][0] == "osd.1 has a crush_weight of 2, where 4 would fit"


def test_a_root_may_have_a_scale_of_weights_of_its_own(made):
    made.add_hosts(4, 1, under=["other"]).add_pool("apart", "other", choose("host"))
    for number in range(24, 28):
        made.set_weight(number, 1)
    assert made.audit()["concerns"] == []


def test_osds_that_no_pool_uses(made):
    made.set_weight(0, 0)
    made.add_hosts(1, 1, under=["staging"])
    assert find_only(made, "unused_osds")["where"] == ["osd.0", "osd.24"]


# Stores


def test_spillover_is_known_only_from_its_warning(made):
    assert "db_spillover" in made.audit()["passed"]
    made.metadata[7] |= DB_ON_FLASH
    assert "db_spillover" in list_gaps(made.audit())
    made.warn("BLUEFS_SPILLOVER", details=["     osd.7 spilled over 2.1 GiB metadata from 'db' device"])
    assert find_only(made, "db_spillover")["where"] == ["osd.7"]


def test_a_warning_of_fragmentation(made):
    made.warn("BLUESTORE_FREE_FRAGMENTATION", details=["osd.2 0.91"])
    assert find_only(made, "fragmentation")["where"] == ["osd.2"]


def test_old_stores():
    made = Made().add_hosts(6, 4, "hdd", **DB_ON_FLASH).add_pool("volumes")
    made.metadata[1]["bluestore_min_alloc_size"] = "65536"
    made.metadata[2] = {"id": 2, "hostname": "default-0", "osd_objectstore": "filestore"}
    assert find_only(made, "old_stores")["where"] == ["osd.2", "osd.1"]


def test_a_host_too_small_for_the_default_target(made):
    made.add_hosts(1, 4, first=6, mem_total_kb=str(12 * 2**20))
    concern = find_only(made, "memory")
    assert concern["where"] == ["default-6"] and "3.0 GiB for each OSD" in concern["evidence"][0]


def test_a_host_that_does_not_tell_its_memory(made):
    made.add_hosts(1, 4, first=6, mem_total_kb="")
    assert "do not tell their memory" in list_gaps(made.audit())["memory"]


@pytest.mark.parametrize(
    "keys", [{"options": {"csum_type": 1}}, {"flags_names": "hashpspool,nodeep-scrub"}, {"cache_mode": "writeback"}]
)
def test_pool_options(made, keys):
    made.add_pool("odd", **keys)
    assert find_only(made, "pool_options")["where"] == ["odd"]


# Software


def test_mixed_versions_count_running_osds_only(made):
    made.metadata[1]["ceph_version"] = "ceph version 19.2.3 (c92aebb) squid (stable)"
    made.osdmap["require_osd_release"] = "squid"
    assert find_only(made, "mixed_versions")["evidence"] == ["19.2.3 (1 osd), 20.2.4 (1 mon, 23 osd)"]
    made.osds[1]["up"] = 0
    assert list(list_concerns(made.audit())) == ["absent_osds", "unfinished_upgrade"]


def test_the_end_of_life(made):
    audit = audit_cluster(describe_cluster(made.report, datetime.date(2028, 1, 1)))
    assert list(list_concerns(audit)) == ["release"]


def test_mixed_kernels(made):
    made.add_hosts(1, 4, first=6, kernel_version="5.4.0")
    assert find_only(made, "mixed_kernels")["where"] == ["default-6"]
