"""`cephra check`, labels and trends, on made-up runs."""

import functools
import json
import shutil
from xml.etree import ElementTree

import made_up
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command, planned, refused, succeeds

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.model.point import Point
from cephra.model.results import CephResult
from cephra.ra.sections.acceptance import Threshold
from cephra.report.documents import comparison_report, gate_report, junit, trend_report
from cephra.results import record
from cephra.results.nights import read_nights
from cephra.results.recorder import Recorder
from cephra.results.run import Run
from cephra.verdicts import changes, compare, effects, gate, pairing, trend
from cephra.verdicts.measured import MeasuredRun, MeasuredTest

ONLY = ["4k-random-read", "4m-object-write"]
NIGHTS = [0.93] * 5 + [0.7, 0.7]


def night(runs, seed, speed=0.93, benchmark=None, **settings):
    speeds = {"randread": speed, "write": 0.93}
    benchmark = {"only": ONLY, "limits": {"points": 2}, **(benchmark or {})}
    return made_up.run(runs, seed, lambda point: speeds[point.mode], False, benchmark=benchmark, **settings)


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Reads lose a quarter with the new firmware."""
    runs = tmp_path_factory.mktemp("home") / "runs"
    labels = [{"firmware": "new" if speed < 0.9 else "old", "night": n} for n, speed in enumerate(NIGHTS)]
    return [night(runs, n, speed, run={"labels": labels[n]}) for n, speed in enumerate(NIGHTS)]


def checked(run, thresholds=(), against=None, **options):
    thresholds = [Threshold(**each) for each in thresholds]
    find_run = functools.partial(record.find_baselines, run.folder.parent, judged=run)
    return gate.check(Analysis(Run(run.folder)), thresholds, find_run, [against] if against else [], **options)


def test_a_regression_exits_with_3_and_names_its_points_in_junit_and_markdown(nights, tmp_path):
    files = ["--junit", tmp_path / "junit.xml", "--markdown", tmp_path]
    done = command("cephra", "check", nights[5].id, "--against", "previous", *files, cwd=nights[0].folder.parents[1])
    assert done.returncode == 3, done.stderr
    assert done.stdout.splitlines()[-1].startswith(f"FAIL: run {nights[5].id} against {nights[4].id}: 6 missed")
    (suite,) = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "2", "0", "1"]
    failed = [case.get("name") for case in suite.iter("testcase") if case.find("failure") is not None]
    assert failed == ["4k-random-read clients=100 qd=16", "4k-random-read clients=100 qd=32"]
    assert "| run.labels.firmware | old | new |" in (tmp_path / "check.md").read_text()


def test_thresholds_that_were_written_later_judge_a_stored_run(nights, tmp_path):
    site = tmp_path / "limits.sls"
    site.write_bytes(b"\xef\xbb\xbfcephra:\r\n  acceptance:\r\n    - {workload: 4k-random-read, Min_IOPS: 1500000}\r\n")
    found = json.loads(succeeds(command("cephra", "check", nights[0].folder, "--site", site, "--json")))
    assert (found["verdict"], {each["rule"] for each in found["outcomes"]}) == ("met", {"threshold 1"})
    assert command("cephra", "check", nights[0].folder).returncode == 4
    own = night(tmp_path / "runs", 1, acceptance=[{"workload": "4k-random-read", "max_lat_p99_s": "1ms"}])
    assert command("cephra", "check", own.folder).returncode == 3


def test_compare_check_and_acceptance_agree(nights):
    for run, verdict in ((nights[1], "met"), (nights[6], "missed")):
        changed = compare.compare_runs([Analysis(nights[0]), Analysis(run)], 0.05)["changes"]
        worse = {c["point"] for c in changed if c["verdict"] == "worse"}
        for found in (
            checked(run, against=nights[0], smallest_effect=0.05),
            checked(run, [{"min_percent_of_run": 95, "run": "label:night=0"}]),
        ):
            assert found["verdict"] == verdict
            assert {each["point"] for each in found["outcomes"] if not each["met"]} == worse


def test_a_loss_within_the_noise_does_not_pass(nights):
    found = checked(nights[1], against=nights[0], smallest_effect=0)
    assert found["verdict"] == "cannot be judged"
    assert "The smallest loss that this run could have shown" in "\n".join(gate_report.as_text(found))


def test_what_cannot_be_judged_does_not_pass(nights, tmp_path):
    once = {"iterations": 1}
    before, after = night(tmp_path, 1, benchmark=once), night(tmp_path, 2, benchmark=once)
    assert checked(after, against=before)["next_step"] == "Measure with 3 iterations."
    wider = night(tmp_path, 3, benchmark={"limits": {"points": 3}})
    assert checked(wider, against=nights[0])["verdict"] == "cannot be judged"
    Recorder.reopen(wider.folder).close("failed", "fio said \x1b[31m<no>")
    found = checked(wider, [{"min_iops": 1}])
    assert "the run is failed" in ElementTree.fromstring(junit.as_junit(found)).find(".//error").get("message")
    assert checked(nights[0], [{"workload": "misspelt", "min_iops": 1}])["verdict"] == "cannot be judged"
    with pytest.raises(CephraError, match="is the run that is judged"):
        checked(nights[0], against=nights[0])


@pytest.mark.parametrize("name", ["settings.json", "inventory.json"])
def test_a_damaged_file_is_an_error_even_if_no_verdict_needs_it(nights, tmp_path, name):
    folder = shutil.copytree(nights[0].folder, tmp_path / "run")
    (folder / name).write_text("{")
    with pytest.raises(CephraError, match=name):
        checked(Run(folder))


def test_a_large_loss_that_noise_could_explain_does_not_pass(nights, tmp_path):
    speeds = iter([0.2, 0.9, 0.5] * 4)
    noisy = made_up.run(tmp_path, 1, lambda _: next(speeds), False, benchmark={"only": ONLY, "limits": {"points": 2}})
    assert checked(noisy, against=nights[0])["verdict"] == "cannot be judged"


def test_only_runs_the_named_workloads_on_the_whole_plans_data(nights):
    plan, whole = planned(ra="micron-9300", benchmark={"only": "4m-object-write"}), planned(ra="micron-9300")
    assert ({point.workload for point in plan.points}, plan.data) == ({"4m-object-write"}, whole.data)
    found = checked(nights[0], [{"workload": "4k-random-write", "min_iops": 1}, {"min_iops": 1}])
    assert {each["rule"] for each in found["outcomes"]} == {"threshold 2"}
    with pytest.raises(CephraError, match="did you mean 4k-random-read"):
        planned(ra="micron-9300", benchmark={"only": ["4k-random-raed"]})


def test_previous_and_labels_name_complete_runs_of_one_kind(nights, tmp_path):
    runs = shutil.copytree(nights[0].folder.parent, tmp_path / "runs")
    ids = [run.id for run in nights]
    assert [record.find(runs, name).id for name in ("Previous", "label:firmware = old")] == [ids[5], ids[4]]
    assert record.find(runs, "label:firmware=new", nights[6]).id == ids[5]
    Recorder.reopen(runs / ids[5]).close("failed")
    head = runs / ids[4] / "run.json"
    head.write_text(json.dumps({**json.loads(head.read_text()), "ra": "another"}))
    assert record.find(runs, "previous").id == ids[3]
    listed = succeeds(command("cephra", "runs", "--label", "firmware=new", "--json", cwd=tmp_path))
    assert [run["labels"]["night"] for run in json.loads(listed)] == ["6", "5"]
    refused(command("cephra", "show", "label:firmware", cwd=tmp_path), "should be KEY=VALUE")
    with pytest.raises(CephraError, match="No complete run like"):
        record.find(runs, "previous", nights[0])


def test_a_trend_marks_the_night_of_the_change_and_what_differed(nights):
    runs = nights[0].folder.parent
    summaries = read_nights(runs, None, [], 60, trend.summarise_night)
    found = trend.find_trend(summaries, 0.03, lambda run_id: Run(runs / run_id))
    marked = [(each["workload"], each["figure"], s["run"]) for each in found["series"] for s in each["shifts"]]
    assert marked == [("4k-random-read", figure, nights[5].id) for figure in ("iops", "lat_p99_s")]
    assert "run.labels.firmware: old to new" in "\n".join(trend_report.as_text(found))
    assert trend_report.as_html(found).count("<svg") == 2


def test_the_page_of_a_comparison_overlays_the_curves(nights):
    analyses = [Analysis(nights[0]), Analysis(nights[6])]
    page = comparison_report.as_html(compare.compare_runs(analyses, 0.03), analyses)
    assert (page.count("<svg"), page.count(">WORSE<")) == (2, 6)


@given(st.lists(st.tuples(*[st.lists(st.floats(1, 1e6), min_size=2, max_size=4)] * 2), min_size=1, max_size=5))
def test_an_interval_leaves_out_zero_exactly_when_the_change_exceeds_the_noise(pairs):
    def side(number):
        results = []
        verdict = {"valid": True, "problems": [], "started": 0, "ended": 1}
        for clients, pair in enumerate(pairs, 1):
            point = Point(str(clients), "w", "rados", "read", None, 4096, clients, 1, "cephra", 0, 60)
            for iops in pair[number]:
                rates = {"iops": iops, "lat_mean_s": None, "lat_p99_s": None}
                results.append(CephResult(point=point, name=point.name, workload="w", read=rates, **verdict))
        tests = changes.group_by_test(results)
        return MeasuredRun(str(number), {test: MeasuredTest(str(number), own) for test, own in tests.items()})

    for change in effects.judge_pairs(pairing.pair_figures([[side(0)]], side(1)), 0):
        assert (change["low"] <= 0 <= change["high"]) == (change["verdict"] == "noise")
