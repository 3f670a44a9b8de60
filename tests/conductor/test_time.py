"""What saves hardware time: a budget, restarts side by side, and no wait for counters that can be asked for."""

import pytest

from conductor.fleet import RBD, only

CURVE = {**RBD, "queue_depth": [1, 2, 4, 8, 16, 32]}
SHARDS = {"ceph": {"config": {"osd": {"osd_op_num_shards": 2}}}}


def budgeted(budget, **more):
    settings = only(writes=CURVE, reads={**CURVE, "mode": "randread"}, **more)
    settings["benchmark"] |= {"budget": budget, "iterations": 3, "runtime": 10}
    return settings


def test_a_budget_keeps_the_headlines_finds_the_knees_and_says_what_it_left_out(fleet):
    began = fleet.clock.now
    fleet.at("cephra_load.run", fleet.ctrl_c, nth=4)
    fleet.fails("benchmark", budgeted("160s"))
    said = fleet.succeeds("benchmark", budgeted("160s"))
    (run,) = fleet.runs()
    assert 110 < fleet.clock.now - began < 170
    for workload in ("writes", "reads"):
        depths = [point["queue_depth"] for point in run["points"] if point["workload"] == workload]
        assert depths[0] == 32 and 8 in depths
    rows = {row[0]: row for row in run["conclusions"][0]["rows"]}
    assert rows["reads clients=3 qd=8"][-1] == "knee" and rows["reads clients=3 qd=32"][-1] == "peak"
    left_out = {name for name, row in rows.items() if row[1] == "left out"}
    assert left_out and len(left_out) + len(run["summary"]) == 12 and "its neighbours suggest" in said
    assert "planned measurements are valid" not in (fleet.home / "runs" / run["id"] / "report.html").read_text()


def test_a_budget_that_the_plan_fits_in_changes_nothing(fleet):
    settings = only(writes={**RBD, "queue_depth": [1, 2]})
    settings["benchmark"] |= {"budget": "1h", "iterations": 2}
    fleet.succeeds("benchmark", settings)
    assert [point["queue_depth"] for point in fleet.latest()["points"]] == [1, 1, 2, 2]


def test_a_tight_budget_shortens_the_points_and_one_too_tight_is_refused(fleet):
    fleet.succeeds("benchmark", budgeted("60s"))
    run = fleet.latest()
    assert {point["runtime_s"] for point in run["points"]} == {5}
    assert any(each["key"] == "benchmark.runtime" and each["actual"] == "5s" for each in run["deviations"])
    assert "too little for 4 headline points" in fleet.fails("benchmark", budgeted("30s", a=RBD, b=RBD))


@pytest.mark.parametrize(("foreign_bytes", "together"), [(0, [3]), (1, [1, 1, 1])])
def test_osds_restart_side_by_side_only_where_there_is_nobodys_data(fleet, foreign_bytes, together):
    fleet.ceph.foreign_bytes = foreign_bytes
    fleet.succeeds("cluster", SHARDS)
    assert [len(job.minions) for job in fleet.jobs if job.function == "cephra_cluster.restart_osds"] == together
    assert not fleet.ceph.restarts_due


@pytest.mark.parametrize(("answers", "least_s", "most_s"), [(True, 0, 4), (False, 9, 12)])
def test_the_last_verdict_waits_for_cephs_own_report_only_if_the_osds_cannot_be_asked(fleet, answers, least_s, most_s):
    if not answers:
        fleet.at("cephra_cluster.flush_stats", fleet.minions["node1"].fail)
    fleet.succeeds("benchmark", only(writes=RBD))
    (point,) = fleet.latest()["points"]
    assert point["valid"] and {"counters", "pgs", "cluster"} <= {check["name"] for check in point["checks"]}
    assert least_s < fleet.latest()["ended"] - point["ended"] < most_s


def test_a_dry_run_foresees_a_restart_only_for_an_option_that_takes_one(fleet):
    assert "would restart the OSDs" in fleet.succeeds("cluster", SHARDS, test=True)
    logging = {"ceph": {"config": {"osd": {"debug_osd": "0/0"}}}}
    assert "would restart" not in fleet.succeeds("cluster", logging, test=True)
