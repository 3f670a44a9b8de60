"""Experiments, short of running one: their settings, what a variant needs, their order, and the verdict."""

import collections
import dataclasses
import json
import math
import types

import false_alarms
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FSID, SITE, command, drive, refused, resolved, succeeds, surveyed, volume

from cephra.errors import CephraError
from cephra.master.journal import Variant
from cephra.master.store import Store
from cephra.plan.build import build
from cephra.plan.experiments import changeover, experiment
from cephra.plan.experiments.changeover import Planned
from cephra.ra import variants
from cephra.run.studies.switch import make_switch
from cephra.stats.rate import RateUnit
from cephra.studies.experiment import ranking, schedule, section
from cephra.studies.need import Need

IOPS = RateUnit("IOPS")


def designed(other, ra="lab", survey=None, **more):
    site = resolved(SITE, ra=ra, experiment={"variants": {"a": None, "b": other}, **more})
    return experiment.plan_experiment(
        Planned(site, build(site, survey)), lambda each: build(each, survey and survey.without_osds())
    )


def plans_of(design):
    return [planned.plan for planned in design.variants.values()]


@pytest.mark.parametrize(
    ("variant", "need"),
    [
        ({}, Need.NOTHING),
        ({"benchmark": {"drop_caches": True}}, Need.NOTHING),
        ({"os": {"sysctl": {"vm.swappiness": 1}}}, Need.SETTING),
        ({"ceph": {"config": {"client": {"rbd_cache": False}}}}, Need.SETTING),
        ({"ceph": {"config": {"osd": {"osd memory target": "2GiB"}}}}, Need.SETTING),
        ({"ceph": {"config": {"osd": {"osd_op_num_shards": 2}}}}, Need.RESTART),
        ({"pools": {"cephra": {"size": 3}}}, Need.POOLS),
        ({"ceph": {"config": {"osd": {"bluestore_min_alloc_size_ssd": "16K"}}}}, Need.REBUILD),
        ({"layout": {"osds_per_drive": 2}}, Need.REBUILD),
        ({"cephadm": {"image": "other"}}, Need.REBUILD),
    ],
)
def test_a_variant_needs_the_least(variant, need):
    design = designed(variant)
    assert design.need_between is design.need_from_site("b") is need
    assert len(design.groups) == (2 if need >= Need.POOLS else 1)


def test_a_change_that_was_cut_off_is_done_again_whichever_way():
    a, b = map(changeover.digest_state, plans_of(designed({"pools": {"cephra": {"size": 3}}})))
    midway = changeover.mark_changing(a, b, Need.POOLS)
    assert changeover.find_need(midway, a) is changeover.find_need(midway, b) is Need.POOLS
    assert changeover.find_need(changeover.mark_changing(a, a, Need.REBUILD), a) is Need.REBUILD


def test_null_in_a_variant_removes_the_setting():
    design = designed({"ceph": {"config": {"osd": {"osd_memory_target": None}}}})
    assert ["osd_memory_target" in plan.config.get("osd", {}) for plan in plans_of(design)] == [True, False]


def test_fewer_drives_and_another_layout_are_planned_on_a_cluster_that_stands():
    taken = [drive(n, osd_of=FSID, volumes=[volume(f"/dev/nvme{n}n1", role="data", osd=n)]) for n in range(4)]
    survey = surveyed(drives=4)
    survey.inventory["h1"]["drives"] = [drive(9), *taken[1:]]
    assert designed({"layout": {"osds_per_drive": 2}}, survey=survey).planned("b").plan.osds == 24
    assert [each["id"] for each in survey.limit_drives(2).drives("h1")] == ["S1", "S2"]


def test_variants_get_the_same_data():
    design = designed({"pools": {"cephra": {"size": 3}}}, ra="samsung-pm953-iops")
    assert len({plan.data.image_size for plan in plans_of(design)}) == 1
    assert design.planned("a").plan.data.image_size < design.site.plan.data.image_size


@pytest.mark.parametrize(
    ("variant", "said"),
    [
        ({"roles": {"osd": "x"}}, "variants.b.roles.osd: cannot vary"),
        ({"cephadm": {"pull": False}}, "cephadm.pull: cannot vary"),
        ({"layout": {"osds_per_driv": 2}}, "variants.b.layout.osds_per_driv: unknown key; did you mean"),
        ({"ceph": {"config": {"osd": {"bluestore_csum_type": "none"}}}}, "would be not set, not none"),
        ({"layout": {"drives_per_host": 2}}, "would be 1, not 2"),
        ({"benchmark": {"limits": {"points": 1}}}, "has other points than a"),
        ({"benchmark": {"workloads": {"4k-random-read": {"failure": {"stop": "osd"}}}}}, "cannot rank"),
        ({"pools": {"cephra": {"size": 4}}}, "variant b: cephra.pools.cephra.size"),
    ],
)
def test_a_variant_that_could_not_be_had_is_refused(variant, said):
    with pytest.raises(CephraError, match=said):
        designed(variant)


def test_an_ra_cannot_give_consent_through_its_experiments(tmp_path):
    ra = {"extends": "lab", "experiments": {"x": {"variants": {"a": {}, "b": {"allow_risky": "firewall"}}}}}
    (file := tmp_path / "own.yaml").write_text(json.dumps({"cephra": ra}))
    with pytest.raises(CephraError, match="allow_risky belongs in a site"):
        resolved(ra=str(file))


@pytest.mark.parametrize("name", resolved().settings.experiments)
def test_the_papers_comparisons_can_be_planned(name):
    plan = experiment.build_with_experiment(resolved(ra="samsung-pm953-throughput", experiment=name))
    assert len({(each.osds, str(each.pools)) for each in plan.experiment.variants.values()}) > 1


def test_the_command_shows_an_experiment_and_names_the_choice():
    said = succeeds(command("cephra", "plan", "--ra", "micron-9300", "--set", "experiment=osds-per-drive"))
    assert "a rebuild  40 OSDs" in said
    refused(command("cephra", "plan", "--set", "experiment=replica"), "did you mean replicas?")
    with pytest.raises(CephraError, match="names none"):
        variants.find_experiment(resolved())


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(2, 12), st.integers(1, 5))
def test_every_variant_has_every_round_once(sizes, rounds, builds):
    groups = [[f"{number}.{each}" for each in range(size)] for number, size in enumerate(sizes)]
    visits = schedule.order_visits(groups, rounds, builds)
    by_variant = collections.defaultdict(list)
    for visit in visits:
        by_variant[visit.variant].append((visit.round, visit.build))
    (shared,) = set(map(tuple, by_variant.values()))
    assert len(by_variant) == sum(sizes) and len(shared) >= rounds
    assert [number for number, _ in shared] == list(range(1, len(shared) + 1))
    assert sum(visit.fresh for visit in visits) == shared[-1][1] - 1


def judged(values, groups, builds=1):
    """`values` has each variant's IOPS, round by round."""
    results = [
        false_alarms.make_result(schedule.Visit(name, n, 1 + n * builds // len(rates)), "p", rate, p99_s=None)
        for name, rates in values.items()
        for n, rate in enumerate(rates)
    ]
    design = false_alarms.make_design(groups, ["p"], builds)
    return design, ranking.judge(design, results)


def test_the_intervals_are_those_of_scipys_tests():
    from scipy import stats

    values = {"a": [100, 104, 97, 101, 95, 99], "b": [111, 113, 109, 120, 101, 108]}
    a, b = ([math.log(rate) for rate in rates] for rates in values.values())
    by_build = [[sum(logs[n : n + 2]) / 2 for n in (0, 2, 4)] for logs in (b, a)]
    for groups, builds, test in (
        ([["a", "b"]], 1, stats.ttest_rel(b, a)),
        ([["a"], ["b"]], 3, stats.ttest_ind(*by_build, equal_var=False)),
    ):
        (pair,) = judged(values, groups, builds)[1].pairs
        assert [pair.low, pair.high] == pytest.approx([math.expm1(x) for x in test.confidence_interval(0.98)])


def test_a_step_that_a_rebuild_could_explain_is_no_difference():
    values = {"a": [100, 100.2, 99.9, 100.1], "b": [106, 106.1, 105.8, 106.2]}
    assert section.describe_verdict(*judged(values, [["a", "b"]]), IOPS) == "b is the best in IOPS."
    assert section.describe_verdict(*judged(values, [["a"], ["b"]]), IOPS).startswith("No difference shown")


def test_equals_share_a_rank_and_one_round_shows_nothing():
    values = {"a": [50, 51, 49, 50], "b": [100, 103, 98, 101], "c": [102, 100, 101, 99]}
    design, verdict = judged(values, [list(values)])
    assert [(each.variant, each.rank) for each in verdict.ranking][2] == ("a", 3)
    assert "lead in IOPS, with no difference shown between them" in section.describe_verdict(design, verdict, IOPS)
    unfinished = judged({"a": [1], "b": [9], "c": []}, [["a", "b", "c"]])
    assert section.describe_verdict(*unfinished, IOPS).startswith("Too little")


def test_few_false_alarms_on_seeded_data():
    assert false_alarms.share_that_differ(false_alarms.World(rebuilt=True, build=0.1), 200) <= 0.05
    assert false_alarms.share_that_differ(false_alarms.World(effects={"v1": 0.1}), 50) > 0.9


def test_a_site_that_changed_after_a_crash_is_no_consent_to_rebuild(tmp_path):
    store, site = Store({"cephra.state": tmp_path}), resolved(SITE, ra="lab", layout={"osds_per_drive": 2})
    store.journal.write(Variant(dict(changeover.digest_state(designed({}).site.plan)), may_rebuild=False))
    context = types.SimpleNamespace(store=store, resolved=site, survey=surveyed(), fsid=store.identity().fsid)
    with pytest.raises(CephraError, match="would destroy the cluster"):
        make_switch(context, Planned(site, build(site)), "x").go_back()
    assert store.journal.variant().state == changeover.digest_state(designed({}).site.plan)


@pytest.mark.parametrize(
    ("flow", "verdict"), [({"iops": 0, "lat_mean_s": None, "lat_p99_s": None}, "worse"), (None, "unknown")]
)
def test_a_variant_is_not_ranked_by_the_rounds_in_which_it_worked(flow, verdict):
    design = false_alarms.make_design([["a", "b"]], ["t"], builds=1)
    results = [
        false_alarms.make_result(schedule.Visit(variant, number, build=1), "t", iops + number, p99_s=2)
        for variant, iops in (("a", 1000), ("b", 2000))
        for number in range(1, 7)
    ]
    assert ranking.judge(design, results).ranking[0].variant == "b"
    results[-1] = dataclasses.replace(results[-1], read=flow)
    found = ranking.judge(design, results)
    assert [rank.variant for rank in found.ranking] == ["a"]
    assert found.unranked["b"].startswith("b/t, round 6: it ")
    assert {change.verdict for change in (*found.pairs, *found.comparisons)} == {verdict}
