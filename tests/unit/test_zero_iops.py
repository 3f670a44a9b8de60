"""A rate of zero, a missing direction and a missing figure: none of them vanishes, and none of them passes."""

import functools
import json
import shutil

import made_up
import pytest

from cephra.diagnosis.analysis import Analysis
from cephra.ra.sections.acceptance import Threshold
from cephra.report import views
from cephra.report.documents import comparison_report, trend_report
from cephra.results import nights, record
from cephra.results.run import Run
from cephra.stats import no_io
from cephra.verdicts import compare, gate, hardware_verdict, trend

MIX = "4k-random-70-30"
POINT = f"{MIX} clients=100 qd=32"
ZERO = {"ios": 0, "iops": 0, "bytes_per_s": 0}


def compared(runs, *smallest_effect):
    return compare.compare_runs([Analysis(run) for run in runs], *smallest_effect)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    benchmark = {"only": [MIX], "limits": {"points": 2}}
    return made_up.run(tmp_path_factory.mktemp("original"), baselines=False, benchmark=benchmark)


@pytest.fixture
def night(original, tmp_path):
    """Makes the next run: a copy of the original, with `change` applied to these iterations of POINT."""

    def make(change=None, iterations=(1, 2, 3)):
        folder = shutil.copytree(original.folder, tmp_path / f"night-{len(list(tmp_path.iterdir()))}")
        for path in folder.glob("results/*"):
            result = json.loads(path.read_text())
            if change and result["name"] == POINT and result["iteration"] in iterations:
                change(result)
                path.write_text(json.dumps(result))
        return Run(folder)

    return make


def stall(result):
    result["read"].update(ZERO)
    result["write"].update(ZERO)


def writes(**figures):
    return lambda result: result["write"].update(figures)


def outcomes(run, threshold=None, against=None, **options):
    """The verdicts of the threshold or the regression on POINT, and the verdict on the run."""
    thresholds = [Threshold(**threshold)] if threshold else []
    find_run = functools.partial(record.find_baselines, run.folder.parent, judged=run)
    found = gate.check(Analysis(run), thresholds, find_run, [against] if against else [], **options)
    own = {each["verdict"] for each in found["outcomes"] if each["point"] == POINT}
    return own - {"met"}, found["verdict"]


@pytest.mark.parametrize("iterations", [(1, 2, 3), (2,)])
@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (stall, "missed"),
        (writes(**ZERO), "missed"),
        (lambda result: result.update(write=None), "cannot be judged"),
        (lambda result: result.update(read=None, write=None), "cannot be judged"),
    ],
)
def test_a_point_without_io_fails_every_kind_of_rule(night, change, verdict, iterations):
    before, run = night(), night(change, iterations)
    expected = {verdict}, verdict
    assert outcomes(run, against=before, smallest_effect=2) == expected
    assert outcomes(run, {"min_iops": 1}) == expected
    assert outcomes(run, {"max_lat_p99_s": 100}) == expected
    assert outcomes(run, {"min_percent_of_run": 1, "run": "previous"}) == expected
    assert outcomes(run, {"queue_depth": 16, "min_iops": 1}) == (set(), verdict)
    assert outcomes(before, against=run) == ({"cannot be judged"}, "cannot be judged")
    assert f"{POINT}: it " in "\n".join(views.as_text(Analysis(run)))


@pytest.mark.parametrize("key", ["lat_mean_s", "lat_p99_s"])
@pytest.mark.parametrize("value", [None, 0])
def test_a_latency_that_is_missing_or_zero_cannot_be_judged(night, key, value):
    before, run = night(), night(writes(**{key: value}), [3])
    expected = {"cannot be judged"}, "cannot be judged"
    assert outcomes(run, {f"max_{key}": 100}) == expected
    assert outcomes(run, against=before) == expected
    assert [each["figure"] for each in compared([before, run])["incomparable"]] == [key]


def test_a_slow_direction_is_judged_even_without_its_mean(night):
    run = night(writes(lat_mean_s=None, lat_p99_s=200))
    assert outcomes(run, {"max_lat_p99_s": 100}) == ({"missed"}, "missed")


def test_a_mix_of_few_ios_may_lack_a_direction_but_meets_no_limit_on_it(night):
    run = night(lambda result: result.update(read={**result["read"], "ios": 5}, write=None))
    assert not no_io.select_marked(run.points)
    assert outcomes(run, {"max_lat_p99_s": 100}) == ({"cannot be judged"}, "cannot be judged")


def test_latencies_that_count_from_different_moments_are_not_compared(night):
    found = compared([night(), night(lambda result: result.update(latency_from="due"))])
    assert [each["figure"] for each in found["incomparable"]] == ["lat_mean_s", "lat_p99_s"]


def test_compare_shows_zero_iops_as_a_loss_of_everything(night):
    found = compared([night(), night(stall)])
    (change,) = (each for each in found["changes"] if each["point"] == POINT)
    assert (change["figure"], change["after"], change["change"], change["verdict"]) == ("iops", 0, -1, "worse")
    assert f"{POINT}, p99: in iteration 1, it completed no reads" in "\n".join(comparison_report.as_text(found))


def test_a_trend_charts_and_names_a_night_of_zero_iops(night, tmp_path):
    runs = [night(), night(), night(stall), night(writes(lat_p99_s=None)), night()]
    summaries = nights.read_nights(tmp_path, None, [], 60, trend.summarise_night)
    found = trend.find_trend(summaries, 0.03, lambda run_id: Run(tmp_path / run_id))
    iops = found["series"][0]
    assert [mark["mean"] == 0 for mark in iops["marks"]] == [False, False, True, False, False]
    assert [(shift["run"], shift["change"], shift["verdict"]) for shift in iops["shifts"]] == [
        (runs[2].id, -1, "worse")
    ]
    assert [gap["run"] for gap in found["gaps"]] == [runs[2].id, runs[3].id]
    assert f"{runs[3].id}: {POINT}: it has no p99" in "\n".join(trend_report.as_text(found))


@pytest.mark.parametrize(("rate", "key"), [(0, "parts"), (None, "unfinished")])
def test_accept_names_a_link_without_a_rate(night, rate, key):
    run = night()
    path = {"kind": "network", "name": "osd1 to osd2", "workload": "public", "source": "osd1", "target": "osd2"}
    (run.folder / "results/0000099-link.json").write_text(json.dumps({**made_up.GOOD, **path, "bits_per_s": rate}))
    assert any(line.startswith("osd1 to osd2: it ") for line in hardware_verdict.judge(Analysis(run), 3600)[key])
