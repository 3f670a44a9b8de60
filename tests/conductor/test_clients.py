"""Each client through a whole benchmark: its points are valid, and nothing of it stays, even after a crash."""

import pytest

from conductor.answers.host import CAPTURED
from conductor.fleet import RADOS, RBD, only
from conductor.programs import attachments

SHORT = {"runtime": 2}
ON_FILES = {
    "mixed": {**RBD, **SHORT, "mode": "randrw", "read_percent": 70},
    "create": {**SHORT, "mode": "create", "clients": 3, "queue_depth": 1},
    "delete": {**SHORT, "mode": "delete", "clients": 3, "queue_depth": 1, "directory": "shared"},
}
WORKLOADS = {
    "rbd": {"writes": {**RBD, **SHORT}},
    "rados": {"reads": {**RADOS, **SHORT}},
    "krbd": {"device": {**RBD, **SHORT}, "file": {**RBD, **SHORT, "filesystem": "xfs"}},
    "s3": {"reads": {**RBD, **SHORT, "mode": "get", "block_size": "1MiB"}},
    "cephfs": ON_FILES,
    "nfs": ON_FILES,
}
OWN_CHECKS = {"s3": {"gateways"}, "cephfs": {"mds"}, "nfs": {"nfs", "mds"}}


@pytest.fixture(autouse=True)
def kernel_has_cephs_clients(monkeypatch):
    monkeypatch.setitem(CAPTURED["inventory"], "kernel_clients", ["rbd", "ceph"])


def deploy(fleet, tool, *names):
    """Build the cluster for a tool's workloads, or for those that are named. Return the settings."""
    workloads = {name: {**WORKLOADS[tool][name], "tool": tool} for name in names or WORKLOADS[tool]}
    settings = only(**workloads)
    settings["benchmark"]["files"] = {"count": 3000}
    fleet.succeeds("cluster", settings)
    return settings


def list_remains(fleet):
    state = attachments(fleet.ceph)
    return [*state.mapped, *state.mounted_on, *state.folders, *fleet.ceph.buckets, *+fleet.ceph.objects]


@pytest.mark.parametrize("tool", WORKLOADS)
def test_each_client_gives_valid_points_and_leaves_nothing(fleet, tool):
    fleet.succeeds("benchmark", deploy(fleet, tool))
    run = fleet.latest()
    assert [(point["workload"], point["valid"]) for point in run["points"]] == [
        (name, True) for name in WORKLOADS[tool]
    ]
    assert run["retried"] == []
    passed = {check["name"] for point in run["points"] for check in point["checks"] if check["passed"]}
    assert passed >= {"counters", *OWN_CHECKS.get(tool, ())}
    assert list_remains(fleet) == []


@pytest.mark.parametrize(("tool", "workload"), [("krbd", "device"), ("cephfs", "mixed"), ("nfs", "mixed")])
def test_the_next_command_removes_what_a_killed_one_left(fleet, tool, workload):
    settings = deploy(fleet, tool, workload)
    fleet.at("cephra_load.run", fleet.kill, nth=2)
    fleet.fails("benchmark", settings)
    assert list_remains(fleet)
    fleet.succeeds("abort")
    assert list_remains(fleet) == []


@pytest.mark.parametrize(
    ("tool", "harm", "problem"),
    [
        ("cephfs", lambda state: state.mds.update(life=2), "mds.cephra.node1.a did not stay up"),
        ("nfs", lambda state: setattr(state, "nfs_life", 2), "nfs.cephra.node3 did not stay up"),
        ("nfs", lambda state: state.mds.update(create=-1), "no fewer would pass"),
    ],
)
def test_a_point_that_its_servers_do_not_bear_out_is_invalid(fleet, tool, harm, problem):
    settings = {**deploy(fleet, tool, "create"), "run": {"retries": 0}}
    fleet.at("cephra_load.run", lambda job: harm(attachments(fleet.ceph)))
    assert problem in fleet.fails("benchmark", settings)
    assert list_remains(fleet) == []
