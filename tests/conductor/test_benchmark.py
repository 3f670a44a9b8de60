"""Sweeps and searches, and what becomes of a point that goes wrong."""

import re
from pathlib import Path

import pytest

from cephra.diagnosis.analysis import Analysis
from cephra.results.run import Run
from cephra.run.sampling import replay
from cephra.stats.doubts import FROM_CACHE
from cephra.tools.results import PERCENTILES, compute_percentile, unpack_histogram
from cephra.verdicts import gate
from conductor import programs
from conductor.ceph import Refusal
from conductor.fleet import FAILURE, RADOS, RBD, only

FILL = 1
"""The loads before a first rbd point."""


def test_a_whole_benchmark_ends_valid_and_is_reported(fleet):
    before = fleet.condition()
    said = fleet.succeeds("benchmark")
    run = fleet.latest()
    assert run["status"] == "complete"
    assert [point["tool"] for point in run["points"]] == ["rbd"] * 6 + ["rados"] * 3
    page = Path(run["folder"], "report.html").read_text()
    for point in run["points"]:
        passed = {check["name"] for check in point["checks"] if check["passed"]}
        assert point["valid"] and passed >= {"tools", "clients", "start", "osds", "pgs", "counters"}
        assert point["workload"] in said and point["workload"] in page
    # Three clients at depth 1, with 1.02 ms an I/O.
    assert run["points"][0]["read"]["iops"] == pytest.approx(2940, rel=0.01)
    assert fleet.condition() == before


def test_the_run_folder_gives_back_every_series_that_was_sent(fleet):
    fleet.fired.clear()
    fleet.succeeds("benchmark", only(writes=RBD, outage=FAILURE))
    replayed = [sample for batch in replay.replay_in_batches(Run(Path(fleet.latest()["folder"]))) for sample in batch]
    sent = [sample for _, event in fleet.fired for sample in event["points"]]
    assert sent and [sample for sample in sent if sample not in replayed] == []


def test_points_are_measured_on_a_cluster_that_is_held_still_and_the_owners_flag_stays(fleet):
    fleet.ceph.flags.add("noscrub")
    seen = []
    fleet.at("cephra_load.run", lambda job: seen.append(fleet.condition()), nth=FILL + 1)
    fleet.succeeds("benchmark", only(writes={**RBD, "read_ahead": "1MiB"}))
    assert (seen[0]["flags"], seen[0]["node2"][0]) == ({"noscrub", "nodeep-scrub"}, 2**20)
    assert (fleet.ceph.flags, fleet.minions["node2"].read_ahead) == ({"noscrub"}, None)


def test_a_dry_run_changes_nothing_and_a_cluster_that_is_not_as_planned_is_refused(fleet):
    assert "would measure 9 points" in fleet.succeeds("benchmark", test=True)
    assert fleet.runs() == []
    assert "not as planned" in fleet.fails("benchmark", {"pools": {"cephra": {"size": 3}}})
    assert not [job for job in fleet.jobs if job.function.startswith("cephra_load.")]


def test_a_search_finds_the_most_iops_within_the_limit(fleet):
    said = fleet.succeeds("benchmark", only(limited={**RBD, "queue_depth": 64, "latency_limit": {"mean": "2ms"}}))
    run = fleet.latest()
    (search,), (answer,) = run["searches"], run["points"]
    assert (search["status"], search["answer"], answer["role"]) == ("found", answer["name"], "confirmation")
    # By `Ceph.speed`, each of the three clients gets 4,340 IOPS at 2 ms.
    assert search["iops"] == pytest.approx(13020, rel=0.05) and answer["write"]["lat_mean_s"] <= 0.002
    assert search["text"] in " ".join(said.split())


def test_a_search_that_was_killed_goes_on_from_its_steps(fleet):
    settings = only(limited={**RBD, "queue_depth": 64, "latency_limit": {"mean": "2ms"}})
    fleet.at("cephra_load.run", fleet.kill, nth=FILL + 3)
    fleet.fails("benchmark", settings)
    steps = [step["id"] for step in fleet.latest()["searches"][0]["steps"]]
    fleet.succeeds("benchmark", settings)
    ((search,),) = [run["searches"] for run in fleet.runs()]
    assert search["status"] == "found" and len(steps) == 2
    assert [step["id"] for step in search["steps"]][:2] == steps


def test_a_limit_that_no_load_meets_is_said(fleet):
    said = fleet.succeeds("benchmark", only(strict={**RBD, "latency_limit": {"p99": "0.1ms"}}))
    assert [search["status"] for search in fleet.latest()["searches"]] == ["unmet"]
    assert "No load meets the limit" in said


def restart_an_osd(fleet):
    fleet.ceph.stop(["osd.1"])
    fleet.ceph.start(["osd.1"])


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (restart_an_osd, "osd.1 did not stay up"),
        (lambda fleet: fleet.minions["node2"].go_silent(40), "node2: went silent during cephra_load.run"),
        (lambda fleet: fleet.restart(), "the Salt master went away"),
        (lambda fleet: fleet.ceph.serve("cephra", "write", -(10**4), 4096), "Ceph's counters allow"),
    ],
    ids=["OSD", "minion", "master", "counters"],
)
def test_an_invalid_point_is_tried_again(fleet, fault, reason):
    before = fleet.condition()
    fleet.at("cephra_load.run", lambda job: fleet.clock.after(3, lambda: fault(fleet)), nth=FILL + 1)
    assert "is invalid, and is tried again" in fleet.succeeds("benchmark", only(writes=RBD))
    run = fleet.latest()
    assert [(point["valid"], point["attempt"]) for point in run["points"]] == [(True, 2)]
    assert [reason in " ".join(first["problems"]) for first in run["retried"]] == [True]
    assert fleet.condition() == before


def test_a_point_that_stays_invalid_fails_the_run_and_is_all_that_is_resumed(fleet):
    def no_random_reads(argv, ceph):
        if "rand" in argv:
            raise Refusal("error during benchmark: (5) Input/output error")
        return (yield from programs.rados(argv, ceph))

    settings, before = only(objects=RADOS, writes=RBD), fleet.condition()
    fleet.programs["rados"] = no_random_reads
    assert "rados exited with 1: error during benchmark" in fleet.fails("benchmark", settings)
    run = fleet.latest()
    assert run["status"] == "failed" and fleet.condition() == before
    assert {point["workload"]: point["valid"] for point in run["points"]} == {"objects": False, "writes": True}
    fleet.programs["rados"] = programs.rados
    assert "after 1 measurement before the run was resumed" in fleet.succeeds("benchmark", settings)
    assert [(each["id"], each["status"]) for each in fleet.runs()] == [(run["id"], "complete")]


def test_a_silent_minion_is_named_by_the_check(fleet):
    fleet.minions["node3"].go_silent()
    assert "node3: the minion does not answer" in fleet.fails("benchmark")
    assert fleet.runs() == []


def test_a_minion_that_stays_silent_fails_the_run_and_is_put_right_once_it_is_back(fleet):
    before = fleet.condition()
    fleet.at("cephra_load.run", lambda job: fleet.minions["node3"].go_silent(300), nth=FILL + 1)
    said = fleet.fails("benchmark", only(writes={**RBD, "read_ahead": "1MiB"}))
    assert "node3: the minion did not answer within 60 s" in said and "Not all that the test changed" in said
    assert (fleet.ceph.flags, fleet.minions["node3"].read_ahead) == (set(), 2**20)
    fleet.clock.sleep(300)
    fleet.succeeds("check")
    assert fleet.condition() == before


def test_the_run_folder_has_the_debug_log_from_the_first_job_on(fleet):
    fleet.succeeds("benchmark", only(writes=RBD))
    log = Path(fleet.latest()["folder"], "debug.log").read_text()
    assert "node2: cephra_node.hello returned after" in log
    assert re.search(r"node3: `fio .*` took \d+\.\d\d s", log)


def refuse_to_release(fleet, monkeypatch):
    def refuse(fsid):
        raise Refusal("the monitors do not answer")

    monkeypatch.setattr(fleet.minions["node1"], "cephra_cluster__release", refuse)


def test_a_failed_restore_fails_the_command_is_in_the_run_and_is_not_forgotten(fleet, monkeypatch):
    before = fleet.condition()
    with monkeypatch.context() as patch:
        refuse_to_release(fleet, patch)
        said = fleet.fails("benchmark", only(writes=RBD))
        run = fleet.latest()
        assert run["status"] == "complete" and "noscrub" in run["not_restored"][0]
        for text in (said, Path(run["folder"], "report.html").read_text()):
            assert "When this run ended, not all was put back: noscrub" in text
        fleet.orchestrate("cluster")
        assert "noscrub" in fleet.ceph.flags
    fleet.succeeds("check")
    assert fleet.condition() == before


def test_a_restore_that_fails_once_is_done_before_the_run_ends(fleet):
    before = fleet.condition()
    fleet.at("cephra_cluster.release", fleet.minions["node1"].fail)
    fleet.succeeds("benchmark", only(writes=RBD))
    assert fleet.condition() == before and "not_restored" not in fleet.latest()


def test_a_return_that_another_minion_forged_counts_for_nothing(fleet):
    def forge(job):
        fleet.send("node1", f"salt/job/{job.jid}/ret/node1", {"return": True, "retcode": 0, "success": True})

    fleet.ceph.can_spare_osds = False
    for nth in range(1, 30):
        fleet.at("cephra_cluster.require_safe_to_stop", forge, nth)
    assert "node1: its job return was not signed with its key" in fleet.fails("benchmark", only(outage=FAILURE))
    assert not any(job.function == "cephra_cluster.stop_osds" for job in fleet.jobs)


def test_a_threshold_on_a_failure_test_is_judged(fleet):
    settings = only(outage=FAILURE, writes=RBD)
    fleet.succeeds("benchmark", {**settings, "acceptance": [{"workload": "outage", "min_iops": 1000}]})
    assert [each["verdict"] for each in fleet.latest()["acceptance"]] == ["met"]
    fleet.fails("benchmark", {**settings, "acceptance": [{"workload": "outage", "max_lat_mean_s": "1ms"}]})
    assert [each["verdict"] for each in fleet.latest()["acceptance"]] == ["missed"]


def test_a_best_point_that_the_paper_lacks_cannot_be_judged_and_is_no_pass(fleet):
    settings = only(writes={**RBD, "queue_depth": [1, 4]}, reads={**RBD, "mode": "randread"})
    rows = {"writes": [{"queue_depth": 1, "iops": 100}], "reads": [{"queue_depth": 4, "iops": 100}]}
    said = fleet.fails(
        "benchmark", {**settings, "published": rows, "acceptance": [{"best": True, "min_percent_of_paper": 90}]}
    )
    assert [each["verdict"] for each in fleet.latest()["acceptance"]] == ["cannot be judged", "met"]
    assert "CANNOT BE JUDGED" in said and "the paper has no figure for it" in said
    assert "Not accepted: cannot be judged" in Path(fleet.latest()["folder"], "report.html").read_text()


def test_a_threshold_that_is_met_from_the_cache_is_no_pass_and_the_warning_is_given_once(fleet):
    settings = only(reads={**RBD, "mode": "randread"}, objects=RADOS, fresh={**RADOS, "mode": "write"})
    said = fleet.succeeds("benchmark", {**settings, "acceptance": [{"min_iops": 1}]})
    assert FROM_CACHE not in said
    fleet.ceph.counters.update({f"osd.{number}": {"buffer_hits": 1.0} for number in range(3)})
    said = fleet.fails("benchmark", {**settings, "acceptance": [{"min_iops": 1}]})
    verdicts = [each["verdict"] for each in fleet.latest()["acceptance"]]
    assert verdicts == ["cannot be judged", "cannot be judged", "met"]
    assert "100% of its reads came from a cache" in said and said.count(FROM_CACHE) == 1
    analysis = Analysis(Run(Path(fleet.latest()["folder"])))
    checked = gate.check(analysis, gate.get_own_thresholds(analysis), lambda name: [])
    assert [each["text"] for each in checked["outcomes"]] == [each["text"] for each in fleet.latest()["acceptance"]]
    page = Path(fleet.latest()["folder"], "report.html").read_text()
    assert page.count(FROM_CACHE) == 1 and "Caches may flatter" not in page
    fleet.succeeds("benchmark", {**settings, "acceptance": [{"min_iops": 1, "allow_cache": True}]})


def test_results_keep_their_histograms_for_the_summary(fleet):
    fleet.succeeds("benchmark", only(writes=RBD))
    (point,) = fleet.latest()["points"]
    histogram = unpack_histogram(point["write"]["lat_bins"])
    assert compute_percentile(histogram, PERCENTILES["lat_p99_s"]) == point["write"]["lat_p99_s"]


def test_a_run_that_has_lost_a_result_is_not_complete(fleet):
    fleet.succeeds("benchmark", only(writes={**RBD, "queue_depth": [1, 4]}))
    (lost,) = fleet.home.glob("runs/*/results/0000002*")
    lost.unlink()
    run = fleet.latest()
    assert run["status"] == "damaged" and f"has lost 1 result ({lost.stem})" in run["error"]


def test_a_refused_benchmark_leaves_no_run_and_a_labelled_one_keeps_its_labels_and_logo(fleet):
    runs = fleet.home / "runs"
    fleet.fails("benchmark", only(writes=RBD) | {"ceph": {"config": {"osd": {"osd_op_num_shards": 3}}}})
    assert list(runs.iterdir()) == []
    (logo := fleet.home / "logo.png").write_bytes(b"a logo")
    fleet.succeeds("benchmark", only(writes=RBD) | {"run": {"labels": {"commit": "a1"}}, "report": {"logo": str(logo)}})
    assert fleet.latest()["labels"] == {"commit": "a1"}
    assert "base64,YSBsb2dv" in Path(fleet.latest()["folder"], "report.html").read_text()
