"""Hosts go on with their load while the conductor lives, without a job for that, and end it when they lose it."""

import pytest

from cephra.master.config import SERVED_FOLDER
from cephra.node.bench import lease
from cephra.run.sampling.leases import HEARTBEAT_FILE
from conductor.fleet import RBD, only

LEASE_S = 45
LONG_POINT = only(writes={**RBD, "runtime": 100})
POINT = 2
"""The first load fills the images."""


def renewals(fleet):
    return [job for job in fleet.jobs if job.function == "cephra_load.renew"]


def busy_hosts(fleet):
    return [name for name, minion in fleet.minions.items() if minion.load or minion.observer]


def in_mid_point(fleet, action):
    fleet.at("cephra_load.run", lambda job: fleet.clock.after(30, action), nth=POINT)


def test_a_long_point_takes_no_job_to_renew_the_leases(fleet):
    fleet.succeeds("benchmark", LONG_POINT)
    assert [point["attempt"] for point in fleet.latest()["points"]] == [1]
    assert renewals(fleet) == []


def test_a_master_that_does_not_serve_the_heartbeat_renews_by_jobs(fleet):
    fleet.opts["file_roots"] = {"base": []}
    fleet.succeeds("benchmark", LONG_POINT)
    assert [point["attempt"] for point in fleet.latest()["points"]] == [1]
    assert all(job.minions == ["node1", "node2", "node3"] for job in renewals(fleet))
    assert 4 <= len(renewals(fleet)) <= 6, "one in 20 s"


@pytest.mark.parametrize("is_forged", [False, True], ids=["stale", "forged"])
def test_load_ends_within_a_lease_of_the_conductors_death_whatever_the_file_then_says(fleet, is_forged):
    in_mid_point(fleet, fleet.kill)
    fleet.fails("benchmark", LONG_POINT)
    token = next(job.arguments["token"] for job in fleet.jobs if job.function == "cephra_load.observe")
    node3s_key = fleet.minions["node3"].key
    assert len(busy_hosts(fleet)) == 3
    for _ in range(LEASE_S + 1):
        if is_forged:
            text = lease.write_heartbeat(fleet.clock.now, dict.fromkeys(("node1", "node2"), node3s_key), token)
            (fleet.home / "state" / SERVED_FOLDER / HEARTBEAT_FILE).write_text(text)
        fleet.clock.sleep(1)
    assert busy_hosts(fleet) == []


@pytest.mark.parametrize("lost", ["master", "network"])
def test_load_ends_within_a_lease_of_losing(fleet, lost):
    busy = []

    def lose():
        if lost == "master":
            fleet.restart(seconds=55)
        else:
            fleet.minions["node2"].reaches_master = False
            fleet.clock.after(55, lambda: setattr(fleet.minions["node2"], "reaches_master", True))
        for after_s in (10, LEASE_S + 1):
            fleet.clock.after(after_s, lambda: busy.append("node2" in busy_hosts(fleet)))

    in_mid_point(fleet, lose)
    fleet.succeeds("benchmark", LONG_POINT)
    assert busy == [True, False]


def test_a_heartbeat_counts_once_and_only_for_its_host_and_observer():
    reader = lease.HeartbeatReader("a", "a's key", "token")
    older, newer = (lease.write_heartbeat(beat, {"a": "a's key"}, "token") for beat in (1.0, 2.0))
    assert [reader.accept(text) for text in (newer, newer, older)] == [True, False, False]
    assert not reader.accept(lease.write_heartbeat(3.0, {"a": "a's key"}, "an earlier observer's token"))
    assert not reader.accept(lease.write_heartbeat(3.0, {"b": "a's key"}, "token"))
    assert not any(reader.accept(damaged) for damaged in ("", "[]", '{"beat": 9, "signatures": 1}'))
    assert reader.last_beat == 2.0
