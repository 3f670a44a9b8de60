"""A point is valid only if it was watched, and says who else used the cluster."""

import re
from pathlib import Path

import pytest

from cephra.tools import fio
from conductor.fleet import FAILURE, RBD, only

POINT = only(writes={**RBD, "runtime": 30})


def for_a_while(fleet, thing, switch, seconds, nth=2):
    def off(job):
        setattr(thing, switch, False)
        fleet.clock.after(seconds, lambda: setattr(thing, switch, True))

    fleet.at("cephra_load.run", off, nth)


def first_problems(fleet):
    run = fleet.latest()
    assert [(each["valid"], each["attempt"]) for each in run["points"] + run["failures"]] == [(True, 2)]
    assert all(check["passed"] for each in run["points"] for check in each["checks"])
    return " ".join(run["retried"][0]["problems"])


@pytest.mark.parametrize(("seconds", "said"), [(20, "were not watched for"), (55, "could not be looked at")])
def test_a_point_without_quorum_is_tried_again(fleet, seconds, said):
    for_a_while(fleet, fleet.ceph, "has_quorum", seconds)
    fleet.succeeds("benchmark", POINT)
    assert said in first_problems(fleet)


def test_so_is_one_whose_end_ceph_never_confirmed(fleet):
    def off():
        fleet.ceph.has_quorum = False
        fleet.clock.after(40, lambda: setattr(fleet.ceph, "has_quorum", True))

    fleet.when(lambda: any(fleet.home.glob("runs/*/results/*.json")), off)
    fleet.succeeds("benchmark", POINT)
    assert "could not be compared with Ceph's counters" in first_problems(fleet)


@pytest.mark.parametrize("settings", [POINT, only(outage=FAILURE)], ids=["point", "failure test"])
def test_links_do_not_pass_for_a_host_that_sent_no_sample(fleet, settings):
    for_a_while(fleet, fleet.minions["node3"], "sends_samples", 45)
    fleet.succeeds("benchmark", settings)
    assert "node3 sent too few samples" in first_problems(fleet)


BESIDE_OTHERS = {**POINT, "existing": {"allow": ["load"]}}


def other_client(fleet, bytes_per_s):
    def writing():
        while True:
            fleet.ceph.serve("foreign", "write", bytes_per_s // 2**16, 2**16)
            yield 1

    fleet.clock.start(writing())


def test_foreign_load_spoils_a_point_if_the_site_says_so(fleet):
    other_client(fleet, 125 * 2**20)
    said = fleet.fails("benchmark", {**BESIDE_OTHERS, "run": {"foreign_load": "retry"}})
    assert re.search(r"other clients did [\d,]+ IOPS and 12\d.* MiB/s in pool foreign", said)
    assert not fleet.latest()["points"][0]["valid"]
    fleet.succeeds("benchmark", BESIDE_OTHERS)


def test_on_an_existing_cluster_it_keeps_a_threshold_from_passing_and_is_said_beside_the_headline(existing):
    other_client(existing, 125 * 2**20)
    said = existing.fails("benchmark", {**BESIDE_OTHERS, "acceptance": [{"min_iops": 1}]})
    run = existing.latest()
    foreign = run["points"][0]["foreign_load"]
    assert foreign["mattered"] and foreign["bytes_per_s"] == pytest.approx(125 * 2**20, rel=0.05)
    assert "CANNOT BE JUDGED" in said and "measure it again while they rest" in run["acceptance"][0]["text"]
    verdict = Path(run["folder"], "report.html").read_text().partition('<h2 id="invalid">')[0]
    assert "cannot be judged" in verdict and "Doubt on writes: other clients did" in verdict


def test_a_little_is_recorded_and_no_doubt(fleet):
    other_client(fleet, 2**17)
    fleet.succeeds("benchmark", BESIDE_OTHERS)
    (point,) = fleet.latest()["points"]
    assert (point["foreign_load"]["pools"], point["foreign_load"]["mattered"], point["notes"]) == (
        ["foreign"],
        False,
        [],
    )


def test_samples_are_passed_on_while_the_outputs_of_a_point_are_parsed(fleet, monkeypatch):
    parse, stored = fio.parse_with_parts, []

    def slowly(*arguments):
        stored.append(sum(path.stat().st_size for path in fleet.home.glob("runs/*/samples/*")))
        fleet.conductor_clock.sleep(1)
        return parse(*arguments)

    monkeypatch.setattr(fio, "parse_with_parts", slowly)
    fleet.succeeds("benchmark", only(writes={**RBD, "clients": 3}))
    assert stored[-3] < stored[-2] < stored[-1]
