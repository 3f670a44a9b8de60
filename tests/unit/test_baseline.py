"""The gate against a baseline: what passes, what fails, which runs are pooled, and what it says."""

import dataclasses
import functools
import gzip
import json
import random
import shutil
from pathlib import Path
from xml.etree import ElementTree

import gate as simulated
import made_up
import pytest
from support import command

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.model.results import Check
from cephra.ra.sections.acceptance import Threshold
from cephra.report.documents import gate_report, junit
from cephra.results import record
from cephra.results.recorder import Recorder
from cephra.results.run import Run
from cephra.results.seconds import read_seconds
from cephra.stats import iterations
from cephra.studies.search.crossing import Crossing
from cephra.verdicts import baseline, effects, gate, limit, regression
from cephra.verdicts.measured import MeasuredRun, MeasuredTest

SAMPLES = Path(__file__).parents[1] / "fixtures" / "samples-of-a-point.jsonl.gz"
POINT = simulated.make_point(0, 16)
SCRUBBING = Check("scrubbing", None, "scrubbing went on")
STEADY = [1000, 1005, 995]
LABEL = "label:role=baseline"


def measure(rates, tails_ms=None, ios=None, point=POINT, seconds=None, **fields):
    """Give one point's test with an iteration for each rate."""
    results = []
    for number, iops in enumerate(rates):
        result = simulated.make_result(point, number + 1, iops, tails_ms[number] / 1000 if tails_ms else 0.026)
        if ios:
            result.read["ios"] = ios
        results.append(dataclasses.replace(result, **fields))
    return MeasuredTest("", results, read_seconds=lambda: seconds or {})


def search(iops, error=0.005, **fields):
    step = dataclasses.replace(simulated.make_result(POINT, 1, 500, 0.005), name=f"step {iops}", search="oltp p99<=5ms")
    return MeasuredTest("", [step], Crossing(POINT, iops, error, 8, **fields))


def as_run(name, *tests):
    by_key = {iterations.make_test_key(test.point, test.results[0].search): test for test in tests}
    return MeasuredRun(name, {key: dataclasses.replace(test, run=name) for key, test in by_key.items()})


def compare(later, *earlier):
    return regression.compare_measured(
        as_run("later", later), [as_run(f"b{n}", test) for n, test in enumerate(earlier)]
    )


def judge(later, *earlier, allowed=0.05):
    """Give the exit code, and the judgement of each figure."""
    judgements = compare(later, *earlier).judge(allowed)
    return simulated.find_exit_code(judgements), {judgement.figure: judgement for judgement in judgements}


def at_levels(*levels):
    return [measure([rate * level / 1000 for rate in STEADY]) for level in levels]


def test_a_loss_that_a_noisy_baseline_could_hide_does_not_pass():
    code, judged = judge(measure([5202, 5200, 5204]), measure([5500, 10900, 8218]))
    assert code == 4
    assert judged["iops"].verdict.text.startswith("IOPS 8,206 to 5,202, -36.6% (")
    assert judged["iops"].remedy.baseline_runs == 5


def test_equal_figures_do_not_pass_if_their_noise_could_hide_twice_the_limit():
    noisy = measure([900, 1000, 1100])
    assert judge(noisy, noisy)[0] == 4
    assert judge(noisy, noisy, allowed=0.3)[0] == 0


def test_one_iteration_is_judged_by_its_seconds():
    def once(iops):
        series = [iops * (1 + 0.02 * (-1) ** second) for second in range(50)]
        return measure([iops], seconds=dict.fromkeys(("iops", "lat_mean_s", "lat_p99_s"), series))

    assert [judge(once(iops), once(1000))[0] for iops in (1000, 850, 40)] == [0, 3, 3]
    assert [judge(measure([iops]), measure([1000]))[0] for iops in (1000, 850, 40)] == [4, 4, 3]


@pytest.mark.parametrize("runs", [1, 5])
@pytest.mark.parametrize("tails_ms", [(26, 26, 791), (30, 113, 700), (26,) * 7 + (2066,)])
def test_a_tail_that_rises_unevenly_does_not_pass(tails_ms, runs):
    later = measure([1000] * len(tails_ms), tails_ms)
    _, judged = judge(later, *[measure(STEADY, (25, 26, 27))] * runs)
    assert judged["iops"].verdict.met
    assert not judged["lat_p99_s"].verdict.met
    assert "p99 26 ms to 281 ms" in judged["lat_p99_s"].verdict.text


def test_stalls_do_not_hide_that_even_the_best_of_a_run_is_far_worse():
    stalling = measure([40, 2, 78])
    assert judge(stalling, measure(STEADY))[0] == 3
    rate, *_ = effects.judge_pairs(compare(stalling, measure(STEADY)).pairs, 0.05)
    assert (rate["verdict"], rate["high"] < -0.9) == ("worse", True)
    once = measure([40], seconds={"iops": [160, 0, 0, 0] * 2})
    assert judge(once, measure([1000], seconds={"iops": STEADY * 3}))[0] == 3

    code, judged = judge(measure([1000, 1000, 2]), measure(STEADY))
    assert (code, judged["iops"].remedy.advice) == (4, "find out why this run is far less even than the baseline")


def test_the_tail_has_a_tolerance_that_suits_its_noise_up_to_a_half():
    def pass_tail(factor, baseline_tails_ms):
        earlier = [measure(STEADY, [tail] * 3) for tail in baseline_tails_ms]
        return judge(measure(STEADY, [20 * factor] * 3), *earlier)[1]["lat_p99_s"].verdict.met

    assert [pass_tail(factor, [20] * 5) for factor in (1.08, 1.2)] == [True, False]
    assert pass_tail(1.2, [20, 18, 22, 19, 21])
    assert not pass_tail(1.6, [20, 10, 40, 15, 27])


def test_a_percentile_from_too_few_ios_does_not_pass():
    slow = [4, 4.02, 3.98]
    code, judged = judge(measure(slow, ios=160), measure(slow, ios=5000))
    assert (code, judged["lat_p99_s"].needs_more_ios) == (4, True)
    assert "too few I/Os" in judged["lat_p99_s"].verdict.text
    code, judged = judge(measure(slow, ios=5000), measure(slow, ios=160))
    assert (code, judged["lat_p99_s"].needs_more_ios) == (4, False)


def test_a_disturbed_baseline_can_show_a_loss_but_gives_no_pass():
    disturbed = measure(STEADY, checks=[SCRUBBING])
    code, judged = judge(measure(STEADY), disturbed)
    assert code == 4
    assert "the baseline was disturbed: scrubbing went on" in judged["iops"].verdict.text
    assert judge(*at_levels(500), disturbed)[0] == 3


@pytest.mark.parametrize(
    "unlike",
    [measure([600] * 3, checks=[SCRUBBING]), measure([600] * 3, point=dataclasses.replace(POINT, runtime_s=10))],
)
def test_a_run_that_was_disturbed_or_far_shorter_does_not_lower_the_baseline(unlike):
    earlier = [*at_levels(1000), unlike, *at_levels(1002, 998)]
    assert [judge(later, *earlier)[0] for later in at_levels(1000, 900)] == [0, 3]
    assert "Baseline run b1" in compare(measure(STEADY), *earlier).notes[0]


@pytest.mark.parametrize("level", [1200, 800])
def test_a_baseline_that_has_moved_is_held_to_its_new_level(level):
    earlier = at_levels(level, 1000, 1008, 995, 1003, 992)
    assert [judge(later, *earlier)[0] for later in at_levels(level, 0.9 * level)] == [0, 3]
    compared = compare(measure(STEADY), *earlier)
    assert compared.baseline_ids == ["b0"]
    assert "its 5 older runs only told the noise" in compared.notes[0]


def test_a_move_that_is_too_small_to_find_does_not_let_a_loss_from_the_newest_run_pass():
    earlier = at_levels(1060, 1000, 1020, 985, 1015, 980)
    assert len(compare(measure(STEADY), *earlier).baseline_ids) == 6
    code, judged = judge(*at_levels(975), *earlier)
    assert code == 4
    assert "its newest run is faster" in judged["iops"].verdict.text


def test_the_remedy_is_what_really_helps():
    scattered = [measure([level - 90, level, level + 90]) for level in (1000, 1010, 990, 1005, 995)]
    _, judged = judge(measure([910, 1000, 1090]), *scattered)
    assert judged["iops"].verdict.met is None
    more = judged["iops"].remedy.iterations
    assert dataclasses.replace(judged["iops"].evidence, iterations=more).decide()

    _, judged = judge(measure(STEADY), *at_levels(1000, 1100, 900, 1080, 930))
    assert judged["iops"].remedy.iterations is None
    assert "its runs drift by 8.9%" in judged["iops"].remedy.advice


def test_a_search_is_judged_by_its_crossing_under_its_own_name():
    earlier = [search(iops) for iops in (1000, 1010, 990, 1005, 995)]
    code, judged = judge(search(985), *earlier)
    assert (code, list(judged), judged["iops"].point) == (0, ["iops"], "oltp p99<=5ms")
    assert judge(search(850), *earlier)[0] == 3
    assert [judge(search(iops, is_upper_bound=True), *earlier)[0] for iops in (1000, 20)] == [4, 3]
    assert judge(search(1000), search(20, is_upper_bound=True))[0] == 4
    assert judge(search(1000), search(1000, latency_from="due"))[0] == 4


def test_a_gain_that_is_asked_for_must_be_shown():
    def judge_gain(rates):
        compared = compare(measure(rates), measure(STEADY))
        return compared.judge_share(iterations.make_test_key(POINT), 110).met

    assert [judge_gain(rates) for rates in ([1200, 1205, 1195], STEADY, [800, 1150, 1500])] == [True, False, None]


@pytest.mark.parametrize(("allowed", "excluded"), [(0, 0), (0.05, 0.1), (0.5, 0.75), (0.9, 0.95)])
def test_a_pass_rules_out_twice_the_limit_or_half_of_what_it_leaves(allowed, excluded):
    assert limit.set_limit("iops", allowed, usual_error=0) == pytest.approx((allowed, excluded))


def test_seeded_nights_rarely_pass_a_loss_or_fail_without_one():
    counts = simulated.count_exit_codes(simulated.Case(0.02, 0.01), (0, 0.1), nights=40, seed="test")
    assert counts[0][0] >= 36
    assert counts[0][3] <= 2
    assert counts[0.1][0] <= 2


def test_the_exit_code_does_not_depend_on_the_order_of_the_older_runs():
    chance = random.Random(1)
    case = simulated.Case(0.03, 0.015, baseline_runs=3)
    for _ in range(10):
        newest, *older = simulated.simulate_baseline(chance, case)
        tonight = simulated.simulate_run(chance, case, "tonight", loss=0.04)
        orders = ([newest, *older], [newest, *reversed(older)])
        assert (
            len({simulated.find_exit_code(regression.compare_measured(tonight, runs).judge(0.05)) for runs in orders})
            == 1
        )


# Stored runs


def store(runs, seed, role="baseline", only=("4k-random-read",), speed=0.93, **settings):
    benchmark = {"only": list(only), "limits": {"points": 2}}
    labels = {"labels": {"role": role}}
    return made_up.run(runs, seed, lambda _: speed, False, benchmark=benchmark, run=labels, **settings)


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Five baseline runs, and then a night."""
    runs = tmp_path_factory.mktemp("home") / "runs"
    return [*(store(runs, seed) for seed in range(5)), store(runs, 5, "nightly")]


@pytest.fixture
def copies(stored, tmp_path):
    runs = shutil.copytree(stored[0].folder.parent, tmp_path / "runs")
    return [runs / run.id for run in stored]


def find(folder, name=LABEL):
    return record.find_baselines(folder.parent, name, Run(folder))


def check(folder, name=LABEL, thresholds=()):
    find_baselines = functools.partial(find, folder)
    return gate.check(Analysis(Run(folder)), thresholds, find_baselines, find(folder, name) if name else [], 0.05)


def test_a_label_pools_all_its_runs_and_the_output_leads_to_the_answer(stored):
    home = stored[0].folder.parents[1]
    done = command("cephra", "check", "--against", LABEL, "--min-effect", "5", cwd=home)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-2:] == [
        "No point has lost more than 5%, and a loss of 10% is ruled out. Each p99 is within its own limit, of 10%.",
        f"PASS: run {stored[5].id} against {stored[4].id} and 4 older runs: 6 met",
    ]
    found = check(stored[5].folder)
    assert (found["baselines"], found["notes"]) == ([run.id for run in reversed(stored[:5])], [])
    assert found["outcomes"][0]["bounds"]["limit"] == pytest.approx(0.05)
    assert "are assumed to differ" in gate_report.as_markdown(check(stored[5].folder, "previous"))


def test_a_label_leaves_out_the_judged_run_later_ones_and_incomplete_ones(copies):
    Recorder.reopen(copies[1]).close("failed")
    assert [run.folder for run in find(copies[3])] == [copies[2], copies[0]]
    assert [run.folder for run in find(copies[0])] == [copies[4], copies[3], copies[2]]
    assert len(record.find_baselines(copies[0].parent, LABEL)) == 4
    with pytest.raises(CephraError, match="No other complete run"):
        find(copies[5], "label:role=nightly")


def test_a_label_that_two_clusters_share_names_the_runs_of_the_judged_one(copies):
    for folder, fsid in zip(copies, "aababa", strict=True):
        edit(folder / "run.json", lambda head, fsid=fsid: head.update(fsid=fsid))
    assert [run.folder for run in find(copies[5])] == [copies[3], copies[1], copies[0]]


def test_runs_from_before_an_upgrade_or_a_tuning_are_left_out_and_named(copies):
    edit(copies[0] / "run.json", lambda head: head.update(ceph_version="18.2.7"))
    edit(copies[1] / "settings.json", lambda settings: settings["ceph"].update(config={"osd": {"a": "1"}}))
    selected = baseline.select(find(copies[5]))
    assert [run.folder for run in selected.runs] == [copies[4], copies[3], copies[2]]
    assert f"in the settings under `ceph`: {copies[1].name}" in selected.notes[0]
    assert f"in the version of Ceph: {copies[0].name}" in selected.notes[1]


def test_an_incomplete_baseline_gives_no_pass(copies):
    Recorder.reopen(copies[4]).close("failed")
    assert check(copies[5], copies[4].name)["verdict"] == "cannot be judged"
    assert baseline.list_objections([Run(copies[4])]) == [f"baseline run {copies[4].name} is failed"]


def test_a_workload_of_the_baseline_that_the_run_lacks_is_no_pass(stored, tmp_path):
    wider = store(tmp_path, 6, only=["4k-random-read", "4m-object-write"])
    found = check(stored[5].folder, str(wider.folder))
    unjudged = {outcome["case"].split()[0] for outcome in found["outcomes"] if not outcome["met"]}
    assert (found["verdict"], unjudged) == ("cannot be judged", {"4m-object-write"})


def test_junit_keeps_its_names_and_shows_doubts_in_a_skipped_case(copies):
    def list_cases():
        found = check(copies[5], thresholds=[Threshold(best=True, min_iops=1, allow_cache=True)])
        cases = ElementTree.fromstring(junit.as_junit(found)).iter("testcase")
        return {(case.get("classname"), case.get("name")): case for case in cases}

    before = list_cases()
    for path in copies[5].glob("results/*qd=16*"):
        edit(path, lambda result: result["read"].update(iops=9e6, bytes_per_s=9e6 * 4096))
        edit(path, lambda result: result.update(notes=["it ran out"]))
    after = list_cases()
    assert ("cephra.threshold 1", "the best point of 4k-random-read") in before.keys() & after.keys()
    assert before.keys() <= after.keys()
    assert "it ran out" in after["cephra.doubt", "4k-random-read clients=100 qd=16"].find("skipped").text


def read_recorded_seconds(folder, content, iops=2225):
    (folder / "samples").mkdir()
    (folder / "samples" / "1.jsonl.gz").write_bytes(content)
    point = dataclasses.replace(POINT, name="small-reads clients=3 qd=16", ramp_s=1)
    result = simulated.make_result(point, 1, iops, 0.2)
    return read_seconds(Run(folder), dataclasses.replace(result, started=1798760184.539, samples="samples/1.jsonl.gz"))


def test_a_points_seconds_are_read_from_its_samples(tmp_path):
    seconds = read_recorded_seconds(tmp_path, SAMPLES.read_bytes())
    assert [round(iops) for iops in seconds["iops"]] == [2386, 2251, 2038, 2225]
    assert [round(1000 * tail) for tail in seconds["lat_p99_s"]] == [210, 226, 210]


@pytest.mark.parametrize(("iops", "rates"), [(2225, [2386, 2038, 2225]), (1660, [2386, 0, 2038, 2225])])
def test_a_missing_second_is_a_stall_only_if_the_result_bears_that_out(tmp_path, iops, rates):
    lines = [line for line in gzip.decompress(SAMPLES.read_bytes()).splitlines(True) if b'"iops":2251' not in line]
    seconds = read_recorded_seconds(tmp_path, gzip.compress(b"".join(lines)), iops)
    assert [round(rate) for rate in seconds["iops"]] == rates


def test_samples_that_are_spoilt_leave_the_seconds_unknown(tmp_path):
    assert read_recorded_seconds(tmp_path, b"no gzip") == {}
