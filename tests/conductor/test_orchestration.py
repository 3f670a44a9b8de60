"""The files in orch/ are the only lists of steps, and a step gets what the steps before it have made."""

import pytest

from conductor.fleet import RBD, only

VARIANTS = {"site": {}, "other": {"ceph": {"config": {"osd": {"debug_osd": "0/0"}}}}}
EXPERIMENT = {"experiment": {"variants": VARIANTS, "common": only(writes=RBD), "rounds": 2}}
OWN_STEP = {
    "__sls__": "orch.cluster",
    "__id__": "the site's own",
    "state": "cephra_step",
    "fun": "states",
    "role": "client",
    "sls": "site.extra",
}


@pytest.fixture
def edit_sls(fleet):
    """Makes the master compile an orchestration to what `change` makes of its states."""

    def edit(sls, change):
        as_shipped = fleet.low_states
        fleet.low_states = lambda files, pillar=None: change(as_shipped(files)) if sls in files else as_shipped(files)

    return edit


@pytest.fixture
def applied(fleet):
    """Lists the SLS files that minions have applied since the cluster was built."""
    first = len(fleet.jobs)
    return lambda: [job.arguments["mods"] for job in fleet.jobs[first:] if job.function == "state.apply"]


def test_a_step_that_a_site_adds_to_the_sls_is_done_for_each_variant(fleet, edit_sls, applied):
    edit_sls("orch.cluster", lambda states: [*states, OWN_STEP])
    fleet.succeeds("experiment", EXPERIMENT)
    assert applied().count("site.extra") == applied().count("cephra.client") > 1
    assert applied().count("cephra.ceph.osds") == 1


def test_an_experiment_names_a_state_that_it_cannot_repeat(fleet, edit_sls):
    stock = {"__sls__": "orch.cluster", "__id__": "tell the team", "state": "salt", "fun": "function"}
    edit_sls("orch.cluster", lambda states: [*states, stock])
    assert "tell the team is no cephra_step" in fleet.succeeds("experiment", EXPERIMENT)


def test_a_step_without_the_check_says_what_it_lacks(fleet, edit_sls):
    edit_sls("orch.benchmark", lambda states: [state for state in states if state["__id__"] != "check"])
    jobs_before = len(fleet.jobs)
    assert "Include orch.check" in fleet.fails("benchmark", only(writes=RBD))
    assert len(fleet.jobs) == jobs_before


def test_a_benchmark_compares_the_hosts_with_the_plan_unless_every_state_was_just_applied(fleet, edit_sls, applied):
    edit_sls("orch.deploy", lambda states: [state for state in states if state["__sls__"] != "orch.baseline"])
    fleet.succeeds("deploy", only(writes=RBD))
    assert "cephra.planned" not in applied()
    edit_sls("orch.deploy", lambda states: [state for state in states if state["__id__"] != "load hosts"])
    fleet.succeeds("deploy", only(writes=RBD))
    assert "cephra.planned" in applied()
