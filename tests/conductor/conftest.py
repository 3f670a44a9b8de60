"""The whole conductor on a stand-in fleet and a fake clock: no root, no daemon, and no waiting.

The fixture `fleet` has node1 to node3 after orch.cluster with the RA `lab`; `existing` has a cluster that cephra did
not build. The orchestrations, the pillar and each load's command line are the real ones. Baselines, bootstrap and
teardown are left to the lab.

    said = fleet.succeeds("benchmark", only(writes=RBD))  # orch.benchmark with pillar=; also `fails`
    fleet.latest()["points"]  # as `cephra show --json`
    fleet.condition()  # flags, options, pools, objects, OSDs down, read-ahead, jobs still at work

Faults are set before the command:

    fleet.at("cephra_load.run", fleet.minions["node2"].fail, nth=2)  # or `lose`
    fleet.at("cephra_cluster.*", fleet.ctrl_c)  # or `kill`, `refuse`, `restart`
    fleet.when(lambda: fleet.ceph.down, fleet.minions["node3"].go_silent)

A new Salt function is a method in a file of `answers`. A new load program is a generator, as in programs.py:

    def toy(argv, ceph):
        for _ in range(int(argv[1])):
            yield "printed, and then a second passes\\n"
            ceph.serve("cephra", "read", 100, 4096)  # for Ceph's counters, which a point must agree with
        return "the summary\\n"  # or `raise Refusal(...)`, to exit with 1

    fleet.programs["toy"] = toy
"""

import pytest

from conductor.fleet import EXISTING_SITE, started


@pytest.fixture
def fleet(tmp_path):
    with started(tmp_path / "home") as fleet:
        yield fleet


@pytest.fixture
def existing(tmp_path):
    with started(tmp_path / "home", EXISTING_SITE) as fleet:
        yield fleet
