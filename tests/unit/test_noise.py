"""The noise model: a point's seconds, the drift between runs, and the decision that rests on both."""

import math
import random
import statistics
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cephra.stats import drift, noise
from cephra.stats.decision import Evidence
from cephra.stats.drift import History


def wander(chance, seconds, correlation):
    offset = chance.gauss(0, 0.1)
    series = []
    for _ in range(seconds):
        offset = correlation * offset + chance.gauss(0, 0.1 * math.sqrt(1 - correlation**2))
        series.append(1000 * (1 + offset))
    return series


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_seconds_of_one_iteration_tell_how_its_mean_varies(correlation):
    chance = random.Random(1)
    all_series = [wander(chance, 120, correlation) for _ in range(300)]
    true = statistics.variance(math.log(statistics.fmean(series)) for series in all_series)
    estimated = statistics.fmean(noise.estimate_from_seconds(series).variance for series in all_series)
    assert 0.8 < estimated / true < 1.8


@pytest.mark.parametrize("series", [[], [5, 6], [0, 0, 0, 0]])
def test_too_few_seconds_or_idle_ones_tell_nothing(series):
    assert noise.estimate_from_seconds(series) is None
    assert noise.make_sample("a", [5], series).source == "assumed"


def measure(chance, run, iterations, spread, run_spread):
    offset = chance.gauss(0, run_spread)
    return noise.make_sample(run, [math.exp(offset + chance.gauss(0, spread)) for _ in range(iterations)])


@pytest.mark.parametrize(
    ("runs", "iterations", "later_iterations", "run_spread"),
    [(5, 3, 3, 0.01), (5, 3, 3, 0.2), (5, 1, 1, 0.05), (5, 2, 8, 0.02), (1, 3, 3, 0.02), (2, 3, 3, 0.02)],
)
def test_an_interval_holds_the_truth_as_often_as_it_says(runs, iterations, later_iterations, run_spread):
    chance = random.Random(2)
    misses = 0
    for _ in range(400):
        history = History([measure(chance, str(run), iterations, 0.02, run_spread) for run in range(runs)])
        later = measure(chance, "later", later_iterations, 0.02, run_spread)
        (difference,) = drift.compare_workload([history], [later], assumed_noise=0.05)
        misses += difference.step.p < 0.05
    assert misses <= 30


def test_points_that_drift_as_one_add_no_degrees_of_freedom_and_independent_ones_do():
    def find_freedom(levels_by_point):
        histories = [
            History([noise.make_sample(str(run), [level]) for run, level in enumerate(levels)])
            for levels in levels_by_point
        ]
        return drift.estimate_scatters(histories, 0.05)[0].freedom

    assert find_freedom([[100, 110, 90, 105, 95], [200, 220, 180, 210, 190]]) == pytest.approx(4)
    assert find_freedom([[110, 100 / 1.1, 100, 100, 100], [100, 100, 110, 100 / 1.1, 100]]) == pytest.approx(8)


def test_an_earlier_level_shows_the_drift_but_does_not_set_the_level():
    older = [noise.make_sample(str(run), [level]) for run, level in enumerate([100, 101, 99, 102, 98])]
    history = History([noise.make_sample("new", [150])], former=[older])
    (difference,) = drift.compare_workload([history], [noise.make_sample("later", [135])], 0.05)
    assert math.expm1(difference.step.size) == pytest.approx(-0.1)
    assert difference.step.error == pytest.approx(0.0158 * math.sqrt(2), rel=0.01)
    assert not difference.scatter.is_drift_assumed


EVIDENCE = Evidence(
    slowdown=0,
    iteration_variance=0,
    iterations=1,
    fixed_variance=0,
    freedom=4,
    limit=0.05,
    excluded=0.1,
    false_alarm=0.005,
    false_pass=0.05,
)


@pytest.mark.parametrize(
    ("slowdown", "error", "decision"),
    [(0, 0.01, True), (0.05, 0, True), (0.051, 0, False), (0, 0.05, None), (0.06, 0.02, None), (0.1, 0.02, False)],
)
def test_a_pass_and_a_loss_must_each_be_shown(slowdown, error, decision):
    assert replace(EVIDENCE, slowdown=slowdown, fixed_variance=error**2).decide() is decision


@given(st.floats(-1, 1), st.floats(0, 0.1), st.floats(0, 0.1))
def test_more_noise_never_decides_what_less_leaves_open(slowdown, variance, more):
    quiet = replace(EVIDENCE, slowdown=slowdown, fixed_variance=variance)
    assert replace(quiet, iteration_variance=more).decide() in (quiet.decide(), None)
