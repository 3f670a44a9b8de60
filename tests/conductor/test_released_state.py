"""What each release left when it was killed goes on with this code.

The folders in released/ are from those releases' conductors on this fleet, without raw output, samples and keys.
"""

import shutil
from pathlib import Path

import pytest

from conductor.fleet import FAILURE, RADOS, RBD, only

BENCHMARK = only(writes={**RBD, "read_ahead": "1MiB"}, objects=RADOS, outage=FAILURE)
VARIANTS = {"site": {}, "other": {"pools": {"cephra": {"size": 3}}}}
EXPERIMENT = {"experiment": {"variants": VARIANTS, "common": only(writes=RBD), "rounds": 2, "builds": 2}}
SETTINGS = {"benchmark": BENCHMARK, "experiment": EXPERIMENT}

pytestmark = pytest.mark.parametrize("release", ["d1beb45", "af3f627"])


def kill_in_the_middle(fleet, stage):
    ceph, host = fleet.ceph, fleet.minions["node1"]
    fleet.when(lambda: host.load and (ceph.down or ceph.pools["cephra"]["size"] == 3), fleet.kill)
    fleet.fails(stage, SETTINGS[stage])


def as_the_release_left_it(fleet, release, stage):
    """This code brings the cluster to the same moment, and then all that it wrote down is replaced."""
    kill_in_the_middle(fleet, stage)
    identity = (fleet.home / "state/identity.json").read_text()
    shutil.rmtree(fleet.home)
    shutil.copytree(Path(__file__).with_name("released") / release / stage, fleet.home)
    (fleet.home / "state/identity.json").write_text(identity)
    return fleet.latest()


@pytest.mark.parametrize(("stage", "kept", "results"), [("benchmark", 2, 3), ("experiment", 1, 4)])
def test_its_unfinished_run_resumes(fleet, release, stage, kept, results):
    before = fleet.condition()
    first = as_the_release_left_it(fleet, release, stage)
    assert f"resuming run {first['id']}" in fleet.succeeds(stage, SETTINGS[stage])
    (run,) = fleet.runs()
    assert run["status"] == "complete" and len(first["points"]) == kept and run["points"][:kept] == first["points"]
    assert [result["valid"] for result in run["points"] + run["failures"]] == [True] * results
    assert fleet.condition() == before


@pytest.mark.parametrize("stage", SETTINGS)
def test_abort_undoes_what_it_left(fleet, release, stage):
    before = fleet.condition()
    as_the_release_left_it(fleet, release, stage)
    assert fleet.ceph.flags and fleet.condition() != before
    fleet.succeeds("abort")
    assert fleet.latest()["status"] == "aborted"
    assert fleet.condition() == before
