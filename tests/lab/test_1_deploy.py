"""The whole road, in the lab, by the commands that a user types. The tests of this folder follow one lab in order."""

import gzip
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from browser import opened
from dashboards import assert_every_query_has_data
from support import assert_follows_from_fio, assert_influxdb_equals, pillar, refused, succeeds

from cephra.formats.importers.options import read_known_options
from cephra.lab import drives, layout
from cephra.metrics.influx import Database

DATABASE = Database(f"http://127.0.0.1:{layout.INFLUXDB_PORT}", "cephra")
CHARTS_OF_WORKLOADS = "xpath=//*[name()='svg'][preceding::h2[1][@id='workloads']]"
NODES = [node.name for node in layout.NODES]


def changed_files():
    """What the nodes have in /etc and /root beyond their image."""
    paths = [
        path for node in layout.NODES for top in ("etc", "root") for path in node.folder.glob(f"changes/{top}/**/*")
    ]
    return {path: path.lstat().st_mtime_ns for path in paths}


def test_a_dry_run_on_bare_nodes_tells_all_and_changes_nothing(lab):
    before = changed_files()
    told = succeeds(lab.orchestrate("deploy", "test=True"))
    for part in (
        "chrony",
        "would write to and measure 3 drives",
        "bootstrap",
        "OSDs on node1, node2, node3",
        "9 points",
    ):
        assert part in told
    assert changed_files() == before
    assert not list((lab.home / "runs").glob("*"))
    assert [backing.stat().st_blocks for backing in drives.list_attached().values()] == [0, 0, 0]


def test_a_file_system_and_a_stopped_minion_stop_it_until_mended(lab):
    (device,) = drives.list_devices(layout.NODES[1])
    subprocess.check_call(["mkfs.ext4", "-q", device])
    succeeds(lab.shell("node3", "systemctl", "stop", "salt-minion"))
    assert lab.cephra("lab", "status").returncode == 1
    refused(lab.orchestrate("deploy"), f"node2: {device}", "ext4", "node3: the minion does not answer")
    subprocess.check_call(["e2fsck", "-n", "-f", device])
    succeeds(lab.cephra("lab", "up"))


def test_the_check_finds_a_closed_port_a_missing_image_an_unknown_option_and_another_release(lab, release):
    rule = ["to", "192.0.2.11", "ipproto", "tcp", "dport", "3300", "prohibit"]
    succeeds(lab.shell("node3", "ip", "rule", "add", *rule))
    misspelt = {"ceph": {"config": {"osd": {"osd_op_num_shard": 8, "debug_osd": 0}}}}
    finished = lab.orchestrate("check", pillar({**misspelt, "cephadm": {"release": "squid"}}))
    succeeds(lab.shell("node3", "ip", "rule", "delete", *rule))
    refused(
        finished,
        "node1: closed to node3: port 3300",
        "has no option osd_op_num_shard\n",
        f"is 19, but the image has Ceph {release}.",
    )
    refused(lab.orchestrate("check", pillar({"cephadm": {"image": "localhost/none"}})), "cannot get the image")


def test_the_check_finds_a_chrony_that_is_not_synchronised(lab):
    succeeds(lab.shell("node3", "sh", "-ec", "systemctl start chrony; chronyc local off"))
    refused(lab.orchestrate("check"), "node3: chrony is not synchronised")
    succeeds(lab.shell("node3", "systemctl", "stop", "chrony"))


def test_deploy_ends_in_results_from_a_healthy_cluster(lab, release):
    # A paper and a data sheet of sorts, so that every panel has something to show.
    told = {"published": {"4k-random-read": [{"iops": 9000}]}, "hardware": {"data_sheet": {"read_iops": 10**4}}}
    deep = {"drives": {"tests": {"4k-random-read": {"jobs": 2}}}}
    accepted = [{"workload": "4k-random-read", "best": True, "min_percent_of_paper": 0.1}]
    conductor = lab.start(
        "deploy", pillar({"drives": {"wipe": ["node2-drive1"]}, **told, "baseline": deep, "acceptance": accepted})
    )
    output = ""
    while "4k-random-70-30 clients=3 qd=1: " not in output:
        line = conductor.stdout.readline()
        assert line, output
        output += line
    assert_every_query_has_data(DATABASE, run := lab.latest(), "live", "hosts")
    assert 'http-equiv="refresh"' in Path(run["folder"], "report.html").read_text()
    output += conductor.stdout.read()
    assert conductor.wait() == 0, output
    assert "\x1b" not in output
    run = lab.latest()
    assert (run["status"], run["cluster"]["health"]["status"]) == ("complete", "HEALTH_OK")
    assert run["ceph_version"] == lab.ceph("version")["version"].split()[2]
    assert run["ceph_version"].startswith(f"{release}.2.")
    ciphers = [cipher["name"] for cipher in lab.ceph("mon", "dump").get("auth_allowed_ciphers", [])]
    assert ciphers == (["aes256k"] if release >= 20 else [])
    assert [len(run[key]) for key in ("drives", "network", "points")] == [6, 6, 9]
    for point in run["points"]:
        assert point["valid"]
        assert sorted(each["host"] for each in point["commands"]) == NODES
        assert point["ended"] > point["started"]
        assert [check for check in point["checks"] if check["name"] == "counters" and check["passed"]]
        assert sorted(point["clock_offsets_s"]) == NODES
    log = Path(run["folder"], "debug.log").read_text()
    assert re.search(r"node1: +`ceph osd pool create cephra\S* .*` ran 1 time", log)
    assert run["id"] in succeeds(lab.cephra("runs"))
    assert "4k-random-70-30" in succeeds(lab.orchestrate("report"))


def test_the_diagnosis_has_seen_every_osd_and_baseline_and_names_the_shared_processors(lab):
    run, found = lab.latest(), json.loads(succeeds(lab.cephra("diagnose", "--json")))
    assert {"db_spillover", "fragmentation", "old_maps", "redundancy"} <= set(found["audit"]["passed"])
    assert [len(run[key]) for key in ("sync_writes", "all_at_once", "osd_bench")] == [3, 3, 6]
    assert all(0 < path["rtt_s"] < 0.1 for path in run["network"])
    assert found["osds_seen"] == 3 and found["workloads"][1]["time_s"]["replication"] > 0
    if os.cpu_count() <= 2:
        assert "shared_cpu" in [each["cause"] for each in found["findings"]]


def test_influxdb_equals_the_run_folder_which_follows_from_the_tools(lab):
    run = lab.latest()
    assert_influxdb_equals(DATABASE, run)
    assert_every_query_has_data(DATABASE, run, "live", "hosts", "osds", "results")
    for result in run["drives"] + [point for point in run["points"] if point["tool"] == "rbd"]:
        assert_follows_from_fio(run, result)
    for point in (point for point in run["points"] if point["tool"] == "rados" and not point["notes"]):
        texts = "".join(Path(run["folder"], path).read_text() for path in point["raw"])
        printed = sum(map(float, re.findall(r"^Bandwidth \(MB/sec\):\s+(\S+)", texts, re.MULTILINE)))
        assert (point["read"] or point["write"])["bytes_per_s"] == pytest.approx(printed * 2**20, rel=1e-3)


def test_every_second_of_a_point_has_each_hosts_use_and_cephs_counters(lab):
    run = lab.latest()
    point = next(point for point in run["points"] if point["name"] == "4k-random-write clients=3 qd=16")
    rows = list(map(json.loads, gzip.decompress(Path(run["folder"], point["samples"]).read_bytes()).splitlines()))
    seconds = set(range(int(point["started"]) + 1, int(point["ended"])))
    for node in NODES:
        assert seconds <= {row["time"] for row in rows if row.get("host") == node}
        assert min(point["use"][node][key] for key in ("cpu", "drive_write_iops", "rx_bytes_per_s")) > 0
    assert any(row["ceph"]["pools"]["cephra"]["writes"] for row in rows if row.get("ceph"))


def test_the_report_opens_in_a_browser(lab):
    with opened(Path(succeeds(lab.cephra("report", "latest")).strip())) as page:
        assert page.inner_text(".badge") == "complete" and "Accepted" in page.inner_text(".answer")
        assert (page.locator(".tile").count(), page.locator(CHARTS_OF_WORKLOADS).count()) == (6, 3)
        assert "From cephra's lab" in page.inner_text("header")


def test_the_nodes_are_tuned_and_the_load_key_reaches_its_pool_only(lab):
    assert succeeds(lab.shell("node2", "sysctl", "-n", "net.ipv4.tcp_rmem")).split()[2] == "16777216"
    (spec,) = lab.ceph("orch", "ls", "osd", "--export")
    assert (spec["unmanaged"], spec["placement"]["hosts"]) == (True, NODES)
    as_client = ["rados", "--conf=/etc/cephra/ceph.conf", "--id=cephra"]
    assert succeeds(lab.shell("node3", *as_client, "--pool=cephra", "--namespace=cephra", "ls")) == ""
    assert "not permitted" in lab.shell("node3", *as_client, "--pool=.mgr", "ls").stderr


@pytest.mark.parametrize("stage", ["prepare", "cluster"])
def test_converging_again_changes_nothing(lab, stage):
    (steps,) = json.loads(succeeds(lab.orchestrate(stage, "--out=json")))["data"].values()
    assert [(step["result"], step["changes"]) for step in steps.values()] == [(True, {})] * len(steps)


def test_an_option_from_the_command_line_is_applied_and_then_removed(lab):
    extra = pillar({"ceph": {"config": {"osd": {"debug osd": "0/0"}}}})

    def is_set():
        return "debug_osd" in [row["name"] for row in lab.ceph("config", "dump")]

    assert "debug_osd" in succeeds(lab.orchestrate("cluster", extra, "test=True"))
    assert not is_set()
    refused(lab.orchestrate("benchmark", extra), "not as planned", "debug_osd")
    succeeds(lab.orchestrate("cluster", extra))
    assert is_set()
    succeeds(lab.orchestrate("cluster"))
    assert not is_set()


def test_osds_keep_their_recorded_baseline(lab):
    first = json.loads(succeeds(lab.cephra("runs", "--json")))[-1]["id"]
    succeeds(lab.orchestrate("baseline", pillar({"baseline": {"network": {"enabled": False}}})))
    assert [result["reused_from"] for result in lab.latest()["drives"]] == [first] * 6


def test_the_importer_has_the_options_of_this_release(lab):
    shown = succeeds(lab.shell("node1", "ceph-conf", "--show-config")).splitlines()
    assert {line.split()[0] for line in shown if " = " in line} - {"name", "cluster"} == read_known_options()
