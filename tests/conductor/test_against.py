"""With `benchmark.against`, a run repeats what is undecided, and ends with the verdict."""

import collections
import json
import shutil

import pytest
from typer.testing import CliRunner

from cephra.cli import app
from conductor.fleet import FAILURE, RBD, only

BASELINE = "label:role=baseline"
WRITES = "writes clients=3 qd=4"
READS = "reads clients=3 qd=8"
WORKLOADS = {"writes": RBD, "reads": {**RBD, "mode": "randread", "queue_depth": 8}}


def plan(labels=None, workloads=WORKLOADS, **benchmark):
    settings = only(**workloads)
    settings["benchmark"] |= benchmark
    settings["run"] = {"labels": labels or {}, "probes": False}
    return settings


def night(against=BASELINE, **benchmark):
    return plan(against=against, min_effect=5, **benchmark)


def measure_baseline(fleet, **benchmark):
    fleet.succeeds("benchmark", plan({"role": "baseline"}, **benchmark))
    return fleet.latest()["id"]


def measure_noisy_baseline(fleet, **benchmark):
    """Make five baseline runs whose reads differ between iterations, and not from run to run. Newest first."""
    pace_reads(fleet, 1.015, 0.985)
    first = measure_baseline(fleet, iterations=2, **benchmark)
    copies = [f"{first}-{number}" for number in (4, 3, 2, 1)]
    for copy in copies:
        shutil.copytree(fleet.home / "runs" / first, fleet.home / "runs" / copy)
    return [*copies, first]


def pace_reads(fleet, *speeds):
    """Have each load of reads from now on run at the next of these speeds. The last one stays."""
    loads_before = count_read_loads(fleet)

    def speed(depth, block_size, most_iops=None):
        iops, latency_s = type(fleet.ceph).speed(fleet.ceph, depth, block_size, most_iops)
        if depth != WORKLOADS["reads"]["queue_depth"] or block_size != 4096:
            return iops, latency_s
        share = speeds[min(count_read_loads(fleet) - loads_before, len(speeds)) - 1]
        return round(iops * share), latency_s / share

    fleet.ceph.speed = speed


def count_read_loads(fleet):
    return sum(job.function == "cephra_load.run" and "randread" in str(job.arguments) for job in fleet.jobs)


def count_iterations(run):
    return collections.Counter(point["name"] for point in run["points"] if point["valid"])


def list_ends(run):
    return {point["name"]: point["end"] for point in run["repeats"]}


@pytest.fixture
def cephra(fleet, monkeypatch):
    monkeypatch.chdir(fleet.home)
    return lambda *arguments: CliRunner().invoke(app, arguments)


def test_a_quiet_night_measures_each_point_once_and_lacks_nothing(fleet, cephra):
    baseline = measure_baseline(fleet)
    said = fleet.succeeds("benchmark", night(iterations=3))
    run = fleet.latest()
    assert count_iterations(run) == {WRITES: 1, READS: 1} and len(run["spared"]) == 4
    assert (run["against"]["runs"], run["against"]["verdict"]) == ([baseline], "met")
    assert "2 measurements decided 2 of 2 points." in said
    page = (fleet.home / "runs" / run["id"] / "report.html").read_text()
    assert "Of 2 planned measurements, 2 are valid" in page
    for text in (said, page, cephra("show", "latest").output):
        assert "Within 5% of the baseline in 2 points." in text
    assert cephra("check").exit_code == 0
    assert "benchmark.min_effect" not in [deviation["key"] for deviation in run["deviations"]]


def test_a_workload_that_only_the_baseline_has_is_no_pass_and_stays_anonymous(fleet, cephra, tmp_path):
    baseline = measure_baseline(fleet, workloads={**WORKLOADS, "initech": RBD})
    elsewhere = shutil.move(fleet.home / "runs" / baseline, tmp_path / "globex")
    assert "in 1 of 3 points: initech" in fleet.fails("benchmark", night(str(elsewhere)))
    assert cephra("check").exit_code == 4
    report = cephra("report", "--anonymous", "--format", "markdown", "--output", "-").output
    assert "Against the baseline" in report and "in 1 of 3 points" in report
    assert "initech" not in report and "globex" not in report


def test_a_plain_loss_fails_at_once_and_a_later_check_keeps_to_the_same_baseline(fleet, cephra):
    baseline = measure_baseline(fleet)
    pace_reads(fleet, 0.6)
    assert f"Slower than the baseline in 1 of 2 points: {READS}." in fleet.fails("benchmark", night())
    run = fleet.latest()
    assert (run["status"], count_iterations(run)) == ("complete", {WRITES: 1, READS: 1})
    measure_baseline(fleet)
    checked = cephra("check", run["id"], "--json")
    assert (checked.exit_code, json.loads(checked.stdout)["against"]) == (3, baseline)
    shutil.rmtree(fleet.home / "runs" / baseline)
    assert "is gone" in str(cephra("check", run["id"]).exception)


def test_only_the_undecided_point_is_repeated_and_a_resumed_run_keeps_its_baseline(fleet, cephra):
    baseline = measure_noisy_baseline(fleet)
    pace_reads(fleet, 0.94, 1.02)
    fleet.at("cephra_load.run", fleet.ctrl_c, nth=3)
    assert "repeating 1 undecided point" in fleet.fails("benchmark", night())
    shutil.copytree(fleet.home / "runs" / baseline[0], fleet.home / "runs" / f"{baseline[0]}-newer")
    assert f"{READS} #2:" in fleet.succeeds("benchmark", night())
    run = fleet.latest()
    assert run["resumed"] and run["against"]["runs"] == baseline
    assert count_iterations(run)[WRITES] == 1 and count_iterations(run)[READS] > 1
    assert set(list_ends(run).values()) == {"decided"} and cephra("check").exit_code == 0


def test_repeats_end_with_the_budget_which_shortens_no_point(fleet, cephra):
    measure_noisy_baseline(fleet, runtime=20)
    pace_reads(fleet, 0.94)
    began = fleet.clock.now
    said = fleet.fails("benchmark", night(iterations=3, runtime=20, budget="90s"))
    run = fleet.latest()
    assert run["ended"] - began < 90 and {point["runtime_s"] for point in run["points"]} == {20}
    assert count_iterations(run) == {WRITES: 1, READS: 2} and list_ends(run)[READS] == "budget"
    assert "as the budget has no time for another iteration" in said
    assert (run["against"]["verdict"], cephra("check").exit_code) == ("cannot be judged", 4)


def test_nothing_is_repeated_that_drift_between_the_baseline_runs_hides(fleet):
    for speed in (1.2, 0.8, 1):
        pace_reads(fleet, speed)
        measure_baseline(fleet)
    said = fleet.fails("benchmark", night(budget="1h"))
    run = fleet.latest()
    assert count_iterations(run)[READS] == 1 and list_ends(run)[READS] == "hopeless"
    assert f"as more iterations cannot settle it: {READS}" in said


def test_thresholds_and_failure_tests_keep_their_iterations_and_faults_come_after_the_repeats(fleet):
    workloads = {**WORKLOADS, "outage": FAILURE}
    measure_noisy_baseline(fleet, workloads=workloads)
    pace_reads(fleet, 0.94, 1.02)
    settings = night(workloads=workloads, iterations=2)
    fleet.orchestrate("benchmark", {**settings, "acceptance": [{"workload": "writes", "min_iops": 1}]})
    run = fleet.latest()
    assert count_iterations(run)[WRITES] == 2 and len(run["failures"]) == 2 and count_iterations(run)[READS] > 1
    assert max(point["ended"] for point in run["points"]) < run["failures"][0]["started"]


def test_what_cannot_serve_is_refused_before_any_load(fleet):
    def refusal(settings, stage="benchmark"):
        jobs_before = len(fleet.jobs)
        runs_before = len(fleet.runs())
        said = fleet.fails(stage, settings)
        assert len(fleet.runs()) == runs_before
        assert not any(job.function == "cephra_load.run" for job in fleet.jobs[jobs_before:])
        return said

    assert "against: null" in refusal(night("previous"), "check")
    fleet.succeeds("cluster", night())
    baseline = measure_baseline(fleet)
    assert "label:role=other" in refusal(night("label:role=other"))
    assert "no point in common" in refusal(night(workloads={"other": RBD}))
    assert "takes at least 1m20s before any repeat" in refusal(night(runtime=30, budget="60s"))

    said = fleet.succeeds("benchmark", night("previous", only=["writes"]), test=True)
    assert f"This run cannot pass, as its plan lacks 1 point of previous: {READS}" in said
    assert "in about 6.5s, or up to 26s until they are decided" in said

    head = fleet.home / "runs" / baseline / "run.json"
    head.write_text(json.dumps({**json.loads(head.read_text()), "status": "aborted"}))
    assert f"{baseline} is aborted" in refusal(night(baseline))
