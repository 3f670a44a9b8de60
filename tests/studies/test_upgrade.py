"""docs/how-to/upgrade.md, followed in the lab: a rolling restart, a baseline, Ceph's own upgrade, and the verdict.

Run it with `-s` to watch. A step that fails prints the cluster's state, and those that do not need it still run.
"""

import json
import os
import time
import warnings

import pytest
from faults import NODES
from support import pillar, refused, succeeds

OLD = "18.2."
NEW = "20.2."
IMAGE = "localhost/cephra-lab/ceph:20"
UPGRADE_S = 900
POLL_S = 10
RESTART = {"tool": "rbd", "mode": "randwrite", "block_size": "4KiB", "clients": 3, "queue_depth": 4, "runtime": 8}
REHEARSAL = {"only": ["restart"], "workloads": {"restart": {**RESTART, "failure": {"stop": "each_host"}}}}
BENCHMARK = {"only": ["4k-random-read", "4k-random-write"], "iterations": 2, "limits": {"points": 1}}
UPGRADED_SITE = {"cephadm": {"release": "tentacle", "repository": "distribution", "image": IMAGE}}
"""The nodes keep their packages of Ceph 18, so the clients are the same before and after."""
QUESTIONS = (
    "status",
    "health detail",
    "versions",
    "mon dump",
    "orch upgrade status",
    "orch ps",
    "crash ls",
    "log last 80 info cephadm",
)
ON_EACH_NODE = (
    "podman images --digests; systemctl list-units --all --no-legend 'ceph-*@*'; "
    "grep -E -A8 'ERROR|Traceback|Non-zero' /var/log/ceph/cephadm.log | cut -c -300 | tail -n 40; "
    "journalctl --no-pager --unit 'ceph-*@*' --grep 'Traceback|Error|ERROR|failed|assert' | cut -c -300 | tail -n 30"
)


def ask(lab, *words):
    """`ceph` waits for ever while the managers fail over."""
    return lab.shell("node1", "timeout", "30", "ceph", *words)


def print_state(lab):
    for question in QUESTIONS:
        answer = ask(lab, *question.split())
        print(f"\n# ceph {question}\n{answer.stdout}{answer.stderr}")
    for node in NODES:
        answer = lab.shell(node, "sh", "-c", ON_EACH_NODE)
        print(f"\n# {node}\n{answer.stdout}{answer.stderr}")


@pytest.fixture(scope="module")
def lab_on_18(cluster):
    """The cluster is torn down afterwards, as other tests expect Ceph 18."""
    versions = list(cluster.ceph("versions")["overall"])
    assert all(OLD in version for version in versions), f"this needs a lab with Ceph 18, not {versions}"
    yield cluster
    if not os.environ.get("CEPHRA_TEST_KEEP"):
        cluster.tear_down()


@pytest.fixture
def following(lab_on_18, request):
    """The lab, whose state is printed if the test fails."""
    failures = request.session.testsfailed
    yield lab_on_18
    if request.session.testsfailed > failures:
        print_state(lab_on_18)


@pytest.fixture(scope="module")
def runs():
    """The ids of the runs `before` and `after`, and whether the cluster is `upgraded`."""
    return {}


def require(runs, key):
    if key not in runs:
        pytest.fail(f"an earlier step has failed, so there is no `{key}`", pytrace=False)


def measure(lab, site, labels, benchmark):
    settings = {**site, "benchmark": benchmark, "run": {"fresh": True, "labels": labels}}
    print(succeeds(lab.orchestrate("benchmark", pillar(settings))))
    return lab.latest()


def await_upgrade(lab):
    """Wait for the end of the upgrade. If it pauses, it is resumed once, as its cause may have passed."""
    began = time.monotonic()
    was_resumed = False
    while time.monotonic() - began < UPGRADE_S:
        time.sleep(POLL_S)
        answer = ask(lab, "orch", "upgrade", "status")
        print(f"{time.monotonic() - began:4.0f} s", " ".join((answer.stdout + answer.stderr).split()), flush=True)
        if "no upgrades in progress" in answer.stdout:  # Ceph 20's answer. That of Ceph 18 is always JSON.
            return
        if not answer.stdout.strip().startswith("{"):  # a new manager has not loaded cephadm yet
            continue
        status = json.loads(answer.stdout)
        assert status["in_progress"], status
        if status["is_paused"]:
            assert not was_resumed, status
            was_resumed = True
            warnings.warn(f"the upgrade paused: {status['message']}", stacklevel=1)
            print_state(lab)
            succeeds(ask(lab, "orch", "upgrade", "resume"))
    pytest.fail(f"the upgrade has not ended within {UPGRADE_S} s")


def test_1_a_rolling_restart_rehearses_the_upgrade(following):
    started_before = [osd["up_from"] for osd in following.ceph("osd", "dump")["osds"]]
    (result,) = measure(following, {}, {"role": "rehearsal"}, REHEARSAL)["failures"]
    print(json.dumps(result["rolling"]))
    turns = result["rolling"]["turns"]
    assert (result["valid"], [turn["host"] for turn in turns]) == (True, NODES)
    assert all(phase["longest_wait_s"] for phase in result["phases"].values())
    osds = following.ceph("osd", "dump")["osds"]
    assert all(osd["up"] and osd["up_from"] > epoch for osd, epoch in zip(osds, started_before, strict=True))
    # By the monitors' own record, each OSD was up again before the next went down.
    lives = sorted((osd["down_at"], osd["up_from"]) for osd in osds)
    epochs = [epoch for life in lives for epoch in life]
    assert epochs == sorted(epochs)
    for node in NODES:
        assert "cephra-start-osds" not in succeeds(following.shell(node, "systemctl", "list-timers", "--all"))


def test_2_the_baseline_is_measured_on_ceph_18(following, runs):
    run = measure(following, {}, {"role": "before-upgrade"}, BENCHMARK)
    runs["before"] = run["id"]
    assert run["ceph_version"].startswith(OLD)


def test_3_ceph_upgrades_itself(following, runs):
    assert IMAGE in succeeds(following.cephra("lab", "add-image", "20"))
    print(succeeds(ask(following, "orch", "upgrade", "start", "--image", IMAGE)))
    await_upgrade(following)
    runs["upgraded"] = True
    succeeds(ask(following, "config", "rm", "mon", "mon_mds_skip_sanity"))
    print(succeeds(ask(following, "health", "detail")))
    assert all(NEW in version for version in following.ceph("versions")["overall"])


def test_4_the_site_follows_and_the_same_benchmark_runs_on_ceph_20(following, runs):
    require(runs, "upgraded")
    for stage in ("prepare", "cluster"):
        print(succeeds(following.orchestrate(stage, pillar(UPGRADED_SITE))))
    run = measure(following, UPGRADED_SITE, {"role": "after-upgrade"}, BENCHMARK)
    runs["after"] = run["id"]
    assert run["ceph_version"].startswith(NEW)
    assert run["cluster"]["health"]["status"] != "HEALTH_ERR", run["cluster"]["health"]


def test_5_before_and_after_get_a_verdict(following, runs):
    require(runs, "before")
    require(runs, "after")
    checked = following.cephra("check", "latest", "--against", "label:role=before-upgrade", "--min-effect", "5")
    print(f"exit code {checked.returncode}\n{checked.stdout}{checked.stderr}")
    succeeds(following.cephra("compare", "label:role=before-upgrade", "latest", "--html", "upgrade.html"))
    compared = (following.home / "upgrade.html").read_text()
    # The lab's noise decides which verdict it is. Whichever, each point must have been held to its baseline.
    assert checked.returncode in (0, 3, 4) and "Traceback" not in checked.stderr
    changes = json.loads(succeeds(following.cephra("compare", runs["before"], runs["after"], "--json")))["changes"]
    assert len({change["point"] for change in changes}) == len(BENCHMARK["only"])
    assert OLD in compared and NEW in compared
    assert "bluestore_allocator" not in compared  # Ceph 18 has one too, and merely does not report it


def test_6_the_check_knows_the_upgraded_cluster(following, runs):
    require(runs, "upgraded")
    succeeds(following.orchestrate("check", pillar({**UPGRADED_SITE, "benchmark": REHEARSAL})))
    outdated = {"cephadm": {"release": "reef", "repository": "distribution"}}
    refused(following.orchestrate("check", pillar(outdated)), "if it has been upgraded, set that key to 20.2.")
