"""The arithmetic of the tuner and of a time budget. benchmarks/ has the same on many more models."""

import math
import random

import made_up
import pytest
import time_budget
import tuner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import planned

from cephra.errors import CephraError
from cephra.model.results import CephResult
from cephra.node.bench.control import Ends
from cephra.ra import catalog
from cephra.stats import significance
from cephra.studies.budget import curves, result
from cephra.studies.budget.choice import Measured
from cephra.studies.need import Need
from cephra.studies.tuner import goal
from cephra.studies.tuner.model import fit
from cephra.studies.tuner.result import Trial
from cephra.studies.tuner.strategy import Strategy

quick = settings(max_examples=60, derandomize=True, deadline=None)


def trial(choice, figure, need="SETTING", seconds=10):
    return Trial(choice, figure, need=need, change_s=0, measure_s=seconds)


def test_the_search_gets_nearly_all_of_the_gain():
    cluster = tuner.Cluster(chance := random.Random(1), 0.02)
    assert cluster.share_of_gain(tuner.by_cephra(cluster, chance)) > 0.9


def test_a_lucky_winner_is_seldom_confirmed():
    flat = tuner.Cluster(random.Random(2), 0.05, flat=True)
    assert 0.01 < sum(tuner.is_confirmed(flat, {"pgs": "x2"}) for _ in range(2000)) / 2000 < 0.04


def test_a_paired_interval_is_students():
    step = significance.compare_paired([100, 200, 400], [100 * math.exp(0.1), 200 * math.exp(0.2), 400 * math.exp(0.3)])
    assert step.interval(0.05) == pytest.approx((math.expm1(0.2 - 0.2484), math.expm1(0.2 + 0.2484)), abs=1e-4)


def test_cheap_changes_come_first_and_none_that_could_not_be_confirmed():
    values, needs = {"cheap": ["1"], "dear": ["1"]}, {"cheap": Need.SETTING, "dear": Need.REBUILD}
    change_s = {**dict.fromkeys(Need, 1), Need.REBUILD: 1000}
    strategy = Strategy(values, needs, (), trials := [trial({}, 100)], 10, change_s, 3)
    assert strategy.pick_next_trial(math.inf) == {"cheap": "1"}
    trials += [trial({"cheap": "1"}, 120), trial({}, 100), trial({"cheap": "1"}, 120)] * 4
    assert "dear" in strategy.pick_next_trial(9000) and "dear" not in strategy.pick_next_trial(7000)
    assert strategy.pick_next_trial(75) is None and strategy.pick_winner(75) == {"cheap": "1"}


def test_a_gain_that_every_other_value_shares_is_not_put_down_to_a_bystander():
    values = {"shards": ["4", "8", "16"], "scheduler": ["wpq"]}
    trials = [({}, 100), *(({"shards": shards, "scheduler": "wpq"}, 136) for shards in values["shards"])]
    assert "shards" in fit(values, trials).pick_winner(fit(values, trials).list_candidates())


def test_a_space_too_large_to_list_is_sampled():
    values = {f"d{number}": list("abc") for number in range(16)}
    model = fit(values, [({}, 100), ({"d3": "c"}, 150), ({"d9": "a"}, 130), ({}, 101)])
    assert model.pick_winner(model.list_candidates()) == {"d3": "c", "d9": "a"}


@pytest.mark.parametrize(
    ("rungs", "iops"),
    [([(100, 0.5), (400, 2)], 200), ([(100, 0.2), (90, 0.9)], 100), ([(100, 2), (200, 4)], 50)],
)
def test_the_iops_within_a_limit(rungs, iops):
    assert goal.interpolate_iops(rungs) == pytest.approx(iops)


def test_microns_plan_fits_its_budget_with_peaks_and_knees():
    plan = time_budget.planned(budget="4.5h")
    cluster = time_budget.Cluster(plan, random.Random(0))
    errors = time_budget.errors(plan, cluster, time_budget.within_budget(plan, cluster))
    assert 4 * 3600 < cluster.now <= 4.5 * 3600 and max(map(max, errors)) < 0.03


def test_a_workloads_interval_follows_from_its_own_noise_or_is_unknown():
    groups = curves.group_points(planned(ra="micron-9300").points)
    quiet, noisy, single = (group[-1] for group in groups[:3])
    iterations = {quiet: [1000, 1001] * 6, noisy: [900, 1000, 1111], single: [1000]}
    measured = {point.name: [Measured(iops, 1) for iops in rates] for point, rates in iterations.items()}
    reaches = {row[0]: row[3] for row in result.conclude(3600, groups, measured).rows}
    # Student's t for two degrees of freedom is 4.303, and the logarithms differ by 0.1053.
    assert [reaches[point.name] for point in iterations] == ["±0.0%", "±29.9%", "unknown"]


def test_a_noisy_point_is_not_flattered_by_the_quiet_ones_of_its_workload():
    group = curves.group_points(planned(ra="micron-9300").points)[0]
    measured = {
        group[0].name: [Measured(1000, 1)] * 12,
        group[-1].name: [Measured(iops, 1) for iops in (900, 1000, 1111)],
    }
    assert result.find_reach(group[-1], group, measured) == pytest.approx(0.299, abs=0.001)


@pytest.mark.parametrize("ra", catalog.list_shipped())
def test_every_ra_fits_an_hour(ra):
    plan = planned(ra=ra, benchmark={"budget": "1h"})
    assert plan.benchmark_s <= 3600 and len(plan.points) == len(planned(ra=ra).points)


@quick
@given(st.floats(1, 3000), st.sets(st.integers(0, 8), max_size=5))
def test_a_point_that_is_left_out_lies_within_its_bounds(bend, measured):
    curve = curves.group_points(planned(ra="micron-9300").points)[0]
    truth = {point: point.in_flight / (point.in_flight + bend) for point in curve}
    rates = {curve[number]: truth[curve[number]] for number in (*measured, 9)}
    for point in truth.keys() - rates.keys():
        least, most = curves.bound_iops(point, rates)
        assert least * (1 - 1e-9) <= truth[point] <= most * (1 + 1e-9)


def test_samples_are_held_back_only_in_the_middle_of_a_load():
    ends = Ends("load", 100.5, 110.5, (), 3)
    assert [second for second in range(98, 113) if not ends.holds_back(second)] == [
        98,
        99,
        102,
        105,
        108,
        110,
        111,
        112,
    ]


def test_a_great_gain_of_many_changes_is_traced_to_its_cause():
    values = {name: ["1"] for name in "abcdefgh"}
    trials = [trial({}, 50), trial(dict.fromkeys(values, "1"), 5000)]
    strategy = Strategy(values, dict.fromkeys(values, Need.SETTING), (), trials, 10, dict.fromkeys(Need, 1), 3)
    while len(trials) < 10:
        trials.append(trial(choice := strategy.pick_next_trial(math.inf), 5000 if "f" in choice else 50))
    assert strategy.pick_winner(math.inf) == {"f": "1"}


@pytest.mark.parametrize(("names", "count"), [("ab", 4), ("abcdef", 14)])
@pytest.mark.parametrize(("good", "fatal"), ["ab", "ba"])
def test_a_value_that_fails_is_found_and_casts_no_shadow_on_those_tried_with_it(names, count, good, fatal):
    values, trials = {name: ["1"] for name in names}, [trial({}, 100)]
    strategy = Strategy(values, dict.fromkeys(values, Need.SETTING), (), trials, 10, dict.fromkeys(Need, 1), 3)
    choice = dict.fromkeys(names, "1")
    while len(trials) < count:
        trials.append(Trial(choice, fault="no") if fatal in choice else trial(choice, 150 if good in choice else 100))
        choice = strategy.pick_next_trial(math.inf)
    assert strategy.pick_winner(math.inf) == {good: "1"}
    assert "!!!" not in "".join("!" if each.fault else "." for each in trials)


@pytest.mark.parametrize("flow", [{"ios": 0, "iops": 0, "bytes_per_s": 0, "lat_mean_s": None}, None])
def test_the_goal_fails_a_trial_without_io(flow):
    plan = planned(ra="micron-9300", tune={"workloads": "4k-random-read"})
    tuned_for = goal.make_goal(plan.settings.tune, {point.workload: point for point in plan.points}, {})
    result = CephResult(tuned_for.points[0], "t/read", "t/4k-random-read", **made_up.GOOD, read=flow)
    with pytest.raises(CephraError, match="t/read: it "):
        tuned_for.compute_figure([result])
