"""What has changed between two runs of the lab, as they were recorded and with their records changed."""

import copy
import itertools
import json
import random

import pytest
from recorded import Recorded

from cephra.diagnosis.analysis import Analysis
from cephra.report.documents.changes import format_change, format_settings
from cephra.report.documents.what_changed import list_lines, list_noted, name_next_step
from cephra.verdicts import compare
from cephra.verdicts.what_changed import explain_change

READS = "small-reads clients=3 qd=16"
ALL_OSDS = [f"osd.{number}" for number in range(80)]


@pytest.fixture
def load(tmp_path):
    numbers = itertools.count(1)

    def load_run(name="healthy"):
        run = Recorded(f"pairs/{name}", tmp_path)
        run.folder = tmp_path / f"run{next(numbers)}"
        return run

    return load_run


def explain(*runs, points=()):
    """Explain the last run by the others, of which the newest comes first."""
    *baselines, later = [Analysis(run.write()) for run in runs]
    changes = () if points else compare.compare_runs([baselines[0], later])["changes"]
    what = explain_change(baselines, later, changes, points)
    assert json.loads(json.dumps(what, allow_nan=False)) == what
    return what


def noted(what):
    return [(difference["topic"], difference["name"]) for difference in list_noted(what)]


def lines(what):
    return list_lines(what, "A", "B")


def fingerprint(run):
    return run.files["makeup.json"][""]["facts"]


def hosts(run):
    return run.files["inventory.json"]["hosts"]


def set_on_osds(run, name, values, default="0", source="mon"):
    """Give OSDs an option during each load. `values` has it by OSD."""
    for rows in run.evidence.values():
        (row,) = [row for row in rows if "weights" in row]
        for osd, value in values.items():
            option = {"value": str(value), "default": default, "source": source}
            row["options"].append({"kind": "osd", "holders": [osd], "values": {name: option}})


def grow_to_80_osds(run, seed):
    """Make up the records of 77 more OSDs, each with a capacity that it has measured itself."""
    chance = random.Random(seed)
    capacities = {osd: round(chance.uniform(8000, 11000), 3) for osd in ALL_OSDS[3:]}
    set_on_osds(run, "osd_mclock_max_capacity_iops_ssd", capacities)
    set_on_osds(run, "osd_memory_target", {osd: 2**30 + chance.randrange(2**26) for osd in capacities})
    for osd, capacity in capacities.items():
        fingerprint(run)[f"option {osd} osd_mclock_max_capacity_iops_ssd"] = str(capacity)
        fingerprint(run)[f"CRUSH item {osd}"] = "in node1, weight 1.746, class ssd"
        fingerprint(run)[osd] = f"uuid-of-{osd}, reweight 1, primary affinity 1"
    return run


def test_a_qos_limit_on_the_pool_is_named_first_with_the_hop_and_the_fault(load):
    what = explain(load(), load("qos_limit"))
    assert noted(what) == [("rbd_pool_option", "rbd_qos_iops_limit"), ("health", "health")]
    said = lines(what)
    assert said[0].endswith(f"lower in B: {READS}, 8,364 to 591 IOPS (-93%).")
    assert "1,290 to 520 MiB/s (-60%)" in said[2]
    assert said[3:6] == [
        "Suspect: `rbd_qos_iops_limit` of pool cephra: not set in A, 200 in B.",
        "Differs: health: HEALTH_OK in A, HEALTH_WARN (BLUESTORE_SLOW_OP_ALERT) in B.",
        f"Time: the mean latency of {READS} is 75.1 ms higher, above all in the client (0.184 ms to 79.2 ms).",
    ]
    assert [(fault["only_in"], fault["settings"]) for fault in what["faults"]] == [("later", ["rbd_qos_iops_limit"])]
    assert "`rbd_qos_iops_limit` of pool cephra" in name_next_step(what)
    assert len(said) <= 10


def test_the_other_way_round_the_time_is_saved_and_the_fault_is_the_earlier_runs(load):
    what = explain(load("qos_limit"), load())
    assert {shift["direction"] for shift in what["shifts"]} == {"better"}
    assert what["time"][0]["hops"] == ["client"]
    assert any("75.1 ms lower" in line for line in lines(what))
    assert [fault["only_in"] for fault in what["faults"]] == ["earlier"]


def test_two_slow_drives_show_in_the_counters_of_their_osds_and_no_option_is_blamed(load):
    what = explain(load(), load("two_drives"))
    first = what["counters"][0]
    assert (first["name"], first["where"]) == ("BlueStore's wait for a read", ["osd.0", "osd.2"])
    assert what["time"][0]["hops"][0] == "drive"
    assert not any(difference["is_suspect"] for difference in what["differences"])
    assert "cephra diagnose run2" in name_next_step(what)


def test_two_healthy_runs_of_every_client_have_no_difference_of_note(load):
    what = explain(load("every_client"), load("every_client_again"))
    assert (noted(what), what["faults"]) == ([], [])
    assert any(line.startswith("Nothing of note differs") for line in lines(what))
    assert {shift["unit"] for shift in what["shifts"]} == {"IOPS", "MiB/s", "files created/s"}


def test_named_points_are_explained_without_a_verdict_on_them(load):
    what = explain(load(), load("qos_limit"), points=[READS, "no such point"])
    assert (what["shifts"], [move["point"] for move in what["time"]]) == ([], [READS])
    assert list_noted(what)[0]["is_suspect"]


def test_one_change_on_80_osds_is_one_line_and_what_they_measure_themselves_is_none(load):
    before = grow_to_80_osds(load(), seed=1)
    after = grow_to_80_osds(load(), seed=2)
    set_on_osds(after, "osd_op_num_shards", dict.fromkeys(ALL_OSDS, 1))
    fingerprint(after)["option osd osd_op_num_shards"] = "1"
    after.files["settings.json"]["ceph"]["config"]["osd"]["osd_op_num_shards"] = "1"
    what = explain(before, after)
    assert lines(what)[:-1] == ["Differs: `osd_op_num_shards` of all 80 OSDs: default in A, 1 in B."]
    dismissed = {difference["name"]: difference for difference in what["differences"] if difference["dismissed"]}
    assert len(dismissed["osd_mclock_max_capacity_iops_ssd"]["changes"]) == 77


def test_a_capacity_that_has_collapsed_on_one_of_80_osds_is_of_note(load):
    after = grow_to_80_osds(load(), seed=2)
    set_on_osds(after, "osd_mclock_max_capacity_iops_ssd", {"osd.41": 315})
    (difference,) = list_noted(explain(grow_to_80_osds(load(), seed=1), after))
    assert [(change["where"], change["after"]) for change in difference["changes"]] == [(["osd.41"], "315")]


def test_many_differences_stay_a_few_lines_with_the_one_that_governs_the_hop_first(load):
    after = load("qos_limit")
    for number in range(30):
        set_on_osds(after, f"osd_scrub_option_{number}", {"osd.0": 1})
    for host in hosts(after).values():
        host["kernel"] = "7.4"
    what = explain(load(), after)
    assert [name for _, name in noted(what)[:3]] == ["rbd_qos_iops_limit", "kernel", "health"]
    assert len(lines(what)) <= 14
    assert any("and 24 more. `cephra compare run2 run1 --all` lists all." in line for line in lines(what))


@pytest.mark.parametrize(
    ("key", "value", "line"),
    [
        ("CRUSH item osd.1", "in node2, weight 0.005, class ssd", "CRUSH weight of osd.1: 0.01169 in A, 0.005 in B"),
        ("CRUSH item osd.1", "in node1, weight 0.01169, class ssd", "place in CRUSH of osd.1: node2 in A, node1 in B"),
        ("CRUSH item node1", "in rack1", "place in CRUSH of node1: default in A, rack1 in B"),
        ("CRUSH item osd.3", "in node1, weight 0.01169, class ssd", "only B has 1 OSD (osd.3)"),
        ("pool cephra size", "3", "size of pool cephra: 2 in A, 3 in B"),
        ("pool cephra options", '{"csum_type": 1}', "`csum_type` of pool cephra: not set in A, 1 in B"),
        ("option mon debug_mon", "20", "`debug_mon` in the monitors' database, for mon: not set in A, 20 in B"),
        (
            "version of the osds",
            "ceph version 20.2.4 (0123456789abcdef) tentacle",
            "Ceph's version of the osd daemons: 20.2.4 (7f79373) in A, 20.2.4 (0123456) in B",
        ),
    ],
)
def test_a_change_in_the_fingerprint_is_one_line(load, key, value, line):
    after = load()
    fingerprint(after)[key] = value
    assert lines(explain(load(), after))[:-1] == [f"Differs: {line}."]


def test_a_replaced_drive_is_compared_with_the_others(load):
    before = load()
    after = load()
    for host in (*hosts(before).values(), *hosts(after).values()):
        host["drives"][0]["firmware"] = "E2MU110"
    hosts(after)["node2"]["drives"][0].update(id="S123", firmware="E2MU200")
    assert lines(explain(before, after))[:-1] == [
        "Differs: only A has 1 drive (node2 node2-drive1), and only B has 1 drive (node2 S123).",
        "Differs: drive firmware of drive node2 S123: E2MU110 in A, E2MU200 in B.",
    ]


def add_firmware_and_fullness(run, bios, used):
    for host in hosts(run).values():
        host["firmware"] = {"bios": bios, "microcode": "0x1", "boot_options": "", "nics": []}
    groups = [{"osds": ALL_OSDS[:3], "metadata": {"bluestore_allocator": "hybrid"}}]
    state = {"groups": groups, "require_osd_release": "tentacle", "used": used, "fullest": 0.7}
    run.files["run.json"]["cluster"]["osds"] = state
    return run


@pytest.mark.parametrize(
    ("bios", "used", "line"),
    [
        ("2.1", 0.34, "Nothing of note differs in what both runs have recorded of the cluster and its settings."),
        ("2.2", 0.3, "Differs: BIOS of all 3 hosts: 2.1 in A, 2.2 in B."),
        ("2.1", 0.65, "Differs: raw capacity used: 30% in A, 65% in B."),
    ],
)
def test_runs_that_record_everything_leave_nothing_unknown(load, bios, used, line):
    before = add_firmware_and_fullness(load(), "2.1", 0.3)
    assert lines(explain(before, add_firmware_and_fullness(load(), bios, used))) == [line]


def test_what_a_run_has_not_recorded_is_unknown_and_no_difference(load):
    old = load()
    old.evidence = {}
    del old.files["makeup.json"], old.files["run.json"]["cluster"]
    what = explain(old, add_firmware_and_fullness(load("qos_limit"), "2.1", 0.3))
    assert (noted(what), what["time"], what["faults"]) == ([], [], [])
    unknown = {entry["what"]: entry["lacking_in"] for entry in what["unknown"]}
    for subject in ("client and pool options", "options of OSDs", "CRUSH map", "health", "fullness", "faults"):
        assert unknown[subject] == ["earlier"]
    assert unknown["time by hop"] == ["earlier"]


def test_an_osd_or_a_client_that_did_not_answer_has_unknown_options_and_not_the_defaults(load):
    after = load()
    for rows in after.evidence.values():
        rows[:] = [row for row in rows if not (row["host"] == "node2" and "options" in row)]
        for row in rows:
            row.get("osds", {}).pop("osd.1", None)
            for group in row.get("options", ()):
                group["holders"] = [holder for holder in group["holders"] if holder != "osd.1"]
    what = explain(load(), after)
    assert noted(what) == []
    assert [entry["where"] for entry in what["unknown"] if entry["where"]] == [["osd.1"], ["librbd on node2"]]


def test_damaged_evidence_leaves_the_causes_unknown(load):
    after = load("qos_limit")
    after.files["makeup.json"] = {"": 1}
    for rows in after.evidence.values():
        rows.append({"host": 1})
    unknown = {entry["what"] for entry in explain(load(), after)["unknown"]}
    assert {"CRUSH map", "faults", "options of OSDs"} <= unknown


def test_the_osds_of_a_rebuilt_cluster_are_not_compared_by_their_numbers(load):
    after = load()
    after.files["run.json"]["fsid"] = "another"
    facts = fingerprint(after)
    facts["CRUSH item osd.0"], facts["CRUSH item osd.1"] = facts["CRUSH item osd.1"], facts["CRUSH item osd.0"]
    facts.update({osd: f"new-{osd}, reweight 1, primary affinity 1" for osd in ALL_OSDS[:3]})
    set_on_osds(after, "osd_op_num_shards", {"osd.2": 1})
    assert [name for _, name in noted(explain(load(), after))] == ["osd_op_num_shards", "the cluster's fsid"]


def test_a_value_that_an_older_baseline_run_had_is_of_note_only_as_a_suspect(load):
    older = load("qos_limit")
    what = explain(load(), older, load("qos_limit"))
    assert noted(what) == [("rbd_pool_option", "rbd_qos_iops_limit")]
    assert what["mixed_baseline"] == ["rbd_qos_iops_limit", "health"]


def test_what_explains_a_gain_is_no_suspect_for_a_loss_in_another_workload(load):
    what = explain(load("qos_limit"), load("two_drives"))
    assert {shift["direction"] for shift in what["shifts"]} == {"worse", "better"}
    assert ("rbd_pool_option", "rbd_qos_iops_limit") in noted(what)
    assert "rbd_qos_iops_limit" not in name_next_step(what)


def test_a_stored_option_is_a_suspect_only_if_it_is_unknown_what_was_in_force(load):
    before = load()
    after = load("two_drives")
    fingerprint(after)["option osd bluestore_cache_size"] = "1"
    assert not any(difference["is_suspect"] for difference in explain(before, after)["differences"])
    for rows in before.evidence.values():
        rows[:] = [row for row in rows if "weights" not in row]
    assert "bluestore_cache_size" in name_next_step(explain(before, after))


def test_a_change_that_makes_every_point_invalid_is_still_named(load):
    after = load("qos_limit")
    for result in after.results:
        result.update(valid=False, problems=["it stalled"])
    what = explain(load(), after)
    assert (what["shifts"], noted(what)[0]) == ([], ("rbd_pool_option", "rbd_qos_iops_limit"))


def test_a_hop_that_only_one_run_has_measured_does_not_seem_to_have_grown(load):
    before = load()
    for programs in before.parts("ceph_programs"):
        programs.clear()
    (move,) = explain(before, load("qos_limit"), points=[READS])["time"]
    assert move["hops"] == ["unaccounted"] and "client" not in move["after_s"]


def test_a_setting_that_an_earlier_release_lacked_is_unknown_and_no_difference(load):
    before = load()
    settings = before.files["settings.json"]
    del settings["s3"], settings["benchmark"]["files"], settings["ceph"]["config"]["mon"]["mon_data_avail_warn"]
    what = explain(before, load("two_drives"))
    assert [name for topic, name in noted(what) if topic == "setting"] == ["ceph.config.mon.mon_data_avail_warn"]
    assert {"what": "cephra's newer settings", "lacking_in": ["earlier"], "where": []} in what["unknown"]


def test_how_a_run_is_judged_and_workloads_that_one_run_lacks_are_no_settings_that_differ(load):
    after = load()
    benchmark = after.files["settings.json"]["benchmark"]
    benchmark.update(
        against="label:role=baseline", min_effect=5, iterations=3, drop_caches=not benchmark["drop_caches"]
    )
    benchmark["workloads"]["more"] = copy.deepcopy(benchmark["workloads"]["small-reads"])
    assert noted(explain(load(), after)) == [("setting", "benchmark.drop_caches")]


ROCKSDB = "compression=kLZ4Compression,max_write_buffer_number=64,min_write_buffer_number_to_merge=6,jobs=4"


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        ([ROCKSDB, ROCKSDB.replace("jobs=4", "jobs=8")], ["...jobs=4", "...jobs=8"]),
        ([ROCKSDB, f"{ROCKSDB},ttl=1"], ["...(nothing more)", "...ttl=1"]),
        (["x" * 60 + "a", "x" * 60 + "b", None], ["...xxxxxxxxa", "...xxxxxxxxb", "-"]),
        ([4, [1, 2]], ["4", "1, 2"]),
    ],
)
def test_a_long_value_shows_the_part_that_differs(values, shown):
    assert format_settings(values) == shown


def test_two_values_that_differ_never_read_the_same():
    chance = random.Random(1)
    for _ in range(2000):
        first = "".join(chance.choices("aaab=, ", k=chance.randrange(1, 200)))
        place = chance.randrange(len(first) + 1)
        second = first[:place] + chance.choice(["c", "a", ",", ""]) + first[place + chance.randrange(2) :]
        shown = format_settings([first, second])
        assert (shown[0] == shown[1]) == (first == second), (first, second)
        assert max(map(len, shown)) <= 48


def test_only_a_loss_of_everything_reads_as_one():
    assert [format_change(change) for change in (-1, -0.9999, -0.93, 0.031)] == ["-100%", "-99.9%", "-93%", "+3.1%"]
