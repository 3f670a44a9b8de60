"""A run folder that has lost or spoilt a file says so, and hides no other run."""

import json
import shutil
import time

import made_up
import pytest
from support import FIXTURES

from cephra.diagnosis.analysis import Analysis
from cephra.errors import CephraError
from cephra.master.access import SaltMaster
from cephra.report import views
from cephra.results import overview
from cephra.results.run import Run
from cephra.run import live_page


@pytest.fixture
def released(tmp_path):
    return Run(shutil.copytree(FIXTURES / "run-format-1", tmp_path / "runs/1"))


def test_a_run_of_the_first_release_is_held_to_its_plan(released):
    assert released.as_json()["status"] == "complete"
    next(released.folder.glob("results/0000014*")).unlink()
    released = Run(released.folder)
    shown = released.as_json()
    assert shown["status"] == overview.describe_run(released)["status"] == "damaged"
    assert "has lost 1 result (4k-random-70-30 clients=3 qd=16)" in shown["error"]
    assert "has lost 1 result" in views.as_html(Analysis(released))


@pytest.mark.parametrize(
    "content", ["{}", "[]", "null", "", '{"kind": "ceph", "name": "a", "valid": true}', "[" * 10**5]
)
def test_a_spoilt_result_is_named(released, content):
    (spoilt := next(released.folder.glob("results/0000014*"))).write_text(content)
    with pytest.raises(CephraError, match=spoilt.name):
        released.as_json()
    assert overview.describe_run(released)["status"] in ("unreadable", "damaged")


def test_the_live_pages_errors_are_kept_and_shown(tmp_path):
    run = made_up.run(tmp_path, baselines=False)
    (run.folder / "plan.json").write_text(json.dumps({}))
    page = live_page.start(SaltMaster({}), run.folder)
    for _ in range(600):
        if "CephraError" in (run.folder / "live-page.log").read_text():
            break
        time.sleep(0.2)
    page.close()
    (warning,) = page.warnings()
    assert "plan.json is damaged" in warning and "live-page.log" in warning
