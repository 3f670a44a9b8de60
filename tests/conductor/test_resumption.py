"""The same command goes on with a run that was cut off."""

import pytest

from conductor.fleet import RADOS, RBD, only

POINTS = only(writes={**RBD, "queue_depth": [1, 4], "runtime": 10, "read_ahead": "1MiB"}, objects=RADOS)
LAST_LOAD = 5
"""The images are filled, two points measured, and objects written before it."""


def cut_off(fleet, cut="ctrl_c"):
    fleet.at("cephra_load.run", getattr(fleet, cut), nth=LAST_LOAD)
    fleet.fails("benchmark", POINTS)
    return fleet.latest()


@pytest.mark.parametrize(("cut", "judged"), [("ctrl_c", 2), ("kill", 1)])
def test_finished_points_are_kept_and_not_measured_again(fleet, cut, judged):
    """Ctrl-C waits the few seconds for the last verdict. A point that was killed before its own is not finished."""
    before = fleet.condition()
    first = cut_off(fleet, cut)
    assert (first["status"], [point["valid"] for point in first["points"]]) == ("interrupted", [True, judged == 2])
    assert (fleet.condition() == before) == (cut == "ctrl_c")
    assert f"resuming run {first['id']}" in fleet.succeeds("benchmark", POINTS)
    (run,) = fleet.runs()
    assert run["status"] == "complete" and run["points"][:judged] == first["points"][:judged]
    assert [point["valid"] for point in run["points"]] == [True] * 3 and len(run["retried"]) == 2 - judged
    assert fleet.condition() == before


@pytest.mark.parametrize(
    ("change", "undo", "said"),
    [
        (
            lambda ceph: ceph.set_option("osd debug_osd", "20/20"),
            lambda ceph: ceph.set_option("osd debug_osd", None),
            "option osd debug_osd was absent and is 20/20",
        ),
        (
            lambda ceph: setattr(ceph, "version", "20.2.5"),
            lambda ceph: setattr(ceph, "version", "20.2.4"),
            "version of the osds was 20.2.4 and is 20.2.5",
        ),
        (lambda ceph: ceph.lives.update({"osd.3": 1}), lambda ceph: ceph.lives.pop("osd.3"), "osd.3 was absent"),
    ],
    ids=["option", "version", "OSD"],
)
def test_a_run_does_not_go_on_on_a_changed_cluster_until_that_is_undone(existing, change, undo, said):
    first = cut_off(existing)
    change(existing.ceph)
    assert said in existing.fails("benchmark", POINTS)
    assert existing.latest()["points"] == first["points"]
    undo(existing.ceph)
    existing.succeeds("benchmark", POINTS)
    assert [(run["id"], run["status"]) for run in existing.runs()] == [(first["id"], "complete")]


def amid(fleet, nth, action):
    """A change in the ramp counts against the point before too, as the look after that one comes then."""
    fleet.at(
        "cephra_load.run", lambda job: fleet.when(lambda due=fleet.clock.now + 5: fleet.clock.now > due, action), nth
    )


def test_a_change_during_a_point_spoils_it_and_ends_the_run(fleet):
    before = fleet.condition()
    amid(fleet, 3, lambda: fleet.ceph.set_option("osd debug_osd", "20/20"))
    assert "The cluster has changed since the first point" in fleet.fails("benchmark", POINTS)
    assert [point["valid"] for point in fleet.latest()["points"]] == [True, False]
    fleet.ceph.set_option("osd debug_osd", None)
    assert fleet.condition() == before


def test_an_option_that_came_and_went_within_a_point_has_it_tried_again(fleet):
    amid(fleet, 3, lambda: [fleet.ceph.set_option("osd debug_osd", value) for value in ("20", None)])
    assert "changed during the point: option osd debug_osd was set" in fleet.succeeds("benchmark", POINTS)
    assert len(fleet.latest()["retried"]) == 1


def test_what_ceph_sets_by_itself_is_a_doubt_and_no_reason_to_stop(fleet):
    fleet.at("cephra_load.run", lambda job: fleet.ceph.set_option("osd/host:node1 osd_memory_target", "5"), nth=2)
    fleet.succeeds("benchmark", POINTS)
    assert "Ceph has tuned itself: option osd/host:node1" in " ".join(fleet.latest()["summary"][1]["doubts"])


def test_an_edit_of_the_site_does_not_reach_the_minions_of_a_run(fleet):
    def size():
        return fleet.pillar_of("node1", {})["minion"]["admin"]["pools"]["cephra"]["size"]

    seen = []
    fleet.at("cephra_node.inventory", lambda job: fleet.site.update(pools={"cephra": {"size": 3}}))
    fleet.at("cephra_load.run", lambda job: seen.append(size()))
    fleet.succeeds("benchmark", only(writes=RBD))
    assert (seen, size()) == ([2], 3)


def test_a_dry_runs_settings_reach_no_highstate(fleet):
    seen = []
    fleet.at(
        "state.apply",
        lambda job: seen.extend(fleet.pillar_of("node1", given) for given in ({}, job.arguments["pillar"])),
    )
    fleet.succeeds("cluster", {"pools": {"cephra": {"size": 3}}}, test=True)
    assert [pillar["pools"]["cephra"]["size"] for pillar in seen] == [2, 3]


def test_a_state_run_that_outlives_its_command_gets_no_settings(fleet):
    fleet.at("state.apply", fleet.kill)
    fleet.fails("cluster")
    with pytest.raises(AssertionError, match="as its command has ended"):
        fleet.pillar_of("node1", next(job for job in fleet.jobs if job.function == "state.apply").arguments["pillar"])


def test_other_settings_do_not_resume_it_and_a_fresh_run_leaves_it(fleet):
    fleet.at("cephra_load.run", fleet.ctrl_c, nth=LAST_LOAD)
    fleet.fails("benchmark", POINTS)
    assert "is unfinished, and its settings differ" in fleet.fails("benchmark", only(writes=RBD))
    fleet.succeeds("benchmark", {**only(writes=RBD), "run": {"fresh": True}})
    assert [run["status"] for run in fleet.runs()] == ["complete", "interrupted"]
