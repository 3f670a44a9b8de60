"""The measuring loop's policy for retries, the iterations that it leaves out, and a fault as its hook."""

import functools

import pytest

from cephra.calls import Call
from cephra.run import restore
from cephra.run.measure.bench import Bench
from cephra.run.measure.faults import FAULTS, Fault
from conductor import programs
from conductor.ceph import Refusal
from conductor.fleet import FAILURE, RBD, only
from conductor.minion import Minion

FILL = 1
"""The loads before a first rbd point."""


def count_jobs(fleet, function):
    return sum(job.function == function for job in fleet.jobs)


def test_the_loop_ends_when_three_points_in_a_row_are_given_up(fleet):
    def only_fills(argv, ceph):
        if "--rw=randwrite" in argv:
            raise Refusal("Input/output error")
        return (yield from programs.fio(argv, ceph))

    fleet.programs["fio"] = only_fills
    said = fleet.fails("benchmark", {**only(writes={**RBD, "queue_depth": [1, 2, 3, 4, 5]}), "run": {"retries": 0}})
    assert said.count("is given up") == 3 and "2 measurements were not tried after that" in said


@pytest.mark.parametrize("workload", [RBD, FAILURE], ids=["point", "failure test"])
def test_an_error_before_any_load_is_tried_again_and_then_ends_the_step(fleet, monkeypatch, workload):
    def refuse(fsid):
        raise Refusal("the monitors do not answer")

    monkeypatch.setattr(fleet.minions["node1"], "cephra_cluster__hold_still", refuse)
    said = fleet.fails("benchmark", {**only(own={**workload, "queue_depth": [1, 2]}), "run": {"retries": 1}})
    assert "the monitors do not answer" in said
    assert (count_jobs(fleet, "cephra_cluster.hold_still"), count_jobs(fleet, "cephra_load.run")) == (2, 0)


def test_a_rebuild_that_is_refused_once_its_data_is_written_is_given_up_and_the_next_test_runs(fleet):
    fleet.at("cephra_cluster.require_safe_to_stop", fleet.minions["node1"].fail, nth=2)
    rebuild = {**FAILURE, "failure": {**FAILURE["failure"], "rebuild": True}}
    said = fleet.fails("benchmark", {**only(first=rebuild, second=FAILURE), "run": {"retries": 0}})
    assert "is given up: node1: Input/output error" in said
    assert [(test["workload"], test["valid"]) for test in fleet.latest()["failures"]] == [("second", True)]
    assert count_jobs(fleet, "cephra_cluster.stop_osds") == 1


@pytest.mark.parametrize(
    ("rates", "options", "expected"),
    [
        ([1000, 1010], {}, ([1, 2], [3, 4])),
        ([1000, 1100, 900, 1000], {}, ([1, 2, 3, 4], [])),
        ([1000] * 4, {"may_spare": False}, ([1, 2, 3, 4], [])),
        ([1000, 1000, 1200, 1000, 1000], {"refuted": 2}, ([1, 2, 2, 3, 4], [])),
    ],
)
def test_iterations_are_left_out_only_while_valid_ones_agree(fleet, monkeypatch, rates, options, expected):
    """The attempt that is `refuted` turns out invalid only when its verdict comes."""

    def run_at(number, iops, job):
        monkeypatch.setattr(fleet.ceph, "speed", lambda depth, *_: (iops, depth / iops))
        if number == options.get("refuted"):
            fleet.clock.after(5, lambda: fleet.at("cephra_cluster.fingerprint", fleet.minions["node1"].fail))

    for number, iops in enumerate(rates, 1):
        fleet.at("cephra_load.run", functools.partial(run_at, number, iops), nth=FILL + number)
    if "may_spare" in options:
        measure = Bench.measure
        monkeypatch.setattr(Bench, "measure", lambda bench, tasks, *_, **__: measure(bench, tasks, may_spare=False))
    settings = only(reads={**RBD, "mode": "randread", "runtime": 11})
    settings["benchmark"].update(iterations=4, until_steady={"min_runtime": "10s"})
    fleet.succeeds("benchmark", settings)
    run = fleet.latest()
    attempts = sorted([*run["points"], *run["retried"]], key=lambda result: result["id"])
    measured = [result["iteration"] for result in attempts]
    assert (measured, [spared["iteration"] for spared in run.get("spared", [])]) == expected


class Unplug(Fault):
    verb = "unplugging"

    def inject(self, fsid, names, at_most_s):
        return Call("toy.unplug", {"fsid": fsid, "names": names, "at_most_s": at_most_s})

    def repair(self, fsid, names):
        return Call("toy.plug_in", {"fsid": fsid, "names": names})


def test_a_new_fault_is_injected_and_after_a_crash_repaired_by_its_own_functions(fleet, monkeypatch):
    monkeypatch.setitem(FAULTS, "stop", Unplug())
    monkeypatch.setitem(restore.REPAIRS, "toy.plug_in", Unplug().repair)
    monkeypatch.setattr(Minion, "toy__unplug", Minion.cephra_cluster__stop_osds, raising=False)
    monkeypatch.setattr(Minion, "toy__plug_in", Minion.cephra_cluster__start_osds, raising=False)
    before = fleet.condition()
    fleet.when(lambda: fleet.ceph.down, fleet.kill)
    fleet.fails("benchmark", only(outage=FAILURE))
    fleet.succeeds("abort")
    called = [job.function for job in fleet.jobs if job.function.startswith("toy") or job.function.endswith("t_osds")]
    assert (called, fleet.condition()) == (["toy.unplug", "toy.plug_in"], before)
