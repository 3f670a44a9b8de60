import json

import made_up
import pytest
from support import command, planned, refused, succeeds

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.ra.sections.acceptance import Threshold
from cephra.results import record
from cephra.verdicts import compare, thresholds

FASTER = {"randwrite": 1.0, "randread": 0.94}


def compared(runs, *smallest_effect):
    return compare.compare_runs([Analysis(run) for run in runs], *smallest_effect)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The second writes small blocks 7.5% faster, and reads at random 1% faster."""
    folder, tuned = tmp_path_factory.mktemp("runs"), {"config": {"osd": {"osd_op_num_shards": 16}}}
    first = made_up.run(folder, 1, baselines=False)
    return first, made_up.run(folder, 2, lambda point: FASTER.get(point.mode, 0.93), False, ceph=tuned)


def test_only_changes_beyond_the_noise_and_the_smallest_effect_are_named(runs):
    found = json.loads(succeeds(command("cephra", "compare", *(run.folder for run in runs), "--json")))
    assert found["settings"] == {"ceph.config.osd.osd_op_num_shards": [None, "16"]}
    named = [change for change in found["changes"] if change["verdict"] in ("better", "worse")]
    assert {(change["point"].split()[0], change["verdict"]) for change in named} == {("4k-random-write", "better")}
    assert len(named) >= 10  # of 30: with one run on each side, the assumed drift could explain about 7%
    assert {change["verdict"] for change in compared(runs, 0.2)["changes"]} == {"noise", "small"}
    assert "WORSE" in succeeds(command("cephra", "compare", runs[1].folder, runs[0].folder))
    refused(command("cephra", "compare", runs[0].folder), "two runs or more")


def test_single_iterations_without_seconds_show_only_a_plain_change(tmp_path):
    once = {"baselines": False, "benchmark": {"iterations": 1}}
    pair = [made_up.run(tmp_path, speed=lambda point, factor=factor: factor, **once) for factor in (1, 0.8, 0.04)]
    assert {change["verdict"] for change in compared(pair[:2])["changes"]} == {"unknown"}
    assert {change["verdict"] for change in compared(pair[::2])["changes"]} == {"worse"}


@pytest.mark.parametrize(
    ("threshold", "outcomes"),
    [
        (
            {"workload": "4k-random-read", "queue_depth": 32, "min_iops": 1_700_000, "max_lat_p99_s": "5ms"},
            [True, False],
        ),
        ({"workload": "4m-object-write", "min_bytes_per_s": "19GiB"}, [False, False, True, True, True]),
        ({"workload": "4m-object-write", "best": True, "min_bytes_per_s": "20GiB"}, [True]),
        ({"best": True, "min_percent_of_paper": "98%", "per": "drive"}, [True] + [False] * 5),
        ({"clients": 10, "min_percent_of_run": 105, "run": "20270115-080000"}, [True, False]),
        ({"workload": "4k-random-70-30", "queue_depth": 1, "max_lat_mean_s": "0.5ms"}, [True, False]),
        ({"clients": 7, "min_iops": 1}, [False]),
    ],
)
def test_thresholds(runs, threshold, outcomes):
    judged = thresholds.judge(
        Analysis(runs[1]),
        [Threshold(**threshold)],
        lambda name: record.find_baselines(runs[0].folder.parent, name, runs[1]),
    )
    assert [each["met"] for each in judged] == outcomes


@pytest.mark.parametrize(
    ("threshold", "complaint"),
    [
        ({"workload": "misspelt", "min_iops": 1}, "fits no point"),
        ({"min_percent_of_paper": 90}, "the paper has no figure"),
        ({"max_lat_p99_s": 1}, "rados bench gives no percentiles"),
        ({"workload": "4k-random-read"}, "needs a limit"),
        ({"min_percent_of_run": 90}, "go together"),
        ({"min_ipos": 1}, "did you mean min_iops"),
    ],
)
def test_a_threshold_that_could_judge_nothing_is_refused_before_the_run(threshold, complaint):
    with pytest.raises(CephraError, match=complaint):
        planned(acceptance=[threshold])
