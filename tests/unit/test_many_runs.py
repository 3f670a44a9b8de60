"""Listing, looking up and charting many runs, of which some are damaged."""

import json
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace

import made_up
import pytest

from cephra.errors import CephraError
from cephra.report.documents import trend_report
from cephra.results import overview, record, source
from cephra.results.nights import read_nights
from cephra.results.recorder import Recorder
from cephra.results.run import Run
from cephra.verdicts import trend

DAMAGES = {
    "head": lambda folder: (folder / "run.json").write_text("{"),
    "no head": lambda folder: (folder / "run.json").unlink(),
    "result": lambda folder: max((folder / "results").iterdir()).write_text('{"kind": '),
    "lost result": lambda folder: max((folder / "results").iterdir()).unlink(),
    "plan": lambda folder: (folder / "plan.json").write_text(""),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    benchmark = {"only": ["4k-random-read"], "limits": {"points": 2}}
    labels = {"labels": {"job": "nightly"}}
    return made_up.run(tmp_path_factory.mktemp("original"), baselines=False, benchmark=benchmark, run=labels)


@pytest.fixture
def runs(original, tmp_path):
    for name in "1234":
        shutil.copytree(original.folder, tmp_path / "runs" / name)
    return tmp_path / "runs"


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_run_is_named_and_stops_nothing(runs, damage, caplog):
    DAMAGES[damage](runs / "3")
    listed = [overview.describe_run(run, thorough=False) for run in record.newest_first(runs)]
    assert [each["id"] for each in listed if each["status"] != "complete" and each["error"]] == ["3"]

    found = trend.find_trend(
        read_nights(runs, None, [], 60, trend.summarise_night), 0.03, lambda name: Run(runs / name)
    )
    (skipped,) = found["skipped"]
    assert (found["runs"], skipped["run"]) == (["1", "2", "4"], "3")
    assert f"  3: {skipped['reason']}" in trend_report.as_text(found)
    assert "<li>3: " in trend_report.as_html({**found, "series": []})

    latest = record.find(runs, "latest")
    assert [record.find(runs, name, latest).id for name in ("previous", "label:job=nightly")] == ["2", "2"]
    assert caplog.text.count("skipped run 3: ") == 2


@pytest.mark.parametrize("damage", ["head", "no head"])
def test_an_older_run_does_not_stand_in_for_a_damaged_latest_one(runs, damage):
    DAMAGES[damage](runs / "4")
    with pytest.raises(CephraError, match=r"4/run\.json"):
        record.find(runs, "latest").as_json()
    assert record.find(runs, "previous").id == "3"


def test_a_trend_lets_go_of_each_run_before_it_reads_the_next(runs):
    alive = weakref.WeakSet()

    def watched(run):
        assert not alive
        alive.add(run)
        return trend.summarise_night(run)

    assert len(read_nights(runs, None, [], 60, watched).runs) == 4


def test_the_list_opens_only_the_results_of_a_point_that_was_retried(runs, monkeypatch):
    run = Run(runs / "1")
    retried = run.results[0]
    recorder = Recorder.reopen(run.folder)
    recorder.add(replace(retried, attempt=2), {})
    recorder.close("complete")
    opened = []
    read_part = source.read_part
    monkeypatch.setattr(source, "read_part", lambda path, kind: opened.append(path) or read_part(path, kind))
    listed = overview.describe_run(run)
    names = [json.loads(path.read_text())["name"] for path in opened if path.parent.name == "results"]
    assert names == [retried.name] * 4
    assert listed["points"] == len(run.as_json()["points"]) == 6


def test_listing_runs_imports_none_of_the_large_libraries(runs):
    script = "import sys, cephra.cli; cephra.cli.app(['runs'], standalone_mode=False); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", script], cwd=runs.parent, capture_output=True, text=True, check=True)
    assert "job=nightly" in done.stdout
    # pydantic is not among them, as some releases of typer import it to read an option.
    large = {"salt", "numpy", "scipy", "matplotlib", "jinja2", "yaml", "cephra.ra", "cephra.drivers", "cephra.studies"}
    assert not large & {*done.stdout.split()}
