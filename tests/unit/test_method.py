"""The report's method, and its other fixed claims, say what the run recorded and not what was planned."""

import json
import shutil

import pytest
from recorded import Recorded
from support import FIXTURES

from cephra.diagnosis.analysis import Analysis
from cephra.report import views
from cephra.report.sections import cluster, front, method, settings
from cephra.results.run import Run

HOSTS = ["node1", "node2", "node3"]
NOTHING_DROPPED = {"held_still": True, "osd_caches_dropped": False, "page_caches_dropped": []}


@pytest.fixture
def recorded(tmp_path):
    run = Recorded("healthy", tmp_path)
    run.evidence = {}
    run.points = [result for result in run.results if result["kind"] == "ceph"]
    for point in run.points:
        point["drop_caches_s"] = 0.00001  # the time that it took to drop nothing
    return run


def method_of(recorded, **keys):
    for point in recorded.points:
        point.update(keys)
    return " ".join(method.describe_method(Analysis(recorded.write())))


def test_a_run_that_did_not_record_its_conditions_claims_none(recorded):
    said = method_of(recorded)
    assert "did not record the state of the caches." in said
    assert not any(claim in said for claim in ("dropped", "turned off", "written in full"))


@pytest.mark.parametrize(
    ("keys", "sentence"),
    [
        ({}, "No cache was dropped."),
        ({"osd_caches_dropped": True}, "dropped before every measurement. No host's page cache was dropped."),
        ({"page_caches_dropped": HOSTS[:1]}, "were not dropped. The page cache was dropped on 1 of 3 OSD and load"),
        ({}, "autoscaler were turned off for every measurement."),
        ({"held_still": False}, "autoscaler were left as found for every measurement."),
        ({"checks": [{"name": "scrubbing", "passed": None, "detail": ""}]}, "Scrubbing went on during every"),
        ({"ramp_s": 0}, "For every measurement, there was no ramp"),
        ({"options": {"image": "thin"}}, "New, empty images were used"),
        ({"latency_from": "due"}, "For every measurement, the rate was fixed"),
        ({}, "For every measurement, latency counts from when each I/O was issued."),
    ],
)
def test_the_conditions_are_those_of_the_results(recorded, keys, sentence):
    assert sentence in method_of(recorded, **NOTHING_DROPPED | keys)


def test_the_method_says_whether_the_drives_were_preconditioned(recorded):
    assert "no record of preconditioning" in method_of(recorded)
    for facts in recorded.files["inventory.json"]["hosts"].values():
        for drive in facts["drives"]:
            drive["preconditioning"] = None
    assert "The drives were not preconditioned." in method_of(recorded)


def test_a_resumed_run_claims_only_what_its_later_part_recorded(recorded):
    recorded.points[0].update(NOTHING_DROPPED, osd_caches_dropped=True, page_caches_dropped=HOSTS)
    assert f"caches were dropped before 1 of {len(recorded.points)} measurements." in method_of(recorded)


def test_rados_bench_has_no_histograms_and_markdown_says_so_too(recorded):
    recorded.results = [point for point in recorded.points if point["tool"] == "rados"]
    said = views.as_markdown(Analysis(recorded.write()))
    assert "the tool gave no percentiles" in said and "histograms" not in said


def test_the_table_and_the_iterations_are_of_what_was_measured(recorded):
    recorded.files["plan.json"]["iterations"] = 3
    recorded.results = recorded.points = recorded.points[:1]
    assert "has 1 valid iteration." in method_of(recorded, measured_s=2.0)
    (row,) = method.tabulate_workloads(recorded.write()).rows
    assert row[-1] == "2s"


def test_baselines_of_an_earlier_run_were_not_measured_by_this_one(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    analysis = Analysis(Run(folder))
    assert "bare drive" not in " ".join(method.describe_method(analysis))
    for path in folder.glob("results/*"):
        result = json.loads(path.read_text())
        if result["kind"] == "drive":
            del result["reused_from"]
            path.write_text(json.dumps(result))
    analysis = Analysis(Run(folder))
    assert "2 bare drives with fio and 1 network path" in " ".join(method.describe_method(analysis))


def test_a_cluster_that_was_never_built_is_only_planned(recorded):
    recorded.results = []
    del recorded.files["run.json"]["cluster"]
    analysis = Analysis(recorded.write())
    assert next(front.describe_test(analysis)).startswith("The plan has 3 OSDs")
    assert cluster.tabulate_cluster(analysis).header[0] == "planned cluster"


def test_hosts_that_ran_no_load_do_not_count(recorded):
    method_of(recorded, commands=[{"host": "node1", "argv": []}])
    assert "From 1 of these hosts" in " ".join(front.describe_test(Analysis(recorded.write())))


def test_options_that_an_existing_cluster_had_only_for_the_test_are_listed(recorded):
    recorded.files["inventory.json"]["cluster"] = json.loads((FIXTURES / "discovered-cluster.json").read_text())
    recorded.files["plan.json"] |= {"existing": True, "config": {"osd": {"osd_max_scrubs": "1"}}}
    assert ["osd", "osd_max_scrubs", "1, only during the test"] in settings.tabulate_ceph_options(recorded.write()).rows


def test_an_unfinished_experiment_does_not_claim_its_planned_rounds():
    run = Run(FIXTURES.parent / "conductor/released/d1beb45/experiment/runs/20270115-080000-lab")
    assert "planned rounds, 0 can be compared." in views.as_markdown(Analysis(run))
