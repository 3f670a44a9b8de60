"""An orchestration that would measure nothing fails, says what to allow, and leaves no run."""

import pytest

from conductor.fleet import RBD, only
from conductor.master import adapter


@pytest.mark.parametrize(
    ("stage", "allow"), [("baseline", "flags, drive_baseline, network_baseline"), ("osds", "flags, osd_baseline")]
)
def test_a_baseline_that_is_not_allowed(existing, stage, allow):
    for is_dry in (True, False):
        ended = existing.orchestrate(stage, {"existing": {"allow": ["flags"]}}, test=is_dry)
        assert not ended.ok and f"allow: [{allow}]" in ended.said
    assert existing.runs() == []


def test_its_runner_alone(existing):
    runners = adapter("_runners/cephra.py", __opts__=existing.opts, __context__={})
    runners.SaltMaster = lambda opts: existing.for_conductor()
    answer = runners.network_baseline()
    assert answer["retcode"] == 1 and "allow: [network_baseline]" in answer["steps"]["check"]["comment"]
    assert existing.runs() == []


def test_settings_that_leave_nothing(fleet):
    assert "cephra.benchmark.workloads is empty" in fleet.fails("benchmark", only())
    assert "cephra.baseline.osds is false" in fleet.fails("osds", {"baseline": {"osds": False}})
    assert fleet.runs() == []


def test_drives_that_are_osds_and_were_never_measured(fleet):
    said = fleet.fails("baseline", {"baseline": {"network": {"enabled": False}}})
    assert "Nothing was measured, so no run is kept" in said and fleet.runs() == []


def test_a_deploy_that_skips_the_baselines_and_measures_points_is_fine(existing):
    assert "would measure 1 points" in existing.succeeds("deploy", only(writes=RBD), test=True)
