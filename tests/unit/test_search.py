"""The search for a latency limit, on models and with a stand-in for the measuring; and fixed rates."""

import dataclasses
import itertools
import math
import random
import statistics

import made_up
import pytest
from hypothesis import given
from hypothesis import strategies as st
from latency_limit import CASES, Model, run_case, searched, simulate_crossing, true_iops
from support import planned

from cephra import studies
from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.model.results import CephResult, Labels
from cephra.report import results_csv, views
from cephra.results.recorder import Recorder
from cephra.run.measure import load_figures
from cephra.stats import iterations
from cephra.studies.search import interval
from cephra.studies.search.bracket import Bracket, Load, Trial
from cephra.studies.search.crossing import find_crossings
from cephra.studies.search.rate_bracket import RateBracket
from cephra.studies.search.result import SEARCHES
from cephra.studies.search.study import run_search

FINDER, BY_DEPTH, MODEL = RateBracket(64, 10, 8), Bracket(64, 10, 8), Model(40)
WORKLOAD = {"tool": "rbd", "mode": "randread", "block_size": "4k", "clients": 10, "queue_depth": [1, 64]}


def point_of(**more):
    (point,) = (p for p in planned(benchmark={"workloads": {"own": WORKLOAD | more}}).points if p.workload == "own")
    return point


@given(st.floats(0.15, 0.98), st.floats(10, 160))
def test_without_noise_it_lands_within_a_tenth_below_the_answer(share, knee):
    model = Model(knee)
    answer = share * model.iops(640)
    step, trials = searched(FINDER, model, model.tail(answer), random.Random())
    assert step.what == "found"
    assert 0.9 <= true_iops(FINDER, model, step.load) / answer <= 1 + 1e-9
    assert len(trials) <= 9


@given(st.integers(1, 256), st.booleans(), st.lists(st.tuples(st.floats(1, 1e6), st.floats(0.01, 100)), min_size=1))
def test_whatever_is_measured_it_ends_and_an_answer_has_met_the_limit_twice(deepest, has_rates, figures):
    finder, trials, figures = (RateBracket if has_rates else Bracket)(deepest, 3, 8), [], itertools.cycle(figures)
    while (step := finder.next_step(trials)).what in ("probe", "confirmation"):
        assert Load(1, 1) <= step.load <= Load(deepest)
        trials.append(Trial(step.load, *next(figures), step.what))
        assert len(trials) <= 24
    if step.load:
        assert {t.role for t in trials if t.load == step.load and t.meets_limit} == {"probe", "confirmation"}
        assert (step.load.rate < math.inf) is has_rates
    estimate = interval.estimate(trials, 3)
    assert 0 < estimate.lowest <= estimate.iops <= estimate.highest < math.inf
    assert 0 < estimate.error < math.inf


@pytest.mark.parametrize("name", ["noise of 3%", "10%, a flat curve", "10%, by depth"])
def test_the_interval_holds_the_truth_nine_times_in_ten(name):
    rows = {row.name.strip(): row.value for row in run_case(name, CASES[name], 50)}
    assert rows["intervals that hold the truth (%)"] >= 90
    assert rows["their reach to each side, median (%)"] < 30


def test_nights_of_an_unchanged_cluster_differ_by_no_more_than_their_searches_say():
    chance = random.Random(1)
    nights = [simulate_crossing(chance, 0.05) for _ in range(60)]
    spread = statistics.stdev(math.log(night.iops) for night in nights)
    assert spread < statistics.median(night.error for night in nights) < 3 * spread
    assert statistics.geometric_mean(night.iops for night in nights) == pytest.approx(700_000, rel=0.02)


def held(rate, share):
    return Trial(Load(64, rate), 10 * rate, share)


def test_the_interval_spans_a_gap_in_which_nothing_was_measured():
    estimate = interval.estimate([Trial(Load(64), 1000, 3), held(80, 900), *[held(40, 0.3)] * 5], 10)
    assert 400 < estimate.lowest < 520
    assert 620 < estimate.highest < 800


def test_a_lucky_step_does_not_carry_the_estimate_with_it():
    usual = [held(rate, (rate / 60) ** 2) for rate in (40, 55, 58, 62, 65, 70, 80)]
    assert interval.estimate([Trial(Load(64), 1000, 3), *usual, held(75, 0.98)], 10).iops == pytest.approx(
        600, rel=0.04
    )


def test_a_stall_that_only_a_held_rate_shows_leaves_no_answer():
    trials = []
    while (step := FINDER.next_step(trials)).load:
        strain = 0.9 if step.load.rate == math.inf else 190
        trials.append(Trial(step.load, min(10 * step.load.rate, 50_000), strain, step.what))
    assert step.what == "unmet"


@pytest.mark.parametrize("sustained", [0.2, 0.5, 0.7, 0.9])
def test_a_rate_that_is_not_reached_counts_as_over_the_limit(sustained):
    """The cluster sustains only a share of what the first step got. Beyond that, I/Os are seconds late."""
    trials, most = [Trial(Load(64), 50_000, 3)], sustained * 50_000
    while (step := FINDER.next_step(trials)).what in ("probe", "confirmation"):
        asked = 10 * step.load.rate
        trials.append(Trial(step.load, min(asked, most), 5000 if asked > most else 0.3 + 0.4 * asked / most, step.what))
    assert step.what == "found"
    assert 0.85 * most <= 10 * step.load.rate <= most


def test_a_search_by_depth_of_an_earlier_release_goes_on_by_rate():
    trials = [Trial(Load(64), 1000, 4), Trial(Load(8), 600, 0.5), Trial(Load(9, 65), 650, 0.9)]
    assert FINDER.next_step(trials) == ("probe", Load(64, 80))


def test_a_disturbed_probe_is_measured_again():
    trials = [Trial(Load(64), 1000, 4), Trial(Load(8), 600, 3), Trial(Load(2), 200, 0.3)]
    assert BY_DEPTH.next_step(trials) == ("probe", Load(8))
    assert BY_DEPTH.next_step([*trials, Trial(Load(8), 600, 0.7)]).load > Load(8)


def test_after_a_failed_confirmation_it_does_not_start_from_the_bottom():
    trials = [Trial(Load(64), 1000, 2), Trial(Load(20), 900, 0.9), Trial(Load(30), 950, 1.2)]
    assert BY_DEPTH.next_step([*trials, Trial(Load(20), 900, 1.1, "confirmation")]) == ("probe", Load(13))


def result_of(point, **fields):
    """Make a valid result with these fields, and let the point's study add its own."""
    result = CephResult(point, point.name, point.workload, **made_up.GOOD)
    return studies.add_figures(dataclasses.replace(result, **fields))


class ModelBench:
    """A run with the model's figures. `slower` and `repeats` multiply the tails of confirmations and repeats."""

    def __init__(self, runs, limit, slower=(), iterations=1, repeats=()):
        self.point = point_of(latency_limit={"p99": limit})
        self.folder = made_up.run(runs, baselines=False, benchmark={"limits": {"points": 1}, "iterations": 1}).folder
        self.recorder = Recorder.reopen(self.folder)
        self.keep_study_result = self.recorder.keep_study_result
        self.slower = {"probe": iter(()), "confirmation": iter(slower), "repeat": iter(repeats)}
        self.iterations = iterations
        self.measured = 0
        self.most_measured = math.inf
        self.warnings = []
        self.warn = self.warnings.append

    @property
    def study_results(self):
        return self.recorder.run.study_results

    def results(self):
        return self.recorder.run.results

    def say(self, text, colour=""):
        pass

    def measure(self, tasks, labels, rest_s=0):
        if self.measured >= self.most_measured:
            return ["lost"]
        for point, iteration in tasks:
            self.measured += 1
            iops = true_iops(FINDER, MODEL, Load(point.queue_depth, point.rate_iops or 1e9))
            tail = MODEL.tail(iops) * next(self.slower[labels.role], 1)
            result = result_of(point, read=made_up._flow(iops, 4096, tail / 4), iteration=iteration, **vars(labels))
            self.recorder.add(result, {})
        return []

    def search(self):
        run_search(self.point, self.iterations, self)
        (found,) = self.recorder.run.as_json()["searches"]
        return found


@pytest.mark.parametrize(
    ("limit", "slower", "status", "words"),
    [
        ("0.3ms", [], "found", "confirmed with p99"),
        ("0.3ms", [1.5], "found", "The next load, "),
        ("0.3ms", [9] * 3, "unconfirmed", "missed it when run again"),
        ("1s", [], "unreached", "The limit was never reached"),
        ("0.01ms", [], "unmet", "No load meets the limit"),
    ],
)
def test_each_outcome_is_told_and_only_an_answer_counts_as_a_point(tmp_path, limit, slower, status, words):
    bench = ModelBench(tmp_path, limit, slower)
    found, run = bench.search(), bench.recorder.run.as_json()
    assert (found["status"], len(found["steps"])) == (status, bench.measured)
    assert [p["name"] for p in run["points"] if p["workload"] == "own"] == [found["answer"]] * bool(found["iops"])
    assert bool(bench.warnings) is (found["answer"] is None)
    assert words in "\n".join(views.as_text(Analysis(bench.recorder.run)))
    assert words in views.as_markdown(Analysis(bench.recorder.run))
    assert results_csv.as_csv(bench.recorder.run).count(",own,") == bench.measured


def test_a_search_resumes_where_it_was_cut_off_and_repeats_its_answer(tmp_path):
    whole, cut = (ModelBench(tmp_path / name, "0.3ms", iterations=3) for name in "ab")
    cut.most_measured = 3
    assert cut.search()["status"] == "searching"
    cut.most_measured = math.inf
    assert cut.search()["text"] == whole.search()["text"] == cut.search()["text"]
    assert cut.measured == whole.measured
    assert "3 of its 3 iterations met the limit" in cut.search()["text"]
    page = views.as_html(Analysis(cut.recorder.run))
    assert "Latency (p99), ms" in page
    assert "own, within its limit" in page


@pytest.mark.parametrize("repeats", [[1.3, 1.3], [1, 5]])
def test_a_load_whose_repeats_miss_the_limit_is_no_answer_and_a_lighter_one_is_found(tmp_path, repeats):
    steady = ModelBench(tmp_path / "a", "0.3ms", iterations=3).search()
    bench = ModelBench(tmp_path / "b", "0.3ms", iterations=3, repeats=repeats)
    found = bench.search()
    assert found["status"] == "found"
    assert found["iops"] < steady["iops"]
    answers = [point for point in bench.recorder.run.points if point.search]
    assert [(point.name, point.iteration) for point in answers] == [(found["answer"], number) for number in (1, 2, 3)]
    assert all(point.share_of_limit <= 1 for point in answers)


def test_a_search_whose_repeats_always_miss_the_limit_has_no_answer(tmp_path):
    bench = ModelBench(tmp_path, "0.3ms", iterations=2, repeats=itertools.repeat(9))
    found = bench.search()
    assert (found["status"], found["answer"]) == ("unconfirmed", None)
    assert "missed it when run again" in bench.warnings[0]
    assert "had p99 2." in found["text"]


def test_an_earlier_releases_answer_does_not_stand_if_its_repeats_missed(tmp_path):
    bench = ModelBench(tmp_path, "0.3ms", repeats=[2])
    bench.search()
    assert studies.list_unjudged(bench.recorder.run) == []
    (answer,) = (point for point in bench.recorder.run.points if point.search)
    bench.measure([(answer.point, 2)], Labels(search=answer.search, role="repeat"))
    assert SEARCHES.read(bench.recorder.run)[0].status == "found"
    (objection,) = studies.list_unjudged(bench.recorder.run)
    assert "missed the limit when it was repeated" in objection


@pytest.mark.parametrize(
    ("limit", "iops", "is_bound"), [("0.3ms", 700_000, False), ("1s", 10**6, False), ("0.01ms", 20_000, True)]
)
def test_each_search_that_has_ended_has_a_crossing(tmp_path, limit, iops, is_bound):
    bench = ModelBench(tmp_path, limit)
    bench.most_measured = 1
    bench.search()
    assert find_crossings(bench.recorder.run) == {}
    bench.most_measured = math.inf
    bench.search()
    crossing = find_crossings(bench.recorder.run)[bench.point.name]
    assert (crossing.iops, crossing.is_upper_bound) == (pytest.approx(iops, rel=0.1), is_bound)


def test_two_answers_at_other_loads_are_the_same_test():
    one = point_of(queue_depth=4)
    assert iterations.make_test_key(one, "s") == iterations.make_test_key(
        dataclasses.replace(one, queue_depth=5, rate_iops=9), "s"
    )
    assert iterations.make_test_key(one, "s") != iterations.make_test_key(one, None)


def test_the_slower_direction_and_the_tightest_limit_decide():
    flows = {"read": made_up._flow(1, 1, 0.001), "write": made_up._flow(1, 1, 0.002)}
    result = result_of(point_of(latency_limit={"mean": "4ms", "p99": "4ms"}), **flows)
    assert (result.latencies, result.share_of_limit) == ({"lat_mean_s": 0.002, "lat_p99_s": 0.008}, 2)


def test_a_missing_latency_does_not_pass_for_one_within_the_limit():
    with pytest.raises(CephraError, match="gave no p99 latency"):
        result_of(point_of(latency_limit={"p99": "4ms"}), read=made_up._flow(1, 1, 0.001, tails=False))


@pytest.mark.parametrize(
    ("iops", "said"), [(990, "held to 100 IOPS"), (800, "did not keep up: it gave 80% of the 1,000")]
)
def test_a_fixed_rate_says_whether_the_cluster_kept_up(iops, said):
    point = point_of(queue_depth=4, rate_iops=100)
    assert said in load_figures.describe_rate(point, {"read": made_up._flow(iops, 1, 1)})


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({"latency_limit": {"probes": 5}}, "needs a limit"),
        ({"latency_limit": {"p99": 0}}, "greater than 0"),
        ({"latency_limit": {"p98": "1ms"}}, "did you mean"),
        ({"latency_limit": {"p99": "1ms"}, "rate_iops": 5}, "remove `rate_iops`"),
        ({"latency_limit": {"p99": "1ms"}, "tool": "rados"}, "no percentiles"),
        ({"latency_limit": {"p99": "1ms"}, "failure": {"stop": "osd"}}, "do not go together"),
    ],
)
def test_a_limit_that_cannot_be_searched_for_is_refused(more, said):
    with pytest.raises(CephraError, match=said):
        point_of(**more)
