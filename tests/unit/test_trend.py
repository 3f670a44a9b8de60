"""`cephra trend`: its search for shifts, its verdict and its page. benchmarks/trends.py has more rows."""

import dataclasses
import math
import random
import re

import pytest
import trends
from hypothesis import given, settings
from hypothesis import strategies as st
from test_search import ModelBench, point_of

from cephra.report.documents import trend_answer, trend_chart, trend_report
from cephra.results.nights import Nights
from cephra.results.run import Run
from cephra.stats import noise
from cephra.stats.rate import RateUnit
from cephra.verdicts import trend
from cephra.verdicts.trend_series import Followed, Night, NightFigures

POINT = {**dataclasses.asdict(point_of(queue_depth=4)), "search": None}


@pytest.mark.parametrize("name", ["30 nights, correlated by 0.8", "10 nights, by 0.5, drift of 5%"])
def test_nights_that_resemble_each_other_rarely_show_a_shift(name):
    assert trends.count_false(name, 40) <= 10


@pytest.mark.parametrize(
    "name", ["10% in the last of 30 nights", "three steps of 15% in 30 nights", "10% slowly over 60 nights"]
)
def test_a_real_loss_is_found(name):
    assert trends.count_found(name, 10) >= 80


@pytest.mark.parametrize("count", [4, 10, 40])
def test_a_dip_is_marked_where_it_begins_and_ends(count):
    nights = trends.Nights(count, drift=0.01, speed=lambda night: 0.5 if night == count // 2 else 1)
    course = trends.trace(trends.simulate(nights, random.Random(count)))
    assert [(shift.first, shift.last) for shift in course.shifts] == [(count // 2,) * 2, (count // 2 + 1,) * 2]
    assert course.shifts[0].after == pytest.approx(0.5, rel=0.05)


def test_a_night_that_was_noisy_in_itself_is_no_shift():
    quiet = trends.simulate(trends.Nights(20, drift=0.005, noise=0.005), random.Random(1))
    assert trends.has_shift([*quiet, [0.89, 0.9, 0.91]])
    assert not trends.has_shift([*quiet, [0.7, 1, 1]])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([1e-6, 1, 1.04, 2, 1e6]), min_size=1, max_size=2), min_size=1, max_size=14))
def test_any_row_of_runs_gives_finite_levels_and_shifts_in_order(runs):
    course = trends.trace(runs)
    assert len(course.levels) == len(runs)
    assert all(0 < level < math.inf for level in course.levels)
    assert all(0 < shift.first <= shift.last < len(runs) for shift in course.shifts)
    assert course.seen is None or 0 < course.seen.in_newest_run < math.inf


def make_night(number, rates, is_disturbed=False, unit="IOPS"):
    """Make a night of one workload. `rates` has the iterations of each of its points."""
    run = f"202701{number + 1:02}-020000-lab"
    tests = {}
    for name, values in rates.items():
        samples = {"iops": noise.make_sample(run, values), "lat_p99_s": noise.make_sample(run, [0.01] * len(values))}
        tests[name,] = NightFigures(samples, False, is_disturbed, "issue")
    best = max(rates, key=lambda name: sum(rates[name]))
    followed = Followed((best,), {**POINT, "name": best}, RateUnit(unit))
    return Night(run, number, {"night": str(number)}, {"reads": followed}, tests, {})


def make_nights(speeds, spread=0.005, **options):
    chance = random.Random(1)
    return [
        make_night(number, {"deep": [1000 * speed * chance.gauss(1, spread) for _ in range(3)]}, **options)
        for number, speed in enumerate(speeds)
    ]


@pytest.fixture
def find(monkeypatch):
    """Find the trend of nights that have no folders, so that nothing tells two of them apart."""
    monkeypatch.setattr(trend, "_explain_shifts", lambda series, load_run: None)
    return lambda nights, skipped=(): trend.find_trend(Nights("lab", nights, list(skipped)), 0.03, None)


@pytest.mark.parametrize(
    ("speeds", "spread", "outlook", "words"),
    [
        ([1] * 12, 0.005, "good", r"No change shows in 12 runs, and a loss of \d% in the newest would have"),
        ([1] * 11 + [1.1], 0.1, "open", r"but noise could hide a loss of \d\d% in reads"),
        ([1] * 11 + [0.8], 0.005, "bad", r"Slower: reads, [\d,]+ to \d+ IOPS \(-20%\) since run 20270112"),
        ([1 - night / 150 for night in range(28)], 0.005, "bad", r"\(-1[78]%\) slowly since run"),
        ([1] * 6 + [0.7] + [1] * 6, 0.005, "good", "No lasting loss.*came back: reads"),
        ([1] * 6 + [1.3] + [1] * 6, 0.005, "good", "No lasting loss"),
        ([1] * 6 + [1.3] * 6, 0.005, "good", "Faster: reads"),
        ([1] * 6 + [1.3] * 6 + [1] * 3, 0.005, "bad", r"\(-23%\) since run 20270113"),
        ([1] * 6 + [0.6] * 4 + [0.9] * 4, 0.005, "bad", "since run 20270107"),
        ([1, 1, 0.7], 0.1, "open", r"Perhaps slower, but not proved: reads \(-\d\d%\)"),
    ],
)
def test_the_verdict_says_what_was_lost_or_what_could_have_been_seen(find, speeds, spread, outlook, words):
    found = find(make_nights(speeds, spread))
    answer = trend_answer.make_answer(found)
    assert answer.outlook == outlook
    assert re.search(words, " ".join([answer.text, *answer.reasons]))
    assert trend_report.as_text(found)[0] == answer.text


def test_a_decline_that_cannot_be_told_from_wandering_is_not_called_unchanged(find):
    speeds = [1, 1.01, 0.99, 0.95, 0.93, 0.94, 0.96, 0.95, 0.92, 0.9, 0.88, 0.87]
    found = find(make_nights(speeds))
    assert (found["series"][0]["shifts"], found["verdict"]) == ([], "cannot be judged")
    assert re.match(r"Perhaps slower, but not proved: reads \(-1[23]%\)", trend_answer.make_answer(found).reasons[0])


def test_a_dip_that_has_ended_stays_temporary_after_a_later_loss(find):
    found = find(make_nights([1] * 6 + [0.8] + [1] * 6 + [0.7]))
    assert [shift["lasts"] for shift in found["series"][0]["shifts"]] == [False, False, True]


def test_runs_that_do_not_show_their_noise_are_not_called_unchanged(find):
    found = find([make_night(number, {"deep": [rate]}) for number, rate in enumerate([1000, 1000, 40])])
    assert (found["verdict"], found["series"][0]["smallest_seen"]) == ("cannot be judged", None)
    text = "\n".join(trend_report.as_text(found))
    assert text.startswith("Cannot be judged: these 3 runs do not show the noise")
    assert "reads (-96%)" in text


def test_a_loss_at_the_best_point_shows_though_another_point_is_then_the_best(find):
    rates = [{"deep": [1000, 1005], "shallow": [950, 955]}] * 7 + [{"deep": [600, 605], "shallow": [950, 955]}]
    found = find([make_night(number, each) for number, each in enumerate(rates)])
    assert (found["verdict"], found["series"][0]["point"]["name"]) == ("worse", "deep")


def test_a_trend_does_not_vouch_for_what_its_newest_run_cannot_show(find):
    quiet = make_nights([1] * 12)
    without_reads = dataclasses.replace(quiet[-1], best={}, tests={})
    with_zero = dataclasses.replace(quiet[-1], faults={"other": "it did no I/O"})
    cases = {
        "skipped": find(quiet, [{"run": "20270120-020000-lab", "reason": "it is failed"}]),
        "missing": find([*quiet[:-1], without_reads]),
        "gap": find([*quiet[:-1], with_zero]),
        "disturbed": find(make_nights([1] * 12, is_disturbed=True)),
    }
    for kind, found in cases.items():
        assert [spot["kind"] for spot in found["blind_spots"]] == [kind]
        assert trend_answer.make_answer(found).outlook == "open"


def test_a_search_is_followed_by_its_crossing_and_one_without_an_answer_is_a_loss(find, tmp_path):
    nights = []
    for number, limit in enumerate(["0.3ms", "0.3ms", "0.01ms"]):
        bench = ModelBench(tmp_path / str(number), limit)
        bench.point = dataclasses.replace(bench.point, name="own p99")
        bench.search()
        folder = bench.folder.rename(tmp_path / f"night-{number}")
        nights.append(trend.summarise_night(Run(folder)))
    (series,) = (each for each in find(nights)["series"] if each["point"]["search"])
    assert (series["point"]["name"], series["figure"]) == ("own p99", "iops")
    assert series["marks"][0]["ci95"] > 0.005 * series["marks"][0]["mean"]
    assert [(shift["run"], shift["verdict"], shift["lasts"]) for shift in series["shifts"]] == [
        ("night-2", "worse", True)
    ]


def test_the_page_opens_with_the_verdict_and_each_dot_names_its_run_in_the_clients_unit(find):
    page = trend_report.as_html(find(make_nights([1] * 5 + [0.5], spread=0, unit="objects/s")))
    assert page.index("Slower: reads, 1,000 to 500 objects/s") < page.index("<svg")
    assert "<title>20270106-020000-lab: 500 objects/s (night=5)</title>" in page
    assert "IOPS" not in page


@pytest.mark.parametrize(
    ("runs", "ticks"),
    [
        (["20261230-020000-a", "20261231-020000-a"], ["12-30", "12-31"]),
        (["20261231-020000-a", "20261231-031500-a"], ["02:00", "03:15"]),
        (["20261231-020000-a", "20261231-020030-a"], ["02:00:00", "02:00:30"]),
        (
            ["20261230-020000-a", "20261231-020000-a", "20261231-031500-a"],
            ["12-30 02:00", "12-31 02:00", "12-31 03:15"],
        ),
        (["20251231-020000-a", "20261231-020000-a"], ["2025-12-31", "2026-12-31"]),
        (["before", "later"], ["before", "later"]),
    ],
)
def test_ticks_tell_the_runs_apart(runs, ticks):
    assert [name for _, name in trend_chart.make_run_axis(runs).ticks] == ticks
