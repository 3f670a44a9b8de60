"""A point that is measured while the OSDs restart host by host. No two hosts are ever down, however it ends."""

import itertools
from pathlib import Path

import pytest

from cephra import studies
from cephra.results.run import Run
from cephra.studies.failure import summary
from cephra.studies.failure.chart import draw_timeline
from conductor import ceph as stand_in
from conductor.fleet import RBD, only

ALLOWED = {"existing": {"allow": ["stop_osds", "restart_osds"]}}


def rolling(**keys):
    return only(upgrade={**RBD, "failure": {"stop": "each_host", **keys}})


def list_stops(fleet):
    return [job for job in fleet.jobs if job.function == "cephra_cluster.stop_osds"]


def test_each_host_has_its_turn_and_the_longest_pause_is_traced_to_its_host(fleet, monkeypatch):
    before = fleet.condition()
    speed = fleet.ceph.speed
    monkeypatch.setattr(fleet.ceph, "speed", lambda *load: (10, 1.0) if fleet.ceph.down == ["osd.1"] else speed(*load))
    said = fleet.succeeds("benchmark", rolling())
    run = fleet.latest()
    (result,) = run["failures"]
    turns = result["rolling"]["turns"]
    assert [(turn["host"], turn["osds"]) for turn in turns] == [(f"node{n + 1}", [f"osd.{n}"]) for n in range(3)]
    assert (result["valid"], result["rolling"]["hosts_left"], result["notes"]) == (True, [], [])
    for earlier, later in itertools.pairwise(turns):
        assert later["events_s"]["stop"] >= earlier["events_s"]["up"] + stand_in.LAG_S
    for name in ("degraded", "recovery"):
        assert result["phases"][name]["seconds"] == sum(turn["phases"][name]["seconds"] for turn in turns)
    assert sum(phase["seconds"] for phase in result["phases"].values()) == len(result["timeline"]["at_s"])
    waits = [max(phase["longest_wait_s"] for phase in turn["phases"].values()) for turn in turns]
    assert waits[1] == pytest.approx(2.5, rel=0.07)
    assert max(waits[0], waits[2], result["phases"]["before"]["longest_wait_s"]) < 0.01
    assert "3 hosts restarted in" in said and "longest pause 2.6 s, at node2" in said
    stored = Run(Path(run["folder"])).failures
    assert "the clients kept 13% of their rate. The longest pause was 2.6 s." in summary.answer(stored).text
    chart = draw_timeline(stored[0], "")
    (pauses,) = (panel for panel in chart.panels if panel.title == "Longest pause, ms")
    assert len(pauses.marks) == 2 * len(turns) + 1
    assert (fleet.ceph.most_down_ever, fleet.condition()) == (1, before)


def test_named_hosts_go_in_their_order_and_stay_down_as_long_as_asked(fleet):
    fleet.succeeds("benchmark", rolling(hosts=["node3", "node1"], down=20))
    turns = fleet.latest()["failures"][0]["rolling"]["turns"]
    assert [turn["host"] for turn in turns] == ["node3", "node1"]
    assert [turn["events_s"]["start"] - turn["events_s"]["stop"] for turn in turns] == pytest.approx([20, 20], abs=1)


def test_the_next_host_waits_until_ceph_agrees(fleet):
    def refuse_for_a_while():
        fleet.ceph.can_spare_osds = False
        fleet.clock.after(60, lambda: setattr(fleet.ceph, "can_spare_osds", True))

    fleet.when(lambda: fleet.ceph.down, refuse_for_a_while)
    fleet.succeeds("benchmark", rolling())
    assert fleet.latest()["failures"][0]["rolling"]["turns"][1]["events_s"]["stop"] == pytest.approx(62, abs=3)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({"max_recovery": 30}, "of 30s, osd.1 stays up, as Ceph does not agree"), ({"max_time": 20}, "`max_time` of 20s")],
)
def test_a_restart_that_runs_out_of_time_keeps_its_figures_and_fails(fleet, keys, reason):
    before = fleet.condition()
    fleet.when(lambda: fleet.ceph.down, lambda: setattr(fleet.ceph, "can_spare_osds", False))
    said = fleet.fails("benchmark", rolling(**keys))
    assert "DID NOT FINISH, with 1 of 3 hosts restarted and node2, node3 left" in said and reason in said
    (result,) = fleet.latest()["failures"]
    assert (result["valid"], result["rolling"]["hosts_left"]) == (True, ["node2", "node3"])
    assert result["clean_s"] == pytest.approx(9, abs=1.5) and result["ended"] - result["started"] < 60
    assert (len(list_stops(fleet)), fleet.condition()) == (1, before)
    stored = Run(Path(fleet.latest()["folder"]))
    assert summary.answer(stored.failures).outlook == "open"
    assert studies.list_unjudged(stored) == [f"{result['name']}: the rolling restart did not finish"]


def test_a_resumed_run_repeats_a_restart_that_did_not_finish(fleet):
    fleet.when(lambda: fleet.ceph.down, lambda: setattr(fleet.ceph, "can_spare_osds", False))
    fleet.fails("benchmark", rolling(max_recovery=20))
    fleet.ceph.can_spare_osds = True
    fleet.succeeds("benchmark", rolling(max_recovery=20))
    (run,) = fleet.runs()
    (result,) = fleet.latest()["failures"]
    assert (run["status"], len(result["rolling"]["turns"])) == ("complete", 3)


def test_a_host_whose_osds_do_not_come_back_is_the_last(fleet, monkeypatch):
    monkeypatch.setattr(stand_in, "BOOT_S", 100)
    said = fleet.fails("benchmark", {**rolling(max_recovery=20), "run": {"retries": 0}})
    assert "not all of osd.0 on node1 came up again" in said
    assert (len(list_stops(fleet)), fleet.ceph.down) == (1, [])


@pytest.mark.parametrize(("cut", "down"), [("ctrl_c", "osd.0"), ("kill", "osd.1"), ("kill", "osd.2")])
def test_the_host_that_is_down_comes_back_after_an_abort_or_a_crash(fleet, cut, down):
    before = fleet.condition()
    fleet.when(lambda: fleet.ceph.down == [down], getattr(fleet, cut))
    fleet.fails("benchmark", rolling(down=60))
    stops = len(list_stops(fleet))
    cut_at = fleet.clock.now
    fleet.succeeds("abort")
    assert fleet.clock.now - cut_at < 120, "the host's own timer may have done it"
    assert (len(list_stops(fleet)), fleet.ceph.most_down_ever, fleet.condition()) == (stops, 1, before)


def test_beside_production_an_osd_that_fails_after_its_restart_ends_all_restarts(existing):
    existing.when(lambda: existing.ceph.down == ["osd.1"], lambda: existing.ceph.stop(["osd.0"]))
    said = existing.fails("benchmark", {**rolling(down=10), **ALLOWED})
    assert "health has worsened" in said and "osd.0 did not stay up" in said
    assert (len(list_stops(existing)), existing.ceph.down) == (2, ["osd.0"])


def test_an_existing_cluster_must_allow_it_and_is_left_as_found(existing):
    assert "name restart_osds in" in existing.fails("benchmark", {**rolling(), "existing": {"allow": ["stop_osds"]}})
    before = existing.condition()
    existing.succeeds("benchmark", {**rolling(), **ALLOWED})
    assert (len(list_stops(existing)), existing.condition()) == (3, before)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (rolling(), "workloads.upgrade.failure: pool vms (size 2, min_size 2) would stop serving"),
        ({**rolling(), "pools": {"cephra": {"size": 1}}}, "pool cephra has one replica"),
        (rolling(hosts=["node9"]), "`hosts` names node9, but the minions with OSDs are node1, node2, node3"),
        (rolling(kill=True), "goes with neither `kill` nor `rebuild`"),
        (rolling(down="10m"), "`down` is 5m at most"),
    ],
)
def test_the_check_refuses_what_the_cluster_could_not_serve_through(fleet, settings, words):
    fleet.ceph.restart_obstacles = ["pool vms (size 2, min_size 2) would stop serving I/O during the restart of node1"]
    assert words in fleet.fails("check", settings)
    assert list_stops(fleet) == []


def test_a_host_without_a_minion_is_not_silently_left_out(fleet):
    fleet.ceph.osd_hosts["stranger"] = [3]
    assert "the site has none on stranger" in fleet.fails("check", rolling())
    fleet.succeeds("check", rolling(hosts=["node1", "node2"]))
