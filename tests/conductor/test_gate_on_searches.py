"""A latency search that was really run, judged against an earlier one."""

import json

from typer.testing import CliRunner

from cephra.cli import app
from conductor.fleet import RBD, only

SEARCH = only(limited={**RBD, "queue_depth": 64, "latency_limit": {"mean": "2ms"}})


def test_a_search_is_one_case_whose_name_stays_when_another_step_answers_it(fleet, monkeypatch):
    def check_next_run():
        fleet.succeeds("benchmark", SEARCH)
        done = CliRunner().invoke(app, ["check", "--against", baseline["id"], "--min-effect", "10", "--json"])
        return done.exit_code, [(outcome["case"], outcome["figure"]) for outcome in json.loads(done.stdout)["outcomes"]]

    def slower(depth, block_size, most_iops=None):
        iops, latency_s = type(fleet.ceph).speed(fleet.ceph, depth, block_size, most_iops)
        return iops, latency_s + 0.001

    monkeypatch.chdir(fleet.home)
    fleet.succeeds("benchmark", SEARCH)
    baseline = fleet.latest()
    cases = [(baseline["searches"][0]["name"], "iops")]
    assert check_next_run() == (0, cases)
    fleet.ceph.speed = slower
    assert check_next_run() == (3, cases)
