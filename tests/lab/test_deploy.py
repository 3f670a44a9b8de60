"""The whole road, in the lab, by the commands that a user types. The tests follow one lab in order."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import BIN, assert_follows_from_fio, assert_influxdb_equals, pillar, refused, succeeds

from cephra.lab import drives, groups, layout
from cephra.metrics.influx import Database
from cephra.node.host import read
from cephra.tools.command import wait_until

NODES = [node.name for node in layout.NODES]
OTHERS = ["4k-random-write", "4k-random-70-30", "1m-object-write", "1m-object-sequential-read", "1m-object-random-read"]
ONE_LONG_POINT = {"benchmark": {"runtime": "5m", "workloads": dict.fromkeys(OTHERS)}}


def start_long_point(lab):
    argv = [BIN / "salt-run", "state.orchestrate", "orch.benchmark", pillar(ONE_LONG_POINT)]
    process = subprocess.Popen(argv, cwd=lab.home, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert not wait_until(lambda: not all(map(running_fio, NODES)) and "fio did not start", 180, 0.5)
    return process


def running_fio(node):
    """The ids, on the host, of a node's fio processes."""
    stats = {pid: Path(f"/proc/{pid}/comm") for pid in groups.processes(node)}
    return [pid for pid, comm in stats.items() if read(comm) == "fio"]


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
    assert not (lab.home / "runs").exists()
    assert [backing.stat().st_blocks for backing in drives.attached().values()] == [0, 0, 0]


def test_a_file_system_and_a_stopped_minion_stop_it_until_mended(lab):
    (device,) = drives.of(layout.NODES[1])
    subprocess.check_call(["mkfs.ext4", "-q", device])
    succeeds(lab.shell("node3", "systemctl", "stop", "salt-minion"))
    assert lab.cephra("lab", "status").returncode == 1
    refused(lab.orchestrate("deploy"), f"node2: {device}", "ext4", "node3: the minion does not answer")
    subprocess.check_call(["e2fsck", "-n", "-f", device])
    succeeds(lab.cephra("lab", "up"))


def test_deploy_ends_in_results_from_a_healthy_cluster(lab):
    output = succeeds(lab.orchestrate("deploy", pillar({"drives": {"wipe": ["node2-drive1"]}})))
    assert "\x1b" not in output
    run = lab.latest()
    assert (run["status"], run["cluster"]["health"]["status"]) == ("complete", "HEALTH_OK")
    assert [len(run[key]) for key in ("drives", "network", "points")] == [6, 6, 9]
    for point in run["points"]:
        assert point["valid"]
        assert sorted(each["host"] for each in point["commands"]) == NODES
        assert point["ended"] > point["started"]
    assert run["id"] in succeeds(lab.cephra("runs"))
    assert "4k-random-70-30" in succeeds(lab.orchestrate("report"))


def test_influxdb_equals_the_run_folder_which_follows_from_the_tools(lab):
    run = lab.latest()
    assert_influxdb_equals(Database(f"http://127.0.0.1:{layout.INFLUXDB_PORT}", "cephra"), run)
    for result in run["drives"] + [point for point in run["points"] if point["tool"] == "rbd"]:
        assert_follows_from_fio(run, result)
    for point in (point for point in run["points"] if point["tool"] == "rados" and not point["notes"]):
        texts = "".join(Path(run["folder"], path).read_text() for path in point["raw"])
        printed = sum(map(float, re.findall(r"^Bandwidth \(MB/sec\):\s+(\S+)", texts, re.MULTILINE)))
        assert (point["read"] or point["write"])["bytes_per_s"] == pytest.approx(printed * 2**20, rel=1e-3)


def test_the_nodes_are_tuned_and_the_load_key_reaches_its_pool_only(lab):
    assert succeeds(lab.shell("node2", "sysctl", "-n", "net.ipv4.tcp_rmem")).split()[2] == "16777216"
    assert all(spec["unmanaged"] for spec in lab.ceph("orch", "ls", "osd", "--export"))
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


def test_a_killed_fio_fails_the_point_by_name(lab):
    process = start_long_point(lab)
    refused(lab.orchestrate("check"), "Another cephra orchestration is at work")
    for pid in running_fio("node2"):
        os.kill(pid, signal.SIGKILL)
    said = process.communicate(timeout=120)[1]
    assert "node2: fio was killed by signal 9" in said
    assert "node1: fio stopped by the master" in said
    assert process.returncode != 0
    run = lab.latest()
    assert (run["status"], [point["valid"] for point in run["points"]]) == ("failed", [False])


def test_ctrl_c_stops_the_load_on_every_host(lab):
    process = start_long_point(lab)
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode != 0
    assert not wait_until(lambda: any(map(running_fio, NODES)) and "fio still runs", 60, 0.5)
    assert lab.latest()["status"] == "interrupted"


def test_up_brings_a_killed_lab_back_with_its_cluster(lab):
    groups.stop()
    succeeds(lab.cephra("lab", "up"))
    succeeds(lab.cephra("lab", "status"))
    output = succeeds(lab.orchestrate("cluster"))
    assert "nothing changed" in output, output


def test_a_layout_that_would_destroy_osds_is_refused(lab):
    refused(lab.orchestrate("cluster", pillar({"ra": "micron-9300"})), "would destroy its OSDs", "orch.teardown")


def test_teardown_needs_the_fsid_and_leaves_bare_nodes(lab):
    fsid = lab.ceph("fsid")["fsid"]
    refused(lab.orchestrate("teardown"), f"confirm: {fsid}")
    refused(lab.orchestrate("teardown", pillar({"confirm": "another"})), f"confirm: {fsid}")
    assert "from 3 hosts and 3 drives" in succeeds(lab.orchestrate("teardown", "test=True"))
    assert lab.ceph("osd", "stat")["num_up_osds"] == 3
    lab.tear_down()
    assert succeeds(lab.shell("node2", "podman", "ps", "--quiet")) == ""
    assert succeeds(lab.shell("node2", "sysctl", "-n", "net.ipv4.tcp_rmem")).split()[2] != "16777216"
    assert "cephra" not in succeeds(lab.shell("node2", "cat", "/root/.ssh/authorized_keys"))
    assert subprocess.check_output(["wipefs", *drives.attached()]) == b""


def test_then_micron_deploys_and_grows_by_a_host_with_two_osds_a_drive_each_beside_its_db(lab):
    for stage in ("prepare", "cluster"):
        succeeds(lab.orchestrate(stage, pillar({"ra": "micron-9300", "roles": {"osd": ["node1", "node2"]}})))
    assert lab.ceph("osd", "stat")["num_up_osds"] == 4
    succeeds(lab.orchestrate("deploy", pillar({"ra": "micron-9300", "baseline": {"network": {"enabled": False}}})))
    assert (lab.latest()["status"], lab.latest()["osds"]) == ("complete", 6)
    lab.assert_dbs_are_beside_their_osds(6)


def test_down_leaves_nothing_but_the_runs(lab):
    pids = groups.processes()
    succeeds(lab.cephra("lab", "down"))
    assert [pid for pid in pids if read(Path(f"/proc/{pid}/cmdline"))] == []
    assert "cephra-lab" not in Path("/proc/mounts").read_text()
    assert "cephra-lab" not in subprocess.check_output(["losetup", "--all"], text=True)
    assert [path for path in (*groups.folders(), layout.DATA, layout.RUNTIME) if path.exists()] == []
    assert "complete" in succeeds(lab.cephra("runs"))
