"""Which points a run with `benchmark.against` repeats, and how long its plan says that takes."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SITE, planned, resolved

from cephra.plan import accept_plan
from cephra.ra import variants
from cephra.stats.decision import Evidence
from cephra.studies.bench import Undecided
from cephra.verdicts.judgement import Judgement
from cephra.verdicts.remedy import Remedy
from cephra.verdicts.undecided import list_undecided, look_ahead
from cephra.verdicts.verdict import Verdict

NOISY = Evidence(
    slowdown=0.02,
    iteration_variance=0.05**2,
    iterations=1,
    fixed_variance=0.01**2,
    freedom=10,
    limit=-math.log(0.95),
    excluded=-math.log(0.9),
    false_alarm=0.001,
    false_pass=0.025,
)
DRIFTING = replace(NOISY, iteration_variance=0.01**2, fixed_variance=0.05**2)
MET = Judgement((), "point", "iops", Verdict(True, ""))
MISSED = replace(MET, verdict=Verdict(False, ""))
INCOMPARABLE = replace(MET, verdict=Verdict(None, ""))
BY_NOISE = replace(INCOMPARABLE, evidence=NOISY)
BY_DRIFT = replace(INCOMPARABLE, evidence=DRIFTING)
ONE_POINT = {"only": ["4k-random-read"], "limits": {"points": 1}, "ramp": 1, "runtime": 20, "against": "previous"}
ITERATION_S = 22.5


@pytest.mark.parametrize(
    ("figures", "may_be_settled"),
    [
        ([MET, BY_NOISE], True),
        ([MET, BY_DRIFT], False),
        ([replace(BY_NOISE, evidence=replace(NOISY, slowdown=0)), BY_DRIFT], False),
        ([replace(BY_NOISE, evidence=replace(NOISY, slowdown=0.12)), BY_DRIFT], True),
        ([MET, INCOMPARABLE], False),
        ([MET, replace(INCOMPARABLE, needs_more_ios=True)], True),
        ([replace(BY_DRIFT, remedy=Remedy(iterations=3))], True),
    ],
    ids=["noise", "drift", "no pass in reach", "a loss in reach", "obstacle", "thin tail", "unknown noise"],
)
def test_a_point_is_repeated_only_if_all_its_figures_may_be_met_or_one_may_be_missed(figures, may_be_settled):
    assert list_undecided(figures) == [Undecided("point", may_be_settled)]


def test_one_missed_figure_decides_a_point():
    assert list_undecided([MISSED, BY_NOISE]) == list_undecided([MET, MET]) == []


@given(st.floats(-0.3, 0.3), st.floats(0, 0.2), st.floats(0, 0.2), st.integers(1, 12))
def test_a_greater_slowdown_never_looks_more_hopeful(slowdown, worse_by, noise, iterations):
    evidence = replace(NOISY, slowdown=slowdown, iteration_variance=noise**2, iterations=iterations)
    chances = look_ahead(evidence)
    worse = look_ahead(replace(evidence, slowdown=slowdown + worse_by))
    assert worse.met <= chances.met and worse.missed >= chances.missed
    if iterations >= 10:
        assert chances == (evidence.decide() is True, evidence.decide() is False)


@pytest.mark.parametrize(
    ("benchmark", "most_s"),
    [
        ({"iterations": 1}, 4 * ITERATION_S),
        ({"iterations": 6}, 6 * ITERATION_S),
        ({"iterations": 50}, 10 * ITERATION_S),
        ({"iterations": 6, "budget": 60}, 60),
        ({"iterations": 1, "budget": "1h"}, 10 * ITERATION_S),
    ],
)
def test_the_plan_gives_the_time_of_one_iteration_and_the_most_that_repeats_may_take(benchmark, most_s):
    plan = planned(ra="lab", benchmark=ONE_POINT | benchmark)
    assert (plan.shortest_benchmark_s, plan.benchmark_s, plan.points[0].runtime_s) == (ITERATION_S, most_s, 20)


def test_iterations_that_agree_do_not_end_the_repeats():
    (point,) = planned(ra="lab", benchmark=ONE_POINT | {"until_steady": {"min_runtime": 10}}).points
    assert point.until_steady.min_iterations == 10


def test_an_acceptance_and_an_experiment_are_held_to_no_baseline():
    experiments = {"sizes": {"variants": {"two": {}, "three": {"pools": {"cephra": {"size": 3}}}}}}
    site = resolved(SITE, ra="lab", benchmark=ONE_POINT, experiments=experiments, experiment="sizes")
    assert site.settings.benchmark.against == "previous"
    assert accept_plan.with_standard_tests(site).settings.benchmark.against is None
    assert variants.resolve_variant(site, "two").settings.benchmark.against is None
