"""Several bad parts, all of them, and several faults at once: on runs of the lab in which such faults were planted."""

import copy
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded import Recorded

from cephra.diagnosis import link_ends
from cephra.diagnosis.drive_yardsticks import NVME, SPINNING, SSD, VIRTUAL, find_kind
from cephra.diagnosis.findings import describe_place
from cephra.diagnosis.link_ends import End
from cephra.diagnosis.rule import Sign, select_costly

HOSTS = ["node1", "node2", "node3"]
OSDS = ["osd.0", "osd.1", "osd.2"]


@pytest.fixture
def load(tmp_path):
    return lambda name: Recorded(f"several/{name}", tmp_path)


def find(run, cause):
    (finding,) = [finding for finding in run.diagnose()["findings"] if finding["cause"] == cause]
    return finding


def shape_on_the_switch(run):
    """Take out what the hosts see of the shaping, so that only TCP tells."""
    for nics in run.parts("nics"):
        nics["eth0"].pop("shaped_bits_per_s", None)
        nics["eth0"]["queue_drops_per_s"] = 0
    return run


def forget_baselines(run):
    del run.files["baselines.json"]
    return run


def list_peers(run):
    return [peer for tcp in run.parts("tcp") for peer in tcp["peers"].values()]


def list_drives(run):
    return [drive for drives in run.parts("drives") for drive in drives.values()]


def list_osds(run):
    return [osd for osds in run.parts("osds") for osd in osds.values()]


def update(parts, **figures):
    assert parts
    for part in parts:
        part.update(figures)


def list_ceilings(run):
    return {ceiling["part"] for workload in run.diagnose()["workloads"] for ceiling in workload["ceilings"]}


@pytest.mark.parametrize("name", ["paused_osd", "one_link", "two_links", "every_link", "two_drives", "every_drive"])
def test_one_finding_names_every_bad_part_and_no_sound_one(load, name):
    run = load(name)
    assert run.faults() == [(run.cause, run.where)]
    assert find(run, run.cause)["sureness"] != "possible"


def test_a_saturated_lab_with_one_busiest_osd_gets_no_blame(load):
    assert load("healthy").faults() == []
    assert forget_baselines(load("healthy")).faults() == []


def test_a_slow_drive_does_not_hide_another_hosts_link(load):
    assert load("link_and_drive").faults() == [("slow_drive", ["node3", "osd.0"]), ("slow_link", ["node2"])]


def test_of_osds_with_one_cpu_limit_those_that_reach_it_are_named(load):
    run = load("every_osd_short_of_cpu")
    assert run.faults() == [("osd_short_of_cpu", ["node3", "osd.0"])]

    for rows in run.evidence.values():
        processes = {name: own for row in rows for name, own in row.get("own", {}).items()}
        for name in OSDS:
            processes[name].update(processes["osd.0"])
    update(run.parts("processors"), busy=0.4)
    assert run.faults()[0] == ("osd_short_of_cpu", [*HOSTS, *OSDS])


@pytest.mark.parametrize(("name", "where"), [("one_link", ["node2"]), ("two_links", []), ("every_link", [])])
def test_tcp_alone_names_a_link_only_if_a_sound_path_sets_it_apart(load, name, where):
    run = shape_on_the_switch(load(name))
    assert run.faults() == [("slow_link", where)]
    assert find(run, "slow_link")["sureness"] == "likely"


def test_all_links_are_judged_by_their_past_or_else_by_their_speed(load):
    run = shape_on_the_switch(load("every_link"))
    assert "by its baseline its link carries 1" in find(run, "slow_link")["evidence"]
    del run.files["baselines.json"]
    (run.folder / "baselines.json").unlink()
    assert "its link states 10 Gb/s" in find(run, "slow_link")["evidence"]


def test_links_that_are_full_at_their_own_speed_are_no_fault(load):
    run = forget_baselines(shape_on_the_switch(load("every_link")))
    for facts in run.files["inventory.json"]["hosts"].values():
        update(facts["addresses"], bits_per_s=200_000_000)
    assert "slow_link" not in dict(run.faults())


def test_data_that_waits_for_its_receiver_does_not_blame_the_links(load):
    run = shape_on_the_switch(load("every_link"))
    update(list_peers(run), held_back=3.0)
    assert "slow_link" not in dict(run.faults())


def test_data_that_waits_for_a_delayed_acknowledgement_does_not_blame_the_links(load):
    run = shape_on_the_switch(load("every_link"))
    update(list_peers(run), sending=400.0)
    assert "slow_link" not in dict(run.faults())


def test_a_queue_that_is_full_by_chance_does_not_blame_a_link(load):
    run = load("healthy")
    peers = [peer for tcp in run.parts("tcp", "node1") for peer in tcp["peers"].values()]
    in_large_reads = [peer for peer in peers if peer["sent_bytes_per_s"] > 2e7]
    update(in_large_reads, queued_bytes=1e6, sending=0.9)
    assert run.faults() == []
    update(in_large_reads, rtt_s=0.02)
    assert run.faults() == [("slow_link", ["node1"])]


def test_two_hosts_that_send_slowly_are_named_and_their_receiver_is_not(load):
    run = shape_on_the_switch(load("every_link"))
    for tcp in run.parts("tcp", "node1"):
        update(list(tcp["peers"].values()), queued_bytes=0, sending=0.1)
    assert run.faults() == [("slow_link", ["node2", "node3"])]


def test_two_lossy_links_are_one_finding(load):
    run = load("healthy")
    for tcp in (*run.parts("tcp", "node1"), *run.parts("tcp", "node3")):
        for peer in tcp["peers"].values():
            peer["retransmitted"] = peer["segments"] // 30
    assert run.faults() == [("lossy_link", ["node1", "node3"])]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(4, 20), st.randoms(use_true_random=False))
def test_any_number_of_bad_links_is_told_from_their_paths(count, pick):
    hosts = [f"host{number}" for number in range(count)]
    bad_hosts = pick.sample(hosts, pick.randint(1, count // 2))
    ends = {End(host, side) for host in bad_hosts for side in pick.choice((["from"], ["to"], ["from", "to"]))}
    paths = [(sender, receiver) for sender in hosts for receiver in hosts if sender != receiver]
    bad = [path for path in paths if ends.intersection(link_ends.list_ends(path))]
    blame = link_ends.blame_ends(bad, set(paths) - set(bad))
    assert (set(blame.ends), blame.undecided) == (ends, [])


def make_all_like(run, name):
    """Give every OSD and drive the counters of one, so that no sibling is better."""
    for rows in run.evidence.values():
        osds = next(row["osds"] for row in rows if "osds" in row)
        drives = {row["host"]: next(iter(row["drives"].values())) for row in rows if "drives" in row}
        model_drive = drives[osds[name]["host"]]
        update(osds.values(), **{key: value for key, value in osds[name].items() if key.endswith("_s")})
        update(drives.values(), **{key: value for key, value in model_drive.items() if key.endswith(("_s", "iops"))})
    return run


def rate_drives(run):
    run.files["settings.json"]["own_hardware"] = {"data_sheet": {"read_iops": 800_000, "write_iops": 200_000}}
    for facts in run.files["inventory.json"]["hosts"].values():
        update(facts["drives"], model="Real 1TB")
    update(list_drives(run), model="Real 1TB")
    return forget_baselines(run)


@pytest.mark.parametrize(
    ("change", "yardstick"),
    [
        (lambda run: run, "of what it did bare in run"),
        (rate_drives, "of its data sheet"),
        (forget_baselines, "of the least that a drive that does not rotate does"),
    ],
)
def test_drives_that_are_all_alike_are_judged_by_their_past_their_rating_or_their_kind(load, change, yardstick):
    finding = find(change(make_all_like(load("every_drive"), "osd.0")), "slow_drive")
    assert finding["where"] == [*HOSTS, *OSDS]
    assert all(yardstick in part["evidence"] for part in finding["parts"])


def test_spinning_disks_that_do_all_they_can_are_no_fault(load):
    run = forget_baselines(make_all_like(load("every_drive"), "osd.0"))
    update(list_osds(run), rotational=True)
    assert "slow_drive" not in dict(run.faults())


def test_spinning_disks_are_no_siblings_of_ssds(load):
    run = forget_baselines(load("link_and_drive"))
    update([osds["osd.0"] for osds in run.parts("osds") if "osd.0" in osds], rotational=True)
    assert {"slow_drive", "slow_osd"}.isdisjoint(dict(run.faults()))


@pytest.mark.parametrize(
    ("work", "is_rotational", "kind"),
    [
        ({"model": "Micron_7450", "path": "/dev/nvme0n1"}, False, NVME),
        ({"model": "INTEL SSDSC2KG96"}, False, SSD),
        ({"model": "Amazon Elastic Block Store", "path": "/dev/nvme1n1"}, False, VIRTUAL),
        ({"model": "ST16000NM001G"}, True, SPINNING),
    ],
)
def test_a_drives_kind(work, is_rotational, kind):
    assert find_kind(work, is_rotational) is kind


def test_each_part_of_a_finding_has_its_own_device_and_evidence(load):
    finding = find(load("two_drives"), "slow_drive")
    assert (finding["part"], finding["serial"], finding["hop"]) == (None, None, "drive")
    assert [part["where"] for part in finding["parts"]] == [["node3", "osd.0"], ["node1", "osd.1"]]
    for part in finding["parts"]:
        assert f"{part['part']} (serial {part['serial']})" in describe_place(finding)
        assert part["evidence"] in finding["evidence"]


def bench_slowly(run, *osds):
    """Make the earlier tests of the OSDs this run's own, with some of them slow."""
    for result in run.files["baselines.json"]["osd_bench"]:
        del result["reused_from"]
        if result["osd"] in osds:
            result["write"]["iops"] /= 20
    return run


def slow_the_devices(run):
    update(list_drives(run), read_lat_s=0.5, write_lat_s=0.1)
    return run


def test_only_a_drive_that_was_slow_alone_is_to_be_replaced(load):
    def advise(run):
        return find(run, "slow_drive")["advice"].partition("replace ")[2]

    assert advise(slow_the_devices(load("two_drives"))) == ""
    assert advise(bench_slowly(slow_the_devices(load("two_drives")), "osd.0")).startswith("drive /dev/loop2 of node3:")
    assert advise(bench_slowly(load("two_drives"), "osd.0")) == ""  # the kernel sees the device answer quickly
    assert advise(bench_slowly(slow_the_devices(load("every_drive")), "osd.0")) == ""


def test_a_cause_on_one_osd_does_not_hide_another_osd_of_its_host(load):
    run = load("link_and_drive")
    for osds in run.parts("osds"):
        if "osd.1" in osds:
            osds["osd.3"] = {**copy.deepcopy(osds["osd.1"]), "host": "node3", "devices": ["sdz"]}
            osds["osd.3"].update(read_lat_s=0.1, replica_lat_s=0.3)
    faults = dict(run.faults())
    assert (faults["slow_drive"], faults["slow_osd"]) == (["node3", "osd.0"], ["node3", "osd.3"])


def test_forty_slow_drives_of_eighty_are_named_although_each_costs_little(load):
    run = load("healthy")
    pick = random.Random(1)
    for osds in run.parts("osds"):
        sound = osds["osd.1"]
        osds.clear()
        for number in range(80):
            times = pick.lognormvariate(0, 0.2) * (8 if number % 2 else 1)
            osd = {key: value / 27 if key.endswith("per_s") else value for key, value in sound.items()}
            osd.update({key: sound[key] * times for key in sound if key.startswith("drive_")})
            osds[f"osd.{number + 10}"] = {**osd, "host": f"far{number // 10}", "devices": [f"nvme{number % 10}n1"]}
    named = [name for name in find(run, "slow_drive")["where"] if name.startswith("osd.")]
    assert named == [f"osd.{number}" for number in range(11, 90, 2)]


def test_small_costs_count_together_but_not_beside_a_great_one():
    def select(*costs):
        return [sign.cost for sign in select_costly([Sign((), "", cost=cost) for cost in costs], 0.05)]

    assert select(0.02, 0.02, 0.02) == [0.02, 0.02, 0.02]
    assert select(0.9, 0.02) == [0.9]


def test_a_fault_limits_only_the_workloads_that_it_costs(load):
    causes = {workload["workload"]: workload["cause"] for workload in load("one_link").diagnose()["workloads"]}
    assert causes == {"small-reads": "shared_cpu", "large-reads": "slow_link", "small-writes": "shared_cpu"}


def test_a_paused_osd_limits_the_writes_too(load):
    assert {workload["cause"] for workload in load("paused_osd").diagnose()["workloads"]} == {"osd_stalls"}


def test_a_paused_osd_whose_threads_wake_all_at_once_is_not_short_of_cpu(load):
    run = load("paused_osd")
    paused = find(run, "osd_stalls")["where"]
    host, osd = paused
    in_writes = run.parts("own", host)[-1][osd]
    in_writes["waiting_cores"] = 20 * in_writes["cores"]
    assert run.faults() == [("osd_stalls", paused)]


def test_processors_that_other_work_keeps_busy_are_no_limit(load):
    workloads = load("link_and_drive").diagnose()["workloads"]
    assert [workload["cause"] for workload in workloads] == ["slow_drive", "unclear", "slow_drive"]


@pytest.mark.parametrize(("name", "part"), [("every_link", "network"), ("every_drive", "drives")])
def test_no_ceiling_comes_from_the_baseline_of_a_part_that_is_slow_now(load, name, part):
    assert part in list_ceilings(load("healthy"))
    run = load(name)
    assert part not in list_ceilings(run)
    assert any(f"The ceiling of the {part} is left out" in line for line in run.diagnose()["lacking"])


def test_no_ceiling_is_scaled_up_from_the_load_of_other_clients(tmp_path):
    run = Recorded("foreign_load", tmp_path)
    assert list_ceilings(run) == set()


def test_a_baseline_that_the_load_outdoes_gives_no_ceiling(load):
    run = load("healthy")
    for result in run.files["baselines.json"]["drives"]:
        (result["read"] or result["write"])["iops"] /= 100
    assert "drives" not in list_ceilings(run)


def test_more_misses_than_operations_are_no_share(load):
    run = load("healthy")
    update(list_osds(run), onode_misses_per_s=9000.0)
    assert "%" not in find(run, "onode_misses")["evidence"]
