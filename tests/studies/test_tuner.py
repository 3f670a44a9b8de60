"""The tuner on a real cluster whose clients are throttled: each goal, a mix, a failed trial and a resumption."""

import signal
from pathlib import Path

import pytest
import yaml
from support import pillar, succeeds

THROTTLED = {"ceph": {"config": {"client": {"rbd_qos_iops_limit": 100}}}}
LIMIT = {"key": "ceph.config.client.rbd_qos_iops_limit", "values": [0]}
MIX = {"4k-random-read": 70, "4k-random-write": 30}


@pytest.fixture(scope="module")
def throttled(cluster):
    succeeds(cluster.orchestrate("cluster", pillar(THROTTLED)))
    yield cluster
    succeeds(cluster.orchestrate("cluster"))


def asked(**tune):
    short = {"runtime": 3, "trials": 2, "rounds": 3, "workloads": "4k-random-read"}
    return pillar({**THROTTLED, "tune": {**short, "space": {"limit": LIMIT}, "only": ["limit"], **tune}})


def assert_the_throttle_was_found_and_is_back(lab):
    run = lab.latest()
    assert (run["tuning"]["verdict"], run["tuning"]["winner"]) == ("gain", {"limit": "0"})
    assert yaml.safe_load(Path(run["folder"], "tuned.sls").read_text()) == {
        "cephra": {"ceph": {"config": {"client": {"rbd_qos_iops_limit": 0}}}}
    }
    assert [row["value"] for row in lab.ceph("config", "dump") if row["name"] == "rbd_qos_iops_limit"] == ["100"]


@pytest.mark.parametrize(
    "goal", [{"goal": "iops_per_core"}, {"goal": "iops_within_latency", "latency_limit": {"mean": "20ms"}}], ids=str
)
def test_a_goal(throttled, goal):
    print(succeeds(throttled.orchestrate("tune", asked(**goal))))
    assert_the_throttle_was_found_and_is_back(throttled)


def test_the_throughput_of_a_mix_though_the_run_is_cut_off(throttled):
    arguments = asked(goal="throughput", workloads=MIX)
    for number, words in ((signal.SIGINT, "trial-2/"), (signal.SIGKILL, "tuned/")):
        with throttled.start("tune", arguments) as running:
            next(line for line in running.stdout if words in line)
            running.send_signal(number)
            running.communicate()
    print(said := succeeds(throttled.orchestrate("tune", arguments)))
    assert "resuming run" in said
    assert_the_throttle_was_found_and_is_back(throttled)


def test_a_setting_that_stops_the_clients_is_a_failed_trial(throttled):
    space = {"limit": LIMIT, "cache": {"key": "ceph.config.client.rbd_plugins", "values": ["absent"]}}
    print(succeeds(throttled.orchestrate("tune", asked(space=space, only=list(space), trials=4))))
    trials = throttled.latest()["tuning"]["trials"]
    assert [each for each in trials if each["fault"]] == [each for each in trials if "cache" in each["choice"]] != []
    assert_the_throttle_was_found_and_is_back(throttled)
